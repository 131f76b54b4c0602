---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role uninstall

- name: Uninstall Argo CD
  gitops.argocd.uninstall:
    namespace: "{{ uninstall_namespace or omit }}"
    each: ["{{ uninstall_options }}"]
  vars:
    __argocd_show: true
    __argocd_name_cluster: true
  when: uninstall_options | length > 0
