---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Restore Argo CD from a backup
  gitops.argocd.restore:
    namespace: "{{ restore_namespace or omit }}"
    each: ["{{ restore_options }}"]
  when: restore_options | length > 0
  register: __restore_result
  vars:
    __argocd_name_cluster: true

- name: Show what the backup held, how much was written, and up to 50 of the objects
  ansible.builtin.debug:
    msg:
      cluster: "{{ __restore_result.cluster }}"
      counts: "{{ __restore_result.each[0].counts }}"
      created: "{{ __restore_result.each[0].created | length }}"
      created_objects: "{{ __restore_result.each[0].created_objects[:50] }}"
      updated: "{{ __restore_result.each[0].updated | length }}"
      updated_objects: "{{ __restore_result.each[0].updated_objects[:50] }}"
  when: restore_options | length > 0
