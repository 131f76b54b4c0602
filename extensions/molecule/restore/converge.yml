---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_restore:
      src: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backup.yaml"
      plaintext: true
  roles:
    - gitops.argocd.restore
