---
argocd_connection: {context: hub}
argocd_namespace: openshift-gitops
argocd_applicationsets:
  - name: shop
    spec:
      generators:
        - clusters: {selector: {matchExpressions: [{key: env, operator: Exists}]}}
      template:
        metadata: {name: !unsafe "{{name}}-shop", labels: {product: shop}}
        spec:
          project: default
          source: {repoURL: "{{ git_url }}", path: shop, targetRevision: "{{ release }}"}
          destination: {name: !unsafe "{{name}}", namespace: shop}
argocd_rollout:
  name: shop
  existing: product=shop
  on_failure: revert
  soak: 3
  analysis:
    url: "{{ prometheus_url }}"
    query: shop_error_ratio{cluster="${cluster.name}"}
    max: 0.01
    interval: 1
  waves:
    - {name: canary, selector: env=pre}
    - {name: production, selector: env=pro}
