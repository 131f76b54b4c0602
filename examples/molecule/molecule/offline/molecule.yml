---
# Checks fleet.yml without a cluster.
prerun: false
driver:
  name: default
  options:
    managed: false
scenario:
  test_sequence: [converge]
