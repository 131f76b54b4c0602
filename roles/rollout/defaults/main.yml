---
# Not default(): on ansible-core 2.16 it would also hide an undefined variable inside the value.
rollout_namespace: "{{ argocd_namespace if q('varnames', '^argocd_namespace$') else none }}"
rollout_settings: "{{ argocd_rollout if q('varnames', '^argocd_rollout$') else {} }}"
rollout_planned_clusters: "{{ argocd_clusters if ansible_check_mode and q('varnames', '^argocd_clusters$') else [] }}"
rollout_only_name: "{{ argocd_rollout_name if q('varnames', '^argocd_rollout_name$') else none }}"
rollout_only_wave: "{{ argocd_rollout_wave if q('varnames', '^argocd_rollout_wave$') else none }}"
rollout_restart: "{{ argocd_rollout_restart if q('varnames', '^argocd_rollout_restart$') else false }}"
rollout_rounds: "{{ argocd_rollout_rounds if q('varnames', '^argocd_rollout_rounds$') else {} }}"
