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
    - name: "${cluster.name}-identity"
      repo: "{{ config_repo }}"
      path: identity
      revision: main
      dest_namespace: openshift-config
    - name: "${cluster.name}-builds"
      repo: "{{ config_repo }}"
      path: "builds/overlays/${cluster.labels.env}"
      revision: main
      dest_namespace: openshift-config
    - name: "${cluster.name}-registries"
      repo: "{{ config_repo }}"
      path: registries
      revision: main
      dest_namespace: openshift-config
    - name: "${cluster.name}-console"
      repo: "{{ config_repo }}"
      path: console
      revision: main
      dest_namespace: openshift-config
    - name: "${cluster.name}-scheduler"
      repo: "{{ config_repo }}"
      path: scheduler
      revision: main
      dest_namespace: openshift-config
    - name: "${cluster.name}-grafana-operator"
      repo: "{{ config_repo }}"
      path: grafana-operator
      revision: main
      dest_namespace: grafana-operator
    - name: "${cluster.name}-machinesets"
      repo: "{{ config_repo }}"
      path: machinesets
      revision: main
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
