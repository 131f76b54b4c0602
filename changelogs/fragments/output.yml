---
breaking_changes:
  - >-
    The playbook ``doctor`` fails if it finds an error. To only report, as before, set ``fail_on: never`` in
    ``argocd_doctor``, or run it with ``-e doctor_fail_on=never``. The role and ``diagnosis_info`` keep ``never``.
  - >-
    ``site`` and the roles include only the tasks that the variables ask for, so ``--list-tasks`` and
    ``--start-at-task`` no longer see those tasks. To run a part, use that role's playbook, such as
    ``gitops.argocd.applications``.
minor_changes:
  - >-
    The playbooks print less and start sooner. Findings, previews and the results of ``backup``, ``restore``,
    ``export`` and ``uninstall`` are plain text. With several hosts, those whose variables ask for different tasks
    take them one after the other.
  - >-
    A failed task no longer repeats its message in ``errors`` and ``each``. ``errors`` stays whole in a task of your own
    that has ``register`` or a ``rescue``.
  - >-
    ``preflight`` without ``variables`` needs no vault. It names each encrypted or undefined value in a warning, and
    checks the rest. ``site`` and the roles still fail on such a value before any write.
  - Every module reports all wrong names, types and choices of an item at once.
  - >-
    ``diagnosis_info`` offers no task that opens ``kube-*``, ``openshift`` or ``openshift-*`` namespaces, or that adds
    Argo CD's own namespace to a project's destinations.
  - >-
    ``ansible-doc -t role`` lists the keys of each variable, and each module's reference tells its own options from
    those of the connection.
