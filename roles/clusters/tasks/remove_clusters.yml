---
- name: Remove clusters
  gitops.argocd.cluster:
    namespace: "{{ clusters_namespace or omit }}"
    each: "{{ __clusters_absent }}"
  vars:
    __argocd_publish: true
