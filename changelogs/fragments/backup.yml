---
breaking_changes:
  - backup - the folder of ``dest`` must exist. Mount its volume, or create it first.
  - backup - a replaced backup stays beside the new one, under its name and a date. Set ``keep`` to limit their number.
  - >-
    backup - the task fails rather than replace another instance's file, or replace any file with the backup of an empty or
    half-restored instance. Give each instance its own ``dest``, and keep the file ``.NAME.json`` beside it.
  - >-
    backup, restore - both need ``list`` on Deployments and StatefulSets in the instance's namespace, and ``restore`` also
    ``get`` and ``patch``. Add these rights to their Roles, as in ``docs/rights.md``.
  - >-
    restore - credentials in the cluster stay, and tokens that were revoked since the backup stay revoked. Set
    ``replace_credentials`` to get the backup's.
  - >-
    restore - the task restarts the workloads whose command parameters change, and waits until the instance runs. Set
    ``wait`` to false to skip the last wait.
  - >-
    restore - the task fails first if nobody could log in afterwards, and at its end if the instance ignores a namespace that
    Applications were restored to. Follow the message.
  - >-
    restore - the task fails first if a restored ApplicationSet would delete Applications with their workloads, or more
    than ``max_deletions``. Set ``cascade`` to accept that.
  - >-
    export_job - for an instance without Applications, a new export to a bucket or to an existing volume is refused, since
    it would overwrite the last one. Restore first, or set ``overwrite``.
  - >-
    instance - a field that leaves ``spec.rbac`` is set to ``""``, so that its rules end. State the field to keep its value.
  - >-
    instance - ``dex.config`` in ``spec.extraConfig`` is refused unless ``spec.sso`` runs Dex. Move it to
    ``spec.sso.dex.config``.
  - backup - under an operator, the task fails if it may not list NotificationsConfigurations. Grant that right.
bugfixes:
  - backup - saves the Secrets and ConfigMaps that the instance, its workloads, its settings and its ApplicationSets refer to.
  - backup, uninstall - find Applications and sets in the namespaces that a controller gets from its flags or environment.
  - restore - the tokens of ``spec.localUsers`` work afterwards.
  - >-
    restore - under an operator, an upstream backup gets its Dex, its ApplicationSet controller, its notifications and its
    command parameters.
  - restore - ApplicationSets are paused while clusters change, so that none deletes Applications in between.
