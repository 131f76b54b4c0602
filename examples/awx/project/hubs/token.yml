---
# A hub that is reached with AWX's own bearer token credential. That names the hub, so there is no argocd_connection,
# and each target brings its own address and token. Keep the tokens in a vault.
argocd_clusters:
  - name: pre
    target: {host: "{{ pre_host }}", api_key: "{{ vault_pre_token }}", ca_cert: "{{ pre_ca_pem }}"}
    labels: {env: pre}
  - name: pro
    target: {host: "{{ pro_host }}", api_key: "{{ vault_pro_token }}", ca_cert: "{{ pro_ca_pem }}"}
    labels: {env: pro}
