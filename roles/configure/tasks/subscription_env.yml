---
- name: Set the operator's environment
  gitops.argocd.subscription_env:
    each: "{{ configure_subscription_env | gitops.argocd.amended('subscription_env', __configure_amendments) }}"
