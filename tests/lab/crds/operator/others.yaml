---
items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: argocdexports.argoproj.io
    spec:
      group: argoproj.io
      scope: Namespaced
      names: {kind: ArgoCDExport, plural: argocdexports}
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
                  required: [argocd]
                  properties:
                    argocd: &text {type: string}
                    image: *text
                    version: *text
                    schedule: *text
                    storage:
                      type: object
                      properties: {backend: *text, secretName: *text, pvc: *open}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata:
      name: namespacemanagements.argoproj.io
    spec:
      group: argoproj.io
      scope: Namespaced
      names: {kind: NamespaceManagement, plural: namespacemanagements}
      versions:
        - name: v1beta1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}
