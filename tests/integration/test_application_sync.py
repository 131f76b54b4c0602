"""`application_sync` against a controller: the stand-in, or with LAB_ARGOCD the real one."""

import random
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._model import status as judging

from lab.waiting import wait_until
from lab.workloads import deployment
from support.applications import DENY, UNREADABLE, Shop, refused_object

AUTO = {"automated": {}, "retry": {"limit": 0}}
EXTRA = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}}


@pytest.fixture(autouse=True)
def shorter_patience(argocd, monkeypatch):
    """The stand-in has no cache of live objects to wait for."""
    if not argocd.real:
        monkeypatch.setattr(judging, "GLANCE", 0.4)
        monkeypatch.setattr(judging, "SETTLING", 0.1)


@pytest.fixture
def shop(hub, argocd, git):
    return Shop(hub, argocd.namespace, git)


@pytest.fixture
def task(argocd):
    return {"namespace": argocd.namespace, "name": "shop", "wait_timeout": 120}


@pytest.fixture
def sync(run, task):
    return partial(run, "application_sync", **task)


@pytest.fixture
def fails(run, task):
    return partial(run.fails, "application_sync", **task)


def times_out(fails, awaited, **options):
    """On a loaded machine, the first short waits may end before the controller has answered."""
    wait_until(lambda: awaited in fails("gave up", action="wait", wait_timeout=1, **options)["msg"], awaited)


def stall(shop):
    """Makes the next sync run for ever: its second wave waits for a Deployment that never gets ready."""
    shop.commit("stalled", "Progressing")
    late = {**EXTRA, "metadata": {"name": "late", "annotations": {"argocd.argoproj.io/sync-wave": "1"}}}
    shop.commit_object(late)


def test_sync_then_nothing_to_do(sync, hub, shop):
    first = shop.commit("1")
    shop.create()
    with hub.audit() as log:
        predicted = sync(check=True)
    assert (predicted["changed"], log.writes) == (True, [])

    result = sync()
    assert [result[key] for key in ("changed", "revision", "sync", "health")] == [True, first, "Synced", "Healthy"]
    assert result["diff"][0]["after"]["operation"]["sync"]["revision"] == first
    assert shop.version() == "1"
    assert not sync()["changed"]
    assert not sync(check=True)["changed"]
    assert shop.history() == [first]

    # The stored status still says Synced and Healthy.
    second = shop.commit("2")
    assert (sync()["revision"], shop.version()) == (second, "2")
    assert sync(when_synced="sync")["changed"]
    assert shop.history() == [first, second, second]


def test_an_operation_copies_the_policy_and_inherits_nothing(sync, fails, hub, shop):
    shop.commit("1")
    shop.commit_object(EXTRA)
    policy = {"syncOptions": ["CreateNamespace=true"], "retry": {"limit": 2}}
    shop.create(syncPolicy=policy)
    sync(prune=True, force=True, resources=[{"kind": "ConfigMap", "name": "extra"}])
    assert hub.get("ConfigMap", "extra", shop.target)
    assert shop.version() is None
    assert not sync(resources=[{"kind": "ConfigMap", "name": "extra"}])["changed"]
    fails("has no Deployment shop", resources=[{"kind": "Deployment", "name": "shop"}])

    shop.git.commit({"shop/extra.yaml": None})
    fails("pruned", f"ConfigMap {shop.target}/extra", "prune: true")
    request = shop.operation()["operation"]
    assert (request["sync"]["syncOptions"], request["retry"]["limit"]) == (["CreateNamespace=true"], 2)
    assert not any((request["sync"].get("prune"), request["sync"].get("resources")))
    assert not request["sync"]["syncStrategy"]["hook"].get("force")
    assert hub.get("ConfigMap", "extra", shop.target)

    sync(prune=True)
    assert hub.get("ConfigMap", "extra", shop.target) is None


def test_a_failed_sync_names_the_resource(sync, fails, shop):
    shop.commit("1")
    broken = shop.commit_object(refused_object())
    shop.create()
    result = fails(f"the sync of {broken} ended as Failed", f"ConfigMap {shop.target}/refused: ", "not a key")
    assert (result["changed"], result["failed_names"]) == (True, ["shop"])
    assert not fails("ended as Failed", action="wait")["changed"]
    shop.git.commit({"shop/refused.yaml": None})
    assert sync()["health"] == "Healthy"


def test_errors_fail_at_once_and_are_forgotten_once_mended(sync, fails, shop):
    shop.commit("1")
    shop.create(project="absent")
    fails("InvalidSpecError", "project absent which does not exist")
    shop.patch({"spec": {"project": "default", "source": {"path": "nowhere"}}})
    fails("ComparisonError", "nowhere", action="refresh")
    assert shop.operation() == {}
    shop.patch({"spec": {"source": {"path": "shop"}}})
    assert sync()["changed"]


