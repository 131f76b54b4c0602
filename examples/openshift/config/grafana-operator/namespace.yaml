---
apiVersion: v1
kind: Namespace
metadata:
  name: grafana-operator
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
