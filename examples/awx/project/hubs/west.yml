---
argocd_connection: {context: west}
argocd_clusters:
  - {name: west-pre, target: {context: west-pre}, labels: {env: pre}, token_ttl: 2592000}
  - {name: west-pro, target: {context: west-pro}, labels: {env: pro}, token_ttl: 2592000}
