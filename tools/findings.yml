---
# What docs/reference/troubleshooting.md adds to a finding of _model/findings.py, by its id.
# `messages` are Argo CD's own, one a line. A test checks that each is recognised as that finding.
# yamllint disable rule:line-length
cluster-resources-not-managed:
  messages: |
    Failed to load live state: cluster level ClusterRole "web" can not be managed when in namespaced mode
namespace-not-managed:
  messages: |
    Failed to load live state: namespace "shop" for Deployment "web" is not managed
controller-forbidden:
  messages: |
    deployments.apps "web" is forbidden: User "system:serviceaccount:argocd:argocd-application-controller" cannot patch resource "deployments" in API group "apps" in the namespace "shop"
    namespaces is forbidden: User "system:serviceaccount:kube-system:argocd-manager" cannot create resource "namespaces" in API group "" at the cluster scope
controller-cannot-list:
  messages: |
    failed to sync cluster https://api.example.com:6443: failed to load initial state of resource PodTemplate: podtemplates is forbidden: User "system:serviceaccount:kube-system:argocd-manager" cannot list resource "podtemplates" in API group "" at the cluster scope
controller-cannot-escalate:
  messages: |
    roles.rbac.authorization.k8s.io "web" is forbidden: user "system:serviceaccount:argocd:argocd-application-controller" is attempting to grant RBAC permissions not currently held
project-missing:
  messages: |
    Application referencing project shop which does not exist
project-source-denied:
  messages: |
    application repo https://git.example.com/shop.git is not permitted in project 'shop'
project-destination-denied:
  messages: |
    application destination server 'https://kubernetes.default.svc' and namespace 'shop' do not match any of the allowed destinations in project 'shop'
    namespace billing is not permitted in project 'shop'
project-resource-denied:
  messages: |
    one or more synchronization tasks are not valid: resource rbac.authorization.k8s.io:ClusterRole is not permitted in project shop
project-namespace-denied:
  messages: |
    application 'web' in namespace 'team-a' is not permitted to use project 'shop'
sync-window-closed:
  messages: |
    Sync operation blocked by sync window
destination-unknown:
  messages: |
    error getting cluster by server "https://api.example.com:6443": rpc error: code = NotFound desc = cluster "https://api.example.com:6443" not found
    unable to find destination server: there are no clusters with this name: pre
destination-disabled:
  messages: |
    cluster "https://kubernetes.default.svc" is disabled
cluster-name-duplicate:
  messages: |
    there are 2 clusters with the same name: [https://a.example.com https://b.example.com]
cluster-tls-conflict:
  messages: |
    specifying a root certificates file with the insecure flag is not allowed
cluster-credentials-refused:
  messages: |
    the server has asked for the client to provide credentials
    Failed to load target state: failed to get cluster version for cluster "https://pro.example.com": failed to get cluster info for "https://pro.example.com": error synchronizing cache state : failed to get server version: Unauthorized
cluster-login-failed:
  messages: |
    Failed to load live state: Get "https://pro.example.com/version": getting credentials: exec: executable argocd-k8s-auth failed with exit code 20
cluster-unreachable:
  messages: |
    Failed to load live state: failed to get cluster info for "https://api.example.com:6443": dial tcp 192.0.2.1:6443: i/o timeout
repository-credentials-missing:
  messages: |
    Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = failed to list refs: authentication required
    failed to list refs: error creating SSH agent: "SSH agent requested but SSH_AUTH_SOCK not-specified"
repository-credentials-refused:
  messages: |
    failed to list refs: ssh: handshake failed: ssh: unable to authenticate, attempted methods [none publickey]
    failed to list refs: authorization failed
    Failed to load target state: `git fetch origin --tags --force --prune` failed exit status 128: git@git.example.com: Permission denied (publickey).
repository-login-damaged:
  messages: |
    Failed to load target state: `git fetch origin --tags --force --prune` failed exit status 128: Load key "/dev/shm/1": error in libcrypto git@git.example.com: Permission denied (publickey).
    failed to list refs: ssh: no key found
repository-host-key-unknown:
  messages: |
    failed to list refs: ssh: handshake failed: knownhosts: key is unknown
repository-host-key-changed:
  messages: |
    failed to list refs: ssh: handshake failed: knownhosts: key mismatch
repository-certificate-untrusted:
  messages: |
    failed to list refs: tls: failed to verify certificate: x509: certificate signed by unknown authority
repository-unreachable:
  messages: |
    failed to list refs: repository not found
    failed to list refs: dial tcp: lookup git.example.com: no such host
application-invalid:
  messages: |
    spec.source.repoURL and either spec.source.path or spec.source.chart are required
    application destination can't have both name and server defined
revision-missing:
  messages: |
    unable to resolve 'v1.10' to a commit SHA
path-missing:
  messages: |
    apps/web: app path does not exist
manifests-invalid:
  messages: |
    Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = Manifest generation error (cached): failed to execute helm template command
namespace-missing:
  messages: |
    one or more objects failed to apply, reason: namespaces "shop" not found
kind-missing:
  messages: |
    The Kubernetes API could not find example.com/Widget for requested resource shop/web. Make sure the "Widget" CRD is installed on the destination cluster.
resource-immutable:
  messages: |
    Deployment.apps "web" is invalid: spec.selector: Invalid value: field is immutable
resource-shared:
  messages: |
    ConfigMap/web is part of applications argocd/shop and billing
    Shared resource found: ConfigMap/web is part of applications argocd/shop and billing
resource-repeated:
  messages: |
    Resource apps/Deployment/shop/web appeared 2 times among application resources.
resource-excluded:
  messages: |
    Resource discovery.k8s.io/EndpointSlice web is excluded in the settings
resource-orphaned:
  messages: |
    Application has 3 orphaned resources
upgrade-breaks:
  note: >-
    The doctor checks [the upgrade notes](../guides/upgrade-argo-cd.md) of every later release. It takes the instance's release
    from the tag of the controller's image, or else from `version`.
