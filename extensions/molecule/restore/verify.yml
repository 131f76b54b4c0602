---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the project
      ansible.builtin.command: kubectl get appproject precious -n openshift-gitops -o jsonpath={.spec.description}
      register: found
      changed_when: false
      failed_when: found.stdout != 'back again'
