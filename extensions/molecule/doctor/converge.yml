---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_doctor:
      report: "{{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/report.html"
  roles:
    - gitops.argocd.doctor
