---
- name: Register clusters
  gitops.argocd.cluster:
    namespace: "{{ clusters_namespace or omit }}"
    each: "{{ __clusters_now }}"
  vars:
    __argocd_publish: true
