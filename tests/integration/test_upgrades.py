"""A change of Argo CD's release: what the doctor says before it, and what `upstream_install` keeps and refuses."""

import base64

import pytest

from support.doctor import URL, Patient, only, resource
from support.manifests import CONTROLLER, IMAGE

MODULE = "upstream_install"
LEGACY = {"repository.credentials": f"- url: {URL}"}
DEX_SUBJECT = base64.urlsafe_b64encode(b"\n\x0ejo@example.com\x12\x06github").decode().rstrip("=")
VERSION_LABEL = "argocd.argoproj.io/kubernetes-version"
CRD = {"group": "apiextensions.k8s.io", "kind": "CustomResourceDefinition"}


@pytest.fixture
def cluster(shared_olm):
    return shared_olm.cluster


@pytest.fixture
def at(upstream, mirror):
    def options(version):
        mirror.publish(version, settings={})
        return {**upstream, "version": version, "wait": False}

    return options


def deployments(cluster, upstream):
    return {found["metadata"]["name"] for found in cluster.list("Deployment", upstream["namespace"])}


def image(cluster, upstream):
    controller = cluster.get("StatefulSet", CONTROLLER, upstream["namespace"])
    return controller["spec"]["template"]["spec"]["containers"][0]["image"]


@pytest.mark.parametrize("name", ["core-install", "install-with-hydrator", "core-install-with-hydrator"])
def test_an_install_keeps_its_parts(run, cluster, upstream, at, name):
    source = f"{at('v3.5.0')['base_url']}/v3.5.0/manifests/{name}.yaml"
    run(MODULE, **{**upstream, "version": None}, src=source, wait=False)
    before = deployments(cluster, upstream)
    assert ("argocd-server" in before, "argocd-commit-server" in before) == ("core" not in name, "hydrator" in name)
    run(MODULE, **at("v3.5.1"))
    assert deployments(cluster, upstream) == before
    assert image(cluster, upstream).endswith(":v3.5.1")


def test_parts_change_when_they_are_named(run, cluster, upstream, at):
    run(MODULE, **at("v3.5.1"), variant="core", hydrator=True)
    run.fails(MODULE, "no argocd-server", **at("v3.5.1"), route={})
    run(MODULE, **at("v3.5.1"), variant="cluster")
    assert deployments(cluster, upstream) == {"argocd-server", "argocd-redis", "argocd-commit-server"}

    # As after a run that was cut short.
    cluster.api.delete("Deployment", "argocd-server", upstream["namespace"])
    run(MODULE, **at("v3.5.1"), hydrator=False)
    assert deployments(cluster, upstream) == {"argocd-server", "argocd-redis"}


@pytest.mark.parametrize("by_digest", [False, True])
def test_an_upgrade_stops_for_what_it_would_break(run, cluster, upstream, at, by_digest):
    old, new = ({"images": {IMAGE: f"{IMAGE}@sha256:{digit * 64}"}} if by_digest else {} for digit in "ab")
    run(MODULE, **at("v2.14.21"), **old)
    cluster.patch("ConfigMap", "argocd-cm", upstream["namespace"], {"data": LEGACY})
    before = image(cluster, upstream)
    with cluster.audit() as log:
        for check in (True, False):
            run.fails(MODULE, "'repository.credentials'", "[legacy-repositories]", **at("v3.5.1"), **new, check=check)
    assert log.writes == []
    assert run(MODULE, **at("v2.14.22"), **old)["upgrade_findings"] == []

    result = run(MODULE, **at("v3.5.1"), **new, accept_changes=["legacy-repositories"])
    assert any("by annotation" in warning for warning in result["warnings"])
    assert image(cluster, upstream) != before
    assert "warnings" not in run(MODULE, **at("v3.5.1"), **new)


def test_a_change_of_release_reads_the_applications(run, cluster, upstream, at):
    patient = Patient(run, cluster, upstream["namespace"])
    run(MODULE, **at("v3.2.0"))
    try:
        own = [{**CRD, "name": "applicationsets.argoproj.io"}]
        patient.app("argocd", status={"resources": own}, syncPolicy={"automated": {"enabled": False}})
        run.fails(MODULE, "Application argocd", "ServerSideApply", **at("v3.3.0"))
        # The CRD of Argo CD 2.14 drops the field.
        if "enabled" in cluster.get("Application", "argocd", patient.namespace)["spec"]["syncPolicy"]["automated"]:
            run.fails(MODULE, "auto-sync starts again: Application argocd", **at("v3.0.0"))
    finally:
        cluster.api.delete("Application", "argocd", patient.namespace)


def test_an_unknown_id_is_refused(offline):
    offline.fails(MODULE, "Did you mean 'pkce'", version="v3.5.1", accept_changes=["pkse"])


def applicationset(patient, name, generator, **spec):
    template = {"metadata": {}, "spec": {"project": "default", "destination": {}}}
    whole = {"generators": [generator], "template": template, **spec}
    patient.create("argoproj.io/v1alpha1", "ApplicationSet", name, spec=whole)


def by_version(*values):
    return {
        "clusters": {"selector": {"matchExpressions": [{"key": VERSION_LABEL, "operator": "In", "values": values}]}}
    }


def noted(patient, finding_id):
    found = [finding for finding in patient.diagnose()["findings"] if finding["id"] == finding_id]
    return {one["object"].partition("(")[2][:-1]: one["cause"].rpartition(": ")[2][:-1] for one in found}


