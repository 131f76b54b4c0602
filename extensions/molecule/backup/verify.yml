---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Let kubectl read the file
      ansible.builtin.command: >-
        kubectl create --dry-run=client -o name -f {{ lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') }}/backup.yaml
      register: found
      changed_when: false
      failed_when: "'configmap/argocd-cm' not in found.stdout_lines or 'secret/argocd-secret' not in found.stdout_lines"
