---
argocd_connection: {context: hub}
argocd_namespace: openshift-gitops
argocd_install: {method: olm, channel: gitops-1.20, cluster_scoped: true}
argocd_instance: {spec: {server: {route: {enabled: true}}, resourceTrackingMethod: annotation+label}}
argocd_extra_config: {application.instanceLabelKey: argocd.argoproj.io/instance}
argocd_repositories:
  - {url: "{{ git_url }}", credentials: {username: bot, password: "{{ vault_git }}"}}
argocd_clusters:
  - {name: pre, target: {context: pre}, labels: {env: pre}}
  - {name: pro, target: {context: pro}, labels: {env: pro}}
argocd_rollout:
  name: builds
  applications:
    - name: "${cluster.name}-builds"
      repo: "{{ git_url }}"
      path: "builds/overlays/${cluster.labels.env}"
      revision: "{{ release }}"
      dest_namespace: openshift-config
  on_failure: revert
  waves:
    - {name: canary, selector: env=pre, soak: 2}
    - {name: production, selector: env=pro, max_parallel: 10}
