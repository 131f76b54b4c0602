---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: notificationsconfigurations.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: NotificationsConfiguration, plural: notificationsconfigurations}
  versions:
    - name: v1alpha1
      served: true
      storage: true
      schema:
        openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
