---
- name: Uninstall Argo CD
  gitops.argocd.uninstall:
    namespace: "{{ uninstall_namespace or omit }}"
    each: ["{{ uninstall_options }}"]
  when: uninstall_options | length > 0
  register: __uninstall_result

- name: Show what was removed
  ansible.builtin.debug:
    msg:
      namespace: "{{ __uninstall_result.each[0].namespace }}"
      operator_removed: "{{ __uninstall_result.each[0].operator_removed }}"
  when: uninstall_options | length > 0
