---
- name: Show what a fleet.yml would change in each cluster, and change nothing
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    __argocd_steps: preview
    # The roles act as they do under the playbook site.
    __argocd_site: true
    __argocd_amendments: "{{ __argocd_checked.amendments | default('') }}"
  tasks:
    - name: Check the variables
      gitops.argocd.preflight:
      register: __argocd_checked

    - name: Predict the Applications, or report how far that came
      block:
        - name: Predict in check mode
          check_mode: true
          vars:
            __argocd_previewing: true
            __argocd_no_api: "{{ role_name | default('') == 'rollout' }}"
          block:
            - name: Predict what the variables ask for
              ansible.builtin.include_role:
                name: gitops.argocd.{{ __argocd_step.role }}
                tasks_from: "{{ __argocd_step.name }}"
                rolespec_validate: false
              loop: "{{ __argocd_checked.steps }}"
              loop_control:
                loop_var: __argocd_step
                label: "{{ __argocd_step.name }}"

      rescue:
        - name: Preview what is known
          ansible.builtin.import_role: {name: gitops.argocd.preview, tasks_from: render}
          vars:
            __argocd_refusal: >-
              The playbook site would fail, so this preview is incomplete: {{ ansible_failed_result.msg | default('') }}
            __argocd_notes: ["{{ __argocd_refusal }}"]

        - name: Fail as the playbook site would
          ansible.builtin.fail:
            msg: The playbook site would fail with the error above, so this preview is incomplete.

    - name: Preview
      ansible.builtin.import_role: {name: gitops.argocd.preview, tasks_from: render}
      vars:
        __argocd_refusal: ""
        __argocd_notes:
          - >-
            This covers Applications. For settings, repositories and clusters, run gitops.argocd.site with --check
            --diff.
