---
apiVersion: config.openshift.io/v1
kind: Build
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  buildDefaults:
    imageLabels:
      - {name: vendor, value: Example}
    resources:
      requests: {cpu: 100m, memory: 256Mi}
