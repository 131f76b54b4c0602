---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
clusters_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
clusters_list: "{{ argocd_clusters if q('varnames', '^argocd_clusters$') else [] }}"
