---
major_changes:
  - >-
    The module, role and playbook ``rollback`` take a rollout back to the good release before the live one, and hold it
    there until there is a new release. A rollout keeps its last ten releases, starting with the round that has passed
    when you upgrade. ``rollout_info`` lists them.
  - >-
    rollout - ``existing`` takes Applications that an ApplicationSet, a parent or a person made through the waves,
    without writing their specs.
minor_changes:
  - >-
    rollout - ``argocd_rollout`` may be a list, and ``argocd_rollout_name`` picks one. An Application takes
    ``depends_on`` and ``state: absent``, and a wave takes ``percent``.
  - >-
    rollout - the closing table and its rows have each Application's ``outcome`` and ``revision``. The rollout keeps its
    history in further Leases beside its lock, with the rights that it had.
