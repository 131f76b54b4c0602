---
galaxy_info:
  author: The gitops.argocd authors
  description: Stop syncs in a cluster, a project or the whole fleet, or thaw them
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
