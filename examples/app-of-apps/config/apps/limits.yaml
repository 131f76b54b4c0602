---
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata:
  name: limits
spec:
  project: platform
  source:
    repoURL: https://git.example.com/platform/config.git
    path: limits
    targetRevision: main
  destination:
    name: in-cluster
    namespace: team-a
  syncPolicy:
    automated: {prune: true, selfHeal: true}
    syncOptions: [CreateNamespace=true]
