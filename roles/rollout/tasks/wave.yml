---
- name: Sync and soak the wave {{ __rollout_wave.name }}
  gitops.argocd.rollout_step:
    step: wave
    run: "{{ __rollout_run }}"
    position: "{{ __rollout_position }}"
    namespace: "{{ rollout_namespace or omit }}"
    planned_clusters: "{{ rollout_planned_clusters }}"
    each: ["{{ __rollout_with_flags }}"]
  register: __rollout_step
