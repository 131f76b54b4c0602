---
__clusters_absent: "{{ clusters_list | gitops.argocd.in_state('absent') }}"
# The playbook site removes later, with remove.yml.
__clusters_now: "{{ clusters_list | gitops.argocd.in_state('present') if __argocd_site is defined else clusters_list }}"
