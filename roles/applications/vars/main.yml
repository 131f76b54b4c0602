---
__applications_present_projects: "{{ applications_projects | gitops.argocd.in_state('present') }}"
__applications_absent_projects: "{{ applications_projects | gitops.argocd.in_state('absent') }}"
__applications_present: "{{ applications_list | gitops.argocd.in_state('present') }}"
__applications_absent: "{{ applications_list | gitops.argocd.in_state('absent') }}"
