---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Export Argo CD
  gitops.argocd.export:
    namespace: "{{ export_namespace or omit }}"
    each: ["{{ export_options }}"]
  when: export_options | length > 0
  register: __export_result

- name: Show where the file is, what it holds and what was left out
  ansible.builtin.debug:
    msg:
      dest: "{{ __export_result.each[0].dest }}"
      counts: "{{ __export_result.each[0].counts }}"
      left_out: "{{ __export_result.each[0].left_out }}"
  when: export_options | length > 0
