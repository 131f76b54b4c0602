---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role rollout
  register: __rollout_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __rollout_task.name }}.yml"
  loop: "{{ __rollout_checked.steps }}"
  loop_control:
    loop_var: __rollout_task
    label: "{{ __rollout_task.name }}"
