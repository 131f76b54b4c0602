---
scenario:
  name: applications
