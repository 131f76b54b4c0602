---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_tenants: "{{ tenants_settings }}"
  when: __argocd_site is undefined

- name: Give each enabled tenant its Application
  gitops.argocd.tenant_applications:
    namespace: "{{ tenants_namespace or omit }}"
    default_source: "{{ tenants_default_source }}"
    each: ["{{ tenants_settings }}"]
  when: tenants_settings | length > 0
