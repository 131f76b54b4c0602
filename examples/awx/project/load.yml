---
- name: Read each hub's variables from the project
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    - name: Read what all hubs share
      ansible.builtin.include_vars:
        file: fleet.yml

    - name: Read the hub's own
      ansible.builtin.include_vars:
        file: hubs/{{ inventory_hostname }}.yml
