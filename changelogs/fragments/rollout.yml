---
breaking_changes:
  - rollout - a run that includes the first wave starts a new round when a source has moved, also after an interrupted
    run or a lone canary, so that a withdrawn commit goes no further. To go on with the pinned commits, run the later
    waves with ``argocd_rollout_wave``.
  - "rollout - auto-sync on a revision that may move fails the plan. Set ``auto_sync: false``, or name a commit, a
    version tag or ``refs/tags/NAME``."
  - rollout - an Application with ``sourceHydrator`` fails the plan. Name the hydrated branch and folder as its source.
  - rollout - a closed sync window on any cluster that the run would deploy to fails before the first write. Run the
    waves one at a time if their windows open at different times.
  - "rollout - a revert deletes the resources that the wave created, also without ``prune``. It keeps and names those
    that hold data or were there before, also with ``prune``. Give a resource the sync option ``Prune=false`` to keep it."
  - rollout - ``reverted`` lists only Applications that went back to an earlier release. Read the others from
    ``not_reverted``.
  - rollout - a gate without tasks, or with ``meta`` that ends the play, host, batch or role, is refused. Drop the gate, or
    use ``fail`` and ``when``.
  - rollout - rounds are stored in format 2. Stored rounds are migrated, and release 1 cannot read them afterwards, so
    upgrade all machines that run one rollout together.
bugfixes:
  - rollout - one repository under several forms of its URL has one pinned commit.
  - rollout - a gate with bad YAML or an unknown module fails before any write, and an unreachable host fails the gate.
  - rollout - an Application without history is reverted to the commit that it last synced or matched.
  - "rollout - ``on_failure: revert`` works with a spec that is too large for an annotation."
  - rollout - a commit that changes only a hook is synced, and a spec that an ApplicationSet or a parent undoes fails.
  - rollout - a sync that an earlier round left running is stopped, so that it neither blocks the fix nor prunes for a
    withdrawn commit.
minor_changes:
  - rollout - a wave that is Suspended or waits for a prune's confirmation fails at once and is not reverted.
    ``accept_suspended`` and ``confirm_deletion`` let it go on.
