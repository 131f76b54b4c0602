---
galaxy_info:
  author: The gitops.argocd authors
  description: Configure an Argo CD instance
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
