---
- name: Give each enabled tenant its Application
  gitops.argocd.tenant_applications:
    namespace: "{{ tenants_namespace or omit }}"
    default_source: "{{ tenants_default_source }}"
    each: ["{{ tenants_settings }}"]
  when: tenants_settings | length > 0
