---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the tracking method in effect
      ansible.builtin.command: >-
        kubectl get configmap argocd-cm -n openshift-gitops -o jsonpath={.data}
      register: found
      changed_when: false
      failed_when: "'annotation+label' not in found.stdout"
