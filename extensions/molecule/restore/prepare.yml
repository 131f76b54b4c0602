---
- name: Make sure that the hub has an instance
  ansible.builtin.import_playbook: ../prepare.yml

- name: Back up a project, and lose it
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Create the project
      gitops.argocd.project:
        name: precious
        description: back again

    - name: Back up
      gitops.argocd.backup:
        dest: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backup.yaml"
        plaintext: true

    - name: Delete the project
      ansible.builtin.command: kubectl delete appproject precious -n openshift-gitops
      changed_when: true
