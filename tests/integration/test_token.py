"""API tokens, judged by Argo CD's server or its stand-in."""

import base64
import json
import time
import urllib.error
import urllib.request

import pytest

from lab import wait_until
from lab.operator.objects import new
from support.applications import Shop
from support.checks import assert_hidden
from support.operators import refused

DAY = 86400
ROLE = {"name": "deploy", "policies": ["p, proj:team:deploy, applications, get, team/*, allow"]}


@pytest.fixture
def accepts(argocd):
    """Whether the server takes a token. It follows the cluster a moment later."""
    url = argocd.api_server().url if argocd.real else argocd.publish()["url"]

    def is_logged_in(token):
        request = urllib.request.Request(f"{url}/api/v1/session/userinfo", headers={"Authorization": f"Bearer {token}"})
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as response:
                return bool(json.load(response).get("loggedIn"))
        except urllib.error.HTTPError:
            return False

    return lambda token, expected=True: wait_until(lambda: is_logged_in(token) == expected, "the server's verdict")


@pytest.fixture(params=["account", "role"])
def task(request, run, argocd, accepts, hub):
    at = {"namespace": argocd.namespace}
    run("account", **at, name="ci", capabilities=["apiKey"])
    run("project", **at, name="team", spec={"roles": [ROLE]})
    holder = {"account": "ci"} if request.param == "account" else {"project": "team", "role": "deploy"}
    yield {**at, "name": "pipeline", **holder, "secret": {"name": "pipeline"}}
    hub.api.delete("Secret", "pipeline", argocd.namespace)


def delivered(hub, task):
    return hub.secret("pipeline", task["namespace"])["token"]


def test_a_token_is_issued_renewed_without_a_gap_and_revoked(run, hub, task, accepts, monkeypatch):
    result = run.converges(hub, "token", **task, token_ttl=30 * DAY)
    first = delivered(hub, task)
    assert_hidden(result, first)
    assert accepts(first) and result["id"].startswith("pipeline.") and not result["renewed"]
    assert run("token", **task, reveal=True)["token"] == first
    other = run("token", **{**task, "name": "other", "secret": None}, reveal=True)["token"]

    # Three weeks on, for the task alone. The server would refuse a token from its future.
    with monkeypatch.context() as later:
        later.setattr(time, "time", lambda now=time.time: now() + 21 * DAY)
        assert run("token", **task, token_ttl=30 * DAY, check=True)["renewed"]
    time.sleep(1.1)
    assert run("token", **task, token_ttl=30 * DAY, renew_before=30 * DAY - 1)["renewed"]
    second = delivered(hub, task)
    assert second != first and accepts(second) and accepts(first)
    assert not run("token", **task, token_ttl=30 * DAY)["changed"]
    assert run("token", **task, token_ttl=30 * DAY, renew_before=0)["changed"]
    assert accepts(first, False) and accepts(second)

    run.converges(hub, "token", **task, state="absent")
    assert accepts(second, False) and accepts(other)
    assert hub.get("Secret", "pipeline", task["namespace"]) is None
    run("token", **task)
    assert accepts(delivered(hub, task)) and accepts(second, False)


def test_a_new_password_or_key_brings_a_token_that_works(run, hub, argocd, accepts):
    at = {"namespace": argocd.namespace}
    run("account", **at, name="ci", capabilities=["apiKey"])
    task = {**at, "name": "pipeline", "account": "ci", "reveal": True}
    first = run("token", **task, token_ttl=DAY)
    time.sleep(1.1)
    run("account", **at, name="ci", account_password="n3w-s3cret")
    second = run("token", **task)
    assert second["renewed"] and second["expires"] and accepts(second["token"]) and accepts(first["token"], False)
    hub.patch("Secret", "argocd-secret", argocd.namespace, {"stringData": {"server.secretkey": "another key"}})
    assert accepts(run("token", **task)["token"])


def test_git_keeps_its_project_synced(run, hub, argocd, git, accepts):
    shop, at = Shop(hub, argocd.namespace, git), {"namespace": argocd.namespace}
    shop.commit_object(new("argoproj.io/v1alpha1/AppProject", "team", argocd.namespace, spec={"roles": [ROLE]}))
    shop.create()
    run("application_sync", **at, name="shop")
    task = {**at, "name": "pipeline", "project": "team", "role": "deploy"}
    token = run.converges(hub, "token", **task, reveal=True)["token"]
    assert accepts(token) and hub.get("AppProject", "team", argocd.namespace)["spec"]["roles"] == [ROLE]
    run.converges(hub, "token", **task, state="absent")
    assert accepts(token, False)


def test_a_token_of_the_cli_is_taken_over(real_argocd, run, accepts):
    at = {"namespace": real_argocd.namespace}
    run("account", **at, name="ci", capabilities=["apiKey"])
    server = real_argocd.api_server()
    wait_until(lambda: "ci" in server.cli("account", "list"), "the account")
    theirs = server.cli("account", "generate-token", "--account=ci", "--id=old").strip()
    result = run("token", **at, name="old", account="ci", reveal=True)
    assert not result["changed"] and accepts(result["token"])
    ours = run("token", **at, name="new", account="ci", reveal=True)
    wait_until(lambda: ours["id"] in server.cli("account", "get", "--account=ci"), "the CLI to list it")
    run("token", **at, name="old", account="ci", state="absent")
    assert accepts(theirs, False) and accepts(ours["token"])


