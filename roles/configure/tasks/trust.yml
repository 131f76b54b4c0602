---
- name: Trust hosts, certificates and signing keys
  gitops.argocd.trust:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_trust | gitops.argocd.amended('trust', __configure_amendments) }}"