def test_degraded_names_the_resource_where_argocd_records_it(sync, fails, argocd, shop):
    argocd.set_parameters({"controller.resource.health.persist": "true"})
    commit = shop.commit("1", "Degraded")
    shop.create()
    assert fails(f"Deployment {shop.target}/shop is Degraded")["revision"] == commit


def test_only_the_given_revision_counts(sync, fails, shop):
    first, sick = shop.commit("1"), shop.commit("2", "Degraded")
    shop.commit("3")
    shop.commit_object(deployment("newer"))
    shop.create()
    result = sync(revision=first)
    assert (result["revision"], result["sync"], shop.version()) == (first, "OutOfSync", "1")
    assert not sync(revision=first[:10])["changed"]
    times_out(fails, f"waiting for revision {sick}", revision=sick)
    fails("Degraded", revision=sick)


def test_rollback(sync, fails, shop):
    first = shop.commit("1")
    shop.create()
    sync()
    fails("no such deployment", f"0 ({first})", action="rollback")
    second = shop.commit("2")
    sync()
    assert sync(action="rollback", check=True)["changed"]
    assert (sync(action="rollback")["revision"], shop.version()) == (first, "1")
    assert not sync(action="rollback")["changed"]
    assert sync(action="rollback", prune=True, check=True)["changed"]
    assert (sync(action="rollback", history_id=1)["revision"], shop.version()) == (second, "2")
    assert shop.stored()["spec"]["source"] == shop.source()


@pytest.mark.full
def test_rollback_while_the_branch_does_not_render(sync, fails, shop):
    sick = shop.commit("1", "Degraded")
    shop.create()
    fails("Degraded")
    good = shop.commit("2")
    sync()
    shop.git.commit({"shop/shop-config.yaml": UNREADABLE})
    fails("Degraded", action="rollback", revision=sick)
    assert (sync(action="rollback", revision=good)["revision"], shop.version()) == (good, "2")


def test_several_sources(sync, fails, shop):
    shop.commit("1", name="one")
    old = shop.commit("1", name="two")
    shop.commit("2", name="one")
    new = shop.commit("2", name="two")
    shop.create(sources=[shop.source("one"), shop.source("two")])
    fails("2 source(s)", "'revisions'", revision=old)
    assert sync(revisions=[old, ""])["revisions"] == [old, new]
    assert (shop.version("one"), shop.version("two")) == ("1", "2")
    assert sync()["revisions"] == [new, new]
    assert sync(action="rollback")["revisions"] == [old, new]
    assert shop.version("one") == "1"


def test_auto_sync(sync, fails, shop):
    first = shop.commit("1")
    shop.create(syncPolicy=AUTO)
    assert sync(action="wait")["revision"] == first
    second = shop.commit("2")
    result = sync(action="wait", revision=second)
    assert (result["changed"], result["revision"], shop.version()) == (False, second, "2")
    fails("auto-sync keeps it at main", revision=first)
    assert (sync(action="rollback")["revision"], shop.version()) == (first, "1")
    third = shop.commit("3")
    assert (sync()["revision"], shop.version()) == (third, "3")


def test_a_running_operation_is_never_overwritten_and_can_be_terminated(sync, fails, shop):
    stall(shop)
    shop.create()
    assert sync(wait=False)["changed"]
    wait_until(lambda: shop.version() and shop.operation().get("message"))
    running = shop.operation()["operation"]
    fails("still running", wait=False)
    fails("gave up after 1 s", "which is Running: waiting for healthy state", "terminate", wait_timeout=1)
    assert shop.operation()["operation"] == running
    assert sync(action="terminate", check=True)["changed"]
    assert sync(action="terminate")["changed"]
    assert (shop.operation()["phase"], shop.stored().get("operation")) == ("Failed", None)
    assert not sync(action="terminate")["changed"]


def test_a_closed_window(sync, fails, hub, shop):
    def set_windows(*windows):
        hub.patch("AppProject", "default", shop.namespace, {"spec": {"syncWindows": list(windows)}})

    shop.commit("1")
    set_windows(DENY)
    shop.create()
    fails("sync window of the project 'default' is closed", "deny at '* * * * *'")
    assert (shop.operation(), shop.stored().get("operation")) == ({}, None)
    set_windows({**DENY, "manualSync": True})
    sync()
    shop.commit("2")
    shop.patch({"spec": {"syncPolicy": AUTO}})
    times_out(fails, "waiting for auto-sync, but a sync window")
    assert shop.version() == "1"


