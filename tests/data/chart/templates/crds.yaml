{{- range $kind := ternary (list "Application" "ApplicationSet" "AppProject") (list) .Values.crds.install }}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: {{ lower $kind }}s.argoproj.io
  labels:
    app.kubernetes.io/part-of: argocd
  {{- if $.Values.crds.keep }}
  annotations:
    helm.sh/resource-policy: keep
  {{- end }}
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: {{ $kind }}, plural: {{ lower $kind }}s}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
{{- end }}
