---
galaxy_info:
  author: The gitops.argocd authors
  description: Say why Argo CD fails or will fail, and how to fix it
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
