---
scenario:
  name: configure
