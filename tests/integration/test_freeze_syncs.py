"""Freezes and holds against a controller: the stand-in, or with LAB_ARGOCD the real one."""

import random
from functools import partial

import pytest

from lab import wait_until
from support.applications import Shop, annotated
from support.definitions import project
from support.freezes import AUTOMATED, details, killed, markers, windows
from support.operators import refused
from support.projects import WINDOW
from support.rolling import roll

REASON = "Checkout fails"
HOLD = "hold/application_sync"


@pytest.fixture
def shop(hub, argocd, git):
    yield Shop(hub, argocd.namespace, git)
    patch = {"metadata": {"annotations": None}, "spec": {"syncWindows": None}}
    hub.patch("AppProject", "default", argocd.namespace, patch)


@pytest.fixture
def freeze(run, shop):
    return partial(run, "freeze", namespace=shop.namespace, name="incident", reason=REASON)


@pytest.fixture
def task(shop):
    return {"namespace": shop.namespace, "name": "shop", "wait_timeout": 120}


@pytest.fixture
def sync(run, task):
    return partial(run, "application_sync", **task)


@pytest.fixture
def released(shop, sync):
    """The commits of versions 1 and 2, which auto-sync has deployed."""
    first = shop.commit("1")
    shop.create(syncPolicy=AUTOMATED)
    sync(action="wait")
    second = shop.commit("2")
    sync(action="wait")
    return first, second


def assert_stays(shop, sync, version, name="shop"):
    """Auto-sync would start in the first comparison, and show by the end of the second."""
    for _comparison in range(2):
        assert sync(action="refresh", name=name)["sync"] == "OutOfSync"
    assert (shop.version(name), shop.stored(name).get("operation")) == (version, None)


@pytest.mark.parametrize(
    "scope", [{}, pytest.param({"clusters": ["in-cluster"], "duration": 600}, marks=pytest.mark.full)]
)
def test_a_freeze_stops_auto_sync_and_a_thaw_catches_up(run, shop, freeze, task, sync, scope):
    shop.commit("1")
    shop.create(syncPolicy=AUTOMATED)
    sync(action="wait")
    freeze(**scope)
    assert not sync()["changed"]
    shop.commit("2")
    assert_stays(shop, sync, "1")
    run.fails("application_sync", "the freeze 'incident'", REASON, **task)
    freeze(state="absent")
    wait_until(lambda: shop.version() == "2", "auto-sync")
    assert not sync(action="wait")["changed"]


@pytest.mark.full
def test_argo_cd_ends_a_freeze_by_itself(shop, freeze, sync, released):
    freeze(duration=15)
    shop.commit("3")
    assert_stays(shop, sync, "2")
    wait_until(lambda: sync(action="refresh") and shop.version() == "3", "the end")
    assert not sync(action="wait")["changed"]
    assert markers(shop.hub, shop.namespace) == ["freeze/incident"]


def test_a_rollback_holds_until_there_is_a_new_commit(run, hub, shop, task, sync, released):
    with hub.audit() as log:
        assert sync(action="rollback", check=True)["changed"]
    assert log.writes == []
    assert (sync(action="rollback")["revision"], markers(hub, shop.namespace)) == (released[0], [HOLD])
    assert_stays(shop, sync, "1")
    assert not sync(action="rollback")["changed"]
    options = {**shop.options(), "revision": "main", "spec": {"syncPolicy": AUTOMATED}, "strategy": "merge"}
    for result in (sync(), sync(action="wait"), sync(check=True), run("application", **options, wait=True)):
        assert not result["changed"] and "end_hold" in result["warnings"][0]
    run.fails("application_sync", "the hold", **task, revision=released[1])
    assert shop.version() == "1"

    fixed = shop.commit("3")
    assert (sync(action="wait")["revision"], shop.version()) == (fixed, "3")
    assert (windows(hub, shop.namespace), details(hub, shop.namespace)) == ([], {})


@pytest.mark.full
@pytest.mark.parametrize("wait", [True, False])
def test_a_new_spec_ends_the_hold(run, hub, shop, sync, released, wait):
    sync(action="rollback")
    shop.commit("fix", branch="fix")
    run("application", **shop.options(), revision="fix", strategy="merge", wait=wait)
    assert markers(hub, shop.namespace) == []
    wait_until(lambda: shop.version() == "fix", "auto-sync")
    assert not sync(action="wait")["changed"]


@pytest.mark.full
def test_end_hold(run, hub, shop, task, sync, freeze, released):
    sync(action="rollback")
    freeze()
    refused(run, hub, "application_sync", REASON, **task, end_hold=True)
    freeze(state="absent")
    assert_stays(shop, sync, "1")
    assert sync(end_hold=True, check=True)["changed"]
    assert (sync(end_hold=True)["revision"], shop.version(), markers(hub, shop.namespace)) == (released[1], "2", [])


