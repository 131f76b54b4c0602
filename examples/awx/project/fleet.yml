---
# What all hubs share. A variable in hubs/NAME.yml replaces the one here.
git_url: https://git.example.com/platform/config.git
git_username: "{{ lookup('ansible.builtin.env', 'FLEET_GIT_USERNAME', default=undef()) }}"
git_password: "{{ lookup('ansible.builtin.env', 'FLEET_GIT_PASSWORD', default=undef()) }}"
backup_public_key: age1replace-this-with-the-output-of-age-keygen
# It must outlive the job's container.
backup_folder: /mnt/backups
backup_file: "{{ backup_folder }}/{{ inventory_hostname }}-{{ backup_name | basename }}.age"

argocd_namespace: openshift-gitops
argocd_install: {method: olm, channel: gitops-1.20, cluster_scoped: true}
argocd_controller_rbac: {managed_namespaces: [shop], create_namespaces: true}
argocd_repositories:
  - url: "{{ git_url }}"
    credentials: {username: "{{ git_username }}", password: "{{ git_password }}"}
argocd_projects:
  - name: platform
    source_repos: ["{{ git_url }}"]
    destinations:
      - {server: "*", namespace: "*"}
argocd_tenants:
  application:
    name: "tenant-${tenant.name}"
    project: platform
    repo: "{{ git_url }}"
    path: "tenants/${tenant.name}"
    dest_name: in-cluster
    dest_namespace: "${tenant.name}"
  tenants:
    - {name: shop}
argocd_rollout:
  name: builds
  applications:
    - name: "${cluster.name}-builds"
      project: platform
      repo: "{{ git_url }}"
      path: "builds/overlays/${cluster.labels.env}"
      # A question that was left empty arrives as empty text or as null.
      revision: "{{ release | default('v1.4.0', true) }}"
      dest_namespace: openshift-config
  waves:
    - {name: canary, selector: env=pre}
    - {name: production, selector: env=pro, max_parallel: 10}

# The job's diff shows this file, which vanishes with its container.
argocd_export:
  dest: "{{ inventory_hostname }}-export.yml"
argocd_backup:
  dest: "{{ backup_file }}"
  recipients: ["{{ backup_public_key }}"]
  keep: 30
argocd_restore:
  src: "{{ backup_file }}"
  identity: "{{ backup_key }}"
argocd_uninstall:
  confirm: "{{ uninstall_confirm }}"
  cascade: "{{ uninstall_cascade }}"

# An answer that was left empty sets nothing.
no_answer: ["", null, []]
rollback_answers:
  name: "{{ rollback_name | default('') }}"
  to: "{{ '' if rollback_to | default(none) is none else rollback_to | string }}"
  waves: "{{ (rollback_waves | default('', true)).split(',') | map('trim') if rollback_waves | default('') else [] }}"
argocd_rollback: "{{ rollback_answers | dict2items | rejectattr('value', 'in', no_answer) | items2dict }}"
# freeze.yml has checked that an empty scope is meant.
freeze_text: "{{ freeze_targets | default('', true) | trim }}"
freeze_names: "{{ freeze_text.split(',') | map('trim') if freeze_text else [] }}"
freeze_answers:
  name: "{{ freeze_name }}"
  state: "{{ {'freeze': 'present', 'thaw': 'absent'}[freeze_action] }}"
  reason: "{{ freeze_reason | default('') }}"
  clusters: "{{ freeze_names if freeze_scope == 'clusters' else [] }}"
  projects: "{{ freeze_names if freeze_scope == 'projects' else [] }}"
  selector: "{{ freeze_text if freeze_scope == 'selector' else '' }}"
  duration: "{{ freeze_duration | default('') }}"
argocd_freeze: "{{ freeze_answers | dict2items | rejectattr('value', 'in', no_answer) | items2dict }}"
# For a page, add a `report` in a folder that outlives the job's container.
status_answers:
  selector: "{{ status_selector | default('') }}"
argocd_status: "{{ status_answers | dict2items | rejectattr('value', 'in', no_answer) | items2dict }}"
