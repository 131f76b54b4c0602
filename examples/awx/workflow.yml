---
# The first wave, then an approval before each later one, then the doctor.
- name: Add the workflow
  awx.awx.workflow_job_template:
    name: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    survey_enabled: true
    survey_spec:
      name: Rollout
      description: ""
      spec: "{{ ['hubs', 'release'] | map('extract', awx_questions) }}"

- name: Add the doctor's node
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: doctor
    unified_job_template: Argo CD doctor
    lookup_organization: "{{ awx_organization }}"

- name: Add a node for each wave
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: wave-{{ item }}
    unified_job_template: Argo CD rollout
    lookup_organization: "{{ awx_organization }}"
    extra_data:
      argocd_rollout_wave: "{{ item }}"
  loop: "{{ awx_waves }}"

- name: Add an approval before each later wave
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: approve-{{ item }}
    approval_node:
      name: Release the wave {{ item }}
      timeout: 86400
  loop: "{{ awx_waves[1:] }}"

- name: Remove the nodes of former waves
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: "{{ item }}"
    state: absent
  loop: "{{ stored | map(attribute='identifier') | difference(['doctor'] + waves + approvals) }}"
  vars:
    waves: "{{ awx_waves | map('regex_replace', '^', 'wave-') }}"
    approvals: "{{ awx_waves[1:] | map('regex_replace', '^', 'approve-') }}"
    stored: "{{ query('awx.awx.controller_api', 'workflow_job_template_nodes', query_params=ours, return_all=true) }}"
    ours:
      workflow_job_template__name: Argo CD rollout with approvals
      workflow_job_template__organization__name: "{{ awx_organization }}"

# The module fails when it gets approval_node and success_nodes in one call.
- name: Say what follows each approval
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: approve-{{ item }}
    success_nodes:
      - wave-{{ item }}
  loop: "{{ awx_waves[1:] }}"

# From the last wave back: when waves swap places, AWX refuses the cycle that an old link would close.
- name: Say what follows each wave
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: wave-{{ item }}
    success_nodes:
      - "{{ 'doctor' if ansible_loop.first else 'approve-' ~ ansible_loop.previtem }}"
  loop: "{{ awx_waves | reverse }}"
  loop_control:
    extended: true
