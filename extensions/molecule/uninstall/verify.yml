---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look for what is left
      ansible.builtin.command: kubectl get argocds,applications,subscriptions,clusterserviceversions -A -o name
      register: found
      changed_when: false
      failed_when: found.rc != 0 or found.stdout != ''
