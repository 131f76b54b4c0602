---
galaxy_info:
  author: The gitops.argocd authors
  description: Restore Argo CD from a backup
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
