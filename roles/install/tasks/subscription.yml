---
- name: Install the operator
  gitops.argocd.subscription:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ __install_options }}"]
