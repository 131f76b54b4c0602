---
galaxy_info:
  author: The gitops.argocd authors
  description: Uninstall Argo CD
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
