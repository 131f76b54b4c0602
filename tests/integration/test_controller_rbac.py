import secrets

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._task.validation import validate_task

from lab import kubeconfig, wait_until
from support.calls import load_module

MANAGED_BY = "argocd.argoproj.io/managed-by"
CONTROLLER = "argocd-application-controller"


def rule(resource, group="", verbs=("get", "patch")):
    return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}


def may(cluster, account, resource, namespace=None):
    attributes = {"verb": "patch", "resource": resource, "namespace": namespace}
    review = {"spec": {"user": f"system:serviceaccount:{account}", "resourceAttributes": attributes}}
    return cluster.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", review)["status"][
        "allowed"
    ]


def expect(cluster, account, rights):
    """`rights` maps (resource, namespace) to whether it is allowed. The authorizer lags behind a write."""
    wait_until(lambda: all(may(cluster, account, *key) == value for key, value in rights.items()), str(rights), 30)


def new_name():
    return f"team-{secrets.token_hex(4)}"


@pytest.fixture
def controller(namespace):
    return f"{namespace}:{CONTROLLER}"


def test_grants_with_different_names_never_undo_each_other(run, hub, namespace, controller):
    first, second = ({"namespace": namespace, "name": name} for name in ("first", "second"))
    run.converges(hub, "controller_rbac", **first, rules=[rule("secrets")], namespaces=["default", "kube-public"])
    run.converges(hub, "controller_rbac", **second, rules=[rule("secrets"), rule("pods")], namespaces=["default"])
    expect(hub, controller, {("secrets", "kube-public"): True, ("pods", "default"): True, ("secrets", None): False})

    run.converges(hub, "controller_rbac", **first, rules=[rule("nodes")])
    expect(hub, controller, {("nodes", None): True, ("secrets", "kube-public"): False, ("secrets", "default"): True})

    run.converges(hub, "controller_rbac", **first, state="absent")
    expect(hub, controller, {("nodes", None): False, ("secrets", "default"): True})
    run.converges(hub, "controller_rbac", **second, rules=[])
    for kind in ("Role", "RoleBinding", "ClusterRole", "ClusterRoleBinding"):
        assert [obj for obj in hub.list(kind, selector="gitops.argocd/grant") if namespace in str(obj)] == []


def test_cluster_admin_everywhere_or_in_namespaces(run, hub, namespace, controller):
    run("controller_rbac", namespace=namespace, rules=[rule("pods")])
    run.converges(hub, "controller_rbac", namespace=namespace, cluster_admin=True)
    expect(hub, controller, {("nodes", None): True})
    run.converges(hub, "controller_rbac", namespace=namespace, cluster_admin=True, namespaces=["default"])
    expect(hub, controller, {("nodes", None): False, ("secrets", "default"): True})
    run.converges(hub, "controller_rbac", namespace=namespace, cluster_admin=False)
    expect(hub, controller, {("secrets", "default"): False, ("pods", None): True})


