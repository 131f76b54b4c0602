---
argocd_connection: {context: hub}
argocd_namespace: openshift-gitops

config_repo: https://git.example.com/platform/config.git

argocd_repositories:
  - url: "{{ config_repo }}"
    credentials: {username: bot, password: "{{ vault_git_token }}"}

# Registering a cluster with `target` records its infra_id.
argocd_clusters:
  - {name: pre, target: {context: pre}, labels: {env: pre}}
  - {name: pro, target: {context: pro}, labels: {env: pro}}

argocd_rollout:
  name: cluster-config
  on_failure: revert
  prune: true
  waves:
    - {name: canary, selector: env=pre, soak: 60}
    - {name: production, selector: env=pro, max_parallel: 10}
  applications:
    - &common
      name: "${cluster.name}-identity"
      path: identity
      repo: "{{ config_repo }}"
      revision: main
      dest_namespace: openshift-config
    - <<: *common
      name: "${cluster.name}-builds"
      path: "builds/overlays/${cluster.labels.env}"
    - <<: *common
      name: "${cluster.name}-registries"
      path: registries
    - <<: *common
      name: "${cluster.name}-console"
      path: console
    - <<: *common
      name: "${cluster.name}-scheduler"
      path: scheduler
    - <<: *common
      name: "${cluster.name}-grafana-operator"
      path: grafana-operator
      dest_namespace: grafana-operator
    - <<: *common
      name: "${cluster.name}-machinesets"
      path: machinesets
      dest_namespace: openshift-machine-api
      kustomize:
        namePrefix: "${cluster.infra_id}-"
        patches:
          - patch: |
              apiVersion: machine.openshift.io/v1beta1
              kind: MachineSet
              metadata:
                name: infra-us-east-1a
                namespace: openshift-machine-api
                labels:
                  machine.openshift.io/cluster-api-cluster: "${cluster.infra_id}"
              spec:
                selector:
                  matchLabels:
                    machine.openshift.io/cluster-api-cluster: "${cluster.infra_id}"
                    machine.openshift.io/cluster-api-machineset: "${cluster.infra_id}-infra-us-east-1a"
                template:
                  metadata:
                    labels:
                      machine.openshift.io/cluster-api-cluster: "${cluster.infra_id}"
                      machine.openshift.io/cluster-api-machineset: "${cluster.infra_id}-infra-us-east-1a"
                  spec:
                    providerSpec:
                      value:
                        iamInstanceProfile: {id: "${cluster.infra_id}-worker-profile"}
                        securityGroups:
                          - filters: [{name: "tag:Name", values: ["${cluster.infra_id}-node"]}]
                          - filters: [{name: "tag:Name", values: ["${cluster.infra_id}-lb"]}]
                        subnet:
                          filters: [{name: "tag:Name", values: ["${cluster.infra_id}-subnet-private-us-east-1a"]}]
                        tags:
                          - {name: "kubernetes.io/cluster/${cluster.infra_id}", value: owned}
