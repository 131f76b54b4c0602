---
# A sliced template runs each hub as a job of its own.
awx_job_templates:
  - {name: Argo CD site, playbook: site.yml, sliced: true, questions: [hubs, release]}
  - {name: Argo CD install, playbook: install.yml, sliced: true, questions: [hubs]}
  - {name: Argo CD configure, playbook: configure.yml, sliced: true, questions: [hubs]}
  - {name: Argo CD clusters, playbook: clusters.yml, sliced: true, questions: [hubs]}
  - {name: Argo CD applications, playbook: applications.yml, sliced: true, questions: [hubs]}
  - {name: Argo CD tenants, playbook: tenants.yml, sliced: true, questions: [hubs]}
  # Slices would overwrite each other's argocd_rollout_rounds, which ties an approval to its round.
  - {name: Argo CD rollout, playbook: rollout.yml, sliced: false, questions: [hubs, release, wave, restart]}
  - {name: Argo CD doctor, playbook: doctor.yml, sliced: true, questions: [hubs, fail_on]}
  - {name: Argo CD preview, playbook: preview.yml, sliced: true, questions: [hubs, release]}
  - {name: Argo CD export, playbook: export.yml, sliced: true, questions: [hubs]}
  - {name: Argo CD backup, playbook: backup.yml, sliced: true, questions: [hubs, backup]}
  - {name: Argo CD restore, playbook: restore.yml, sliced: false, questions: [one_hub, backup, backup_key]}
  - {name: Argo CD uninstall, playbook: uninstall.yml, sliced: false, questions: [one_hub, confirm, cascade]}

awx_questions:
  hubs:
    question_name: Which hubs?
    variable: argocd_hosts
    type: multiplechoice
    choices: "{{ ['all'] + awx_hubs }}"
    default: all
    required: true
  one_hub:
    question_name: Which hub?
    variable: argocd_hosts
    type: multiplechoice
    choices: "{{ awx_hubs }}"
    required: true
  release:
    question_name: Which tag, branch or commit?
    question_description: Leave it empty for the one in fleet.yml. Write a tag such as 1.10 as refs/tags/1.10.
    variable: release
    type: text
    default: ""
    required: false
  wave:
    question_name: Only one wave?
    question_description: Leave it empty for all waves.
    variable: argocd_rollout_wave
    type: text
    default: ""
    required: false
  restart:
    question_name: Give up the stored round and start a new one?
    variable: argocd_rollout_restart
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: true
  fail_on:
    question_name: Fail at which severity?
    variable: doctor_fail_on
    type: multiplechoice
    choices: [error, warning, info, never]
    default: error
    required: true
  backup:
    question_name: Name of the backup
    question_description: Not only a number or a date.
    variable: backup_name
    type: text
    min: 1
    max: 100
    required: true
  backup_key:
    question_name: Private age key
    variable: backup_key
    type: password
    min: 1
    max: 1024
    required: true
  confirm:
    question_name: Type the instance's namespace to confirm
    variable: uninstall_confirm
    type: text
    min: 1
    max: 63
    required: true
  cascade:
    question_name: Also delete everything that the Applications deployed?
    variable: uninstall_cascade
    type: multiplechoice
    choices: ["false", "true"]
    default: "false"
    required: true
