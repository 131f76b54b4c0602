---
argument_specs:
  main:
    short_description: Say why Argo CD fails or will fail, and how to fix it
    description: It connects with C(argocd_connection). The playbook C(gitops.argocd.doctor) runs it.
    version_added: 1.0.0
    options:
      doctor_namespace:
        description:
          - The Argo CD instance's namespace. If unset, the module finds it.
          - Defaults to C(argocd_namespace).
        type: raw
      doctor_settings:
        description:
          - The options of M(gitops.argocd.diagnosis_info).
          - Defaults to C(argocd_doctor).
          - The keys for diagnosis_info are C(namespace), C(applications), C(selector), C(ignore), C(contact_clusters),
            C(expiring_within), C(version), C(fail_on), C(report). C(ansible-doc gitops.argocd.diagnosis_info) describes
            them.
        type: dict
      doctor_fail_on:
        description:
          - Fail, after printing, if there is a finding of this severity or a worse one.
          - Defaults to C(fail_on) in C(argocd_doctor), then to V(error) in the playbook and V(never) in the role.
        type: str
        choices: [error, warning, info, never]
