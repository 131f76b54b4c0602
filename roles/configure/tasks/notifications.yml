---
- name: Configure notifications
  gitops.argocd.notifications:
    namespace: "{{ configure_namespace or omit }}"
    each: "{{ configure_notifications | gitops.argocd.amended('notifications', __configure_amendments) }}"
