---
# Shared by all scenarios. `make molecule` runs them against one lab, whose hub starts as a blank OpenShift with OLM.
prerun: false
driver:
  name: default
  options:
    managed: false
ansible:
  executor:
    backend: ansible-playbook
  playbooks:
    prepare: ../prepare.yml
scenario:
  test_sequence: [prepare, converge, idempotence, verify]
