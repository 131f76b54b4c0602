---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Check the answers
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    # As in load.yml, but a whole number is a release's.
    - name: Check that the release is still as it was typed
      ansible.builtin.assert:
        that: answer is string or answer is none or answer is integer
        fail_msg: >-
          The answer for rollback_to looks like a number, a date or a boolean, so Ansible read it as {{ answer }}.
          Give the release's number, or its commit.
        quiet: true
      vars:
        answer: "{{ rollback_to | default('') }}"

- name: Run rollback
  ansible.builtin.import_playbook: gitops.argocd.rollback
