import base64
import json
import time
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timezone

import pytest

from support.checks import assert_hidden
from support.clusters import manager_objects, new_namespace, secrets_of, status_with, token_of
from support.faults import FaultProxy

SECRETS = "/api/v1/namespaces/default/secrets"


@pytest.fixture
def item(namespace, target):
    return {"namespace": namespace, "name": "pre", "target": {"context": "target"}}


@pytest.fixture
def token(hub, namespace):
    return lambda: token_of(hub, namespace)


def claims(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def anchor_of(token):
    return claims(token)["kubernetes.io"]["secret"]["name"]


def token_secrets(target):
    return [name for kind, _namespace, name in manager_objects(target) if kind == "Secret"]


def test_rotation_replaces_the_token_and_revokes_the_old_one(run, target, item, token):
    run("cluster", **item)
    seen = [token()]
    for _round in range(2):
        result = run("cluster", **item, rotate="always")
        assert token() not in seen
        seen.append(token())
        assert_hidden(result, *seen)
        assert status_with(target, token(), SECRETS) == 200
        assert token_secrets(target) == [claims(token())["kubernetes.io/serviceaccount/secret.name"]]
    assert not run("cluster", **item)["changed"]


@pytest.mark.parametrize("damage", ["token Secret", "account", "stored token", "stored config"])
def test_a_token_that_no_longer_works_is_replaced(run, hub, target, namespace, item, token, damage):
    run("cluster", **item)
    old = token()
    if damage == "token Secret":
        target.delete("Secret", "argocd-manager-long-lived-token", "kube-system")
    elif damage == "account":
        target.delete("ServiceAccount", "argocd-manager", "kube-system")
    else:
        config = json.dumps({"bearerToken": f"{old[:-6]}AAAAAA"}) if damage == "stored token" else "{"
        name = secrets_of(hub, namespace)[0]["metadata"]["name"]
        hub.patch("Secret", name, namespace, {"stringData": {"config": config}})
    assert run("cluster", **item, rotate="never", check=True)["changed"]
    assert run("cluster", **item, rotate="never")["changed"]
    assert status_with(target, token(), SECRETS) == 200
    (name,) = token_secrets(target)
    assert target.secret(name, "kube-system")["token"] == token()


def test_an_expiring_token_is_renewed_in_time(run, hub, target, namespace, item, token, monkeypatch):
    run("cluster", **item)
    run.converges(hub, "cluster", **item, token_ttl=3600)
    first = token()
    assert (claims(first)["exp"] - claims(first)["iat"], token_secrets(target)) == (3600, [anchor_of(first)])
    expiry = datetime.fromtimestamp(claims(first)["exp"], timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    assert run("cluster_info", namespace=namespace, name="pre")["clusters"][0]["token_expiry"] == expiry

    now = time.time
    with monkeypatch.context() as later, target.audit() as log:
        later.setattr(time, "time", lambda: now() + 2500)
        assert not run("cluster", **item, rotate="never")["changed"]
        assert not run("cluster", **item, renew_before=300)["changed"]
        assert run("cluster", **item, check=True)["changed"]
        assert token() == first
        assert run("cluster", **item)["changed"]
    assert [request.resource for request in log.writes] == ["secrets", "serviceaccounts/token", "secrets"]
    assert token_secrets(target) == [anchor_of(token())]
    assert token() != first
    assert claims(token())["exp"] - claims(token())["iat"] == 3600

    run.converges(hub, "cluster", **item, token_ttl=0)
    assert "exp" not in claims(token())


def test_a_token_that_is_refused_is_not_stored(run, target, item, token):
    run("cluster", **item)
    working = token()
    certificate, key = target.client_certificate()
    # The task's own certificate must not answer for the token.
    item["target"] = {"context": "target", "client_cert": certificate, "client_key": key}
    result = run.fails("cluster", "does not accept the token", **item, credentials={"bearer_token": "wrong-token"})
    run.fails("cluster", "does not accept the token", **item, credentials={"bearer_token": "wrong-token"}, check=True)
    assert_hidden(result, "wrong-token", working)
    assert token() == working


@pytest.mark.parametrize("rotating", [0, 1, 4])
def test_parallel_jobs_agree_on_one_token(run, target, item, token, rotating):
    if rotating:
        run("cluster", **item)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda job: run("cluster", **item, rotate="always" if job < rotating else "expiring"), range(4)))
    assert token() in [target.secret(name, "kube-system")["token"] for name in token_secrets(target)]
    run("cluster", **item)
    assert [target.secret(name, "kube-system")["token"] for name in token_secrets(target)] == [token()]


def test_a_slow_job_revokes_nothing_that_a_faster_one_stored(run, target, item, token):
    run("cluster", **item, token_ttl=3600)

    def overtake(request):
        if request.path == "/version":
            run("cluster", **item, token_ttl=0)
            run("cluster", **item, rotate="always")

    with FaultProxy(target) as slow:
        slow.decide = overtake
        run("cluster", **{**item, "target": {**slow.options, "ca_cert": target.ca_pem}}, server=target.server)
    assert [target.secret(name, "kube-system")["token"] for name in token_secrets(target)] == [token()]


def test_cut_off_after_any_write_a_rerun_converges(run, hub, target, namespace, token):
    """Each step is stopped before its first write, then before its second, and so on."""
    with FaultProxy(hub) as to_hub, FaultProxy(target) as to_target:
        item = {**to_hub.options, "namespace": namespace, "name": "pre", "target": to_target.options}
        home = new_namespace(target, "moved")
        steps = [
            ({}, 4),
            ({"rotate": "always"}, 4),
            ({"system_namespace": home, "namespaces": ["default"]}, 4),
            ({"state": "absent"}, 0),
        ]
        allowed = [0]

        def decide(request):
            allowed[0] -= request.is_write
            return 400 if allowed[0] < 0 else None

        to_hub.decide = to_target.decide = decide
        for options, objects in steps:
            for _round in range(20):
                # A rerun takes up where the last one stopped, so one write a run passes every point.
                allowed[0] = 1
                result = run.raw("cluster", **item, **options)
                for _secret in secrets_of(hub, namespace):
                    name = claims(token())["kubernetes.io/serviceaccount/secret.name"]
                    assert target.secret(name, claims(token())["sub"].split(":")[2])["token"] == token()
                    assert status_with(target, token(), SECRETS) == 200
                if not result.get("failed"):
                    break
                options.pop("rotate", None)
            assert not result.get("failed"), result["msg"]
            assert (len(secrets_of(hub, namespace)), len(manager_objects(target))) == (min(objects, 1), objects)
        assert len(to_hub.injected) + len(to_target.injected) > 12
