---
# For the playbooks site and preview, with argocd_owner. What has left the file adds to the steps that follow.
- name: Compare the file with what its owner wrote
  gitops.argocd.ownership: {step: claim}
  register: __argocd_checked  # noqa: var-naming[no-role-prefix]
  notify: Note what the owner wrote

- name: Do the rest
  ansible.builtin.include_role:
    name: gitops.argocd.{{ __configure_step.role }}
    tasks_from: "{{ __configure_step.name }}"
    rolespec_validate: false
  loop: "{{ __argocd_checked.steps }}"
  loop_control:
    loop_var: __configure_step
    label: "{{ __configure_step.name }}"
