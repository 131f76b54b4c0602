---
argument_specs:
  main:
    short_description: Register clusters with Argo CD
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.clusters) runs it.
    version_added: 1.0.0
    options:
      clusters_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      clusters_list:
        description:
          - Items take the options of M(gitops.argocd.cluster).
          - Defaults to C(argocd_clusters).
        type: list
        elements: dict
