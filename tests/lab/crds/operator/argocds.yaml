---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: argocds.argoproj.io
spec:
  group: argoproj.io
  scope: Namespaced
  names: {kind: ArgoCD, plural: argocds}
  versions:
    - name: v1beta1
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
              x-kubernetes-validations:
                - {rule: "!(has(self.sso) && has(self.oidcConfig))", message: spec.sso and spec.oidcConfig cannot both be set}
              properties:
                image: &text {type: string}
                disableAdmin: &flag {type: boolean}
                extraConfig: &strings {type: object, additionalProperties: *text}
                resourceHealthChecks: &list {type: array, items: *open}
                sourceNamespaces: &names {type: array, items: *text}
                notifications: &switch
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  required: [enabled]
                  properties: {enabled: *flag}
                aggregatedClusterRoles: *flag
                applicationInstanceLabelKey: *text
                applicationSet: *open
                banner: *open
                cmdParams: *strings
                configManagementPlugins: *text
                defaultClusterScopedRoleDisabled: *flag
                grafana: *switch
                ha: *switch
                imagePullPolicy: *text
                import: *open
                initialRepositories: *text
                initialSSHKnownHosts: *open
                installationID: *text
                kustomizeBuildOptions: *text
                localUsers: *list
                monitoring: *switch
                namespaceManagement: *list
                nodePlacement: *open
                oidcConfig: *text
                prometheus: *switch
                redis: *open
                repo: *open
                repositoryCredentials: *text
                resourceActions: *list
                resourceExclusions: *text
                resourceIgnoreDifferences: *open
                resourceInclusions: *text
                resourceTrackingMethod: *text
                statusBadgeEnabled: *flag
                tls: *open
                usersAnonymousEnabled: *flag
                version: *text
                rbac:
                  type: object
                  properties: {policy: *text, defaultPolicy: *text, scopes: *text, policyMatcherMode: *text}
                sso:
                  type: object
                  properties: {provider: *text, dex: *open, keycloak: *open}
                controller:
                  type: object
                  properties:
                    annotations: *strings
                    appSync: *text
                    enabled: *flag
                    env: *list
                    extraCommandArgs: *names
                    labels: *strings
                    logLevel: *text
                    processors: *open
                    resources: *open
                    respectRBAC: *text
                    sharding: *open
                server:
                  type: object
                  properties:
                    annotations: *strings
                    autoscale: *switch
                    enabled: *flag
                    env: *list
                    extraCommandArgs: *names
                    grpc: *open
                    host: *text
                    ingress: *switch
                    insecure: *flag
                    labels: *strings
                    logLevel: *text
                    replicas: {type: integer}
                    resources: *open
                    route: *switch
                    service: *open
