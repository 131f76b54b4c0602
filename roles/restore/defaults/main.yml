---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
restore_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
restore_options: "{{ argocd_restore if q('varnames', '^argocd_restore$') else {} }}"
