---
galaxy_info:
  author: The gitops.argocd authors
  description: Show the resources that a sync would create, change or prune
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
