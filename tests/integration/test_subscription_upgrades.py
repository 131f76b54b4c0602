"""An operator's versions over its life, and what keeps OLM from installing one."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import wait_until
from lab.olm.catalog import COMMUNITY, OTHER, RED_HAT, UNPULLABLE
from lab.operator.objects import add_open_crds, new
from lab.values import at
from support.operators import SHARED, approved, csvs, refused, waiting

DISABLE = {"DISABLE_DEFAULT_ARGOCD_INSTANCE": True}
# No test waits this long: each failure is known sooner.
LONG_WAIT = {"wait_timeout": 240}
APPLICATION = {"name": "shop", "repo": "https://git.example.com/a.git", "path": "a", "dest_name": "in-cluster"}
# The first pin, a pin two steps further, another channel, and where that ends.
LIVES = {
    "community": (COMMUNITY, ("alpha", "0.15.0"), ("alpha", "0.16.0", "0.17.0"), "beta", "0.18.0"),
    "openshift-gitops": (RED_HAT, ("gitops-1.19", "1.19.0"), ("gitops-1.20", "1.20.0", "1.20.7"), "latest", "1.21.0"),
}


def pinned(olm, operate, next_version, **options):
    operate("subscription", **options)
    wait_until(lambda: next_version in waiting(olm.cluster), "the next plan")


def fails_at_once(operate, module, *expected, **options):
    message = operate.fails(module, *expected, **LONG_WAIT, **options)["msg"]
    assert "Gave up" not in message


@pytest.mark.full
@pytest.mark.parametrize("flavor", ["openshift-gitops", "community"])
def test_from_the_first_pin_to_a_reinstall(olm, operate, flavor):
    cluster, namespace = olm.cluster, f"life-{flavor}"
    package, (first_channel, first), (channel, between, second), last_channel, last = LIVES[flavor]

    def arrives(version, /, **options):
        result = operate.converges(cluster, "subscription", **options)
        assert (result["version"], result.get("warnings")) == (version, None)
        generation = deployment()["metadata"]["generation"]
        # A CSV that has succeeded too early falls back within this time.
        for _look in range(30 if olm.real else 6):
            assert csvs(cluster) == {package.csv_name(version): "Succeeded"}
            time.sleep(0.15)
        assert deployment()["metadata"]["generation"] == generation
        return result

    def deployment():
        (found,) = cluster.list("Deployment", selector="olm.owner")
        return found

    env = DISABLE if package == RED_HAT else {}
    arrives(first, flavor=flavor, channel=first_channel, version=first, env=env)
    operate.converges(cluster, "instance", namespace=namespace)
    arrives(second, channel=channel, version=second)
    assert approved(cluster) == [first, between, second]
    arrives(second, channel=last_channel)
    wait_until(lambda: waiting(cluster) == [last], "the new channel's plan")
    arrives(last, approval="automatic")
    assert waiting(cluster) == []
    arrives(last, namespace=namespace, cluster_scoped=True)
    assert cluster.get("ClusterRole", f"argocd-{namespace}-argocd-application-controller")

    operate("subscription", state="absent")
    arrives(last, flavor=flavor, channel=last_channel, env=env)
    assert cluster.get("ClusterRole", f"argocd-{namespace}-argocd-application-controller") is None

    operate("application", **APPLICATION, namespace=namespace, cascade=True)
    removal = {"namespace": namespace, "confirm": namespace, "cascade": False}
    assert operate.converges(cluster, "uninstall", **removal)["operator_removed"]
    assert cluster.list("Application", namespace) == cluster.list("ArgoCD") == cluster.list("Subscription") == []
    assert csvs(cluster) == {}
    arrives(first, flavor=flavor, channel=first_channel, version=first, env=env)
    assert operate.converges(cluster, "instance", namespace=namespace)["resource"]["status"]["phase"] == "Available"


@pytest.mark.full
def test_a_version_that_the_channel_skips_fails_before_any_write(olm, operate):
    cluster = olm.cluster
    pinned(olm, operate, "1.19.6", channel="gitops-1.19", version="1.19.0", env=DISABLE)
    for options, expected in (
        ({"channel": "latest", "version": "1.20.0"}, "Set 'channel' to gitops-1.20"),
        ({"channel": "gitops-1.20", "version": "1.20.1"}, "Set 'version' to 1.20.0 or 1.20.7"),
        ({"version": "1.19.1"}, "Set 'version' to 1.19.6"),
        ({"channel": "gitops-1.15"}, "ends at 1.15.0"),
        ({"version": "1.15.0"}, "cannot downgrade it to 1.15.0"),
        ({"flavor": "community"}, "only one Argo CD operator"),
    ):
        refused(operate, cluster, "subscription", expected, **options)
    result = operate("subscription")
    assert (result["changed"], result["version"], result["pending_version"]) == (False, "1.19.0", "1.19.6")

    # As after a run that was killed between its two writes.
    cluster.patch("Subscription", RED_HAT.name, result["operator_namespace"], {"spec": {"channel": "gitops-1.20"}})
    assert operate.converges(cluster, "subscription", version="1.20.0")["pending_version"] == "1.20.7"
    assert approved(cluster) == ["1.19.0", "1.20.0"]


def test_a_first_plan_for_another_version_is_not_approved(olm, operate):
    operate("subscription", flavor="community", version="0.16.0", wait=False)
    wait_until(lambda: waiting(olm.cluster) == ["0.16.0"], "the plan")
    operate.converges(olm.cluster, "subscription", version="0.18.0")
    assert approved(olm.cluster) == ["0.18.0"]


def test_a_csv_whose_crd_lost_its_certificate_is_not_done(olm, operate):
    if olm.real:
        pytest.skip("real OLM repairs it")
    cluster, name = olm.cluster, COMMUNITY.csv_name("0.18.0")
    hook = {"op": "add", "path": "/spec/webhookdefinitions/0/conversionCRDs/-", "value": "argocds.argoproj.io"}
    with ThreadPoolExecutor() as pool:
        with olm.pods.paused():
            options = {"flavor": "community", "wait_timeout": olm.seconds + 4}
            task = pool.submit(operate.fails, "subscription", "certificate of its conversion webhook", **options)
            wait_until(lambda: csvs(cluster), "the CSV")
            path = cluster.api.path("ClusterServiceVersion", name, SHARED)
            cluster.api.request("PATCH", path, [hook], "application/json-patch+json")
        task.result()
    assert csvs(cluster) == {name: "Succeeded"}


@pytest.mark.full
def test_a_new_channel_is_followed_to_its_end(olm, operate):
    operate("subscription", channel="gitops-1.19", env=DISABLE)
    assert operate.converges(olm.cluster, "subscription", channel="gitops-1.20")["version"] == "1.20.7"
    assert csvs(olm.cluster) == {RED_HAT.csv_name("1.20.7"): "Succeeded"}


def test_a_manual_neighbour_keeps_the_pin(olm, operate):
    olm.subscribe(OTHER, installPlanApproval="Manual")
    pinned(olm, operate, "0.18.0", flavor="community", version="0.17.0", approve_shared=True)
    result = operate.converges(olm.cluster, "subscription", approval="automatic")
    assert result["version"] == "0.17.0" and "waits for approval" in result["warnings"][0]


def test_a_new_catalog_image_brings_its_version(olm, operate):
    mirror = {"flavor": "community", "source": "mirror"}
    assert operate("subscription", **mirror, catalog_image="registry.example.com/index:older")["version"] == "0.17.0"
    operate.converges(
        olm.cluster, "subscription", **mirror, catalog_image="registry.example.com/index:2", version="0.18.0"
    )
    assert csvs(olm.cluster) == {COMMUNITY.csv_name("0.18.0"): "Succeeded"}


def test_a_plan_that_fails_after_its_csv_exists(olm, operate):
    cluster, name = olm.cluster, f"{COMMUNITY.name}-manager-config"
    cluster.delete("ConfigMap", name, SHARED)
    cluster.create(new("v1/ConfigMap", name, SHARED, immutable=True))
    options = {"flavor": "community", "version": "0.17.0", "env": {"LOG_LEVEL": "info"}}
    try:
        for _run in range(2):
            fails_at_once(
                operate, "subscription", "InstallPlan", "immutable", "'state: absent'", "LOG_LEVEL", **options
            )
    finally:
        cluster.delete("ConfigMap", name, SHARED)
    operate("subscription", state="absent")
    assert operate("subscription", **options)["version"] == "0.17.0"


def test_a_bundle_that_cannot_be_pulled(olm, operate, impatient):
    options = {"flavor": "community", "channel": "candidate", "version": UNPULLABLE}
    fails_at_once(operate, "subscription", "Bundle image pull failed", **options)


@pytest.mark.parametrize("version", [None, "0.17.0"])
@pytest.mark.full
def test_a_csv_that_was_deleted_under_its_subscription(olm, operate, version):
    cluster, options = olm.cluster, {"flavor": "community", "version": version}
    name = COMMUNITY.csv_name(operate("subscription", **options)["version"])
    wait_until(lambda: not version or waiting(cluster), "the next plan")
    cluster.delete("ClusterServiceVersion", name, SHARED)
    wait_until(lambda: not csvs(cluster), "the CSV to go")
    refused(operate, cluster, "subscription", f"{name} was deleted", "'state: absent'", **options)
    fails_at_once(operate, "subscription_env", f"{name} was deleted", env={"LOG_LEVEL": "info"})
    fails_at_once(operate, "instance", f"{name} was deleted", namespace="orphan")
    operate("subscription", state="absent")
    operate("subscription", **options)
    assert csvs(cluster) == {name: "Succeeded"}


@pytest.mark.full
def test_an_instance_with_no_operator_running(operated, operate):
    cluster = operated.cluster
    operate("subscription", state="absent")
    wait_until(lambda: not cluster.list("Deployment", selector="olm.owner"), "the operator's end")
    operated.olm.operator.reset()
    fails_at_once(operate, "instance", "has no Argo CD operator", spec={"server": {"replicas": 2}})
    fails_at_once(operate, "extra_config", "has no Argo CD operator", settings={"exec.enabled": True})
    operate("subscription", flavor="community", approval="manual", wait=False)
    wait_until(lambda: waiting(cluster), "the plan")
    fails_at_once(operate, "instance", "waits for approval", spec={"server": {"replicas": 2}})
    operated.olm.reset()


def test_an_operator_from_olm_v1(operated, operate):
    cluster = operated.cluster
    add_open_crds(cluster, "olm.operatorframework.io/v1", "Cluster", False, ClusterExtension="clusterextensions")
    source = {"sourceType": "Catalog", "catalog": {"packageName": COMMUNITY.name, "channels": ["alpha"]}}
    status = {"install": {"bundle": {"name": COMMUNITY.csv_name("0.18.0"), "version": "0.18.0"}}}
    spec = {"namespace": SHARED, "source": source}
    cluster.create(new("olm.operatorframework.io/v1/ClusterExtension", "gitops", spec=spec, status=status))
    # Its Deployment stays, as the one that the extension runs.
    cluster.delete("Subscription", COMMUNITY.name, SHARED)
    try:
        for module, options in (("subscription", {}), ("subscription", {"state": "absent"}), ("subscription_env", {})):
            refused(operate, cluster, module, "OLM v1", "ClusterExtension gitops", **options)
        (info,) = operate("instance_info")["instances"]
        assert info["operator"] == {"flavor": "community", "namespace": SHARED, "channel": "alpha", "version": "0.18.0"}
        assert at(operate("instance", spec={"server": {"replicas": 2}}), "resource.status.phase") == "Available"
    finally:
        cluster.delete("ClusterExtension", "gitops")
