---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Show what runs where
  gitops.argocd.status_info:
    namespace: "{{ status_namespace or omit }}"
    # The role fails last, once the status is printed and published.
    each: ["{{ status_options | combine({'fail_on_drift': false}) }}"]
  vars:
    __argocd_show: true
    __argocd_named: true
  register: __status_result

- name: Publish it for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_status_counts: "{{ {inventory_hostname: __status_result.each[0].counts} }}"
      argocd_status_applications: "{{ __status_result.each[0].applications | map('combine', __status_hub) }}"
      argocd_status_unnamed: "{{ __status_result.each[0].unnamed | map('combine', __status_hub) }}"
      argocd_status_missing: "{{ __status_result.each[0].missing | map('combine', __status_hub) }}"
  vars:
    # Ansible joins the lists of several hosts.
    __status_hub: {hub: "{{ inventory_hostname }}"}

- name: Fail on drift
  ansible.builtin.fail:
    msg: "{{ __status_result.each[0].problem }}"
  when: status_fail_on_drift | bool and __status_result.each[0].problem | length > 0
