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
    success_nodes:
      - wave-{{ item }}
  loop: "{{ awx_waves[1:] }}"

- name: Say what follows each wave
  awx.awx.workflow_job_template_node:
    workflow_job_template: Argo CD rollout with approvals
    organization: "{{ awx_organization }}"
    identifier: wave-{{ item }}
    success_nodes:
      - "{{ 'doctor' if ansible_loop.last else 'approve-' ~ ansible_loop.nextitem }}"
  loop: "{{ awx_waves }}"
  loop_control:
    extended: true