def test_the_doctor_finds_what_an_upgrade_breaks(patient):
    patient.controller(version="v2.14.21")
    assert noted(patient, "upgrade-breaks") == {}

    settings = {
        "cluster.inClusterEnabled": "false",
        "application.sync.impersonation.enabled": "true",
        "dex.config": "connectors: []",
        "oidc.config": "enablePKCEAuthentication: true",
    }
    patient.configure({**LEGACY, **settings})
    policy = f"""
        p, role:dev, applications, get, */*, allow
        p, role:dev, applications, delete, */*, allow
        p, role:ops, applications, *, */*, allow
        p, role:ops, logs, get, */*, allow
        g, {DEX_SUBJECT}, role:ops
    """
    patient.configure({"policy.csv": policy}, "argocd-rbac-cm")
    patient.project(roles=[{"name": "ci", "policies": ["p, proj:shop:ci, applications, get, shop/*, allow"]}])
    variable = {
        "name": "main",
        "image": "argocd:v2.14.21",
        "env": [{"name": "ARGOCD_LEGACY_CONTROLLER_METRICS", "value": "true"}],
    }
    pod = {"spec": {"template": {"spec": {"containers": [variable]}}}}
    patient.api.patch("StatefulSet", CONTROLLER, patient.namespace, pod)
    away = {"destination": {"name": "pre"}}
    patient.app("local")
    patient.app("endpoints", status={"resources": [resource("Endpoints", "shop")]}, **away)
    patient.app("partial", syncPolicy={"syncOptions": ["ApplyOutOfSyncOnly=true"]}, **away)
    patient.app("argocd", status={"resources": [{**CRD, "name": "applicationsets.argoproj.io"}]}, **away)
    dry, hydrated = {"repoURL": URL, "path": "dry", "targetRevision": "main"}, {"path": "./", "targetBranch": "pro"}
    patient.app("root", sourceHydrator={"drySource": dry, "syncSource": hydrated}, **away)
    inner = {
        "matrix": {"generators": [{"clusters": {}, "selector": {"matchLabels": {"env": "pro"}}}, {"clusters": {}}]}
    }
    nested = {"merge": {"mergeKeys": ["name"], "generators": [{"clusters": {}}, inner]}}
    applicationset(patient, "nested", nested)
    applicationset(patient, "applied", nested, applyNestedSelectors=True)
    applicationset(patient, "short", by_version("1.31"))
    applicationset(patient, "both", by_version("1.31", "v1.31.2"))
    registry = {"url": "registry.example.com", "type": "helm", "enableOCI": "true"}
    patient.secret({**registry, "insecure": "true", "insecureOCIForceHttp": "true"}, "repository", "charts")

    assert noted(patient, "upgrade-breaks") == {
        "legacy-repositories": "'repository.credentials'",
        "nested-selectors": "ApplicationSet nested",
        "log-rights": "proj:shop:ci, role:dev",
        "resource-rights": "role:dev",
        "dex-subjects": DEX_SUBJECT,
        "in-cluster-disabled": "Application local",
        "default-exclusions": "Application endpoints",
        "partial-syncs": "Application partial",
        "legacy-metrics": "ARGOCD_LEGACY_CONTROLLER_METRICS",
        "pkce": "'oidc.config'",
        "hydration-root": "Application root",
        "self-managed": "Application argocd",
        "cluster-version-label": "ApplicationSet short",
        "oci-flags": "Secret charts",
        "impersonation": "'application.sync.impersonation.enabled'",
    }

    patient.configure({"policy.default": "role:readonly"}, "argocd-rbac-cm")
    patient.configure({"application.resourceTrackingMethod": "label", "resource.exclusions": "[]"})
    assert not {"log-rights", "partial-syncs", "default-exclusions"} & set(noted(patient, "upgrade-breaks"))


def test_the_release_can_be_stated_for_an_image_that_does_not_tell(patient):
    patient.controller(version=f"latest@sha256:{'a' * 64}")
    patient.configure({"policy.csv": "p, role:dev, applications, get, */*, allow"}, "argocd-rbac-cm")
    assert "log-rights" in only(patient.diagnose(version="v2.14"), "upgrade-breaks")["object"]
    assert patient.diagnose(version="3.5.1")["findings"] == []
    patient.run.fails("diagnosis_info", "not the operator's", **patient.options, version="1.16.0")


def test_the_doctor_names_what_an_upgrade_changes(patient):
    patient.controller(version="v2.14.21")
    patient.app("chart", source={"repoURL": URL, "chart": "shop", "helm": {"values": "redis:\n  auth: null\n"}})
    patient.app("plugin", source={"repoURL": URL, "path": ".", "plugin": {"env": [{"name": "DATA", "value": ""}]}})
    patient.app("jobs", status={"resources": [{"group": "batch", "kind": "CronJob"}, CRD]})
    patient.project(signatureKeys=[{"keyID": "0123456789ABCDEF"}])
    patient.configure({"controller.repo.server.strict.tls": "true"}, "argocd-cmd-params-cm")
    assert noted(patient, "setting-deprecated").items() >= {
        ("helm-nulls", "Application chart"),
        ("helm-4", "Application chart"),
        ("empty-plugin-variables", "Application plugin"),
        ("cronjob-health", "Application jobs"),
        ("crd-differences", "Application jobs"),
        ("signature-keys", "AppProject shop"),
        ("strict-tls", "controller.repo.server.strict.tls"),
        ("tracking", "application.resourceTrackingMethod is not set"),
    }
