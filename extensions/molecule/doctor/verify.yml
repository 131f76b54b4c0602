---
- name: Verify
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Look for the finding that the operator is not pinned
      ansible.builtin.assert:
        that: "'unpinned' in lookup('file', lookup('env', 'MOLECULE_EPHEMERAL_DIRECTORY') ~ '/report.html')"
