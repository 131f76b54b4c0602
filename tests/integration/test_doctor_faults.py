"""Each fault is set up on a real API server, and must be found with nothing beside it. Offered tasks must clear it."""

import json
import time

import bcrypt
import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._model.findings import CATALOG

from support.clusters import LOCAL
from support.doctor import (
    PART_OF,
    RBAC,
    READING,
    URL,
    b64,
    certificate,
    conditions,
    failed_sync,
    ids_in,
    new_namespace,
    resource,
    stamp,
    token,
)
from support.keys import ssh_key

OLM = "operators.coreos.com/v1alpha1"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
SOURCE = "Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = "
SSH_URL = "git@git.example.com:shop.git"
HOST_KEY = "git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f"
SHARED = "ConfigMap/web is part of applications argocd/shop and release"
WINDOW = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]}
FAULTS = []


def fault(finding_id, text, setup, *, mended=False):
    """`text` is in the finding's object, cause or message. With `mended`, it has tasks, and they clear it."""
    FAULTS.append(pytest.param(finding_id, text, setup, mended, id=f"{finding_id}: {text}"))


def says(finding_id, message, kind="ComparisonError"):
    fault(finding_id, message[-30:], lambda p: p.app(status=conditions(message, kind)))


def fails(finding_id, message):
    fault(finding_id, message[-30:], lambda p: p.app(status=failed_sync(message)))


def setting(finding_id, text, data, name="argocd-cm"):
    fault(finding_id, text, lambda p: p.configure(data, name))


def limited(p, namespaces, *resources, rules=(READING, {**READING, "verbs": ["*"]}), **data):
    p.controller(rules)
    p.cluster("in-cluster", LOCAL, namespaces=namespaces, **data)
    p.app(status={"resources": list(resources)})


def deleted(p, **keywords):
    p.app(metadata={"finalizers": [FINALIZER], **keywords.pop("metadata", {})}, **keywords)
    p.api.delete("Application", "shop", p.namespace)


def elsewhere(p, **keywords):
    home = new_namespace(p.hub, "team")
    p.app(metadata={"namespace": home}, **keywords)
    return home


def watched(p, **keywords):
    p.configure({"application.namespaces": "team-*"}, "argocd-cmd-params-cm")
    return elsewhere(p, **keywords)


def labelled_secret(p, home):
    labels = {"argocd.argoproj.io/secret-type": "repository"}
    p.create("v1", "Secret", "repo", {"namespace": home, "labels": labels}, stringData={"url": URL})


def unknown_host(p):
    p.variables["ssh_host_keys"] = {"git.example.com": HOST_KEY}
    p.secret({"url": "git@git.example.com", "sshPrivateKey": ssh_key()[0]}, "repo-creds")
    p.app(url=SSH_URL)


def applicationset(p, generators, status=None):
    spec = {"project": "default", "source": {"repoURL": URL}, "destination": {"server": LOCAL}}
    template = {"metadata": {"name": "web"}, "spec": spec}
    p.create("argoproj.io/v1alpha1", "ApplicationSet", "set", spec={"generators": generators, "template": template})
    if status:
        p.api.patch("ApplicationSet", "set", p.namespace, {"status": status}, "status")


def parameters_after_pods(p):
    p.controller()
    labels = {"app.kubernetes.io/name": "argocd-server"}
    pod = p.create("v1", "Pod", "server", {"labels": labels}, spec={"containers": [{"name": "main", "image": "x"}]})
    # Both times are in whole seconds.
    while stamp() <= pod["metadata"]["creationTimestamp"]:
        time.sleep(0.05)
    p.configure({"server.insecure": "true"}, "argocd-cmd-params-cm")


def changed_password(p):
    p.create("v1", "Secret", "argocd-initial-admin-secret", stringData={"password": "first"})
    hashed = bcrypt.hashpw(b"second", bcrypt.gensalt(4)).decode()
    p.api.patch("Secret", "argocd-secret", p.namespace, {"data": {"admin.password": b64(hashed)}})


