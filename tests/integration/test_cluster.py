import base64
import json

import pytest

from lab.operator.objects import add_open_crds
from support.checks import assert_hidden
from support.clusters import (
    LOCAL,
    manager_objects,
    new_namespace,
    registered,
    secrets_of,
    status_with,
    store_secret,
    token_of,
)

RBAC = "rbac.authorization.k8s.io/v1"
USUAL = {
    ("ServiceAccount", "kube-system", "argocd-manager"),
    ("Secret", "kube-system", "argocd-manager-long-lived-token"),
    ("ClusterRole", None, "argocd-manager-role"),
    ("ClusterRoleBinding", None, "argocd-manager-role-binding"),
}


@pytest.fixture
def item(namespace, target):
    return {"namespace": namespace, "name": "pre", "target": {"context": "target"}}


def account(cluster, name, namespace="kube-system"):
    cluster.api.apply(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name, "namespace": namespace}}
    )


def test_register_and_remove(run, hub, target, namespace, item):
    result = run.converges(hub, "cluster", **item, labels={"env": "pre"}, project="shop", shard=2)
    stored = registered(hub, namespace)
    token = stored["config"].pop("bearerToken")
    ca = base64.b64encode(target.ca_pem.encode()).decode()
    assert stored["config"] == {"tlsClientConfig": {"insecure": False, "caData": ca}}
    assert [stored[key] for key in ("name", "server", "project", "shard")] == ["pre", target.server, "shop", "2"]
    assert stored["metadata"]["labels"]["env"] == "pre"
    assert manager_objects(target) == USUAL
    assert status_with(target, token, "/api/v1/secrets") == 200
    version = target.api.request("GET", "/version")["gitVersion"]
    assert result["cluster"]["facts"] == {"version": version, "kubernetes_version": version}
    assert_hidden(result, token, target.token)

    run.converges(hub, "cluster", **item, state="absent")
    assert (secrets_of(hub, namespace), manager_objects(target)) == ([], set())


def test_check_mode_and_an_unchanged_run_leave_the_target_alone(run, target, item):
    with target.audit() as log:
        assert run("cluster", **item, check=True)["changed"]
    assert (log.writes, manager_objects(target)) == ([], set())
    run("cluster", **item)
    with target.audit() as log:
        results = [run("cluster", **item, check=True), run("cluster", **item)]
    assert {request.verb for request in log.requests} <= {"get", "list"}
    assert [(result["changed"], result.get("diff"), result.get("warnings")) for result in results] == [
        (False, None, None)
    ] * 2


def test_check_mode_before_the_namespaces_exist(run, target, item):
    result = run("cluster", **{**item, "namespace": "not-yet"}, namespaces=["nor-this"], check=True)
    assert result["changed"]
    assert "not-yet" in str(result["warnings"])
    assert "nor-this" in str(result["warnings"])


def test_a_missing_hub_namespace_leaves_nothing_in_the_target(run, target, item):
    run.fails("cluster", "'not-yet' does not exist", **{**item, "namespace": "not-yet"})
    assert manager_objects(target) == set()


def test_rights_follow_the_namespaces(run, hub, target, namespace, item):
    one, two = new_namespace(target, "one"), new_namespace(target, "two")
    run("cluster", **item)
    token = token_of(hub, namespace)
    run.converges(hub, "cluster", **item, namespaces=[one, two, one])
    assert registered(hub, namespace)["namespaces"] == "one,two"
    assert not run("cluster", **item, namespaces=[two, one])["changed"]
    assert not run("cluster", **item)["changed"], "omitting the option widened the rights"

    run.converges(hub, "cluster", **item, namespaces=[two])
    assert {entry for entry in manager_objects(target) if "Role" in entry[0]} == {
        ("Role", two, "argocd-manager-role"),
        ("RoleBinding", two, "argocd-manager-role-binding"),
    }
    target.lab.wait_until(lambda: status_with(target, token, "/api/v1/namespaces/one/secrets") == 403, "the limit")
    assert status_with(target, token, "/api/v1/namespaces/two/secrets") == 200

    assert "grants nothing" in run("cluster", **item, cluster_resources=True)["warnings"][0]
    assert registered(hub, namespace)["clusterResources"] == "true"
    run.converges(hub, "cluster", **item, namespaces=[])
    assert (manager_objects(target), token_of(hub, namespace)) == (USUAL, token)


