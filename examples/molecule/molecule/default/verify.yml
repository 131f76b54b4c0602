---
- name: Verify
  hosts: localhost
  gather_facts: false
  module_defaults:
    group/gitops.argocd.all: "{{ argocd_connection }}"
    group/gitops.argocd.namespaced:
      namespace: "{{ argocd_namespace }}"
  tasks:
    - name: Expect each cluster's Application to be synced and healthy
      gitops.argocd.application_sync:
        name: "{{ item }}-builds"
        action: wait
        wait_timeout: 120
      loop: [pre, pro]

    - name: Expect the doctor to find no error
      gitops.argocd.diagnosis_info:
        fail_on: error
