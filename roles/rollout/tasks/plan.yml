---
- name: Plan all waves
  gitops.argocd.rollout_plan:
    namespace: "{{ rollout_namespace or omit }}"
    planned_clusters: "{{ rollout_planned_clusters }}"
    each: "{{ __rollout_chosen }}"
  vars:
    __argocd_show: true
  register: __rollout_plan
