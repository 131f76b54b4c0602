import json
import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import manifests, wait_until
from lab.argocd import ArgoCD
from support.backups import FINALIZER, application, populate, resource, secret
from support.manifests import CONTROLLER, workload
from support.operators import csvs

KINDS = ("Application", "ApplicationSet", "AppProject", "Deployment", "StatefulSet", "Service", "ConfigMap", "Secret")
RED_HAT = "openshift-gitops"


def left_in(cluster, namespace, kinds=KINDS):
    return [
        f"{kind}/{obj['metadata']['name']}"
        for kind in kinds
        for obj in cluster.list(kind, namespace)
        # The console's parts are the operator's, and no instance's.
        if kind == "ArgoCD" or "GitopsService" not in str(obj["metadata"].get("ownerReferences"))
    ]


def operator_parts(cluster):
    return [*left_in(cluster, None, ["Subscription"]), *csvs(cluster)]


def env_of(cluster):
    (subscription,) = cluster.list("Subscription")
    return {entry["name"]: entry["value"] for entry in subscription["spec"].get("config", {}).get("env", [])}


@pytest.fixture
def deployed(hub, git):
    """An instance with a controller, whose Applications are a plain one, a generated one and a parent's child."""
    namespace = ArgoCD(hub, f"leaving-{secrets.token_hex(4)}").namespace
    shop = f"{namespace}-shop"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": shop}})

    def app(name, finalizers=(FINALIZER,), destination=shop):
        obj = application(name, namespace, {"repoURL": git.url}, {"finalizers": list(finalizers)})
        obj["spec"]["destination"]["namespace"] = destination
        obj["spec"]["syncPolicy"] = {"automated": {"prune": True, "selfHeal": True}}
        return obj

    files = {
        path: text for name in ("plain", "generated", "child") for path, text in manifests(name, name=name).items()
    }
    git.commit({**files, "parent/child.json": json.dumps(app("child"))})
    template = {"metadata": {"name": "generated"}, "spec": app("generated")["spec"]}
    generating = {"generators": [{"list": {"elements": [{"a": "1"}]}}], "template": template}
    hub.create(resource("ApplicationSet", "fleet", namespace, generating))
    hub.create(app("plain", finalizers=()))
    hub.create(app("parent", destination=namespace))
    wait_until(lambda: len(left_in(hub, shop, ["Deployment", "ConfigMap"])) == 6, "the workloads", timeout=180)
    # The lab's controller is no pod, so it would finish a sync even after its Deployment has gone.
    wait_until(lambda: not any("operation" in obj for obj in hub.list("Application", namespace)), "the syncs")
    yield {"namespace": namespace, "confirm": namespace}, shop
    hub.api.delete("ConfigMap", "argocd-cm", namespace)


def test_uninstalling_does_not_take_the_workloads_along(run, hub, deployed):
    task, shop = deployed
    with hub.audit() as log:
        refused = run.fails("uninstall", "child, generated, parent", "'cascade: false'", **task)
    assert log.writes == []
    assert refused["application_names"] == ["child", "generated", "parent"]

    running = hub.list("Deployment", shop)
    run.converges(hub, "uninstall", **task, cascade=False)
    assert left_in(hub, task["namespace"]) == []
    assert [obj["metadata"]["uid"] for obj in hub.list("Deployment", shop)] == [o["metadata"]["uid"] for o in running]
    assert not any("deletionTimestamp" in obj["metadata"] for obj in hub.list("Deployment", shop))
    assert len(hub.list("ConfigMap", shop)) == 3


def test_cascade_deletes_the_workloads(run, hub, deployed):
    task, shop = deployed
    run("uninstall", **task, cascade=True)
    assert left_in(hub, task["namespace"]) == []
    assert left_in(hub, shop, ["Deployment", "ConfigMap"]) == []


def test_deletions_that_are_stuck_are_released(run, hub, namespace):
    task = {"namespace": namespace, "confirm": namespace}
    hooks = [FINALIZER, "post-delete-finalizer.argocd.argoproj.io/cleanup"]
    hub.create(application("stuck", namespace, metadata={"finalizers": hooks}))
    hub.create(resource("AppProject", "held", namespace, {}, {"finalizers": [FINALIZER]}))
    run.fails("uninstall", "held by the finalizer", FINALIZER, **task, cascade=True, wait_timeout=0)
    assert hub.get("ConfigMap", "argocd-cm", namespace), "the controller must outlive the Applications"
    run.fails("uninstall", "stuck", **task)
    run("uninstall", **task, cascade=False)
    assert left_in(hub, namespace) == []


