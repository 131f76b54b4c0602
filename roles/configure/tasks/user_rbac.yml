---
- name: Set what people may do
  gitops.argocd.user_rbac:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_user_rbac | gitops.argocd.amended('user_rbac', __configure_amendments) }}"