def test_a_selector_uses_one_watch_and_reports_each(run, hub, shop):
    names = ["a", "b", "c", "other"]
    for name in names:
        shop.commit("1", "Degraded" if name == "b" else "Healthy", name)
    for name in names:
        shop.create(name, labels={"team": "other" if name == "other" else "shop"})
    with hub.audit() as log:
        result = run.fails("application_sync", "1 of 3", "/b: ", namespace=shop.namespace, selector="team=shop")
    health = {entry["name"]: entry["health"] for entry in result["applications"]}
    assert health == {"a": "Healthy", "b": "Degraded", "c": "Healthy"}
    assert [shop.version(name) for name in names] == ["1", "1", "1", None]
    reads = [request.verb for request in log.requests if request.resource == "applications" and request.verb != "patch"]
    assert reads == ["list", "watch"]


@pytest.mark.parametrize("action", ["sync", pytest.param("wait", marks=pytest.mark.full)])
def test_recursive_reaches_leaves_that_appear_meanwhile(run, shop, action):
    policy = {"syncPolicy": {"automated": {}}} if action == "wait" else {}
    shop.commit("1", name="leaf")
    shop.commit_object(shop.definition("leaf", **policy), "middle")
    shop.commit_object(shop.definition("middle", **policy), "root")
    shop.create("root", **policy)
    options = {"namespace": shop.namespace, "name": "root", "action": action, "recursive": True, "wait_timeout": 120}
    result = run("application_sync", **options)
    assert sorted(entry["name"] for entry in result["applications"]) == ["leaf", "middle", "root"]
    assert shop.version("leaf") == "1"

    # Only the leaf's spec changes, so its old status is green.
    shop.commit("2", "Degraded", "leaf", branch="next")
    shop.commit_object(
        shop.definition("leaf", **policy, source={**shop.source("leaf"), "targetRevision": "next"}), "middle"
    )
    assert run.fails("application_sync", "Degraded", **options)["failed_names"] == ["leaf"]


def test_recursive_follows_an_applicationset(run, shop):
    shop.commit("1", name="leaf")
    template = {"metadata": {"name": "{{name}}"}, "spec": shop.definition("leaf")["spec"]}
    spec = {"generators": [{"list": {"elements": [{"name": "leaf"}]}}], "template": template}
    shop.commit_object({**shop.definition("leaves"), "kind": "ApplicationSet", "spec": spec}, "root")
    shop.create("root")
    run("application_sync", namespace=shop.namespace, name="root", recursive=True, wait_timeout=120)
    assert shop.version("leaf") == "1"


def test_an_application_in_another_namespace(sync, fails, hub, argocd, shop):
    argocd.set_parameters({"application.namespaces": shop.target})
    windows = [{**DENY, "applications": ["frozen"]}]
    project = {"spec": {"sourceNamespaces": [shop.target], "syncWindows": windows}}
    hub.patch("AppProject", "default", shop.namespace, project)
    commit = shop.commit("1")
    shop.create(namespace=shop.target)
    shop.create("frozen", namespace=shop.target, source=shop.source())
    fails("sync window", app_namespace=shop.target, name="frozen")
    assert (sync(app_namespace=shop.target)["revision"], shop.version()) == (commit, "1")


def test_a_lost_reply_causes_no_second_sync(sync, proxy, shop):
    commit = shop.commit("1")
    shop.create()
    sync()
    # The writes are a refresh, the operation and another refresh.
    for position in range(3):
        proxy.inject(*[None] * position, "lost", when=lambda request: request.is_write)
        assert sync(**proxy.options, when_synced="sync")["changed"]
    assert (shop.history(), proxy.injected) == ([commit] * 4, ["lost"] * 3)


def test_the_watch_outlasts_a_dropped_connection_and_an_expired_version(sync, proxy, shop):
    commit = shop.commit("1")
    shop.create()
    proxy.inject("reset", 503, "expired", when=lambda request: request.is_watch)
    assert (sync(**proxy.options)["revision"], shop.history()) == (commit, [commit])
    assert len(proxy.injected) == 3


def test_application_waits_for_its_own_spec_and_for_its_deletion(run, hub, shop):
    good, sick = shop.commit("1"), shop.commit("2", "Degraded")
    options = {**shop.options(), "auto_sync": True, "cascade": True, "wait": True, "wait_timeout": 120}
    assert run("application", **options, revision=good, check=True)["changed"]
    run("application", **options, revision=good)
    assert shop.version() == "1"
    assert not run("application", **options, revision=good)["changed"]
    assert run.fails("application", "Degraded", **options, revision=sick)["changed"]
    run("application", **options, state="absent")
    assert (shop.stored(), shop.version()) == (None, None)


