---
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: clusterversions.config.openshift.io
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: ClusterVersion, plural: clusterversions}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: authentications.config.openshift.io
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Authentication, plural: authentications}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: ingresses.config.openshift.io
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Ingress, plural: ingresses}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
