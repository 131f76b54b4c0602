---
- name: Read the variables
  ansible.builtin.import_playbook: load.yml

- name: Check the answers
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    # To the module, a freeze without a scope is one of the whole fleet.
    - name: Check that the scope is what was meant
      ansible.builtin.assert:
        that: (freeze_text | length == 0) == (freeze_action == 'thaw' or freeze_scope == 'the whole fleet')
        fail_msg: >-
          To freeze clusters, a selector or projects, say which ones. To freeze the whole fleet, choose that and name
          none. A thaw ends the whole freeze, so it names none either.
        quiet: true

- name: Run freeze
  ansible.builtin.import_playbook: gitops.argocd.freeze
