---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_rollout: "{{ rollout_settings }}"
  when: __argocd_site is undefined

- name: Roll out
  ansible.builtin.include_tasks: rollout.yml
  when: rollout_settings | length > 0
