---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role clusters
  register: __clusters_checked

- name: Do what they ask for
  ansible.builtin.include_tasks: "{{ __clusters_task.name }}.yml"
  loop: "{{ __clusters_checked.steps }}"
  loop_control:
    loop_var: __clusters_task
    label: "{{ __clusters_task.name }}"
