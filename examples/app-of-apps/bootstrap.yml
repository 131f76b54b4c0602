---
- name: Hand a cluster over to Git
  hosts: localhost
  gather_facts: false
  vars:
    argocd_namespace: argocd
    config_repo: https://git.example.com/platform/config.git
  module_defaults:
    group/gitops.argocd.namespaced:
      namespace: "{{ argocd_namespace }}"
  tasks:
    - name: Let Argo CD read the repository
      gitops.argocd.repository:
        url: "{{ config_repo }}"
        credentials:
          username: bot
          password: "{{ vault_git_token }}"

    - name: Declare the root Application
      gitops.argocd.application:
        name: root
        repo: "{{ config_repo }}"
        path: apps
        revision: main
        dest_name: in-cluster
        dest_namespace: "{{ argocd_namespace }}"
        auto_sync: true
        auto_prune: true
        self_heal: true
        cascade: false

    - name: Wait until it and its children are synced and healthy
      gitops.argocd.application_sync:
        name: root
        action: wait
        recursive: true
