---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Roll back
  gitops.argocd.rollback:
    namespace: "{{ rollback_namespace or omit }}"
    name: "{{ rollback_name or omit }}"
    each: ["{{ rollback_options }}"]
  vars:
    __argocd_show: true
  register: __rollback_result

- name: Publish the result for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_rollout_applications: "{{ __rollback_result.each[0].applications }}"
