---
- name: Install Argo CD from upstream manifests
  gitops.argocd.upstream_install:
    namespace: "{{ install_namespace or omit }}"
    each: ["{{ __install_options }}"]
