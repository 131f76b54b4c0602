---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
freeze_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
freeze_options: "{{ argocd_freeze if q('varnames', '^argocd_freeze$') else {} }}"
