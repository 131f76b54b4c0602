---
- name: Show what a fleet.yml would change in each cluster, and change nothing
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # The roles act as they do under the playbook site.
    __argocd_site: true
    __argocd_amendments: "{{ __argocd_ownership.amendments | default('') }}"
    __argocd_scope: >-
      This covers Applications. For settings, repositories and clusters, run gitops.argocd.site with --check --diff.
    __argocd_notes: "{{ [__argocd_refusal] if __argocd_refusal is defined else [__argocd_scope] }}"
  tasks:
    - name: Check the variables
      gitops.argocd.preflight:
        variables:
          argocd_api: "{{ argocd_api | default({}) }}"
          argocd_strategy: "{{ applications_strategy }}"
          argocd_projects: "{{ applications_projects }}"
          argocd_applications: "{{ applications_list }}"
          argocd_applicationsets: "{{ applications_sets }}"
          argocd_apply: "{{ applications_apply }}"
          argocd_tenants: "{{ tenants_settings }}"
          argocd_rollout: "{{ rollout_settings }}"

    - name: Predict the Applications
      check_mode: true
      vars:
        __argocd_previewing: true
      block:
        - name: Compare the file with what its owner wrote
          gitops.argocd.ownership: {step: claim}
          when: argocd_owner | default('', true) | length > 0
          register: __argocd_ownership

        - name: Predict projects, Applications and ApplicationSets
          ansible.builtin.import_role: {name: gitops.argocd.applications}

        - name: Predict tenants
          ansible.builtin.import_role: {name: gitops.argocd.tenants}

        - name: Predict the rollout
          ansible.builtin.import_role: {name: gitops.argocd.rollout}
          vars:
            __argocd_no_api: true

      rescue:
        - name: Keep the error for the report
          ansible.builtin.set_fact:
            __argocd_refusal: >-
              The playbook site would fail, so this preview is incomplete: {{ ansible_failed_result.msg | default('') }}

    - name: Preview
      ansible.builtin.import_role: {name: gitops.argocd.preview}

    - name: Fail as the playbook site would
      ansible.builtin.fail:
        msg: "{{ __argocd_refusal }}"
      when: __argocd_refusal is defined
