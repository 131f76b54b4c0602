---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_backup:
      dest: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backup.yaml"
      plaintext: true
  roles:
    - gitops.argocd.backup