def test_an_existing_account_gets_a_token_and_no_rights(run, hub, target, namespace, item):
    home = new_namespace(target, "accounts")
    run.fails(
        "cluster",
        "ServiceAccount accounts/nobody does not exist",
        **item,
        service_account="nobody",
        system_namespace=home,
    )
    account(target, "deployer", home)
    run.converges(hub, "cluster", **item, service_account="deployer", system_namespace=home)
    assert status_with(target, token_of(hub, namespace), "/api/v1/secrets") == 403
    assert not run("cluster", **item)["changed"]
    assert manager_objects(target) == set()
    run("cluster", **item, state="absent")
    assert target.get("ServiceAccount", "deployer", home)
    assert target.list("Secret", home) == []


def test_moving_the_account_removes_the_old_one(run, hub, target, namespace, item):
    run("cluster", **item)
    run.converges(hub, "cluster", **item, system_namespace=new_namespace(target, "moved"))
    assert {entry[1] for entry in manager_objects(target)} == {None, "moved"}
    assert len(manager_objects(target)) == 4
    assert status_with(target, token_of(hub, namespace), "/api/v1/secrets") == 200


def test_another_hub_keeps_its_access(run, hub, target, item, other_hub):
    second = {**item, "namespace": other_hub}
    run("cluster", **item)
    result = run.converges(hub, "cluster", **second, namespaces=[new_namespace(target, "one")])
    assert "keeps rights in all namespaces" in result["warnings"][0]
    run("cluster", **item, state="absent")
    assert not run("cluster", **second)["changed"]
    assert status_with(target, token_of(hub, other_hub), "/api/v1/namespaces/one/secrets") == 200
    assert not {entry for entry in manager_objects(target) if entry[0].startswith("Cluster")}
    run("cluster", **second, state="absent")
    assert manager_objects(target) == set()


def test_a_restored_hub_shares_the_token_safely(run, hub, target, namespace, item, other_hub):
    run("cluster", **item)
    stored = registered(hub, namespace)
    copy = {"name": "pre", "server": target.server, "config": json.dumps(stored["config"])}
    store_secret(hub, other_hub, "restored", copy)
    run("cluster", **{**item, "namespace": other_hub})
    run("cluster", **item, state="absent")
    assert token_of(hub, other_hub) == stored["config"]["bearerToken"]
    assert manager_objects(target) == USUAL


def test_what_the_cli_created_is_adopted_and_left_as_it_is(run, hub, target, namespace, item):
    account(target, "argocd-manager")
    narrowed = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["list"]}]
    target.create(
        {"apiVersion": RBAC, "kind": "ClusterRole", "metadata": {"name": "argocd-manager-role"}, "rules": narrowed}
    )
    subject = {"kind": "ServiceAccount", "name": "argocd-manager", "namespace": "kube-system"}
    binding = {"roleRef": {"kind": "ClusterRole", "name": "argocd-manager-role"}, "subjects": [subject]}
    target.create(
        {
            "apiVersion": RBAC,
            "kind": "ClusterRoleBinding",
            "metadata": {"name": "argocd-manager-role-binding"},
            **binding,
        }
    )
    head = {
        "name": "argocd-manager-token-x7k2p",
        "namespace": "kube-system",
        "annotations": {"kubernetes.io/service-account.name": "argocd-manager"},
    }
    target.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": head, "type": "kubernetes.io/service-account-token"}
    )
    token = target.lab.wait_until(lambda: target.secret(head["name"], "kube-system").get("token"), "the token")
    data = {"name": "admin@pre", "server": f"{target.server}/", "config": json.dumps({"bearerToken": token})}
    store_secret(hub, namespace, "from-the-cli", data, labels={"theirs": "stays"})
    before = manager_objects(target)

    with target.audit() as log:
        run.converges(hub, "cluster", **item)
        stored = registered(hub, namespace)
        run("cluster", **item, state="absent")
    assert (stored["metadata"]["name"], stored["name"], stored["config"]["bearerToken"]) == (
        "from-the-cli",
        "pre",
        token,
    )
    assert stored["metadata"]["labels"]["theirs"] == "stays"
    assert (log.writes, manager_objects(target)) == ([], before)


def test_removal_spares_an_account_that_the_cli_took_over(run, target, item):
    run("cluster", **item)
    for kind, name in (("ClusterRole", "argocd-manager-role"), ("ClusterRoleBinding", "argocd-manager-role-binding")):
        target.patch(kind, name, None, {"metadata": {"labels": None}})
    assert "another tool" in run("cluster", **item, state="absent")["warnings"][0]
    assert manager_objects(target) == USUAL


