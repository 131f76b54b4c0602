---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role rollback

- name: Roll back
  gitops.argocd.rollback:
    namespace: "{{ rollback_namespace or omit }}"
    name: "{{ rollback_name or omit }}"
    each: ["{{ rollback_options }}"]
  vars:
    __argocd_show: true
    __argocd_publish: true