def operator(p, package="argocd-operator", phase="Succeeded", groups=({},), env=None, approval="Manual", **argocd):
    home, csv = new_namespace(p.hub, "operators"), f"{package}.v0.18.0"
    p.argocd(**{"status": {"phase": "Available"}, **argocd})
    for number, spec in enumerate(groups):
        p.create("operators.coreos.com/v1", "OperatorGroup", f"group-{number}", {"namespace": home}, spec=spec)
    spec = {"displayName": "Argo CD", "install": {"strategy": "deployment"}}
    p.create(OLM, "ClusterServiceVersion", csv, {"namespace": home}, spec=spec)
    p.api.patch("ClusterServiceVersion", csv, home, {"status": {"phase": phase, "message": "as OLM says"}}, "status")
    subscribe(p, home, package, env, approval)
    p.api.patch("Subscription", package, home, {"status": {"installedCSV": csv, "lastUpdated": stamp()}}, "status")
    return home


def subscribe(p, home, package, env=None, approval="Manual"):
    config = {"env": [{"name": name, "value": value} for name, value in (env or {}).items()]}
    spec = {"name": package, "source": "catalog", "sourceNamespace": "olm", "installPlanApproval": approval}
    p.create(OLM, "Subscription", package, {"namespace": home}, spec={**spec, "config": config})


def scoped(p, namespaces):
    operator(p, env={"ARGOCD_CLUSTER_CONFIG_NAMESPACES": namespaces})


def instance(finding_id, text, **spec):
    fault(finding_id, text, lambda p: p.argocd(status={"phase": "Available"}, **spec))


def operated(p, name="example"):
    p.argocd(name, status={"phase": "Available"})


# Rights and scope.
fault("namespace-not-managed", "deploy to default", lambda p: limited(p, "kube-public"), mended=True)
fault(
    "namespace-not-managed",
    "kube-system",
    lambda p: limited(p, "default", resource("ConfigMap", "default"), resource("ConfigMap", "kube-system")),
)
fault(
    "namespace-not-managed",
    "Applications deploy to",
    lambda p: limited(p, "default", resource("ConfigMap", "default"), resource("ConfigMap", p.namespace)),
    mended=True,
)
fault(
    "cluster-resources-not-managed",
    "ClusterRole",
    lambda p: limited(p, "default", resource("ClusterRole")),
    mended=True,
)
fault("cluster-namespace-wildcard", "'*'", lambda p: limited(p, "*"), mended=True)
fault("cluster-namespace-wildcard", "'team-*'", lambda p: limited(p, "team-*"))
fault(
    "controller-forbidden",
    "create/patch deployments.apps in default",
    lambda p: limited(p, "", resource("Deployment", "default"), rules=[READING]),
    mended=True,
)
fault(
    "controller-forbidden",
    "delete configmaps in default",
    lambda p: limited(
        p, "", resource("ConfigMap", "default", requiresPruning=True), resource("Widget"), rules=[READING]
    ),
    mended=True,
)
fault("controller-cannot-list", "the whole cluster", lambda p: limited(p, "", rules=()), mended=True)
fault("controller-cannot-list", "in default", lambda p: limited(p, "default", rules=()), mended=True)
fails("controller-cannot-escalate", 'user "a" is attempting to grant RBAC permissions not currently held')

