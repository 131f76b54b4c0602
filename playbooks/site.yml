---
- name: Take clusters to a running Argo CD fleet
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # The check returns the steps that the variables ask for. plugins/plugin_utils/_steps.py has their order.
    __argocd_steps: site
    # The roles leave the removal of what Applications need to steps of their own.
    __argocd_site: true
    __argocd_removes_later: "{{ __argocd_checked.removes_later }}"
    # The roles add these to their variables: the owner's labels, and the removal of what has left the file.
    __argocd_amendments: "{{ __argocd_checked.amendments | default('') }}"
  tasks:
    - name: Load the tenants' default source, which an exclusive run needs for its check
      ansible.builtin.import_role: {name: gitops.argocd.tenants, tasks_from: defaults, rolespec_validate: false}

    - name: Check all variables before anything is written
      gitops.argocd.preflight:
      register: __argocd_checked

    - name: Do what they ask for
      ansible.builtin.include_role:
        name: gitops.argocd.{{ __argocd_step.role }}
        tasks_from: "{{ __argocd_step.name }}"
        rolespec_validate: false
      loop: "{{ __argocd_checked.steps }}"
      loop_control:
        loop_var: __argocd_step
        label: "{{ __argocd_step.name }}"

  handlers:
    - name: Note what the owner wrote
      gitops.argocd.ownership: {step: settle}
