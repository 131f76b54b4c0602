---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role tenants
  register: __tenants_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __tenants_task.name }}.yml"
  loop: "{{ __tenants_checked.steps }}"
  loop_control:
    loop_var: __tenants_task
    label: "{{ __tenants_task.name }}"
