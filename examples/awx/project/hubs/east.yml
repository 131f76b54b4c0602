---
argocd_connection: {context: east}
argocd_clusters:
  - {name: east-pre, target: {context: east-pre}, labels: {env: pre}, token_ttl: 2592000}
  - {name: east-pro, target: {context: east-pro}, labels: {env: pro}, token_ttl: 2592000}
