---
- name: Check the variables
  gitops.argocd.preflight:
    variables:
      argocd_strategy: "{{ applications_strategy }}"
      argocd_projects: "{{ applications_projects }}"
      argocd_applications: "{{ applications_list }}"
      argocd_applicationsets: "{{ applications_sets }}"
      argocd_apply: "{{ applications_apply }}"
      argocd_tokens: "{{ applications_tokens }}"
  vars:
    __argocd_partial: true
  when: __argocd_site is undefined

- name: Manage projects
  gitops.argocd.project:
    namespace: "{{ applications_namespace or omit }}"
    strategy: "{{ applications_strategy or omit }}"
    each: "{{ __applications_present_projects }}"
  when: __applications_present_projects | length > 0

- name: Manage Applications
  gitops.argocd.application:
    namespace: "{{ applications_namespace or omit }}"
    strategy: "{{ applications_strategy or omit }}"
    each: "{{ __applications_present }}"
  when: __applications_present | length > 0

- name: Manage ApplicationSets
  gitops.argocd.applicationset:
    namespace: "{{ applications_namespace or omit }}"
    strategy: "{{ applications_strategy or omit }}"
    each: "{{ __applications_sets }}"
  when: applications_sets | length > 0

# After the sets, which would make them again.
- name: Remove Applications
  gitops.argocd.application:
    namespace: "{{ applications_namespace or omit }}"
    wait: "{{ __argocd_await_deletions | default(false) }}"
    each: "{{ __applications_absent }}"
  when: __applications_absent | length > 0

- name: Apply manifests
  gitops.argocd.apply:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ [applications_apply] | flatten(1) }}"
  when: applications_apply | length > 0

# After the projects, whose roles they may be for.
- name: Issue and revoke tokens
  gitops.argocd.token:
    namespace: "{{ applications_namespace or omit }}"
    each: "{{ applications_tokens | gitops.argocd.amended('tokens', __applications_amendments) }}"
  when: __argocd_previewing is undefined and applications_tokens | length > 0

- name: Remove projects
  ansible.builtin.import_tasks: remove.yml
  when: __argocd_site is undefined
