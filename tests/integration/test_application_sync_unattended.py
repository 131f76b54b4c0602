"""`application_sync` and `application_info` where no controller acts, or where the test plays its part."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._apps import monitor

from lab.waiting import wait_until
from support.applications import Shop
from support.checks import assert_hidden

REFRESH = "argocd.argoproj.io/refresh"
COMMIT = "a" * 40


@pytest.fixture
def shop(hub, namespace, git):
    return Shop(hub, namespace, git)


@pytest.fixture
def fails(run, namespace):
    return partial(run.fails, "application_sync", namespace=namespace)


def green(shop, commit=COMMIT):
    spec = shop.stored()["spec"]
    compared = {key: spec[key] for key in ("source", "destination")}
    return {"sync": {"status": "Synced", "revision": commit, "comparedTo": compared}, "health": {"status": "Healthy"}}


def answer_refresh(shop, status):
    shop.wait_for_refresh_request()
    shop.patch({"metadata": {"annotations": {REFRESH: None}}, "status": status})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "name, selector"),
        ({"name": "a", "selector": "b=c"}, "mutually exclusive"),
        ({"selector": ""}, "not a label selector"),
        ({"name": ""}, "not a Kubernetes name"),
        ({"name": "a", "action": "synch"}, "Did you mean 'sync'?"),
        ({"name": "a", "revision": 1.10}, "Quote it"),
        ({"name": "a", "revisions": ["main", 1.10]}, "Quote it"),
        ({"name": "a", "revision": ""}, "'revision' is empty"),
        ({"name": "a", "resources": []}, "'resources' is empty"),
        ({"name": "a", "resources": [{"knd": "Job", "name": "a"}]}, "Did you mean 'kind'?"),
        ({"name": "a", "action": "wait", "prune": True}, "no meaning"),
        ({"name": "a", "history_id": 0}, "no meaning"),
        ({"name": "a", "action": "wait", "wait": False}, "contradicts"),
        ({"name": "a", "recursive": True, "wait": False}, "contradicts"),
        ({"selector": "a", "action": "rollback", "history_id": 1}, "its own history"),
    ],
)
def test_bad_input(offline, options, message):
    offline.fails("application_sync", message, **options)


def test_nothing_to_sync_is_an_error_except_in_check_mode(run, fails, shop):
    shop.create()
    fails("does not exist", "Did you mean 'shop'?", name="shpo")
    fails("matches 'team=none'", selector="team=none")
    predicted = run("application_sync", namespace="not-yet", name="shop", check=True)
    assert predicted["changed"]
    assert "earlier step" in predicted["warnings"][0]


@pytest.mark.parametrize("action", ["sync", "wait", "refresh", "terminate"])
def test_check_mode_neither_writes_nor_waits(run, hub, shop, action):
    shop.create()
    with hub.audit() as log:
        result = run("application_sync", namespace=shop.namespace, name="shop", action=action, check=True)
    assert result["changed"] == (action == "sync")
    assert {request.verb for request in log.requests} <= {"list", "get"}


def test_green_status_is_not_believed_while_the_controller_is_silent(run, fails, shop):
    shop.create()
    shop.patch({"status": green(shop)})
    silent = "application controller to answer"
    assert not fails("gave up after 1 s", silent, "Check that the controller", name="shop", wait_timeout=1)["changed"]
    assert shop.stored().get("operation") is None
    run.fails("application", silent, **shop.options(), wait=True, wait_timeout=0)
    shop.patch({"metadata": {"annotations": {"argocd.argoproj.io/skip-reconcile": "true"}}})
    fails("skip-reconcile", name="shop", action="wait", wait_timeout=0)


def test_a_request_that_the_controller_overlooked_is_repeated(run, shop, monkeypatch):
    monkeypatch.setattr(monitor, "_SILENCE", 0.2)
    shop.create()
    with ThreadPoolExecutor() as pool:
        task = pool.submit(
            run, "application_sync", namespace=shop.namespace, name="shop", action="wait", wait_timeout=30
        )
        wait_until(lambda: shop.stored()["metadata"].get("annotations") == {REFRESH: "again"}, "the reminder")
        answer_refresh(shop, green(shop))
    assert (task.result()["revision"], task.result()["changed"]) == (COMMIT, False)


def test_a_refresh_is_no_change(run, shop):
    shop.create()
    options = {"namespace": shop.namespace, "name": "shop", "action": "refresh"}
    assert not run("application_sync", **options, wait=False, hard_refresh=True)["changed"]
    assert shop.stored()["metadata"]["annotations"] == {REFRESH: "hard"}


def test_an_operation_that_superseded_ours_is_reported(fails, shop):
    shop.create()
    other = "b" * 40
    with ThreadPoolExecutor() as pool:
        task = pool.submit(fails, "superseded by alice", name="shop", revision=COMMIT, wait_timeout=120)
        answer_refresh(shop, green(shop, other))
        wait_until(lambda: shop.stored().get("operation"), "the operation")
        state = {
            "operation": {"sync": {}, "initiatedBy": {"username": "alice"}},
            "phase": "Succeeded",
            "startedAt": "2024-01-01T00:00:00Z",
            "syncResult": {"revision": other, "source": shop.source()},
        }
        shop.patch({"operation": None, "status": {"operationState": state}})
        answer_refresh(shop, {})
    (entry,) = task.result()["applications"]
    assert (entry["superseded_by"], entry["revision"]) == ("alice", other)


def test_a_user_who_may_not_write_is_told_so(fails, hub, shop):
    shop.create()
    rule = {"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "list", "watch"]}
    token = hub.token_for([rule], shop.namespace)
    user = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": token}
    message = fails("Cannot refresh Application", "cannot patch", name="shop", action="wait", **user)["msg"]
    assert "controller" not in message


def test_recursive_follows_more_applications_than_a_sets_status_lists(run, hub, shop):
    template = {"metadata": {"name": "{{name}}"}, "spec": shop.definition()["spec"]}
    spec = {"generators": [{"list": {"elements": []}}], "template": template}
    created = hub.create({**shop.definition("leaves"), "kind": "ApplicationSet", "spec": spec})
    hub.api.patch("ApplicationSet", "leaves", shop.namespace, {"status": {"resources": [{"name": "first"}]}}, "status")
    owner = {key: created[key] for key in ("apiVersion", "kind")} | {
        "name": "leaves",
        "uid": created["metadata"]["uid"],
    }
    for name in ("first", "beyond"):
        leaf = shop.definition(name)
        hub.create({**leaf, "metadata": {**leaf["metadata"], "ownerReferences": [owner]}})
    shop.create("unrelated")
    shop.create()
    child = {"group": "argoproj.io", "kind": "ApplicationSet", "name": "leaves", "namespace": shop.namespace}
    shop.patch({"status": {**green(shop), "resources": [child]}})
    result = run("application_sync", namespace=shop.namespace, name="shop", recursive=True, check=True)
    assert sorted(entry["name"] for entry in result["applications"]) == ["beyond", "first", "shop"]


def test_info_writes_nothing_and_hides_secrets(run, hub, shop):
    helm = {"valuesObject": {"db": {"password": "hunter2-hunter2"}}}
    shop.create(source={**shop.source(), "helm": helm})
    shop.create("other")
    with hub.audit() as log:
        result = run("application_info", namespace=shop.namespace)
    assert [(entry["name"], entry["sync"]) for entry in result["applications"]] == [
        ("other", "Unknown"),
        ("shop", "Unknown"),
    ]
    assert (result["changed"], len(log.requests)) == (False, 1)
    assert_hidden(result, "hunter2-hunter2")
    assert run("application_info", namespace=shop.namespace, name="absent")["applications"] == []
