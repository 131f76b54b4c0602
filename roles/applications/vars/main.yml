---
# From the playbook site, for argocd_owner.
__applications_amendments: "{{ __argocd_amendments | default('') }}"
__applications_projects: "{{ applications_projects | gitops.argocd.amended('projects', __applications_amendments) }}"
__applications_all: "{{ applications_list | gitops.argocd.amended('applications', __applications_amendments) }}"
__applications_sets: "{{ applications_sets | gitops.argocd.amended('applicationsets', __applications_amendments) }}"
__applications_present_projects: "{{ __applications_projects | gitops.argocd.in_state('present') }}"
__applications_absent_projects: "{{ __applications_projects | gitops.argocd.in_state('absent') }}"
__applications_present: "{{ __applications_all | gitops.argocd.in_state('present') }}"
__applications_absent: "{{ __applications_all | gitops.argocd.in_state('absent') }}"
