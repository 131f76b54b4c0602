import re
import secrets

import bcrypt
import pytest

from lab import wait_until
from support.checks import assert_hidden

PASSWORD, OTHER = "correct horsé battery", "another-long-password"
LOOKUP = "gitops.argocd.admin_password"


def accepts(cluster, namespace, key, password):
    return bcrypt.checkpw(password.encode(), cluster.secret("argocd-secret", namespace)[key].encode())


def accounts(cluster, namespace):
    data = cluster.get("ConfigMap", "argocd-cm", namespace).get("data") or {}
    return {key: value for key, value in data.items() if key.startswith(("accounts.", "admin."))}


def test_the_admin_password_and_check_mode(run, hub, namespace):
    hub.patch("Secret", "argocd-secret", namespace, {"stringData": {"server.secretkey": "kept", "admin.password": "?"}})
    task = {"namespace": namespace, "name": "admin"}
    assert run.converges(hub, "account", **task, account_password=PASSWORD)["password_changed"]
    data = hub.secret("argocd-secret", namespace)
    assert accepts(hub, namespace, "admin.password", PASSWORD)
    assert re.fullmatch(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ", data["admin.passwordMtime"])
    assert (data["server.secretkey"], accounts(hub, namespace)) == ("kept", {})

    assert "diff" not in run("account", **task, account_password=PASSWORD, check=True)
    result = run("account", **task, account_password=OTHER, check=True)
    assert "changed" in result["diff"][0]["after"]["stringData"]["admin.password"]
    assert_hidden(result, PASSWORD, OTHER, data["admin.password"], "$2a$10")


def test_a_local_account_from_start_to_end(run, hub, namespace):
    task = {"namespace": namespace, "name": "ci"}
    run("account", namespace=namespace, name="ci-2", capabilities=["apiKey"])
    run.converges(hub, "account", **task, account_password=PASSWORD)
    assert accounts(hub, namespace)["accounts.ci"] == "login"
    run.converges(hub, "account", **task, capabilities=["login", "apiKey"], enabled=False)
    assert accounts(hub, namespace).items() >= {"accounts.ci": "apiKey, login", "accounts.ci.enabled": "false"}.items()
    run.converges(hub, "account", **task, enabled=True)
    assert accepts(hub, namespace, "accounts.ci.password", PASSWORD)

    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"accounts.ci": "login,apiKey"}})
    assert not run("account", **task, capabilities=["apiKey", "login"])["changed"]

    hub.patch("Secret", "argocd-secret", namespace, {"stringData": {"accounts.ci.tokens": "[]"}})
    run.converges(hub, "account", **task, state="absent")
    assert (accounts(hub, namespace), hub.secret("argocd-secret", namespace)) == ({"accounts.ci-2": "apiKey"}, {})


def test_admin_can_be_switched_off_and_given_tokens(run, hub, namespace):
    task = {"namespace": namespace, "name": "admin"}
    assert not run("account", **task, enabled=True, capabilities=["login"])["changed"]
    run.converges(hub, "account", **task, enabled=False, capabilities=["login", "apiKey"])
    assert accounts(hub, namespace) == {"admin.enabled": "false", "accounts.admin": "apiKey"}
    run.converges(hub, "account", **task, enabled=True, capabilities=["login"])
    assert accounts(hub, namespace) == {"admin.enabled": "true"}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"name": "ci.enabled"}, "no dot"),
        ({"name": "a" * 33}, "at most 32"),
        ({"state": "absent"}, "enabled: false"),
        ({"capabilities": ["apiKey"]}, "always has"),
        ({"capabilities": ["apikey"]}, "Did you mean 'apiKey'?"),
        ({"account_password": ""}, "between 1 and 72"),
        ({"account_password": "é" * 37}, "between 1 and 72"),
        ({"account_password": f"{OTHER}\n"}, "line break"),
        ({"account_password": "$2a$10$" + "a" * 53}, "the module hashes it"),
    ],
)
def test_bad_input_fails_before_any_request(offline, options, expected):
    assert_hidden(offline.fails("account", expected, **{"name": "admin", **options}), OTHER)


def test_without_an_instance(run, pre):
    task = {"context": pre.name, "namespace": "nowhere", "name": "ci"}
    assert run("account", **task, account_password=PASSWORD, check=True)["changed"]
    run.fails("account", "no Argo CD instance", **task, account_password=PASSWORD)
    assert not run("account", **task, state="absent")["changed"]


def test_under_an_operator_it_lasts(run, operated):
    cluster, namespace = operated.cluster, operated.namespace
    run("extra_config", **operated.options, settings={"admin.enabled": True})
    each = [
        {"name": "admin", "account_password": PASSWORD, "enabled": False},
        {"name": "ci", "account_password": OTHER, "capabilities": ["apiKey", "login"]},
    ]
    assert_hidden(run.converges(cluster, "account", **operated.options, each=each), PASSWORD, OTHER)
    expected = {"admin.enabled": "false", "accounts.ci": "apiKey, login"}
    assert accounts(cluster, namespace) == expected
    operated.settle()
    assert accounts(cluster, namespace) == expected
    assert operated.resource()["spec"]["disableAdmin"]
    assert cluster.secret("example-cluster", namespace) == {"admin.password": PASSWORD}
    assert accepts(cluster, namespace, "admin.password", PASSWORD)
    assert accepts(cluster, namespace, "accounts.ci.password", OTHER)

    each = [{"name": "admin", "enabled": True}, {"name": "ci", "state": "absent"}]
    run.converges(cluster, "account", **operated.options, each=each)
    assert accounts(cluster, namespace) == {"admin.enabled": "true"}

    cluster.patch("ArgoCD", operated.name, namespace, {"spec": {"localUsers": [{"name": "bot", "login": True}]}})
    run.fails("account", "spec.localUsers", **operated.options, name="bot", enabled=False)


def test_the_admin_password_of_an_instance_that_is_yet_to_come(run, community):
    cluster, namespace = community.cluster, f"argocd-{secrets.token_hex(4)}"
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": namespace}})
    task = {"context": cluster.name, "namespace": namespace, "name": "admin", "account_password": PASSWORD}
    run.converges(cluster, "account", **task, instance="first")
    metadata = {"name": "first", "namespace": namespace}
    cluster.create({"apiVersion": "argoproj.io/v1beta1", "kind": "ArgoCD", "metadata": metadata, "spec": {}})
    assert not run("account", **task)["changed"]
    wait_until(lambda: cluster.secret("argocd-secret", namespace), "argocd-secret")
    assert accepts(cluster, namespace, "admin.password", PASSWORD)


@pytest.mark.full
def test_the_lookup_returns_only_a_password_that_works(run, play, hub, namespace, operated):
    metadata = {"name": "argocd-initial-admin-secret", "namespace": namespace}
    hub.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": {"password": "{{ 1 + 1 }}!"}})
    run("account", namespace=namespace, name="admin", account_password="{{ 1 + 1 }}!")
    generated = operated.cluster.secret("example-cluster", operated.namespace)["admin.password"]

    def save(name, arguments):
        return {"copy": {"content": f"{{{{ lookup('{LOOKUP}', {arguments}) }}}}", "dest": name, "mode": "0600"}}

    upstream = save("upstream", f"'{namespace}'")
    change = {"gitops.argocd.account": {"namespace": namespace, "name": "admin", "account_password": OTHER}}
    output = play([upstream, save("operated", "context='operated'"), change, upstream], fails=True).output
    assert (play.folder / "upstream").read_text() == "{{ 1 + 1 }}!"
    assert (play.folder / "operated").read_text() == generated
    assert "The admin password was changed" in output