@pytest.mark.full
def test_a_recursive_sync_leaves_a_held_child(hub, shop, sync):
    shop.commit("1")
    shop.commit_object(shop.definition(syncPolicy=AUTOMATED), "root")
    shop.create("root")
    sync(name="root", recursive=True)
    shop.commit("2")
    sync(name="root", recursive=True)
    sync(action="rollback")
    assert "end_hold" in sync(name="root", recursive=True)["warnings"][0]
    assert shop.version() == "1"
    shop.commit("3")
    sync(name="root", recursive=True)
    assert (shop.version(), markers(hub, shop.namespace)) == ("3", [])


def test_a_rollback_passes_a_freeze_and_nothing_else_does(run, hub, shop, task, sync, freeze, released):
    shop.create("other", source=shop.source("other"))
    shop.commit("1", name="other")
    freeze()
    frozen = windows(hub, shop.namespace)
    shop.patch({"operation": {"sync": {}, "initiatedBy": {"username": "alice"}}}, "other")
    wait_until(lambda: "blocked" in shop.operation("other").get("message", ""), "the pause")
    run.fails("application_sync", REASON, **task, action="rollback", wait=False)

    # It dies with the freeze open, before it places the hold.
    assert killed(hub, 1, "application_sync", **task, action="rollback")
    assert markers(hub, shop.namespace) == ["freeze/incident", "pass/incident"]
    sync(action="refresh", name="other")
    run.fails("application", REASON, **shop.options(), revision="v2")
    sync(action="rollback")
    assert (shop.version(), shop.version("other")) == ("1", None)
    assert (windows(hub, shop.namespace)[:1], markers(hub, shop.namespace)) == (frozen, ["freeze/incident", HOLD])

    assert sync(action="terminate", name="other")["changed"]
    assert (shop.stored("other").get("operation"), shop.operation("other")["phase"]) == (None, "Failed")


@pytest.mark.full
def test_a_rollback_ends_an_automated_sync_that_hangs(shop, sync, released):
    shop.commit("3", "Progressing")
    shop.commit_object(annotated("late", {"sync-wave": "1"}))
    sync(action="refresh")
    wait_until(lambda: shop.version() == "3", "the first wave")
    assert (sync(action="rollback")["revision"], shop.version()) == (released[1], "2")
    assert not sync(action="rollback")["changed"]
    assert_stays(shop, sync, "2")


@pytest.mark.full
def test_a_rollback_that_failed_is_tried_again(shop, sync, released):
    sync(action="rollback")
    state = {**shop.operation(), "phase": "Failed"}
    shop.patch({"status": {"operationState": state, "history": shop.stored()["status"]["history"][:-1]}})
    assert (sync(action="rollback")["revision"], shop.version()) == (released[0], "1")


@pytest.mark.full
@pytest.mark.parametrize("writes", random.Random(1).sample(range(1, 9), 5))
def test_a_killed_rollback_converges(hub, shop, task, sync, freeze, released, writes):
    freeze()
    frozen = windows(hub, shop.namespace)
    killed(hub, writes, "application_sync", **task, action="rollback")
    assert (sync(action="rollback")["revision"], shop.version()) == (released[0], "1")
    assert (windows(hub, shop.namespace)[:1], markers(hub, shop.namespace)) == (frozen, ["freeze/incident", HOLD])
    assert not sync(action="rollback")["changed"]


@pytest.mark.full
def test_a_rollout_fails_before_it_writes(run, hub, rollout_fleet, freeze):
    fleet = rollout_fleet
    fleet.add("a", "pre")
    fleet.add("b", "pro")
    fleet.commit("1")
    assert not roll(run, fleet.rollout()).get("msg")
    freeze(clusters=["b"])
    assert not roll(run, fleet.rollout()).get("msg")
    fleet.commit("2")
    assert REASON in roll(run, fleet.rollout())["msg"]
    assert fleet.versions("a", "b") == ["1", "1"]


@pytest.mark.full
@pytest.mark.parametrize("options", [[], ["ServerSideApply=true"]], ids=["client", "server"])
def test_git_undoes_only_a_list_that_it_states(run, hub, argocd, shop, task, sync, freeze, options):
    if options and not argocd.real:
        pytest.skip("needs LAB_ARGOCD")
    namespace = shop.namespace
    for name, spec in (("plain", {}), ("listed", {"syncWindows": [WINDOW]}), ("idle", {"syncWindows": [WINDOW]})):
        shop.commit_object(project(name, spec, namespace=namespace), "root")
    shop.create("root", syncPolicy={**AUTOMATED, "syncOptions": options})
    sync(name="root", action="wait")
    shop.create(project="listed")
    incident = {"namespace": namespace, "name": "incident", "reason": REASON}

    result = run.fails("freeze", "not frozen: listed.", f"Application {namespace}/root", shop.git.url, **incident)
    assert result["freezes"][0]["projects"] == ["default", "plain"]
    assert "idle is left out" in result["warnings"][0]
    freeze(state="absent")

    freeze(projects=["plain", "listed"], ignore_owner=True)
    sync(name="root", action="refresh")
    wait_until(lambda: markers(hub, namespace, "listed") == [], "self-heal")
    shop.commit_object(project("plain", {"description": "new"}, namespace=namespace), "root")
    sync(name="root", action="wait")
    assert hub.get("AppProject", "plain", namespace)["spec"]["description"] == "new"
    assert markers(hub, namespace, "plain") == ["freeze/incident"]
