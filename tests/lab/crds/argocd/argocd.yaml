# Small stand-ins for Argo CD's CRDs. A misspelt field of a spec is refused; a status is free.
# The collection tells Argo CD's version by the fields that are described as "Since X.Y".
---
shapes:
  - &text {type: string}
  - &flag {type: boolean}
  - &number {type: integer, format: int64}
  - &texts {type: array, items: *text}
  - &map {type: object, additionalProperties: *text}
  - &free {type: object, x-kubernetes-preserve-unknown-fields: true}
  - &frees {type: array, items: *free}
  - &pairs {type: array, items: {type: object, properties: {name: *text, value: *text}}}
  - &kinds {type: array, items: {type: object, properties: {group: *text, kind: *text, name: *text}}}
  - &destination {type: object, properties: {server: *text, name: *text, namespace: *text}}
  - &helm
    type: object
    properties:
      apiVersions: *texts
      fileParameters: {type: array, items: {type: object, properties: {name: *text, path: *text}}}
      ignoreMissingValueFiles: *flag
      kubeVersion: *text
      namespace: *text
      parameters: {type: array, items: {type: object, properties: {name: *text, value: *text, forceString: *flag}}}
      passCredentials: *flag
      releaseName: *text
      skipCrds: *flag
      skipSchemaValidation: *flag
      skipTests: *flag
      valueFiles: *texts
      values: *text
      valuesObject: *free
      version: *text
  - &kustomize
    type: object
    properties:
      apiVersions: *texts
      commonAnnotations: *map
      commonAnnotationsEnvsubst: *flag
      commonLabels: *map
      components: *texts
      forceCommonAnnotations: *flag
      forceCommonLabels: *flag
      ignoreMissingComponents: *flag
      images: *texts
      kubeVersion: *text
      labelIncludeTemplates: *flag
      labelWithoutSelector: *flag
      namePrefix: *text
      nameSuffix: *text
      namespace: *text
      patches: *frees
      replicas: *frees
      version: *text
  - &source
    type: object
    required: [repoURL]
    properties:
      chart: *text
      directory: {type: object, properties: {exclude: *text, include: *text, jsonnet: *free, recurse: *flag}}
      helm: *helm
      kustomize: *kustomize
      name: *text
      path: *text
      plugin: {type: object, properties: {name: *text, env: *pairs, parameters: *frees}}
      ref: *text
      repoURL: *text
      targetRevision: *text
  - &retry
    type: object
    properties:
      backoff: {type: object, properties: {duration: *text, factor: *number, maxDuration: *text}}
      limit: *number
      refresh: *flag
  - &application
    type: object
    required: [destination, project]
    properties:
      destination: *destination
      ignoreDifferences:
        type: array
        items:
          type: object
          required: [kind]
          properties:
            group: *text
            jqPathExpressions: *texts
            jsonPointers: *texts
            kind: *text
            managedFieldsManagers: *texts
            name: *text
            namespace: *text
      info: *pairs
      project: *text
      revisionHistoryLimit: *number
      source: *source
      sourceHydrator: *free
      sources: {type: array, items: *source}
      syncPolicy:
        type: object
        properties:
          automated:
            type: object
            properties:
              allowEmpty: *flag
              enabled: {type: boolean, description: Since 3.1}
              prune: *flag
              selfHeal: *flag
          managedNamespaceMetadata: {type: object, properties: {annotations: *map, labels: *map}}
          retry: *retry
          syncOptions: *texts
  - &operation
    type: object
    properties:
      info: *pairs
      initiatedBy: {type: object, properties: {automated: *flag, username: *text}}
      retry: *retry
      sync:
        type: object
        properties:
          autoHealAttemptsCount: *number
          dryRun: *flag
          manifests: *texts
          prune: *flag
          resources:
            type: array
            items:
              type: object
              required: [kind, name]
              properties: {group: *text, kind: *text, name: *text, namespace: *text}
          revision: *text
          revisions: *texts
          source: *source
          sources: {type: array, items: *source}
          syncOptions: *texts
          syncStrategy:
            type: object
            properties:
              apply: {type: object, properties: {force: *flag}}
              hook: {type: object, properties: {force: *flag}}
  - &project
    type: object
    properties:
      clusterResourceBlacklist: *kinds
      clusterResourceWhitelist: *kinds
      description: *text
      destinationServiceAccounts:
        type: array
        items: {type: object, properties: {defaultServiceAccount: *text, namespace: *text, server: *text}}
      destinations: {type: array, items: *destination}
      namespaceResourceBlacklist: *kinds
      namespaceResourceWhitelist: *kinds
      orphanedResources: {type: object, properties: {ignore: *kinds, warn: *flag}}
      permitOnlyProjectScopedClusters: *flag
      roles:
        type: array
        items:
          type: object
          required: [name]
          properties:
            description: *text
            groups: *texts
            jwtTokens: {type: array, items: {type: object, properties: {exp: *number, iat: *number, id: *text}}}
            name: *text
            policies: *texts
      signatureKeys: {type: array, items: {type: object, properties: {keyID: *text}}}
      sourceNamespaces: *texts
      sourceRepos: *texts
      syncWindows:
        type: array
        items:
          type: object
          properties:
            andOperator: *flag
            applications: *texts
            clusters: *texts
            description: *text
            duration: *text
            kind: *text
            manualSync: *flag
            namespaces: *texts
            schedule: *text
            timeZone: *text
  - &applicationset
    type: object
    required: [generators, template]
    properties:
      applyNestedSelectors: *flag
      generators:
        type: array
        items:
          type: object
          properties:
            clusterDecisionResource: *free
            clusters: {type: object, properties: {flatList: *flag, selector: *free, template: *free, values: *map}}
            git: *free
            list: {type: object, properties: {elements: *frees, elementsYaml: *text, template: *free}}
            matrix: *free
            merge: *free
            plugin: *free
            pullRequest: *free
            scmProvider: *free
            selector: *free
      goTemplate: *flag
      goTemplateOptions: *texts
      ignoreApplicationDifferences: *frees
      preservedFields: {type: object, properties: {annotations: *texts, labels: *texts}}
      strategy: *free
      syncPolicy: {type: object, properties: {applicationsSync: *text, preserveResourcesOnDeletion: *flag}}
      template:
        type: object
        required: [metadata, spec]
        properties:
          metadata:
            type: object
            properties: {annotations: *map, finalizers: *texts, labels: *map, name: *text, namespace: *text}
          spec: *application
      templatePatch: *text
  - &applicationset_status
    type: object
    x-kubernetes-preserve-unknown-fields: true
    properties:
      conditions: *frees
      health: {type: object, x-kubernetes-preserve-unknown-fields: true, description: Since 3.4}

items:
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: applications.argoproj.io}
    spec:
      group: argoproj.io
      scope: Namespaced
      names: {kind: Application, plural: applications, shortNames: [app, apps]}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties: {spec: *application, operation: *operation, status: *free}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: appprojects.argoproj.io}
    spec:
      group: argoproj.io
      scope: Namespaced
      names: {kind: AppProject, plural: appprojects}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          schema:
            openAPIV3Schema: {type: object, required: [spec], properties: {spec: *project, status: *free}}
  - apiVersion: apiextensions.k8s.io/v1
    kind: CustomResourceDefinition
    metadata: {name: applicationsets.argoproj.io}
    spec:
      group: argoproj.io
      scope: Namespaced
      names: {kind: ApplicationSet, plural: applicationsets}
      versions:
        - name: v1alpha1
          served: true
          storage: true
          subresources: {status: {}}
          schema:
            openAPIV3Schema:
              type: object
              required: [spec]
              properties: {spec: *applicationset, status: *applicationset_status}
