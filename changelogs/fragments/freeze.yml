---
major_changes:
  - >-
    The module, role and playbook ``freeze`` stop syncs in a cluster, a project or the whole fleet, with a reason and an
    optional end. The collection's own syncs, rollouts and changes of those Applications then fail, and quote the reason.
minor_changes:
  - >-
    application_sync - ``action: rollback`` now works under auto-sync, where it used to fail. It holds auto-sync until
    there is a new release, which needs ``get`` and ``patch`` on the AppProject. ``end_hold`` ends the hold sooner.
  - >-
    application, apply, tenant_applications, applicationset - a task that changes an Application or a set reads its
    project first, to see whether it is frozen. A user who may not read projects goes on as before.
