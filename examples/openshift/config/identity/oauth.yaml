---
apiVersion: config.openshift.io/v1
kind: OAuth
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  identityProviders:
    - name: local
      type: HTPasswd
      mappingMethod: claim
      htpasswd:
        fileData: {name: local-users}
