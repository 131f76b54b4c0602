---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
status_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
status_options: "{{ argocd_status if q('varnames', '^argocd_status$') and argocd_status else {} }}"
status_fail_on_drift: "{{ status_options.fail_on_drift | default(false, true) }}"