def test_removal_without_the_target_can_be_finished_later(run, hub, target, namespace, item):
    run("cluster", **item)
    assert "with 'target'" in run("cluster", namespace=namespace, name="pre", state="absent")["warnings"][0]
    assert (secrets_of(hub, namespace), manager_objects(target)) == ([], USUAL)
    assert run("cluster", **item, state="absent")["changed"]
    assert manager_objects(target) == set()


def test_a_destroyed_cluster_can_be_removed(run, lab, hub, namespace):
    server = f"https://127.0.0.1:{lab.free_port()}"
    run("cluster", namespace=namespace, name="gone", server=server, credentials={"bearer_token": "old"})
    result = run("cluster", namespace=namespace, name="gone", target={"host": server}, state="absent")
    assert "Cannot reach" in result["warnings"][0]
    assert secrets_of(hub, namespace) == []


def test_a_ca_and_no_verification(run, hub, namespace, item):
    run("cluster", **item)
    result = run.converges(hub, "cluster", **{**item, "target": {"context": "target", "validate_certs": False}})
    assert registered(hub, namespace)["config"]["tlsClientConfig"] == {"insecure": True}
    assert "CA is not stored" in result["warnings"][0]


def test_a_route_only_the_workstation_has(run, lab, hub, target, namespace):
    server, proxy = f"https://127.0.0.1:{lab.free_port()}", f"http://127.0.0.1:{lab.free_port()}"
    route = {"server": target.server, "certificate-authority-data": base64.b64encode(target.ca_pem.encode()).decode()}
    route |= {"tls-server-name": "localhost", "proxy-url": proxy}
    kubeconfig = {
        "clusters": [{"name": "pre", "cluster": route}],
        "users": [{"name": "pre", "user": {"token": target.token}}],
        "contexts": [{"name": "pre", "context": {"cluster": "pre", "user": "pre"}}],
    }
    item = {"namespace": namespace, "name": "pre-eu", "server": server}
    through_proxy = {"kubeconfig": kubeconfig, "context": "pre"}
    assert_hidden(run.fails("cluster", "proxy failed", **item, target=through_proxy), target.token)

    item["target"] = {**through_proxy, "no_proxy": "127.0.0.1"}
    result = run.converges(hub, "cluster", **item)
    stored = registered(hub, namespace)
    assert (stored["server"], result["cluster"]["name"]) == (server, "pre-eu")
    assert "proxyUrl" not in stored["config"]
    assert "serverName" not in stored["config"]["tlsClientConfig"]
    assert_hidden(result, target.token)
    run.converges(hub, "cluster", **item, cluster_proxy=proxy)
    assert registered(hub, namespace)["config"]["proxyUrl"] == proxy


def test_the_hub_is_a_target_only_on_purpose(run, lab, hub, target, namespace):
    alias = {"host": f"https://localhost:{hub.port}", "api_key": hub.token, "ca_cert": hub.ca_pem}
    elsewhere = f"https://127.0.0.1:{lab.free_port()}"
    with hub.audit() as log:
        for options in ({"target": {"context": "hub"}}, {"target": alias}, {"target": alias, "server": elsewhere}):
            run.fails("cluster", "is the hub itself", namespace=namespace, name="pre", **options)
        run.fails("cluster", "is not", namespace=namespace, target={"context": "target"}, server=LOCAL)
    assert log.writes == []
    item = {"namespace": namespace, "target": alias, "server": LOCAL, "system_namespace": namespace}
    run.converges(hub, "cluster", **item, namespaces=[namespace])
    assert registered(hub, namespace)["name"] == "in-cluster"


def test_the_target_inherits_no_identity(run, hub, target, namespace):
    environment = {"K8S_AUTH_API_KEY": hub.token, "K8S_AUTH_VERIFY_SSL": "false"}
    options = {"namespace": namespace, "name": "pre", "environment": environment}
    run.fails("cluster", "certificate is not trusted", **options, target={"host": target.server})
    with target.audit() as log:
        run.fails("cluster", "system:anonymous", **options, target={"host": target.server, "ca_cert": target.ca_pem})
    assert {request.user for request in log.requests} == {"system:anonymous"}


def test_a_wrong_context_behind_the_same_address_replaces_nothing(run, lab, hub, pre, namespace, item):
    item["server"] = f"https://127.0.0.1:{lab.free_port()}"
    run("cluster", **item)
    token, wrong = token_of(hub, namespace), {**item, "target": {"context": "pre"}}
    with pre.audit() as log:
        run.fails("cluster", "is not the cluster that was registered", **wrong)
        run.fails("cluster", "is not the cluster that was registered", **wrong, state="absent")
    assert (log.writes, token_of(hub, namespace)) == ([], token)


