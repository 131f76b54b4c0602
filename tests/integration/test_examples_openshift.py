"""examples/openshift, on two clusters with OpenShift's own CRDs."""

import json

import pytest

from lab import crd_files, wait_until
from lab.operator.objects import new
from lab.watching import follow, key_of
from support.calls import Player
from support.examples import EXAMPLES, GIT_TOKEN, files_in, for_the_lab, state_of, write_kubeconfig

FOLDER = EXAMPLES / "openshift"
CONFIG = "config.openshift.io/v1"
INFRA_IDS = {"pre": "pre-x7k2p", "pro": "pro-9dqmw"}
GLOBAL_KINDS = ("OAuth", "Build", "Image", "Console", "Scheduler")
TOPICS = ("identity", "builds", "registries", "console", "scheduler", "grafana-operator", "machinesets")
COPY = ("v4-0-config-user-idp-0-file-data", "openshift-authentication")


def make_openshift(cluster, infra_id):
    cluster.load_crds("openshift", "olm")
    for name in ("openshift-config", "openshift-authentication", "openshift-machine-api"):
        cluster.api.create(new("v1/Namespace", name))
    for kind in (*GLOBAL_KINDS, "Infrastructure"):
        cluster.api.create(new(f"{CONFIG}/{kind}", "cluster", spec={}))
    cluster.api.patch("Infrastructure", "cluster", None, {"status": {"infrastructureName": infra_id}}, "status")
    cluster.api.patch("Scheduler", "cluster", None, {"spec": {"defaultNodeSelector": "set=by-hand"}})

    def resolve(_event, subscription):
        """Argo CD judges a Subscription by the status that OLM gives it."""
        if "status" not in subscription:
            namespace, name = key_of(subscription)
            conditions = [{"type": "CatalogSourcesUnhealthy", "status": "False"}]
            status = {"state": "AtLatestKnown", "conditions": conditions, "lastUpdated": "2025-01-01T00:00:00Z"}
            cluster.api.patch("Subscription", name, namespace, {"status": status}, "status")

    follow(cluster, cluster.api.path("Subscription"), resolve)


@pytest.fixture
def spokes(lab):
    if crd_files.upstream_folder() is None:
        pytest.skip("needs OpenShift's CRDs in LAB_CRDS")
    clusters = dict(zip(INFRA_IDS, lab.clusters("openshift-pre", "openshift-pro"), strict=True))
    for name, cluster in clusters.items():
        make_openshift(cluster, INFRA_IDS[name])
    yield clusters
    for cluster in clusters.values():
        lab.remove(cluster.name)


@pytest.fixture
def site(spokes, hub, argocd, git, tmp_path):
    git.commit(files_in(FOLDER / "config", git))
    git.require_auth("bot", GIT_TOKEN)
    play = Player(tmp_path, {"KUBECONFIG": str(write_kubeconfig(tmp_path / "kubeconfig", hub=hub, **spokes))})
    variables = for_the_lab(FOLDER / "fleet.yml", git).replace("openshift-gitops", argocd.namespace)
    return lambda: play.playbook("gitops.argocd.site", "-e", f"vault_git_token={GIT_TOKEN}", variables=variables)


def spec(cluster, kind):
    return cluster.get(f"{CONFIG}/{kind}", "cluster")["spec"]


def copy_secret(cluster):
    """As OpenShift's authentication operator does."""
    secret = cluster.get("Secret", "local-users", "openshift-config")
    marks = {key: secret["metadata"].get(key) for key in ("labels", "annotations")}
    cluster.create({**secret, "metadata": {"name": COPY[0], "namespace": COPY[1], **marks}})


