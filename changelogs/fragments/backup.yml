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
bugfixes:
  - backup - saves the Secrets and ConfigMaps that the instance, its workloads, its settings and its ApplicationSets refer to.
  - backup, uninstall - find Applications and sets in the namespaces that a controller gets from its flags or environment.
  - restore - the tokens of ``spec.localUsers`` work afterwards.
  - >-
    restore - under an operator, an upstream backup gets its Dex, its ApplicationSet controller, its notifications and its
    command parameters.
  - restore - ApplicationSets are paused while clusters change, so that none deletes Applications in between.
