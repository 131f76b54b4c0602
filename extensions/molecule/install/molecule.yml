---
scenario:
  name: install
  test_sequence: [converge, idempotence, verify]
