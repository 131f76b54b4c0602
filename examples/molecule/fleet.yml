---
# Stands for your own fleet.yml.
git_url: https://git.example.com/platform/config.git

argocd_connection: {context: hub}
argocd_namespace: openshift-gitops
argocd_install: {method: olm, channel: gitops-1.20, cluster_scoped: true}
argocd_clusters:
  - {name: pre, target: {context: pre}, labels: {env: pre}}
  - {name: pro, target: {context: pro}, labels: {env: pro}}
argocd_rollout:
  name: builds
  applications:
    - name: "${cluster.name}-builds"
      repo: "{{ git_url }}"
      path: "builds/overlays/${cluster.labels.env}"
      revision: v1.4.0
      dest_namespace: openshift-config
  waves:
    - {name: canary, selector: env=pre}
    - {name: production, selector: env=pro}