# Projects.
fault("project-missing", "/shop", lambda p: p.app(project="shop"))
fault("project-missing", "'gone'", lambda p: p.secret({"url": URL, "project": "gone"}, "repository"))
fault(
    "project-source-denied",
    URL,
    lambda p: (p.project(sourceRepos=["https://git.example.com/*/*"]), p.app(project="shop")),
    mended=True,
)
fault("project-source-denied", "excludes", lambda p: (p.project(sourceRepos=["*", f"!{URL}"]), p.app(project="shop")))
fault(
    "project-destination-denied",
    "'default' on in-cluster",
    lambda p: (p.project(destinations=[{"name": "in-cluster", "namespace": "web"}]), p.app(project="shop")),
    mended=True,
)
fault(
    "project-destination-denied",
    "excludes",
    lambda p: (p.project(destinations=[{"server": "*", "namespace": "!default"}]), p.app(project="shop")),
)
fault(
    "project-resource-denied",
    "ClusterRole",
    lambda p: (p.project(), p.app(project="shop", status={"resources": [resource("ClusterRole")]})),
    mended=True,
)
fault(
    "project-resource-denied",
    "excludes Secret",
    lambda p: (
        p.project(namespaceResourceBlacklist=[{"group": "", "kind": "Secret"}]),
        p.app(project="shop", status={"resources": [resource("Secret", "default")]}),
    ),
)
fault("project-namespace-denied", "team-", watched, mended=True)
fault("project-invalid", "role name", lambda p: p.project(roles=[{"name": "bad name"}]))
fault("project-negation-permits-all", "!", lambda p: p.project(sourceRepos=[URL, "!https://other.example.com/*"]))
fault("sync-window-closed", "deny", lambda p: (p.project(syncWindows=[WINDOW]), p.app(project="shop")))
fault("token-expired", "role ci", lambda p: p.project(roles=[{"name": "ci", "jwtTokens": [{"iat": 1, "exp": 2}]}]))

# Clusters.
fault(
    "destination-unknown",
    "nearest is 'pre'",
    lambda p: (p.cluster(), p.app(destination={"server": "https://PRE.example.com:443"})),
)
fault("destination-unknown", "this name", lambda p: p.app(destination={"name": "pro"}))
fault("destination-disabled", LOCAL, lambda p: (p.configure({"cluster.inClusterEnabled": "false"}), p.app()))
fault("cluster-name-duplicate", "two.example", lambda p: (p.cluster(), p.cluster(server="https://two.example.com")))
fault("cluster-server-duplicate", "all register", lambda p: (p.cluster(), p.cluster("b", "https://pre.example.com/")))
fault("cluster-secret-invalid", "not JSON", lambda p: p.secret({"server": "https://pre.example.com", "config": "{"}))
fault("cluster-secret-invalid", "line break", lambda p: p.cluster(server="https://pre.example.com\n"))
fault("cluster-secret-invalid", "caData", lambda p: p.cluster(config={"tlsClientConfig": {"caData": b64("none")}}))
fault(
    "cluster-tls-conflict",
    "pre",
    lambda p: p.cluster(config={"tlsClientConfig": {"insecure": True, "caData": b64(p.hub.ca_pem)}}),
    mended=True,
)
fault("cluster-field-ignored", "clusterResources", lambda p: p.cluster(clusterResources="True"))
fault("cluster-field-ignored", "'namespace'", lambda p: p.cluster(namespace="web"))
fault("cluster-field-ignored", "shard", lambda p: p.cluster(shard="one"))
fault(
    "cluster-field-ignored",
    "first",
    lambda p: p.cluster(config={"bearerToken": "t0", "awsAuthConfig": {"profile": "a"}}),
)
fault(
    "cluster-credentials-refused",
    "does not accept",
    lambda p: (p.register(p.hub, "revoked-token"), p.app(destination={"name": "pre"})),
)
says("cluster-unreachable", 'Failed to load live state: failed to get cluster info for "x": dial tcp: i/o timeout')
fault("token-expired", "Its token expired", lambda p: p.cluster(config={"bearerToken": token(-9, -1)}))
fault("token-expiring", "Its token expires", lambda p: p.cluster(config={"bearerToken": token(-360, 5)}))
fault(
    "certificate-expired", "Its CA", lambda p: p.cluster(config={"tlsClientConfig": {"caData": b64(certificate(-1))}})
)
fault(
    "certificate-expiring",
    "client certificate",
    lambda p: p.cluster(config={"tlsClientConfig": {"certData": b64(certificate(5))}}),
)