def test_an_application_that_comes_while_the_pods_end(run, hub, namespace):
    controller = workload("StatefulSet", CONTROLLER, "argocd:1")
    controller["metadata"].update(namespace=namespace, finalizers=["example.com/slow"])
    hub.create(controller)
    with ThreadPoolExecutor(1) as pool:
        task = pool.submit(run, "uninstall", namespace=namespace, confirm=namespace, wait_timeout=120)
        wait_until(lambda: "deletionTimestamp" in hub.api.get("StatefulSet", CONTROLLER, namespace)["metadata"], "it")
        hub.create(application("late", namespace, metadata={"finalizers": [FINALIZER]}))
        hub.patch("StatefulSet", CONTROLLER, namespace, {"metadata": {"finalizers": None}})
        task.result()
    assert left_in(hub, namespace) == []


def test_only_its_own_applications_in_other_namespaces(run, hub, namespace):
    team = f"{namespace}-team"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
    hub.create(application("own", team, metadata={"finalizers": [FINALIZER]}))
    hub.create(application("foreign", team, status={"controllerNamespace": "another"}))
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": {"application.namespaces": f"/^{team}$/"}})
    run.fails("uninstall", f"{team}/own", namespace=namespace, confirm=namespace)
    run("uninstall", namespace=namespace, confirm=namespace, cascade=False)
    assert left_in(hub, team, ["Application"]) == ["Application/foreign"]


def test_a_namespace_that_another_instance_serves_is_no_instance(run, hub, namespace):
    team = f"{namespace}-team"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
    hub.create(application("shop", team, status={"controllerNamespace": namespace}))
    with hub.audit() as log:
        run.fails("uninstall", f"the instance in '{namespace}'", namespace=team, confirm=team, cascade=False)
    assert log.writes == []


def test_the_locks_of_rollouts_go(run, hub, namespace):
    for name, labels in (("gitops-argocd-rollout-builds", {"gitops.argocd/rollout": "builds"}), ("unrelated", {})):
        metadata = {"name": name, "namespace": namespace, "labels": labels}
        hub.create({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata})
    run.converges(hub, "uninstall", namespace=namespace, confirm=namespace)
    assert left_in(hub, namespace, ["Lease"]) == ["Lease/unrelated"]


def test_an_instance_whose_operator_is_gone(run, operated):
    cluster, namespace = operated.cluster, operated.namespace
    cluster.create(application("shop", namespace))
    run("subscription", context=cluster.name, state="absent")
    wait_until(lambda: not cluster.list("Deployment", selector="olm.owner"), "the operator's end")
    task = {**operated.options, "wait_timeout": 5}

    run.fails("uninstall", "no Argo CD operator", "gitops.argocd.subscription", **task, confirm=namespace)
    run.fails("instance", "no Argo CD operator", **task, state="absent")
    assert "no Argo CD operator" in run("uninstall", **task, confirm=namespace, check=True)["warnings"][0]
    assert left_in(cluster, namespace, ["Application"]) == ["Application/shop"]
    assert "deletionTimestamp" not in operated.resource()["metadata"]

    cluster.patch("ArgoCD", operated.name, namespace, {"metadata": {"finalizers": None}})
    run("uninstall", **operated.options, confirm=namespace)
    assert left_in(cluster, namespace, ["Application", "ArgoCD"]) == []