def test_the_service_account_comes_from_the_workload(run, hub, namespace):
    labels = {"app.kubernetes.io/component": "application-controller"}
    pod = {"serviceAccountName": "renamed", "containers": [{"name": "main", "image": "argocd"}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    metadata = {"name": "controller", "namespace": namespace, "labels": labels}
    hub.create({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": metadata, "spec": spec})
    assert run("controller_rbac", namespace=namespace, rules=[rule("pods")])["service_account"]["name"] == "renamed"
    expect(hub, f"{namespace}:renamed", {("pods", None): True})


def test_a_registered_clusters_account_needs_no_instance(run, pre):
    account = {"name": new_name(), "namespace": "kube-system"}
    task = {"context": pre.name, "service_account": account, "rules": [rule("nodes")]}
    run.fails("controller_rbac", "has no ServiceAccount", **task)
    pre.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    run.converges(pre, "controller_rbac", **task)
    expect(pre, f"kube-system:{account['name']}", {("nodes", None): True})
    run.converges(pre, "controller_rbac", **task, state="absent")


def test_one_list_holds_the_grants_of_several_clusters(run, hub, pre, pro, namespace, controller):
    account = {"name": new_name(), "namespace": "kube-system"}
    pre.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
    grant = {"name": "nodes", "service_account": account, "rules": [rule("nodes")]}
    targets = [{"context": pre.name}, {"host": pro.server, "ca_cert": pro.ca_pem, "api_key": pro.token}]
    each = [*({**grant, "target": target} for target in targets), {"name": "nodes", "rules": [rule("nodes")]}]
    user = f"kube-system:{account['name']}"

    result = run.converges(pro, "controller_rbac", namespace=namespace, each=each)

    for cluster, holder in ((pre, user), (pro, user), (hub, controller)):
        expect(cluster, holder, {("nodes", None): True})
    assert not may(hub, user, "nodes")
    (warning,) = result["warnings"]
    assert pro.server in warning and "no effect yet" in warning
    assert sum(pro.server in diff["after_header"] for diff in result["diff"]) == 2
    assert pro.token not in str(result)
    run.converges(pre, "controller_rbac", namespace=namespace, each=each, state="absent")
    expect(pro, user, {("nodes", None): False})


def test_a_kubeconfig_given_as_text_is_named_by_its_server(run, pre, tmp_path):
    entry = kubeconfig.entry("pre", pre.server, pre.ca_pem, pre.token)
    text = kubeconfig.write(tmp_path / "config", [entry], current="pre").read_text()
    grant = {"service_account": {"name": new_name(), "namespace": "kube-system"}, "state": "absent"}
    result = run("controller_rbac", each=[{**grant, "target": {"kubeconfig": text}}])
    assert result["each"][0]["name"] == f"default for kube-system/{grant['service_account']['name']} on {pre.server}"


def test_a_target_is_checked_before_any_request(offline):
    grant = {"rules": [rule("nodes")], "service_account": {"name": "deployer", "namespace": "default"}}
    offline.fails("controller_rbac", "needs 'service_account'", rules=grant["rules"], target={"context": "pre"})
    offline.fails("controller_rbac", "names no cluster", **grant, target={})
    offline.fails("controller_rbac", "Move it under 'target'", each=[{**grant, "context": "pre"}])
    offline.fails("controller_rbac", "the same object", **grant, each=[{"target": {"context": "pre"}}] * 2)
    files = ["pre.yaml", "pro.yaml", *({"clusters": [{"cluster": {"server": f"https://{n}.invalid"}}]} for n in "ab")]
    each = [{**grant, "target": {"kubeconfig": file, "context": "admin"}} for file in files]
    assert len(validate_task(load_module("controller_rbac"), {"each": each})[1]) == 4


def test_an_admin_of_one_namespace_can_grant_there(run, hub, namespace, controller):
    token = hub.token_for([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}], namespace)
    task = {"host": hub.server, "api_key": token, "ca_cert": hub.ca_pem, "namespace": namespace}
    run.converges(hub, "controller_rbac", **task, rules=[rule("secrets")], namespaces=[namespace])
    expect(hub, controller, {("secrets", namespace): True})
    run.converges(hub, "controller_rbac", **task, namespaces=[namespace], state="absent")


def test_a_missing_namespace_is_created_only_if_asked(run, hub, namespace):
    task = {"namespace": namespace, "rules": [rule("pods")], "namespaces": [new_name()]}
    run.fails("controller_rbac", "create_namespaces", **task)
    run.converges(hub, "controller_rbac", **task, create_namespaces=True)


def test_names_that_grant_nothing_draw_a_warning(run, namespace):
    rules = [rule("deployment", "apps"), rule("pods/log", verbs=["write"]), rule("routes", "example.com")]
    warnings = run("controller_rbac", namespace=namespace, rules=rules)["warnings"]
    for warning, expected in zip(warnings, ["'deployments'", "no verb 'write'", "'routes'"], strict=True):
        assert expected in warning


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "nothing to grant"),
        ({"rules": [rule("*", "*", ["*"])]}, "cluster_admin: true"),
        ({"rules": [rule("pods", verbs=["pach"])]}, "Did you mean 'patch'?"),
        ({"rules": [rule("Deployment", "apps")]}, "plurals in lower case"),
        ({"rules": [rule("deployments", "apps/v1")]}, 'Write "apps"'),
        ({"rules": [rule("deployments", "..")]}, "matches nothing"),
        ({"rules": [rule("deployments", "*.example.com")]}, "matches nothing"),
        ({"rules": [{"resources": ["pods"], "verbs": ["get"]}]}, "needs 'apiGroups'"),
        ({"rules": [{"api_groups": [""]}]}, "Did you mean 'apiGroups'?"),
        ({"cluster_admin": True, "namespaces": []}, "is empty"),
        ({"cluster_admin": True, "namespaces": ["*"]}, "no wildcard"),
        ({"managed_namespaces": ["a,b"]}, "not a namespace name"),
        ({"name": "a,b", "cluster_admin": True}, "not a Kubernetes name"),
    ],
)
def test_bad_input_fails_before_any_request(offline, options, expected):
    offline.fails("controller_rbac", expected, **options)


def test_the_label_needs_an_operator(run, namespace):
    run.fails("controller_rbac", "No operator", namespace=namespace, managed_namespaces=["default"])


def test_a_blank_cluster(run, pre):
    task = {"context": pre.name, "managed_namespaces": ["nowhere"], "rules": [rule("pods")], "namespaces": ["nowhere"]}
    assert run("controller_rbac", **task, check=True)["changed"]
    assert not run("controller_rbac", **task, state="absent")["changed"]


def test_managed_namespaces_under_an_operator(run, operated):
    cluster, account = operated.cluster, f"{operated.namespace}:example-{CONTROLLER}"
    both, own, by_hand, taken = (new_name() for _count in range(4))
    for name, manager in ((by_hand, operated.namespace), (taken, "another")):
        cluster.create(
            {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": {MANAGED_BY: manager}}}
        )

    def managed():
        labelled = cluster.list("Namespace", selector=f"{MANAGED_BY}={operated.namespace}")
        return {obj["metadata"]["name"] for obj in labelled} - {operated.namespace}

    first, second = (
        {**operated.options, "name": name, "create_namespaces": True, "wait_timeout": 90}
        for name in ("first", "second")
    )
    run.fails("controller_rbac", "instance in 'another'", **first, managed_namespaces=[own, taken])
    assert cluster.get("Namespace", own) is None

    run.converges(cluster, "controller_rbac", **first, managed_namespaces=[both, own, by_hand], rules=[rule("nodes")])
    assert cluster.get("RoleBinding", f"example-{CONTROLLER}", own)
    run.converges(cluster, "controller_rbac", **second, managed_namespaces=[both])
    operated.settle()
    expect(cluster, account, {("secrets", own): True, ("nodes", None): True})

    run.converges(cluster, "controller_rbac", **first, state="absent")
    assert managed() == {both, by_hand}
    run.converges(cluster, "controller_rbac", **second, managed_namespaces=[by_hand], state="absent")
    assert managed() == set()
