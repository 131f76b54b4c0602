---
- name: Render and compare
  gitops.argocd.preview_info:
    namespace: "{{ preview_namespace or omit }}"
    each: ["{{ preview_options | combine({'notes': __argocd_notes | default([])}, list_merge='append') }}"]
  vars:
    __argocd_show: true
    __argocd_publish: true
