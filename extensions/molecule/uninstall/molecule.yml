---
scenario:
  name: uninstall
