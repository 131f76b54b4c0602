---
namespace: gitops
name: argocd
version: 2.0.0
readme: README.md
authors:
  - The gitops.argocd authors
description: From blank OpenShift or Kubernetes clusters to a running Argo CD fleet, through the Kubernetes API alone.
license_file: LICENSE
tags: [argocd, gitops, kubernetes, openshift, infrastructure]
dependencies: {}
# Galaxy insists on an address. Replace this reserved one when the project is published.
repository: https://git.example.com/gitops/argocd
build_ignore:
  - .ansible
  - .ansible-lint
  - .cache
  - .ci
  - .github
  - .gitignore
  - .yamllint
  - "*.tar.gz"
  - Makefile
  - changelogs/.plugin-cache.yaml
  - dist
  - extensions/molecule
  - pyproject.toml
  - tests
  - tools
