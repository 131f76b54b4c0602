---
apiVersion: config.openshift.io/v1
kind: Scheduler
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  mastersSchedulable: false
  profile: HighNodeUtilization
