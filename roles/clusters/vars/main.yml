---
# With what the playbook site adds for argocd_owner.
__clusters_all: "{{ clusters_list | gitops.argocd.amended('clusters', __argocd_amendments | default('')) }}"
__clusters_absent: "{{ __clusters_all | gitops.argocd.in_state('absent') }}"
# The playbook site removes later, in a step of its own.
__clusters_now: >-
  {{ __clusters_all | gitops.argocd.in_state('present') if __argocd_site is defined else clusters_list }}
