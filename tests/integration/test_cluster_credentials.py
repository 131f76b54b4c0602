"""No token outlives its use unsaid, and Argo CD's check of a certificate goes only when the task states it."""

import base64
import json

import pytest

from support.clusters import manager_objects, new_namespace, registered, secrets_of, status_with, store_secret, token_of
from support.faults import FaultProxy

ACCOUNT = {"name": "argocd-manager", "namespace": "kube-system"}
CLI_SECRET = "argocd-manager-long-lived-token"


@pytest.fixture
def item(namespace, target):
    return {"namespace": namespace, "name": "pre", "target": {"context": "target"}}


@pytest.fixture
def added_by_cli(hub, target, namespace):
    """The token of a cluster that `argocd cluster add` registered."""
    target.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": ACCOUNT})
    head = {**ACCOUNT, "name": CLI_SECRET, "annotations": {"kubernetes.io/service-account.name": ACCOUNT["name"]}}
    target.create(
        {"apiVersion": "v1", "kind": "Secret", "metadata": head, "type": "kubernetes.io/service-account-token"}
    )
    token = target.lab.wait_until(lambda: target.secret(CLI_SECRET, "kube-system").get("token"), "the token")
    data = {"name": "pre", "server": target.server, "config": json.dumps({"bearerToken": token})}
    store_secret(hub, namespace, "from-the-cli", data)
    return token


def works(target, token):
    return status_with(target, token, "/api") == 200


def claims_in(token):
    """With an RSA key, which most clusters have, equal claims make equal tokens. The lab's key signs at random."""
    return token.split(".")[1]


def assert_revoked(target, token):
    """The server remembers a token's verdict for ten seconds."""
    target.lab.wait_until(lambda: not works(target, token), "the token to be refused")


def test_rotation_revokes_the_token_of_the_cli_for_good(run, hub, target, namespace, item, added_by_cli):
    assert run("cluster", **item, rotate="always", check=True)["changed"]
    assert "labels" not in target.get("Secret", CLI_SECRET, "kube-system")["metadata"]
    assert "warnings" not in run("cluster", **item, rotate="always")
    assert works(target, token_of(hub, namespace))
    # The account stays, and the same name would bring the same token back.
    run("cluster", **item, state="absent")
    run("cluster", **item)
    assert claims_in(token_of(hub, namespace)) != claims_in(added_by_cli)
    assert_revoked(target, added_by_cli)


def test_a_rotation_cut_off_before_it_revoked_is_finished(run, target, item, added_by_cli):
    with FaultProxy(target, secure=True) as route:
        route.inject(400, when=lambda request: request.method == "DELETE")
        run.fails("cluster", CLI_SECRET, **{**item, "target": route.options}, server=target.server, rotate="always")
    run("cluster", **item)
    assert_revoked(target, added_by_cli)


def test_rotation_revokes_an_expiring_token(run, hub, target, namespace, item):
    run("cluster", **item, token_ttl=3600)
    old = token_of(hub, namespace)
    assert "warnings" not in run("cluster", **item, rotate="always")
    assert token_of(hub, namespace) != old
    assert works(target, token_of(hub, namespace))
    assert_revoked(target, old)


def test_an_expiring_token_without_a_secret_is_kept_and_its_rotation_says_that_it_lives_on(
    run, hub, target, namespace, item
):
    run("cluster", **item, token_ttl=3600)
    path = "/api/v1/namespaces/kube-system/serviceaccounts/argocd-manager/token"
    unbound = target.api.request("POST", path, {"spec": {"expirationSeconds": 3600}})["status"]["token"]
    stored = registered(hub, namespace)
    config = json.dumps({**stored["config"], "bearerToken": unbound})
    hub.patch("Secret", stored["metadata"]["name"], namespace, {"stringData": {"config": config}})
    run("cluster", **item)
    assert token_of(hub, namespace) == unbound
    [warning] = run("cluster", **item, rotate="always")["warnings"]
    assert "stays valid, because it is bound to no Secret. It ends at 20" in warning


def test_a_token_of_the_cli_that_is_replaced_in_passing_is_named(run, target, item, added_by_cli):
    [warning] = run("cluster", **item, token_ttl=3600)["warnings"]
    assert "stays valid" in warning and CLI_SECRET in warning
    assert works(target, added_by_cli)


