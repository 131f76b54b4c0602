---
- name: Check the variables
  gitops.argocd.preflight:
    variables: {}

- name: Diagnose Argo CD
  gitops.argocd.diagnosis_info:
    namespace: "{{ doctor_namespace or omit }}"
    # The role fails last, once the findings are printed and published.
    each: ["{{ doctor_settings | combine({'fail_on': 'never'}) }}"]
  register: __doctor_result

- name: Show the findings, worst first
  ansible.builtin.debug:
    msg: "{{ __doctor_as_text if __doctor_format == 'yaml' else __doctor_result.each[0].summary }}"

- name: Show the tasks that mend them. Read them, run them, and keep the change in your own variables
  ansible.builtin.debug:
    msg: "{{ __doctor_result.each[0].tasks }}"
  when: __doctor_result.each[0].tasks | length > 0

- name: Publish the findings for later workflow nodes
  ansible.builtin.set_stats:
    data:
      argocd_finding_counts: "{{ __doctor_result.each[0].counts }}"
      argocd_findings: "{{ __doctor_result.each[0].findings }}"
      argocd_skipped_checks: "{{ __doctor_result.each[0].skipped_checks }}"

- name: Fail at the chosen severity
  ansible.builtin.fail:
    msg: "{{ __doctor_result.each[0].summary[0] }} 'fail_on' is {{ doctor_fail_on }}."
  when: __doctor_failing[doctor_fail_on] | map('extract', __doctor_result.each[0].counts) | sum > 0
