---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
rollback_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
rollback_options: "{{ argocd_rollback if q('varnames', '^argocd_rollback$') else {} }}"
rollback_name: "{{ argocd_rollout_name if q('varnames', '^argocd_rollout_name$') else none }}"
