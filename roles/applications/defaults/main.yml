---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
applications_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
applications_strategy: "{{ argocd_strategy if q('varnames', '^argocd_strategy$') else none }}"
applications_projects: "{{ argocd_projects if q('varnames', '^argocd_projects$') else [] }}"
applications_list: "{{ argocd_applications if q('varnames', '^argocd_applications$') else [] }}"
applications_sets: "{{ argocd_applicationsets if q('varnames', '^argocd_applicationsets$') else [] }}"
applications_tokens: "{{ argocd_tokens if q('varnames', '^argocd_tokens$') else [] }}"
applications_apply: "{{ argocd_apply if q('varnames', '^argocd_apply$') else [] }}"
