---
- name: Set keys of argocd-cm
  gitops.argocd.extra_config:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_settings | gitops.argocd.amended('extra_config', __configure_amendments) }}"
