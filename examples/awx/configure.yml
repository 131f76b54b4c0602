---
# Creates everything in AWX. Edit vars.yml, set CONTROLLER_HOST and CONTROLLER_OAUTH_TOKEN, and run it.
- name: Configure AWX for gitops.argocd
  hosts: localhost
  gather_facts: false
  vars_files:
    - vars.yml
    - credential_types.yml
    - job_templates.yml
  tasks:
    - name: Define the credential types
      awx.awx.credential_type:
        name: "{{ item.name }}"
        description: "{{ item.description }}"
        kind: cloud
        inputs: "{{ item.inputs }}"
        injectors: "{{ item.injectors }}"
      loop: "{{ awx_credential_types }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Store the kubeconfig
      awx.awx.credential:
        name: Fleet kubeconfig
        organization: "{{ awx_organization }}"
        credential_type: Kubeconfig
        inputs:
          kubeconfig: "{{ vault_kubeconfig }}"
        update_secrets: "{{ awx_update_secrets }}"
      when: "'Fleet kubeconfig' in awx_credentials"
      no_log: true

    - name: Store the Git login
      awx.awx.credential:
        name: Fleet Git login
        organization: "{{ awx_organization }}"
        credential_type: Git login for Argo CD
        inputs:
          username: "{{ awx_git_username }}"
          password: "{{ vault_git_token }}"
        update_secrets: "{{ awx_update_secrets }}"
      no_log: true

    - name: Add the execution environment
      awx.awx.execution_environment:
        name: Argo CD
        organization: "{{ awx_organization }}"
        image: "{{ awx_image }}"

    - name: Add the project
      awx.awx.project:
        name: Argo CD fleet
        organization: "{{ awx_organization }}"
        scm_type: git
        scm_url: "{{ awx_project_url }}"
        credential: "{{ awx_project_credential | default(omit) }}"
        scm_update_on_launch: true
        default_environment: Argo CD
        # A template's playbook must be in the commit that AWX last fetched.
        update_project: "{{ not ansible_check_mode }}"

    - name: Add the inventory
      awx.awx.inventory:
        name: Argo CD hubs
        organization: "{{ awx_organization }}"
        # A regular inventory. Without it, the module sends null on every run, and --check reports a change.
        kind: ""
        variables:
          ansible_connection: local

    - name: Add a host for each hub
      awx.awx.host:
        name: "{{ item }}"
        inventory: Argo CD hubs
      loop: "{{ awx_hubs }}"

    - name: Remove the hosts of former hubs
      awx.awx.host:
        name: "{{ item }}"
        inventory: Argo CD hubs
        state: absent
      loop: "{{ stored | map(attribute='name') | difference(awx_hubs) }}"
      vars:
        stored: "{{ query('awx.awx.controller_api', 'hosts', query_params=ours, return_all=true) }}"
        ours:
          inventory__name: Argo CD hubs
          inventory__organization__name: "{{ awx_organization }}"

    - name: Add the job templates
      awx.awx.job_template:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        project: Argo CD fleet
        playbook: "{{ item.playbook }}"
        inventory: Argo CD hubs
        credentials: "{{ awx_credentials }}"
        job_slice_count: "{{ awx_hubs | length if item.sliced else 1 }}"
        # A slice has only some of the hubs, so it is no mistake if the chosen one is not among them.
        extra_vars:
          argocd_sliced: "{{ item.sliced }}"
        diff_mode: true
        ask_job_type_on_launch: true
        survey_enabled: true
        survey_spec:
          name: "{{ item.name }}"
          description: ""
          spec: "{{ item.questions | map('extract', awx_questions) }}"
      loop: "{{ awx_job_templates }}"
      loop_control:
        label: "{{ item.name }}"

    - name: Add the rollout workflow
      ansible.builtin.import_tasks: workflow.yml

    - name: Add the schedules
      awx.awx.schedule:
        name: "{{ item.name }}"
        organization: "{{ awx_organization }}"
        unified_job_template: "{{ item.template }}"
        rrule: "{{ item.rrule }}"
        extra_data: "{{ item.answers }}"
      loop: "{{ awx_schedules }}"
      loop_control:
        label: "{{ item.name }}"
