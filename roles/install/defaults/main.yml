---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
install_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
install_settings: "{{ argocd_install if q('varnames', '^argocd_install$') else {} }}"
install_instance: "{{ argocd_instance if q('varnames', '^argocd_instance$') else {} }}"
