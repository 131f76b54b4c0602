---
scenario:
  name: restore
ansible:
  playbooks:
    prepare: prepare.yml
