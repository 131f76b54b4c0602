---
- name: Converge
  hosts: localhost
  gather_facts: false
  vars:
    argocd_clusters:
      - {name: pre, target: {context: pre}, labels: {env: pre}}
      - {name: pro, target: {context: pro}, labels: {env: pro}}
    argocd_rollout:
      name: builds
      applications:
        - name: ${cluster.name}-builds
          repo: "{{ lookup('env', 'LAB_GIT_URL') }}"
          path: builds/overlays/${cluster.labels.env}
          revision: v1.4.0
          dest_namespace: openshift-config
      waves:
        - {name: canary, selector: env=pre, soak: 1}
        - {name: production, selector: env=pro}
  roles:
    - gitops.argocd.clusters
    - gitops.argocd.rollout
