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
  - {name: Argo CD rollback, playbook: rollback.yml, sliced: false, questions: [hubs, rollout, back_to, back_waves]}
  - name: Argo CD freeze
    playbook: freeze.yml
    sliced: true
    questions: [hubs, freeze_state, freeze_name, freeze_reason, freeze_scope, freeze_targets, freeze_duration]
  # As one job, it passes on the status of every hub.
  - {name: Argo CD status, playbook: status.yml, sliced: false, questions: [hubs, status_selector, fail_on_drift]}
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
  rollout:
    question_name: Which rollout?
    question_description: Leave it empty if there is only one.
    variable: rollback_name
    type: text
    default: ""
    required: false
  back_to:
    question_name: Back to which release?
    question_description: Its number, tag or commit. Leave it empty for the good release before the live one.
    variable: rollback_to
    type: text
    default: ""
    required: false
  back_waves:
    question_name: Only some waves?
    question_description: Their names, joined by commas. Leave it empty for all waves.
    variable: rollback_waves
    type: text
    default: ""
    required: false
  freeze_state:
    question_name: Freeze or thaw?
    question_description: A thaw needs only the name, and ends the whole freeze.
    variable: freeze_action
    type: multiplechoice
    choices: [freeze, thaw]
    default: freeze
    required: true
  freeze_name:
    question_name: Name of the freeze
    question_description: Lower-case letters, digits and '-'. Not only a number or a date.
    variable: freeze_name
    type: text
    min: 1
    max: 63
    required: true
  freeze_reason:
    question_name: Why?
    question_description: A freeze needs a reason. Each task that it stops quotes it.
    variable: freeze_reason
    type: text
    default: ""
    required: false
  freeze_scope:
    question_name: Freeze what?
    variable: freeze_scope
    type: multiplechoice
    choices: [clusters, selector, projects, the whole fleet]
    default: clusters
    required: true
  freeze_targets:
    question_name: Which ones?
    question_description: Names joined by commas, or the clusters' label selector. Empty only for the whole fleet.
    variable: freeze_targets
    type: text
    default: ""
    required: false
  freeze_duration:
    question_name: For how many seconds?
    question_description: An hour is 3600. Leave it empty to freeze until a thaw.
    variable: freeze_duration
    type: text
    default: ""
    required: false
  status_selector:
    question_name: Only some Applications?
    question_description: A label selector, such as team=shop. Leave it empty for the whole fleet.
    variable: status_selector
    type: text
    default: ""
    required: false
  fail_on_drift:
    question_name: Fail on drift?
    variable: status_fail_on_drift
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
