---
- name: Give each enabled tenant its Application
  gitops.argocd.tenant_applications:
    namespace: "{{ tenants_namespace or omit }}"
    default_source: "{{ tenants_default_source }}"
    each: ["{{ tenants_settings }}"]
  vars:
    __argocd_await_deletions: "{{ __argocd_removes_later | default(false) }}"
