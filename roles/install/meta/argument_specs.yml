---
argument_specs:
  main:
    short_description: Install the operator and an instance, or Argo CD from upstream manifests or the Helm chart
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.install) runs it.
    version_added: 1.0.0
    options:
      install_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the modules find it.
          - Defaults to C(argocd_namespace).
        type: raw
      install_settings:
        description:
          - C(method), which is C(olm) (the default), C(upstream), C(helm) or C(existing). Beside it, the options of
            M(gitops.argocd.subscription), M(gitops.argocd.upstream_install) or M(gitops.argocd.helm_install).
          - Defaults to C(argocd_install).
          - The keys for subscription are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(env),
            C(cluster_config_namespaces), C(operator_namespace), C(confirm), C(wait), C(flavor), C(channel), C(version),
            C(approval), C(approve_shared), C(source), C(source_namespace), C(catalog_image), C(cluster_scoped).
            C(ansible-doc gitops.argocd.subscription) describes them.
          - The keys for upstream_install are C(namespace), C(wait_timeout), C(version), C(src), C(variant),
            C(hydrator), C(base_url), C(download_ca_cert), C(crds), C(ignore_owner), C(accept_changes), C(images),
            C(route), C(ingress), C(prune), C(wait). C(ansible-doc gitops.argocd.upstream_install) describes them.
          - The keys for helm_install are C(namespace), C(wait_timeout), C(ignore_owner), C(chart), C(repo_url),
            C(version), C(release), C(values), C(values_files), C(strategy), C(settings), C(accept_changes), C(wait).
            C(ansible-doc gitops.argocd.helm_install) describes them.
        type: dict
      install_instance:
        description:
          - The options of M(gitops.argocd.instance).
          - Defaults to C(argocd_instance).
          - The keys for instance are C(namespace), C(state), C(wait_timeout), C(ignore_owner), C(name), C(spec),
            C(strategy), C(sso_secrets), C(tls_secrets), C(wait). C(ansible-doc gitops.argocd.instance) describes them.
        type: dict
      install_extra_config:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_extra_config).
        type: raw
        version_added: 2.0.0
      install_cmd_params:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_cmd_params).
        type: raw
        version_added: 2.0.0
      install_notifications:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_notifications).
        type: raw
        version_added: 2.0.0
      install_user_rbac:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_user_rbac).
        type: raw
        version_added: 2.0.0
      install_accounts:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_accounts).
        type: raw
        version_added: 2.0.0
      install_trust:
        description:
          - "With C(method: helm), those of these settings whose keys the chart renders become the release's values."
          - Defaults to C(argocd_trust).
        type: raw
        version_added: 2.0.0
