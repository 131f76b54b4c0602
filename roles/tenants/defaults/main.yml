---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
tenants_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
tenants_settings: "{{ argocd_tenants if q('varnames', '^argocd_tenants$') else {} }}"
tenants_default_source:
  repo: >-
    {{ TENANT_ARGOCD_APP_SOURCE_REPO_URL_DEFAULT
       | default(lookup('env', 'TENANT_ARGOCD_APP_SOURCE_REPO_URL_DEFAULT')) }}
  revision: >-
    {{ TENANT_ARGOCD_APP_SOURCE_REF_DEFAULT
       | default(lookup('env', 'TENANT_ARGOCD_APP_SOURCE_REF_DEFAULT')) }}
  path: >-
    {{ TENANT_ARGOCD_APP_SOURCE_PATH_DEFAULT
       | default(lookup('env', 'TENANT_ARGOCD_APP_SOURCE_PATH_DEFAULT')) }}
