---
- name: Uninstall Argo CD
  gitops.argocd.uninstall:
    namespace: "{{ uninstall_namespace or omit }}"
    each: ["{{ uninstall_options }}"]
  when: uninstall_options | length > 0
