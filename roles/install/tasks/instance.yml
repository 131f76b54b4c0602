---
- name: Create or adopt the instance
  gitops.argocd.instance:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ install_instance }}"]
