---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
export_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
export_options: "{{ argocd_export if q('varnames', '^argocd_export$') else {} }}"