@pytest.mark.full
def test_every_cluster_gets_its_configuration(site, spokes, hub, argocd):
    site()
    for name, cluster in spokes.items():
        assert {state_of(hub, f"{name}-{topic}", argocd.namespace) for topic in TOPICS} == {("Synced", "Healthy")}

        (provider,) = spec(cluster, "OAuth")["identityProviders"]
        assert list(cluster.secret(provider["htpasswd"]["fileData"]["name"], "openshift-config")) == ["htpasswd"]
        resources = spec(cluster, "Build")["buildDefaults"]["resources"]
        assert resources["limits"]["memory"] == {"pre": "2Gi", "pro": "8Gi"}[name]
        assert resources["requests"]["memory"] == "256Mi"
        assert {"domainName": "quay.io"} in spec(cluster, "Image")["allowedRegistriesForImport"]
        assert spec(cluster, "Console")["authentication"]["logoutRedirect"] == "https://sso.example.com/logout"
        scheduler = spec(cluster, "Scheduler")
        assert (scheduler["profile"], scheduler["defaultNodeSelector"]) == ("HighNodeUtilization", "set=by-hand")
        assert cluster.get("Subscription", "grafana-operator", "grafana-operator")["spec"]["channel"] == "v5"
        assert len(cluster.list("OperatorGroup", "grafana-operator")) == 1

        (machines,), infra_id = cluster.list("MachineSet"), INFRA_IDS[name]
        selector, template = machines["spec"]["selector"]["matchLabels"], machines["spec"]["template"]
        assert machines["metadata"]["name"] == f"{infra_id}-infra-us-east-1a"
        assert sorted(selector.values()) == [infra_id, machines["metadata"]["name"]]
        assert selector.items() < template["metadata"]["labels"].items()
        aws = template["spec"]["providerSpec"]["value"]
        assert (aws["instanceType"], aws["tags"][0]["name"]) == ("m6i.xlarge", f"kubernetes.io/cluster/{infra_id}")
        assert "${" not in json.dumps(machines)


@pytest.mark.full
def test_global_resources_outlive_their_files_and_applications(real_argocd, site, spokes, run, hub, git):
    pre, namespace = spokes["pre"], real_argocd.namespace
    site()
    empty = json.dumps({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "unprotected"}})
    git.commit({"console/unprotected.json": empty, "scheduler/scheduler.yaml": None, "scheduler/.keep": ""})
    site()
    assert spec(pre, "Scheduler")["profile"] == "HighNodeUtilization"
    assert state_of(hub, "pre-scheduler", namespace) == ("Synced", "Healthy")
    assert pre.get("ConfigMap", "unprotected", "openshift-config")

    each = [{"name": f"pre-{topic}"} for topic in TOPICS]
    run("application", namespace=namespace, each=each, state="absent", cascade=True, wait=True)
    assert pre.get("ConfigMap", "unprotected", "openshift-config") is None
    assert all(spec(pre, kind) for kind in GLOBAL_KINDS)
    assert len(pre.list("MachineSet")) == 1
    assert pre.get("Secret", "local-users", "openshift-config")


@pytest.mark.full
def test_the_copied_secret_is_neither_out_of_sync_nor_pruned(real_argocd, site, spokes, run, hub):
    pre, application = spokes["pre"], {"namespace": real_argocd.namespace, "name": "pre-identity"}
    run("extra_config", namespace=real_argocd.namespace, settings={"application.resourceTrackingMethod": "label"})
    site()

    def sync_status_of_copy():
        run("application_sync", **application, action="refresh")
        status = hub.get("Application", **application)["status"]
        return COPY[0] in [resource["name"] for resource in status["resources"]] and status["sync"]["status"]

    copy_secret(pre)
    assert wait_until(sync_status_of_copy, "Argo CD to see the copy") == "Synced"
    run("application_sync", **application, prune=True, when_synced="sync")
    assert pre.get("Secret", *COPY)
    assert site().count("changed") == 0

    # Without the annotations, the same copy is reported and pruned.
    pre.patch("Secret", *COPY, {"metadata": {"annotations": None}})
    wait_until(lambda: sync_status_of_copy() == "OutOfSync", "the bare copy to be reported")
    run("application_sync", **application, prune=True)
    assert pre.get("Secret", *COPY) is None
