---
- name: Issue and revoke tokens
  gitops.argocd.token:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ applications_tokens | gitops.argocd.amended('tokens', __applications_amendments) }}"
