---
breaking_changes:
  - rollout_step - the module is private to the role ``rollout``, and its options and results may change in any release.
    In your own tasks, use the role or ``rollout_wave``.
