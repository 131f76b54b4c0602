---
breaking_changes:
  - >-
    Modules that write into an instance fail if ``namespace`` holds no Argo CD, and name the namespaces that do. Install
    Argo CD before you add repositories, clusters, projects or Applications. Removing them needs no instance.
