---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role configure
  register: __configure_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __configure_task.name }}.yml"
  loop: "{{ __configure_checked.steps }}"
  loop_control:
    loop_var: __configure_task
    label: "{{ __configure_task.name }}"
