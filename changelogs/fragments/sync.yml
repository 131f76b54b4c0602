---
breaking_changes:
  - >-
    application, tenant_applications, rollout - an empty ``revision`` or ``project`` is an error. Write ``HEAD`` or
    ``default``.
  - >-
    application_sync - a commit that was never synced is synced even if the Application is Synced, so that its hooks run. A
    wait for a ``revision``, or for changed sources, fails if known hooks have not run for it. Set ``when_synced`` to
    ``skip`` to go by the sync status alone.
  - >-
    application_sync - ``prune`` also deletes leftovers with ``IgnoreExtraneous``, as ``argocd app sync --prune`` does. Give
    those that must stay ``Prune=false``.
  - >-
    application, application_sync, apply, tenant_applications - a Suspended Application fails the wait at once. Resume it first, or set
    ``accept_suspended``.
  - >-
    application, application_sync, apply, tenant_applications, uninstall - a prune or deletion that needs confirming
    fails the wait at once. Set
    ``confirm_deletion``, or set ``wait`` to false and confirm in Argo CD.
  - >-
    application, apply, tenant_applications - with ``wait``, a change fails
    if a sync window is closed or if an ApplicationSet or a parent undoes it.
    Make the change in its owner, or drop ``wait``.
  - >-
    application, apply, tenant_applications - with ``wait`` and auto-sync,
    the task starts a sync for changed sources that auto-sync passes over, which
    runs their hooks. Drop ``wait`` to avoid that.
  - >-
    In every module, the sync option ``Force=true`` is refused, and before Argo CD 3.4 so are ``Delete=false``,
    ``Prune=false``, ``Delete=confirm`` and ``Prune=confirm``. Argo CD ignored them. Move them to the annotation
    ``argocd.argoproj.io/sync-options`` of each resource.
bugfixes:
  - application - ``auto_sync`` false under the strategy ``merge`` keeps ``prune`` and ``selfHeal``, from Argo CD 3.1.
  - application - a ``retry`` with the limit 0 is written under the strategy ``merge``.
  - application_sync - ``revisions`` holds for a source with ``ref`` on Argo CD 2.14 to 3.1.
  - application_sync - a leftover with ``Prune=false`` is named, and does not fail a sync with ``prune``.
  - application_sync - a wait follows the source hydrator, and fails if the hydration does.
  - application_sync - the sync windows of global projects count, and an operation that a window holds is withdrawn.
  - application_sync - ``recursive`` follows all Applications of a set, also beyond the 5,000 that its status lists.
  - application_sync - a request that Argo CD's controller overlooked is repeated.
  - application_sync - a user who lacks a right gets no advice about the controller's rights.
  - project - a sync window's schedule may start with ``CRON_TZ=`` or ``TZ=``.
