---
- name: Take clusters to a running Argo CD fleet
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # The roles leave the check of their variables, and the removal of what Applications need, to this playbook.
    __argocd_site: true
  tasks:
    - name: Check all variables before anything is written
      gitops.argocd.preflight:

    - name: Install
      ansible.builtin.import_role: {name: gitops.argocd.install}

    - name: Configure
      ansible.builtin.import_role: {name: gitops.argocd.configure}

    - name: Register clusters
      ansible.builtin.import_role: {name: gitops.argocd.clusters}

    - name: Manage Applications
      vars:
        # Argo CD needs an Application's cluster, repository and rights to finish deleting it.
        __argocd_await_deletions: >-
          {{ [argocd_clusters | default([]), argocd_repositories | default([]), argocd_controller_rbac | default([])]
             | flatten(1) | gitops.argocd.in_state('absent') | length > 0 }}
      block:
        - name: Manage projects, Applications and ApplicationSets
          ansible.builtin.import_role: {name: gitops.argocd.applications}

        - name: Manage tenants
          ansible.builtin.import_role: {name: gitops.argocd.tenants}

    # Before the rollout, whose selectors would choose them again.
    - name: Remove clusters
      ansible.builtin.import_role: {name: gitops.argocd.clusters, tasks_from: remove}

    - name: Roll out
      ansible.builtin.import_role: {name: gitops.argocd.rollout}

    # After the rollout, which may move its Applications off them.
    - name: Remove projects
      ansible.builtin.import_role: {name: gitops.argocd.applications, tasks_from: remove}

    - name: Remove repositories and rights
      ansible.builtin.import_role: {name: gitops.argocd.configure, tasks_from: remove}
