---
galaxy_info:
  author: The gitops.argocd authors
  description: Write a live instance as a fleet.yml
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