def test_waiting_for_what_is_being_deleted(run, hub, shop):
    for name, health in (("stays", "Healthy"), ("held", "Healthy"), ("vanishes", "Progressing")):
        shop.commit("1", health, name)
    for name in ("stays", "held", "vanishes"):
        shop.create(name, labels={"team": "shop"}, syncPolicy=AUTO)
    shop.patch({"metadata": {"finalizers": ["example.com/hold"]}}, "held")
    hub.delete("Application", "held", shop.namespace)
    options = {"namespace": shop.namespace, "action": "wait", "wait_timeout": 120}
    run.fails("application_sync", "/held: it was deleted", **options, name="held")

    with ThreadPoolExecutor() as pool:
        by_selector = pool.submit(run, "application_sync", **options, selector="team=shop")
        by_name = pool.submit(run.fails, "application_sync", "it was deleted", **options, name="vanishes")
        wait_until(lambda: len({"Applications done" in line for line in run.progress}) == 2, "a line from each")
        hub.delete("Application", "vanishes", shop.namespace)
    assert sorted(by_selector.result()["gone"]) == ["held", "vanishes"]
    assert [entry["name"] for entry in by_selector.result()["applications"]] == ["stays"]
    assert by_name.result()["gone"] == ["vanishes"]


def test_info(run, sync, shop):
    commit = shop.commit("1")
    shop.create(labels={"team": "shop"})
    shop.create("lost", project="absent")
    sync()
    (found,) = run("application_info", namespace=shop.namespace, selector="team=shop")["applications"]
    assert (found["sync"], found["health"], found["revision"], found["stale"]) == ("Synced", "Healthy", commit, False)
    assert (found["operation"]["phase"], found["operation"]["initiated_by"]) == ("Succeeded", "gitops.argocd")
    assert (found["spec"], found["labels"]) == (shop.stored()["spec"], {"team": "shop"})
    assert [(entry["id"], entry["revisions"]) for entry in found["history"]] == [(0, [commit])]
    wait_until(lambda: shop.stored("lost").get("status"))
    (lost,) = run("application_info", namespace=shop.namespace, name="lost")["applications"]
    assert (lost["stale"], lost["operation"], lost["conditions"][0]["type"]) == (True, None, "InvalidSpecError")


def test_in_a_play_both_ways(play, shop):
    commit = shop.commit("1")
    shop.create()
    options = {"namespace": shop.namespace, "name": "shop"}
    tasks = [
        {"gitops.argocd.application_sync": options, "vars": {"argocd_in_process": False}},
        {"gitops.argocd.application_sync": options},
        {"gitops.argocd.application_info": options, "register": "found"},
        {"assert": {"that": f"found.applications[0].revision == '{commit}'"}},
    ]
    assert play(tasks).count("changed") == 1


FAILURES = {"degraded": "Degraded", "refused": "ended as Failed", "unreadable": "ComparisonError"}
LONG_RUNS = [pytest.param(way, 50, marks=pytest.mark.full) for way in ("branch", "spec", "auto-sync")]


@pytest.mark.parametrize(("way", "rounds"), [("auto-sync", 5), *LONG_RUNS])
def test_no_false_success_and_no_false_failure(run, shop, task, way, rounds):
    """The branch moves under a manual sync, or the spec's revision changes under a manual or an automated one."""
    kinds = (["good", "degraded", "good", "refused", "unreadable"] * rounds)[:rounds]
    random.Random(way).shuffle(kinds)
    options = {**shop.options(), "spec": {"syncPolicy": AUTO} if way == "auto-sync" else {}}
    for number, kind in enumerate(kinds):
        shop.commit(str(number), "Degraded" if kind == "degraded" else "Healthy")
        text = {"refused": yaml.safe_dump(refused_object()), "unreadable": UNREADABLE}.get(kind)
        commit = shop.git.commit({"shop/trouble.yaml": text})
        revision = "main" if way == "branch" else commit
        result = run.raw("application", **options, revision=revision, wait=way == "auto-sync", wait_timeout=120)
        if way != "auto-sync":
            result = run.raw("application_sync", **task)
        story = f"round {number}, {kind}: {result.get('msg')}"
        if kind == "good":
            assert not result.get("failed"), story
            assert (shop.version(), result.get("revision", commit)) == (str(number), commit), story
            live = shop.hub.get("Deployment", "shop", shop.target)
            assert live["status"]["observedGeneration"] == live["metadata"]["generation"], story
        else:
            assert FAILURES[kind] in result.get("msg", ""), story
            assert "gave up" not in result["msg"], story
