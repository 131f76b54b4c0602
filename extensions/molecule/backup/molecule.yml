---
scenario:
  name: backup
