---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role status

- name: Show what runs where
  gitops.argocd.status_info:
    namespace: "{{ status_namespace or omit }}"
    # The role fails last, since Ansible publishes nothing of a task that fails.
    each: ["{{ status_options | combine({'fail_on_drift': false}) }}"]
  vars:
    __argocd_show: true
    __argocd_publish: true
    __argocd_named: true
  register: __status_result

- name: Fail on drift, if that is asked for
  ansible.builtin.fail:
    msg: "{{ __status_result.each[0].problem }}"
  failed_when: status_fail_on_drift | bool and __status_result.each[0].problem | length > 0
