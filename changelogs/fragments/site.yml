---
breaking_changes:
  - >-
    Modules that write into an instance fail if ``namespace`` holds no Argo CD, and name the namespaces that do. Install
    Argo CD before you add repositories, clusters, projects or Applications. Removing them needs no instance.
  - >-
    Every playbook and role refuses a variable that is nearly one of the collection's, such as ``argocd_conection``,
    ``argocd_context`` or ``argocd_repos``. Correct it, or rename it if it is your own.
  - >-
    ``argocd_connection`` applies to roles, tasks and the lookup ``admin_password`` in your own plays too, and the lookup
    reads ``argocd_namespace``. A role fails if ``module_defaults`` name another cluster, so keep one of the two. A task
    that names another cluster takes only ``kubeconfig`` and ``request_timeout`` from it, so give such a task its own login.
  - >-
    A null ``argocd_connection``, or a null ``context``, ``kubeconfig``, ``host`` or ``in_cluster`` in it or in a role's
    ``module_defaults``, is an error. Leave the key out, or use ``default(omit)``, to get the current context.
  - >-
    The playbooks fail if a part of ``argocd_hosts`` matches no host, or if ``--limit`` leaves none. Give each sliced AWX
    job template the extra variable ``argocd_sliced: true``.
  - >-
    ``argocd_apply``, ``argocd_tenants`` and ``argocd_rollout`` may not share an owner if one is exclusive. Give one of them
    another owner, and run it once with ``adopt: true`` before the exclusive one runs again.
  - >-
    ``site`` removes absent clusters, projects, repositories and controller rights after the Applications, and waits until
    those are gone. Raise ``wait_timeout`` on Applications that take more than ten minutes to delete.
  - >-
    ``argocd_rollout_restart``, ``argocd_rollout_wave`` and ``argocd_rollout_rounds`` win over ``restart``, ``only_wave``
    and ``round`` in ``argocd_rollout``. Leave a flag unset or empty for the file's value.
minor_changes:
  - In check mode, a task sees what earlier tasks of the run would have created, changed or deleted.
  - The roles ``uninstall`` and ``restore`` print the cluster's address.
