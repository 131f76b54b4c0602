---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_rollout: "{{ rollout_settings }}"
      argocd_rollout_name: "{{ rollout_only_name }}"
  when: __argocd_site is undefined

- name: Roll out
  ansible.builtin.include_tasks: plan.yml
  when: rollout_settings | length > 0