def test_one_bad_cluster_stops_no_other(run, lab, hub, target, namespace):
    each = [
        {"name": "down", "target": {"host": f"https://127.0.0.1:{lab.free_port()}"}},
        {"name": "typo", "target": {"context": "tagret"}},
        {"name": "up", "target": {"context": "target"}},
    ]
    result = run.fails("cluster", "down: Cannot reach", "Did you mean 'target'", namespace=namespace, each=each)
    assert (result["failed_names"], result["changed_names"]) == (["down", "typo"], ["up"])
    assert registered(hub, namespace)["name"] == "up"


def test_openshift_facts_are_recorded(run, hub, target, namespace, item):
    target.load_crds("openshift")
    # Upstream's folder lacks these kinds.
    add_open_crds(target, "config.openshift.io/v1", "Cluster", ClusterVersion="clusterversions", Ingress="ingresses")
    objects = {
        ("Infrastructure", "cluster"): ({}, {"infrastructureName": "pre-x7k2p", "platformStatus": {"type": "AWS"}}),
        ("ClusterVersion", "version"): ({}, {"desired": {"version": "4.19.3"}}),
        ("Ingress", "cluster"): ({"domain": "apps.pre.example.com"}, {}),
    }
    try:
        for (kind, name), (spec, status) in objects.items():
            obj = {"apiVersion": "config.openshift.io/v1", "kind": kind, "metadata": {"name": name}, "spec": spec}
            stored = target.api.create({**obj, "status": status})
            if status and not stored.get("status"):
                target.api.patch(f"config.openshift.io/v1/{kind}", name, None, {"status": status}, "status")
        run.converges(hub, "cluster", **item)
    finally:
        for kind, name in objects:
            target.api.delete(f"config.openshift.io/v1/{kind}", name)
    annotations = registered(hub, namespace)["metadata"]["annotations"]
    recorded = [annotations[f"gitops.argocd/{key}"] for key in ("infra-id", "platform", "version", "apps-domain")]
    assert recorded == ["pre-x7k2p", "AWS", "4.19.3", "apps.pre.example.com"]
    assert run("cluster_info", namespace=namespace, name="pre")["clusters"][0]["facts"]["infra_id"] == "pre-x7k2p"


def test_a_namespace_admin_can_register_their_namespace(run, hub, target, namespace):
    home = new_namespace(target, "tenant")
    token = target.token_for([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}], home)
    connection = {"host": target.server, "api_key": token, "ca_cert": target.ca_pem}
    item = {"namespace": namespace, "name": "tenant", "target": connection, "system_namespace": home}
    run.converges(hub, "cluster", **item, namespaces=[home])
    assert status_with(target, token_of(hub, namespace), "/api/v1/namespaces/tenant/secrets") == 200
    run("cluster", **item, state="absent")
    assert manager_objects(target) == set()


def test_many_targets_cost_one_listing_and_the_same_requests_each(run, lab, hub, target, namespace):
    """The registrations share one cluster, so they also contend for the same objects."""
    count, address = 16, f"https://127.0.0.1:{lab.free_port()}"
    each = [{"name": f"edge-{number}", "server": f"{address}/{number}"} for number in range(count)]
    options = {"namespace": namespace, "target": {"context": "target"}, "each": each}
    assert len(run("cluster", **options)["changed_names"]) == count
    with hub.audit() as on_hub, target.audit() as on_target:
        assert not run("cluster", **options)["changed"]
    assert [(one.verb, one.resource) for one in on_hub.requests] == [("list", "secrets"), ("get", "namespaces")]
    assert len(on_target.requests) <= 13 * count
    run("cluster", **options, state="absent")
    assert manager_objects(target) == set()


@pytest.mark.full
def test_as_ordinary_modules(play, hub, target, namespace, item):
    login = {"username": "bot", "password": "{{ git_password }}"}
    tasks = [
        {"gitops.argocd.cluster": item},
        {"gitops.argocd.cluster_info": {"namespace": namespace}},
        {
            "gitops.argocd.repository": {
                "namespace": namespace,
                "url": "https://git.example.com/x",
                "credentials": login,
            }
        },
        {"gitops.argocd.trust": {"namespace": namespace, "tls_certs": {"git": hub.ca_pem}}},
    ]
    played = play(tasks, "-vvvv", "--diff", variables={"argocd_in_process": False, "git_password": "s3cret-word"})
    assert (played.count("changed"), "modules/trust.py" in played.output) == (3, True)
    assert_hidden(played.output, token_of(hub, namespace), target.token, "s3cret-word")
