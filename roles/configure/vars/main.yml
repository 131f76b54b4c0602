---
# From the playbook site, for argocd_owner.
__configure_amendments: "{{ __argocd_amendments | default('') }}"
__configure_settings: >-
  {{ configure_extra_config if 'settings' in configure_extra_config else dict(settings=configure_extra_config) }}
__configure_params: >-
  {{ configure_cmd_params if 'params' in configure_cmd_params else dict(params=configure_cmd_params) }}
__configure_repositories: "{{ configure_repositories | gitops.argocd.amended('repositories', __configure_amendments) }}"
__configure_grants: "{{ configure_controller_rbac | gitops.argocd.amended('controller_rbac', __configure_amendments) }}"
__configure_absent_repositories: "{{ __configure_repositories | gitops.argocd.in_state('absent') }}"
__configure_absent_grants: "{{ __configure_grants | gitops.argocd.in_state('absent') }}"
# The playbook site removes later, in a step of its own.
__configure_repositories_now: >-
  {{ __configure_repositories | gitops.argocd.in_state('present')
     if __argocd_site is defined else configure_repositories }}
__configure_grants_now: >-
  {{ __configure_grants | gitops.argocd.in_state('present')
     if __argocd_site is defined else __configure_grants | select | list }}
