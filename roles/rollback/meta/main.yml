---
galaxy_info:
  author: The gitops.argocd authors
  description: Take a rollout back to a release that passed
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
