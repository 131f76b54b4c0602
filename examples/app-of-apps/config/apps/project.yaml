---
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: platform
  annotations:
    argocd.argoproj.io/sync-wave: "-1"
    argocd.argoproj.io/sync-options: Prune=false
spec:
  sourceRepos:
    - https://git.example.com/platform/config.git
  destinations:
    - {name: in-cluster, namespace: "team-*"}
  clusterResourceWhitelist:
    - {group: "", kind: Namespace}
