---
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: subscriptions.operators.coreos.com
    spec:
      group: operators.coreos.com
      scope: Namespaced
      names: {kind: Subscription, plural: subscriptions}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              properties:
                status: &open {type: object, x-kubernetes-preserve-unknown-fields: true}
                spec:
                  type: object
                  required: [name, source, sourceNamespace]
                  properties:
                    name: &text {type: string}
                    channel: *text
                    source: *text
                    sourceNamespace: *text
                    startingCSV: *text
                    installPlanApproval: *text
                    config:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        env:
                          type: array
                          items:
                            type: object
                            required: [name]
                            properties: {name: *text, value: *text, valueFrom: *open}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: clusterserviceversions.operators.coreos.com
    spec:
      group: operators.coreos.com
      scope: Namespaced
      names: {kind: ClusterServiceVersion, plural: clusterserviceversions}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: installplans.operators.coreos.com
    spec:
      group: operators.coreos.com
      scope: Namespaced
      names: {kind: InstallPlan, plural: installplans}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: catalogsources.operators.coreos.com
    spec:
      group: operators.coreos.com
      scope: Namespaced
      names: {kind: CatalogSource, plural: catalogsources}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: operatorgroups.operators.coreos.com
    spec:
      group: operators.coreos.com
      scope: Namespaced
      names: {kind: OperatorGroup, plural: operatorgroups}
      versions:
        - name: v1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
