---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read each cluster's overlay
      ansible.builtin.command: >-
        kubectl --context {{ item }} get configmap builds -n openshift-config -o jsonpath={.data.overlay}
      loop: [pre, pro]
      register: found
      changed_when: false
      failed_when: found.stdout != item
