---
__configure_absent_repositories: "{{ configure_repositories | gitops.argocd.in_state('absent') }}"
__configure_absent_grants: "{{ configure_controller_rbac | gitops.argocd.in_state('absent') }}"
# The playbook site removes later, with remove.yml.
__configure_repositories_now: >-
  {{ configure_repositories | gitops.argocd.in_state('present')
     if __argocd_site is defined else configure_repositories }}
__configure_grants_now: >-
  {{ configure_controller_rbac | gitops.argocd.in_state('present')
     if __argocd_site is defined else [configure_controller_rbac] | flatten(1) | select | list }}
