---
breaking_changes:
  - >-
    applicationset, apply - an edit that makes a set delete Applications with their workloads fails and lists them.
    Where that is meant, add ``cascade: true``, and ``max_deletions`` for more than five.
  - >-
    cluster - ``allow_in_use`` does not cover what a set deletes because of a new name, label or annotation.
    Add ``cascade: true``, and ``max_deletions`` for more than five. The names are returned in ``would_delete``,
    and the refusal stops all items of ``each``.
  - >-
    apply, tenant_applications - ``max_deletions`` counts, and ``deleted`` lists, the Applications that go with a set
    or an app of apps. Raise ``max_deletions`` where a task removes large ones.
  - >-
    application, applicationset, apply, tenant_applications, uninstall - an Application with delete hooks needs
    ``cascade`` stated, and ``cascade: false`` runs no hook. Add ``cascade: true`` to run them, which also deletes the
    workloads.
  - >-
    tenant_applications - ``exclusive`` needs ``owner``. Add ``owner: tenants`` to keep managing the same Applications.
bugfixes:
  - "applicationset, apply - ``cascade: false`` keeps all Applications of a set that has a ``deletionOrder``."
  - apply, tenant_applications - ``exclusive`` refuses an owner that is the name of a rollout.
  - cluster - the stale one of two Secrets with one name can be removed while Applications use the name.
  - "uninstall - ``cascade: true`` deletes projects, clusters and the Applications that deploy them last."
