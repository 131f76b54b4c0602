---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Back up Argo CD
  gitops.argocd.backup:
    namespace: "{{ backup_namespace or omit }}"
    each: ["{{ backup_options }}"]
  when: backup_options | length > 0
  register: __backup_result

- name: Show where the backup is, and what it holds
  ansible.builtin.debug:
    msg:
      dest: "{{ __backup_result.each[0].dest }}"
      counts: "{{ __backup_result.each[0].counts }}"
  when: backup_options | length > 0