# Repositories.
says("repository-credentials-missing", f"{SOURCE}failed to list refs: authentication required")
fault(
    "repository-credentials-refused",
    "refused the login",
    lambda p: (
        p.secret({"url": "https://git.example.com/", "username": "bot", "password": "wrong-password"}, "repo-creds"),
        p.app(status=conditions(f"{SOURCE}failed to list refs: authentication required")),
    ),
)
fault(
    "repository-credentials-missing",
    SSH_URL,
    lambda p: (p.configure({"ssh_known_hosts": HOST_KEY}, "argocd-ssh-known-hosts-cm"), p.app(url=SSH_URL)),
)
fault("repository-host-key-unknown", "Host git.example.com", unknown_host, mended=True)
says("repository-host-key-changed", f"{SOURCE}failed to list refs: ssh: handshake failed: knownhosts: key mismatch")
says("repository-certificate-untrusted", f"{SOURCE}x509: certificate signed by unknown authority")
says("repository-unreachable", f"{SOURCE}failed to list refs: repository not found")
fault(
    "repository-secret-invalid",
    "'githubAppInstallationID' is not a whole number",
    lambda p: p.secret({"url": URL, "githubAppInstallationID": "4.125e+07"}, "repository"),
)
fault("repository-secret-invalid", "'enableOCI'", lambda p: p.secret({"url": URL, "enableOCI": ""}, "repo-creds"))
fault(
    "repository-duplicate",
    "all hold it",
    lambda p: [p.secret({"url": url}, "repository") for url in (URL, "https://GIT.example.com/shop")],
)
fault("repository-field-ignored", "sshPrivatekey", lambda p: p.secret({"url": URL, "sshPrivatekey": "k"}, "repository"))
fault("repository-field-ignored", "'project'", lambda p: p.secret({"url": URL, "project": "shop"}, "repo-creds"))
fault("secret-ignored", "'repositories'", lambda p: p.secret({"url": URL}, "repositories"))
fault("secret-ignored", "lacks", lambda p: p.create("v1", "Secret", "pre", stringData={"server": "s", "config": "{}"}))
fault(
    "secret-ignored",
    "beside",
    lambda p: (p.project(sourceNamespaces=["team-*"]), labelled_secret(p, watched(p, project="shop"))),
)
setting("trust-entry-ignored", "line 1", {"ssh_known_hosts": "git.example.com AAAA"}, "argocd-ssh-known-hosts-cm")
setting("trust-entry-ignored", "PEM", {"git.example.com": "none"}, "argocd-tls-certs-cm")
setting("trust-entry-ignored", "armoured", {"0123456789ABCDEF": "none"}, "argocd-gpg-keys-cm")
fault(
    "certificate-expired",
    "git.example",
    lambda p: p.configure({"git.example.com": certificate(-1)}, "argocd-tls-certs-cm"),
)

