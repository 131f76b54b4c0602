---
ancestor: null
releases:
  1.0.0:
    changes:
      release_summary: The first release. It installs and configures Argo CD, registers
        clusters, manages Applications and tenants, rolls changes out in waves, diagnoses
        faults, and backs an instance up, all through the Kubernetes API.
    fragments:
      - 1.0.0.yml
    modules:
      - description: Manage admin and the local accounts of Argo CD
        name: account
        namespace: ''
      - description: Manage Argo CD Applications
        name: application
        namespace: ''
      - description: List Argo CD Applications and their status
        name: application_info
        namespace: ''
      - description: Sync Argo CD Applications, and wait for them
        name: application_sync
        namespace: ''
      - description: Manage Argo CD ApplicationSets
        name: applicationset
        namespace: ''
      - description: Apply many Applications, AppProjects and ApplicationSets
        name: apply
        namespace: ''
      - description: Save an Argo CD instance to an encrypted file
        name: backup
        namespace: ''
      - description: Register clusters with Argo CD
        name: cluster
        namespace: ''
      - description: List the clusters that Argo CD knows
        name: cluster_info
        namespace: ''
      - description: Grant Argo CD's controller rights in Kubernetes
        name: controller_rbac
        namespace: ''
      - description: Say why Argo CD fails or will fail, and give the smallest fix
        name: diagnosis_info
        namespace: ''
      - description: Have the community operator export Argo CD, once or on a schedule
        name: export_job
        namespace: ''
      - description: Set keys of argocd\-cm
        name: extra_config
        namespace: ''
      - description: Manage an Argo CD instance under an operator
        name: instance
        namespace: ''
      - description: List Argo CD instances
        name: instance_info
        namespace: ''
      - description: Check the roles' variables without touching a cluster
        name: preflight
        namespace: ''
      - description: Manage Argo CD projects
        name: project
        namespace: ''
      - description: Manage Argo CD's repositories and their credentials
        name: repository
        namespace: ''
      - description: Bring an Argo CD instance back from a backup
        name: restore
        namespace: ''
      - description: Plan all waves of a rollout
        name: rollout_plan
        namespace: ''
      - description: Take one step of the role rollout
        name: rollout_step
        namespace: ''
      - description: Roll Applications out to one wave of clusters
        name: rollout_wave
        namespace: ''
      - description: Install, pin, upgrade or remove the Argo CD operator through
          OLM
        name: subscription
        namespace: ''
      - description: Set variables of the Argo CD operator
        name: subscription_env
        namespace: ''
      - description: Give each enabled tenant an Application
        name: tenant_applications
        namespace: ''
      - description: Manage the host keys, certificates and signing keys that Argo
          CD trusts
        name: trust
        namespace: ''
      - description: Remove an Argo CD instance and leave its workloads running
        name: uninstall
        namespace: ''
      - description: Install or upgrade Argo CD from its upstream manifests
        name: upstream_install
        namespace: ''
      - description: Set what people may do in Argo CD
        name: user_rbac
        namespace: ''
    objects:
      role:
        - description: Manage projects, Applications and ApplicationSets
          name: applications
          namespace: null
        - description: Back up Argo CD
          name: backup
          namespace: null
        - description: Register clusters with Argo CD
          name: clusters
          namespace: null
        - description: Configure an Argo CD instance
          name: configure
          namespace: null
        - description: Say why Argo CD fails or will fail, and how to mend it
          name: doctor
          namespace: null
        - description: Install the operator and an instance, or Argo CD from upstream
            manifests
          name: install
          namespace: null
        - description: Restore Argo CD from a backup
          name: restore
          namespace: null
        - description: Roll Applications out to clusters in waves
          name: rollout
          namespace: null
        - description: Give each enabled tenant an Application
          name: tenants
          namespace: null
        - description: Uninstall Argo CD
          name: uninstall
          namespace: null
    plugins:
      filter:
        - description: Combine kubeconfigs whose names clash
          name: merge_kubeconfigs
          namespace: null
      inventory:
        - description: The clusters that Argo CD knows, as hosts
          name: clusters
          namespace: null
      lookup:
        - description: Read the password of Argo CD's admin account
          name: admin_password
          namespace: null
    release_date: '2026-12-25'
