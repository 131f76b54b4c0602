---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_projects: "{{ applications_projects }}"
      argocd_applications: "{{ applications_list }}"
      argocd_applicationsets: "{{ applications_sets }}"
      argocd_apply: "{{ applications_apply }}"
  when: __argocd_checked is undefined

- name: Manage projects
  gitops.argocd.project:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ __applications_present_projects }}"
  when: __applications_present_projects | length > 0

- name: Manage Applications
  gitops.argocd.application:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ applications_list }}"
  when: applications_list | length > 0

- name: Manage ApplicationSets
  gitops.argocd.applicationset:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ applications_sets }}"
  when: applications_sets | length > 0

- name: Apply manifests
  gitops.argocd.apply:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ [applications_apply] | flatten(1) }}"
  when: applications_apply | length > 0

- name: Remove projects
  gitops.argocd.project:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ __applications_absent_projects }}"
  when: __applications_absent_projects | length > 0