@pytest.fixture
def ready(hub, namespace):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"accounts.ci": "apiKey", "accounts.ann": "login"}})
    hub.patch("Secret", "argocd-secret", namespace, {"stringData": {"server.secretkey": "k3y"}})
    return {"namespace": namespace, "name": "pipeline", "account": "ci", "secret": {"name": "pipeline"}}


def test_what_would_not_work_or_lose_data_is_refused(run, hub, namespace, ready):
    hub.create(new("v1/Secret", "pipeline", namespace, stringData={"token": "github-s3cret", "other": "1"}))
    refused(run, hub, "token", "would be lost", **ready)
    assert not run("token", **ready, state="absent")["changed"]
    free = {**ready, "secret": {"name": "free"}}
    with hub.audit() as log:
        run.fails("token", "Did you mean 'ci'", **{**free, "account": "cii"})
        run.fails("token", "capability apiKey", **{**free, "account": "ann"})
        run.fails("token", "does not have the role", **{**free, "account": None}, project="default", role="a")
    assert log.writes == []
    run.fails("token", "'nowhere' does not exist", **{**ready, "secret": {"name": "a", "namespace": "nowhere"}})

    hub.patch("Secret", "pipeline", namespace, {"data": {"token": None}})
    run("token", **ready)
    run("token", **ready, state="absent")
    assert hub.secret("pipeline", namespace) == {"other": "1"}

    twins = [{"id": name, "iat": 1700000000} for name in ("a", "b")]
    hub.patch("AppProject", "default", namespace, {"spec": {"roles": [{"name": "r", "jwtTokens": twins}]}})
    refused(
        run, hub, "token", "same second", namespace=namespace, name="a", project="default", role="r", state="absent"
    )


def test_the_doctor_warns_of_a_token_that_nothing_renewed(run, hub, namespace, ready):
    now = int(time.time())
    entries = [
        {"id": "renewed.1", "iat": now - 90 * DAY, "exp": now - DAY},
        {"id": "renewed.2", "iat": now - 9 * DAY, "exp": now + 80 * DAY},
        {"id": "late.1", "iat": now - 89 * DAY, "exp": now + DAY},
    ]
    hub.patch("Secret", "argocd-secret", namespace, {"stringData": {"accounts.ci.tokens": json.dumps(entries)}})
    findings = run("diagnosis_info", namespace=namespace)["findings"]
    (finding,) = [one for one in findings if one["id"].startswith("token-")]
    assert finding["id"] == "token-expiring" and "late of the account ci" in finding["cause"]


@pytest.mark.full
def test_site_issues_tokens_and_revokes_those_that_left_the_file(play, hub, namespace, ready):
    def listed():
        return [
            one["id"].split(".")[0] for one in json.loads(hub.secret("argocd-secret", namespace)["accounts.bot.tokens"])
        ]

    tokens = [{"name": name, "account": "bot", "secret": {"name": name}} for name in ("one", "two")]
    variables = {"argocd_namespace": namespace, "argocd_owner": "platform", "argocd_exclusive": True}
    variables |= {"argocd_accounts": [{"name": "bot", "capabilities": ["apiKey"]}], "argocd_tokens": tokens}
    played = play.playbook("gitops.argocd.site", "--diff", "-vvv", variables=variables)
    assert_hidden(played.output, hub.secret("one", namespace)["token"])
    assert listed() == ["one", "two"]
    tokens.pop()
    play.playbook("gitops.argocd.site", variables=variables)
    assert listed() == ["one"]


@pytest.mark.parametrize("in_process", [True, False])
def test_reveal_returns_the_token_to_a_play(play, hub, namespace, ready, in_process):
    tasks = [
        {"gitops.argocd.token": {**ready, "reveal": True}, "register": "issued", "no_log": True},
        {"ansible.builtin.debug": {"msg": "{{ issued.token | b64encode }}"}},
    ]
    output = play(tasks, variables={"argocd_in_process": in_process}).output
    assert base64.b64encode(hub.secret("pipeline", namespace)["token"].encode()).decode() in output


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"account": "ci"}, "Nobody would get"),
        ({"reveal": True}, "one of the following is required"),
        ({"project": "a", "reveal": True}, "required together"),
        ({"account": "ci", "name": "a.b", "reveal": True}, "no dot"),
        ({"account": "ci", "reveal": True, "token_ttl": 30}, "in seconds"),
        ({"account": "ci", "reveal": True, "token_ttl": 600, "renew_before": 600}, "greater 'token_ttl'"),
    ],
)
def test_bad_input(offline, options, expected):
    offline.fails("token", expected, **{"name": "a", **options})
