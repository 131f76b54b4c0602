---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
preview_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
preview_options: "{{ argocd_preview if q('varnames', '^argocd_preview$') else {} }}"
