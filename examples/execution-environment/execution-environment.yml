---
# Put the collection's tarball beside this file, then: ansible-builder build --tag argocd-ee:2.0.0
version: 3
images:
  base_image:
    name: quay.io/centos/centos:stream9
dependencies:
  python_interpreter:
    package_system: python3.12
    python_path: /usr/bin/python3.12
  ansible_core:
    package_pip: ansible-core>=2.19,<2.20
  ansible_runner:
    package_pip: ansible-runner
  # The collection brings its own Python and system requirements.
  galaxy:
    collections:
      - {name: collections/gitops-argocd-2.0.0.tar.gz, type: file}
additional_build_files:
  - {src: gitops-argocd-2.0.0.tar.gz, dest: collections}
