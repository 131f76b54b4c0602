---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
uninstall_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
uninstall_options: "{{ argocd_uninstall if q('varnames', '^argocd_uninstall$') else {} }}"