def test_an_upstream_install(run, shared_olm, upstream):
    cluster, first, second = shared_olm.cluster, upstream["namespace"], f"{upstream['namespace']}-b"
    for name in (first, second):
        run("upstream_install", **{**upstream, "namespace": name}, route={}, wait=False)
        run("controller_rbac", context=cluster.name, namespace=name, name="all", cluster_admin=True)
    cluster.create(secret("unrelated", first, {}, key="value"))
    cluster.create(secret("repo", first, {"argocd.argoproj.io/secret-type": "repository"}, url="value"))
    task = {"context": cluster.name, "keep_operator": True}

    run.converges(cluster, "uninstall", **task, namespace=first, confirm=first)
    assert left_in(cluster, first, (*KINDS, "Route", "Role", "RoleBinding", "ServiceAccount")) == ["Secret/unrelated"]
    assert [subject["namespace"] for subject in cluster.get("ClusterRoleBinding", CONTROLLER)["subjects"]] == [second]
    grants = cluster.list("ClusterRoleBinding", selector="gitops.argocd/grant=all")
    assert [name for name in (first, second) for obj in grants if obj["subjects"][0]["namespace"] == name] == [second]

    run.fails("uninstall", f"namespace is '{second}'", **task, confirm=first)
    assert run("uninstall", **task, confirm=second)["changed"]
    assert cluster.get("ClusterRoleBinding", CONTROLLER) is None and cluster.get("ClusterRole", CONTROLLER) is None
    assert not run("uninstall", **task, confirm=second)["changed"]
    assert cluster.get("Namespace", first)["status"]["phase"] == "Active"
    assert cluster.get("CustomResourceDefinition", "applications.argoproj.io")


def test_the_operator_goes_with_its_last_instance(run, operated):
    cluster, first, second = operated.cluster, operated.namespace, f"{operated.namespace}-b"
    where = {"context": cluster.name}
    populate(cluster, first, settings=False)
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": second}})
    run("instance", **where, namespace=second, name="second", wait=False)
    run("subscription_env", **where, cluster_config_namespaces=[first, second])
    run("export_job", **operated.options, name="nightly", schedule="@daily", wait=False)

    result = run.converges(cluster, "uninstall", **operated.options, confirm=first, cascade=False)
    assert not result["operator_removed"] and f"{second}/second" in result["warnings"][0]
    assert left_in(cluster, first, (*KINDS, "ArgoCD", "ArgoCDExport")) == ["Secret/nightly-export"]
    assert env_of(cluster) == {"ARGOCD_CLUSTER_CONFIG_NAMESPACES": second}

    assert run.converges(cluster, "uninstall", **where, confirm=second)["operator_removed"]
    assert left_in(cluster, second, (*KINDS, "ArgoCD")) == operator_parts(cluster) == []
    assert cluster.get("CustomResourceDefinition", "argocds.argoproj.io")


@pytest.mark.full
def test_red_hats_default_instance(run, olm):
    cluster = olm.cluster
    task = {"context": cluster.name, "namespace": RED_HAT, "confirm": RED_HAT}
    run("subscription", context=cluster.name, flavor=RED_HAT)
    wait_until(lambda: cluster.api.get("ConfigMap", "argocd-cm", RED_HAT), "the default instance")
    run.fails("export_job", "gitops.argocd.backup", context=cluster.name, namespace=RED_HAT, name="nightly")
    assert run("uninstall", **task, check=True)["operator_removed"]

    run.converges(cluster, "uninstall", **task, keep_operator=True)
    assert env_of(cluster) == {"DISABLE_DEFAULT_ARGOCD_INSTANCE": "true"}
    assert left_in(cluster, RED_HAT, (*KINDS, "ArgoCD")) == []
    assert run("uninstall", **task)["operator_removed"]
    assert operator_parts(cluster) == []


def test_removing_what_is_absent_succeeds(run, pre):
    assert not run("uninstall", context=pre.name, confirm="nowhere")["changed"]
    assert not run("export_job", context=pre.name, name="nightly", state="absent")["changed"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Set 'confirm' to its namespace"),
        ({"confirm": True}, "must be text"),
        ({"confirm": "argocd", "namespace": "gitops"}, "Nothing was removed"),
    ],
)
def test_it_needs_the_confirmation(offline, options, message):
    offline.fails("uninstall", message, **options)


def test_a_user_with_rights_in_one_namespace(run, shared_olm, upstream):
    cluster, namespace = shared_olm.cluster, upstream["namespace"]
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    token = cluster.token_for([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}], namespace)
    run.converges(cluster, "upstream_install", **upstream, api_key=token, variant="namespaced", wait=False)
    result = run("uninstall", context=cluster.name, api_key=token, namespace=namespace, confirm=namespace)
    assert left_in(cluster, namespace) == []
    assert "may not list clusterrolebindings" in " ".join(result["warnings"])
