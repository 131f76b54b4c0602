---
- name: Set command parameters
  gitops.argocd.cmd_params:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ __configure_params | gitops.argocd.amended('cmd_params', __configure_amendments) }}"
