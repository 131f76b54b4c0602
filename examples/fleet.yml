# From three blank OpenShift clusters to a synced fleet:
#   ansible-playbook gitops.argocd.site -e @fleet.yml -e @vault.yml --ask-vault-pass
# The kubeconfig has the contexts hub, pre and pro. The repository holds openshift/config, with the tag v1.4.0.
---
argocd_connection: {context: hub}
argocd_namespace: openshift-gitops

argocd_install: {method: olm, channel: gitops-1.20, cluster_scoped: true}
argocd_instance:
  spec:
    server: {route: {enabled: true}}
    resourceTrackingMethod: annotation+label
argocd_extra_config:
  application.instanceLabelKey: argocd.argoproj.io/instance

argocd_repositories:
  - url: https://git.example.com/platform/config.git
    credentials: {username: bot, password: "{{ vault_git_token }}"}

argocd_clusters:
  - {name: pre, target: {context: pre}, labels: {env: pre}}
  - {name: pro, target: {context: pro}, labels: {env: pro}}

argocd_rollout:
  name: builds
  on_failure: revert
  applications:
    - name: "${cluster.name}-builds"
      repo: https://git.example.com/platform/config.git
      path: "builds/overlays/${cluster.labels.env}"
      revision: v1.4.0
      dest_namespace: openshift-config
  waves:
    - {name: canary, selector: env=pre, soak: 60}
    - {name: production, selector: env=pro, max_parallel: 10}
