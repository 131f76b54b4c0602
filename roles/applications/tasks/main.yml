---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role applications
  register: __applications_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __applications_task.name }}.yml"
  loop: "{{ __applications_checked.steps }}"
  loop_control:
    loop_var: __applications_task
    label: "{{ __applications_task.name }}"
