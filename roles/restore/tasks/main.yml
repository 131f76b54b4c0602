---
- name: Restore Argo CD from a backup
  gitops.argocd.restore:
    namespace: "{{ restore_namespace or omit }}"
    each: ["{{ restore_options }}"]
  when: restore_options | length > 0
  register: __restore_result

- name: Show what the backup held, and how much was written
  ansible.builtin.debug:
    msg:
      counts: "{{ __restore_result.each[0].counts }}"
      created: "{{ __restore_result.each[0].created }}"
      updated: "{{ __restore_result.each[0].updated }}"
  when: restore_options | length > 0
