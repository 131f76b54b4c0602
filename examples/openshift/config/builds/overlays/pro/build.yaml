---
apiVersion: config.openshift.io/v1
kind: Build
metadata:
  name: cluster
spec:
  buildDefaults:
    resources:
      limits: {memory: 8Gi}
  buildOverrides:
    forcePull: true
