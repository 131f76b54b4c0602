---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Uninstall Argo CD
  gitops.argocd.uninstall:
    namespace: "{{ uninstall_namespace or omit }}"
    each: ["{{ uninstall_options }}"]
  when: uninstall_options | length > 0
  register: __uninstall_result
  vars:
    __argocd_name_cluster: true

- name: Show what was removed
  ansible.builtin.debug:
    msg:
      cluster: "{{ __uninstall_result.cluster }}"
      namespace: "{{ __uninstall_result.each[0].namespace }}"
      operator_removed: "{{ __uninstall_result.each[0].operator_removed }}"
  when: uninstall_options | length > 0