def test_a_second_hub_does_not_revive_a_revoked_token(run, hub, target, namespace, item, other_hub):
    run("cluster", **item)
    first = token_of(hub, namespace)
    run("cluster", **item, rotate="always")
    run("cluster", **{**item, "namespace": other_hub})
    assert claims_in(token_of(hub, other_hub)) != claims_in(first)


@pytest.fixture
def with_own_login(target):
    """A proxy like Rancher's, which knows only its own users."""
    with FaultProxy(target, secure=True) as route:
        route.decide = lambda request: None if request.token == target.token else 401
        yield {"target": route.options, "server": target.server}


def test_a_refused_token_leaves_nothing_in_the_cluster(run, hub, target, namespace, item, with_own_login):
    run.fails("cluster", "does not accept the token", **{**item, **with_own_login})
    assert (manager_objects(target), secrets_of(hub, namespace)) == (set(), [])


def state_of(target):
    objects = {address: target.get(address[0], address[2], address[1]) for address in manager_objects(target)}
    return {address: obj["metadata"].get("labels") for address, obj in objects.items()}


@pytest.mark.parametrize("earlier", ["nothing", "another hub", "this hub", "the CLI"])
def test_a_refusal_by_the_hub_takes_back_only_what_the_run_added(run, proxy, target, item, other_hub, earlier, request):
    if earlier == "the CLI":
        request.getfixturevalue("added_by_cli")
    elif earlier != "nothing":
        run("cluster", **({**item, "namespace": other_hub} if earlier == "another hub" else item))
    before = state_of(target)
    proxy.decide = lambda seen: 403 if seen.is_write else None
    run.fails("cluster", **proxy.options, **item, rotate="always", namespaces=[new_namespace(target, "one")])
    assert state_of(target) == before


def test_a_write_that_only_seemed_to_fail_keeps_its_token(run, proxy, hub, target, namespace, item):
    proxy.inject("lost", 400, when=lambda seen: seen.is_write)
    run.fails("cluster", "injected 400", **proxy.options, **item)
    assert target.secret(CLI_SECRET, "kube-system")["token"] == token_of(hub, namespace)


@pytest.fixture
def unverified(target, item):
    kubeconfig = {
        "clusters": [{"name": "a", "cluster": {"server": target.server, "insecure-skip-tls-verify": True}}],
        "users": [{"name": "a", "user": {"token": target.token}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
        "current-context": "a",
    }
    return {**item, "target": {"kubeconfig": kubeconfig}}


def test_a_kubeconfig_does_not_switch_off_the_check_of_a_registered_cluster(
    run, hub, target, namespace, item, unverified
):
    run("cluster", **item)
    assert not run("cluster", **unverified)["changed"]
    run("cluster", **unverified, rotate="always")
    ca = base64.b64encode(target.ca_pem.encode()).decode()
    assert registered(hub, namespace)["config"]["tlsClientConfig"] == {"insecure": False, "caData": ca}


def test_a_new_cluster_from_such_a_kubeconfig_needs_a_stated_choice(run, hub, target, namespace, unverified):
    run.fails("cluster", "insecure-skip-tls-verify", "credentials.ca_cert", **unverified)
    assert (manager_objects(target), secrets_of(hub, namespace)) == (set(), [])
    for credentials, insecure in (({"ca_cert": target.ca_pem}, False), ({"validate_certs": False}, True)):
        run("cluster", **unverified, credentials=credentials)
        assert not run("cluster", **unverified)["changed"]
        assert registered(hub, namespace)["config"]["tlsClientConfig"]["insecure"] is insecure


def test_a_route_without_a_ca_leaves_the_stored_one(run, hub, target, namespace, item):
    run("cluster", **item)
    with FaultProxy(target) as tunnel:
        assert not run("cluster", **{**item, "target": tunnel.options}, server=target.server)["changed"]


def test_more_namespaces_need_the_target_that_grants_them(run, hub, target, namespace, item):
    one, two = (new_namespace(target, name) for name in ("one", "two"))
    run("cluster", **item, namespaces=[one])
    for wider in ([one, two], []):
        run.fails("cluster", "Add 'target'", namespace=namespace, name="pre", namespaces=wider)
    assert registered(hub, namespace)["namespaces"] == one
