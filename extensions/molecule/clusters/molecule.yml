---
scenario:
  name: clusters
