---
galaxy_info:
  author: The gitops.argocd authors
  description: Install the operator and an instance, or Argo CD from upstream manifests or the Helm chart
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies: []
