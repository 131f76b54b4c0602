---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the project and its Application
      ansible.builtin.command: >-
        kubectl get appproject/web application/web -n openshift-gitops -o jsonpath={..spec.project}
      register: found
      changed_when: false
      failed_when: found.rc != 0 or found.stdout != 'web'
