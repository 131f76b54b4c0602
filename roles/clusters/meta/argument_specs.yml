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
          - The keys for cluster are C(namespace), C(state), C(labels), C(annotations), C(name), C(server),
            C(namespaces), C(cluster_resources), C(project), C(shard), C(ignore_owner), C(target), C(credentials),
            C(service_account), C(system_namespace), C(cluster_proxy), C(token_ttl), C(rotate), C(renew_before),
            C(allow_in_use), C(max_deletions), C(cascade). C(ansible-doc gitops.argocd.cluster) describes them.
        type: list
        elements: dict
