---
- name: Check the variables
  gitops.argocd.preflight:
  vars:
    __argocd_steps: role doctor

- name: Diagnose Argo CD
  gitops.argocd.diagnosis_info:
    namespace: "{{ doctor_namespace or omit }}"
    # The role fails last, since Ansible publishes nothing of a task that fails.
    each: ["{{ doctor_settings | combine({'fail_on': 'never'}) }}"]
  vars:
    __argocd_show: true
    __argocd_publish: true
  register: __doctor_result

- name: Fail at the chosen severity
  ansible.builtin.fail:
    msg: >-
      Argo CD has the problems above, and 'fail_on' is {{ doctor_fail_on }}. Fix them, or list their ids under 'ignore'.
  failed_when: __doctor_failing[doctor_fail_on] | map('extract', __doctor_result.each[0].counts) | sum > 0
