---
- name: Read each hub's variables from the project
  hosts: "{{ argocd_hosts | default('localhost') }}"
  gather_facts: false
  tasks:
    # AWX marks answers !unsafe. From ansible-core 2.19, that makes 1.10 a number and 2025-01-31 a date, even in quotes.
    - name: Check that the answers are still text
      ansible.builtin.assert:
        that: answer is string or answer is none
        fail_msg: >-
          The answer for {{ item }} looks like a number, a date or a boolean, so Ansible read it as {{ answer }}.
          Give a tag as refs/tags/1.10, a commit in full, and a name with a word in it, such as before-2025-01-31.
        quiet: true
      loop: "{{ q('varnames', '^(' ~ texts | join('|') ~ ')$') }}"
      vars:
        texts: [release, backup_name, argocd_rollout_wave, rollback_(name|waves), freeze_(name|reason|targets)]
        answer: "{{ lookup('ansible.builtin.vars', item, default='') }}"

    - name: Read what all hubs share
      ansible.builtin.include_vars:
        file: fleet.yml

    - name: Read the hub's own
      ansible.builtin.include_vars:
        file: hubs/{{ inventory_hostname }}.yml
