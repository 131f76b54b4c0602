---
global:
  domain: argocd.example.com
  image:
    repository: registry.example.com/argoproj/argocd
    tag: ""
crds:
  install: true
  keep: true
createClusterRoles: true
controller:
  serviceAccount:
    name: argocd-application-controller
server:
  replicas: 1
configs:
  cm:
    create: true
    admin.enabled: true
    application.instanceLabelKey: argocd.argoproj.io/instance
    exec.enabled: false
    timeout.reconciliation: 120s
  params:
    create: true
  rbac:
    create: true
    policy.csv: ""
    policy.default: ""
    policy.matchMode: glob
    scopes: "[groups]"
  ssh:
    create: true
    knownHosts: |
      git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f
    extraHosts: ""
  tls:
    create: true
    certificates: {}
  gpg:
    keys: {}
  secret:
    createSecret: true
    extra: {}
notifications:
  enabled: true
  argocdUrl: ""
  context: {}
  cm:
    create: true
  secret:
    create: true
    items: {}
  notifiers: {}
  subscriptions: []
  templates: {}
  triggers: {}
extraObjects: []
