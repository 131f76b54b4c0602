---
apiVersion: config.openshift.io/v1
kind: Image
metadata:
  name: cluster
  annotations:
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
    argocd.argoproj.io/compare-options: IgnoreExtraneous
spec:
  # Where users may import image streams from. Pulls by pods are not limited.
  allowedRegistriesForImport:
    - {domainName: quay.io}
    - {domainName: registry.redhat.io}
    - {domainName: registry.example.com}
