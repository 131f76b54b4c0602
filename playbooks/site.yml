---
- name: Take clusters to a running Argo CD fleet
  hosts: "{{ lookup('gitops.argocd.hosts') }}"
  gather_facts: false
  vars:
    # The roles leave the check of their variables, and the removal of what Applications need, to this playbook.
    __argocd_site: true
    # The roles add these to their variables: the owner's labels, and the removal of what has left the file.
    __argocd_amendments: "{{ __argocd_ownership.amendments | default('') }}"
  tasks:
    - name: Check all variables before anything is written
      gitops.argocd.ownership: {step: check}
      register: __argocd_checked

    - name: Install
      ansible.builtin.import_role: {name: gitops.argocd.install}

    - name: Compare the file with what its owner wrote
      gitops.argocd.ownership: {step: claim}
      when: argocd_owner | default('', true) | length > 0
      register: __argocd_ownership
      notify: Note what the owner wrote

    - name: Configure
      ansible.builtin.import_role: {name: gitops.argocd.configure}

    - name: Register clusters
      ansible.builtin.import_role: {name: gitops.argocd.clusters}

    - name: Manage Applications
      vars:
        # Argo CD needs an Application's cluster, repository and rights to finish deleting it.
        __argocd_await_deletions: >-
          {{ (argocd_clusters | default([]) | gitops.argocd.amended('clusters', __argocd_amendments)
              + argocd_repositories | default([]) | gitops.argocd.amended('repositories', __argocd_amendments)
              + argocd_controller_rbac | default([]) | gitops.argocd.amended('controller_rbac', __argocd_amendments))
             | gitops.argocd.in_state('absent') | length > 0 }}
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

  handlers:
    - name: Note what the owner wrote
      gitops.argocd.ownership: {step: settle}
