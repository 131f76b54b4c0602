---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_tenants:
      application:
        name: tenant-${tenant.name}
        dest_name: in-cluster
        dest_namespace: ${tenant.name}
      tenants:
        - {name: blue}
        - {name: green, enabled: false}
    TENANT_ARGOCD_APP_SOURCE_REPO_URL_DEFAULT: "{{ lookup('env', 'LAB_GIT_URL') }}" # noqa: var-naming[pattern]
    TENANT_ARGOCD_APP_SOURCE_PATH_DEFAULT: builds/overlays/pro # noqa: var-naming[pattern]
  roles:
    - gitops.argocd.tenants
