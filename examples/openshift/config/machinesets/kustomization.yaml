---
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - infra-us-east-1a.yaml
