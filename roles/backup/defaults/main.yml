---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
backup_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
backup_options: "{{ argocd_backup if q('varnames', '^argocd_backup$') else {} }}"
