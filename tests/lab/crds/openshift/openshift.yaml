# Enough of OpenShift's API for a cluster to be taken for one.
---
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: builds.config.openshift.io}
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Build, plural: builds}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: consoles.config.openshift.io}
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Console, plural: consoles}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: images.config.openshift.io}
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Image, plural: images}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: infrastructures.config.openshift.io}
    spec:
      group: config.openshift.io
      scope: Cluster
      names: {kind: Infrastructure, plural: infrastructures}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: routes.route.openshift.io}
    spec:
      group: route.openshift.io
      scope: Namespaced
      names: {kind: Route, plural: routes}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}
