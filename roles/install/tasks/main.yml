---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role install
  register: __install_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __install_task.name }}.yml"
  loop: "{{ __install_checked.steps }}"
  loop_control:
    loop_var: __install_task
    label: "{{ __install_task.name }}"