# Applications.
fault("application-invalid", "both", lambda p: p.app(destination={"server": LOCAL, "name": "in-cluster"}))
fault("application-invalid", "no version", lambda p: p.app(source={"repoURL": URL, "chart": "web"}))
fault("application-field-ignored", "'sources'", lambda p: p.app(sources=[{"repoURL": URL, "path": "."}]))
fault(
    "application-field-ignored", "CreateNamepace", lambda p: p.app(syncPolicy={"syncOptions": ["CreateNamepace=true"]})
)
fault(
    "application-field-ignored", "finalizer", lambda p: p.app(metadata={"finalizers": [FINALIZER.replace("s-", "-")]})
)
fault(
    "auto-sync-not-disabled",
    "dropped",
    lambda p: p.app(
        metadata={"annotations": {LAST_APPLIED: '{"spec": {"syncPolicy": {"automated": {"enabled": false}}}}'}},
        syncPolicy={"automated": {}},
    ),
    mended=True,
)
fault(
    "application-paused",
    "/shop",
    lambda p: p.app(metadata={"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}),
    mended=True,
)
fault("application-namespace-ignored", "team-", elsewhere)
fault(
    "application-not-reconciled",
    "for a day",
    lambda p: p.app(status={"sync": {"status": "Synced"}, "reconciledAt": stamp(days=-2)}),
)
says("repository-login-damaged", f"{SOURCE}failed to list refs: ssh: no key found")
says("cluster-login-failed", "Failed to load live state: getting credentials: exec: executable aws not found")
says("revision-missing", f"{SOURCE}unable to resolve 'v9' to a commit SHA")
says("path-missing", f"{SOURCE}shop: app path does not exist")
says("manifests-invalid", f"{SOURCE}kustomize build failed")
fault(
    "namespace-missing",
    "nowhere",
    lambda p: p.app(to="nowhere", status={"resources": [resource("ConfigMap", "nowhere")]}),
    mended=True,
)
fails("kind-missing", 'Make sure the "Widget" CRD is installed on the destination cluster.')
fails("resource-immutable", "spec.selector: Invalid value: field is immutable")
says("resource-shared", SHARED, "SharedResourceWarning")
fault(
    "tracking-label-clash",
    "app.kubernetes.io/instance to release",
    lambda p: (
        p.configure({"application.resourceTrackingMethod": "label"}),
        p.app(status=conditions(SHARED, "SharedResourceWarning")),
    ),
)
fault(
    "tracking-name-too-long",
    "longer",
    lambda p: (p.configure({"application.resourceTrackingMethod": "label"}), p.app("a" * 64)),
    mended=True,
)
says(
    "resource-repeated", "Resource /Secret/a/b appeared 2 times among application resources.", "RepeatedResourceWarning"
)
says("resource-excluded", "Resource /Endpoints web is excluded in the settings", "ExcludedResourceWarning")
says("resource-orphaned", "Application has 3 orphaned resources", "OrphanedResourceWarning")
fault(
    "prune-pending",
    "ConfigMap",
    lambda p: p.app(
        status={"sync": {"status": "OutOfSync"}, "resources": [resource("ConfigMap", "default", requiresPruning=True)]}
    ),
)
fault(
    "application-degraded",
    "Deployment default/web",
    lambda p: p.app(
        status={
            "health": {"status": "Degraded"},
            "resources": [resource("Deployment", "default", health={"status": "Degraded"})],
        }
    ),
)
says("application-error", "something that no release has said so far", "UnknownError")
fails("sync-failed", "admission webhook denied the request")
fails("sync-not-retried", "resource :ConfigMap is fine, but namespace default is not permitted in project 'default'")
fault(
    "sync-retry-pending",
    "attempt #5",
    lambda p: p.app(
        operation={"sync": {}},
        status=failed_sync("namespace default is not permitted in project 'default'. Retrying attempt #5", "Running"),
    ),
)
says("status-outdated", "Application referencing project default which does not exist", "InvalidSpecError")
fault(
    "operation-stuck",
    "waiting for healthy state",
    lambda p: p.app(
        operation={"sync": {}}, status=failed_sync("waiting for healthy state", "Running", stamp(hours=-2))
    ),
)
fault(
    "deletion-stuck",
    "Delete=confirm",
    lambda p: deleted(p, status={"resources": [resource("ConfigMap", "default", requiresDeletionConfirmation=True)]}),
)
fault(
    "deletion-stuck",
    "until no Application uses it: shop",
    lambda p: (
        p.project(metadata={"finalizers": [FINALIZER]}),
        p.app(project="shop"),
        p.api.delete("AppProject", "shop", p.namespace),
    ),
)
fault("applicationset-invalid", "two generators", lambda p: applicationset(p, [{"matrix": {"generators": []}}]))
fault(
    "applicationset-failed",
    "no such key",
    lambda p: applicationset(
        p,
        [{"clusters": {}}],
        {"conditions": [{"type": "ErrorOccurred", "status": "True", "reason": "Render", "message": "no such key"}]},
    ),
)

# Settings.
fault("instance-missing", "argocd-cm", lambda p: p.api.delete("ConfigMap", "argocd-cm", p.namespace))
fault("component-unavailable", "StatefulSet", lambda p: p.controller(ready=0))
fault("restart-needed", "no pod has started", parameters_after_pods)
fault(
    "settings-unlabelled", "argocd-rbac-cm", lambda p: p.configure({}, "argocd-rbac-cm", labels=dict.fromkeys(PART_OF))
)
setting("setting-invalid", "line 2", {"resource.exclusions": "- apiGroups: [a.example.com]\n    kinds: [Job]"})
setting("setting-invalid", "annotations", {"application.resourceTrackingMethod": "annotations"})
fault("setting-invalid", "'True'", lambda p: p.configure({"exec.enabled": "True", "helm.enable": "False"}), mended=True)
fault("setting-invalid", "'90m'", lambda p: p.configure({"users.session.duration": "1h30m"}), mended=True)
fault("setting-invalid", "no Dex", lambda p: (operated(p), p.configure({"dex.config": "connectors: []"})))
setting("setting-ignored", "argocd-cmd-params-cm", {"application.namespaces": "team-*"})
setting("setting-ignored", "exec.Enabled", {"exec.Enabled": "true"})
setting("setting-ignored", "'kind'", {"resource.exclusions": "- kind: [Job]"})
setting("setting-ignored", "dot", {"accounts.jo.doe": "login"})
fault("setting-ignored", "3 ignores", lambda p: (p.controller(), p.configure({"repositories": f"- url: {URL}"})))
setting("setting-deprecated", "3 drops", {"repositories": f"- url: {URL}"})
fault(
    "upgrade-breaks",
    "impersonates",
    lambda p: (p.controller(version="v3.4.0"), p.configure({"application.sync.impersonation.enabled": "true"})),
)
fault("setting-deprecated", "signatureKeys", lambda p: p.project(signatureKeys=[{"keyID": "0123456789ABCDEF"}]))
setting("setting-reference-broken", "Secret sso", {"oidc.config": "clientSecret: $sso:key"})
fault(
    "setting-reference-broken",
    "lacks the label",
    lambda p: (
        p.create("v1", "Secret", "sso", stringData={"key": "k"}),
        p.configure({"oidc.config": "clientID: $sso:key"}),
    ),
)
setting("rbac-policy-invalid", "policy.team.csv", {"policy.team.csv": "p, role:a, applications, get"}, "argocd-rbac-cm")
setting(
    "rbac-rule-ignored", "'application'", {"policy.csv": "p, role:a, application, get, */*, allow"}, "argocd-rbac-cm"
)
setting("account-invalid", "accounts.ci.enabled", {"accounts.ci.enabled": "yes"})
fault(
    "account-invalid",
    "passwordMtime",
    lambda p: p.api.patch("Secret", "argocd-secret", p.namespace, {"data": {"accounts.ci.passwordMtime": b64("now")}}),
)
fault("admin-password-stale", "initial-admin-secret", changed_password)

# The operator.
fault(
    "setting-reverted",
    "exec.enabled",
    lambda p: (
        operated(p),
        p.configure({}, annotations={LAST_APPLIED: json.dumps({"data": {"exec.enabled": "true"}})}),
    ),
)


def drifted_from_git(patient):
    marks = {"argocd.argoproj.io/tracking-id": f"shop:/ConfigMap:{patient.namespace}/argocd-cm"}
    applied = {"metadata": {"annotations": marks}, "data": {"exec.enabled": "false"}}
    patient.configure({"exec.enabled": "true"}, annotations={**marks, LAST_APPLIED: json.dumps(applied)})
    resource = {"kind": "ConfigMap", "namespace": patient.namespace, "name": "argocd-cm"}
    patient.app(status={"resources": [resource]})


fault("setting-contested", "exec.enabled", drifted_from_git)
fault("instance-duplicate", "one, two", lambda p: (operated(p, "one"), operated(p, "two")))
instance("instance-not-reconciled", "spec.sso", sso={"provider": "dex"})
fault("instance-not-reconciled", "No operator", lambda p: p.argocd())
instance("instance-field-ignored", "initialRepositories", initialRepositories=f"- url: {URL}")
instance("instance-field-ignored", "server.insecure", cmdParams={"server.insecure": "true"})
instance("instance-field-ignored", "resourceTrackingMethod", resourceTrackingMethod="labels")
instance("instance-field-ignored", "spec.image", image="registry.example.com/argocd:v3.5.1")
instance("instance-field-ignored", "too late", initialSSHKnownHosts={"keys": HOST_KEY})
instance("instance-field-ignored", "overrides", installationID="a", extraConfig={"installationID": "b"})
fault("instance-field-ignored", "cluster-scoped", lambda p: operator(p, sourceNamespaces=["team-*"]))
fault(
    "namespace-label-ignored",
    "instance's name",
    lambda p: (operated(p, "named"), new_namespace(p.hub, **{"argocd.argoproj.io/managed-by": "named"})),
)
fault(
    "cluster-role-at-risk",
    "ClusterRole own",
    lambda p: (
        operated(p, "risky"),
        p.create(f"{RBAC}/v1", "ClusterRole", "own", {"labels": {"app.kubernetes.io/managed-by": "risky"}}),
    ),
)
fault(
    "export-not-stored",
    "nightly",
    lambda p: (
        operated(p),
        p.create("argoproj.io/v1alpha1", "ArgoCDExport", "nightly", spec={"argocd": "a", "storage": {}}),
    ),
)
fault("operator-not-installed", "as OLM says", lambda p: operator(p, phase="Failed"))
fault("operator-duplicate", "coexist", lambda p: subscribe(p, operator(p), "openshift-gitops-operator"))
fault("operator-csv-orphaned", "v0.18.0", lambda p: p.api.delete("Subscription", "argocd-operator", operator(p)))
fault("operator-group-invalid", "2 OperatorGroups", lambda p: operator(p, groups=({}, {})))
fault("operator-group-invalid", "only some", lambda p: operator(p, groups=({"targetNamespaces": ["a"]},)))
fault("operator-namespaces-invalid", "'*'", lambda p: scoped(p, f"{p.namespace},*"))
fault("operator-namespaces-invalid", "no instance", lambda p: scoped(p, "default"))
fault(
    "operator-namespaces-invalid",
    "omits openshift-gitops",
    lambda p: operator(p, "openshift-gitops-operator", env={"ARGOCD_CLUSTER_CONFIG_NAMESPACES": p.namespace}),
)
fault("operator-proxy-partial", "NO_PROXY", lambda p: operator(p, env={"HTTP_PROXY": "http://proxy.example.com"}))
fault("operator-unpinned", "Subscription", lambda p: operator(p, approval="Automatic"))
fault("object-malformed", "/shop", lambda p: p.project(roles=[{"name": "ci", "jwtTokens": [{"iat": 1, "exp": 2**62}]}]))


@pytest.mark.parametrize(("finding_id", "text", "setup", "mended"), FAULTS)
def test_fault(patient, finding_id, text, setup, mended):
    setup(patient)
    result = patient.diagnose()

    assert [finding["id"] for finding in result["findings"]] == [finding_id], "\n".join(result["summary"])
    (finding,) = result["findings"]
    assert text in " ".join([finding["object"], finding["cause"], finding.get("message", "")])
    assert finding["severity"] == CATALOG[finding_id].severity
    assert finding["fix"].endswith((".", "?"))
    if mended:
        patient.mend(finding["tasks"])
        assert ids_in(patient.clears(finding_id), "error", "warning") == set()


def test_every_kind_of_finding_has_a_fault():
    assert {case.values[0] for case in FAULTS} == set(CATALOG)
