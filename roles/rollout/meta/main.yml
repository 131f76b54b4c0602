---
galaxy_info:
  author: The gitops.argocd authors
  description: Roll Applications out to clusters in waves
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
