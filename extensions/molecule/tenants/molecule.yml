---
scenario:
  name: tenants
