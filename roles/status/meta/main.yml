---
galaxy_info:
  author: The gitops.argocd authors
  description: Show what runs where
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
