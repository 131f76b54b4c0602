---
argument_specs:
  main:
    short_description: Show what runs where
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.status) runs it.
    version_added: 2.0.0
    options:
      status_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      status_options:
        description:
          - The options of M(gitops.argocd.status_info).
          - Defaults to C(argocd_status).
          - The keys for status_info are C(namespace), C(selector), C(clusters), C(report), C(fail_on_drift),
            C(stale_after), C(max_rows), C(named), C(notes). C(ansible-doc gitops.argocd.status_info) describes them.
        type: dict
      status_fail_on_drift:
        description:
          - Fail, after the report is written and the data is published, on drift or where it is unknown.
          - Defaults to C(fail_on_drift) in C(argocd_status).
        type: bool
