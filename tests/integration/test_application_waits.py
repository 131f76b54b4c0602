"""`application` with `wait` succeeds only where its own spec is live, and lasts."""

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._model import status as judging

from lab.waiting import wait_until
from support.applications import DENY, Shop, annotated, paused

AUTO = {"automated": {}}


@pytest.fixture
def shop(hub, argocd, git, monkeypatch):
    if not argocd.real:
        monkeypatch.setattr(judging, "GLANCE", 0.4)
    return Shop(hub, argocd.namespace, git)


@pytest.fixture
def task(shop):
    return {**shop.options(), "auto_sync": True, "wait": True, "wait_timeout": 30}


@pytest.fixture
def edit(shop):
    return {"namespace": shop.namespace, "name": "shop", "strategy": "merge", "wait": True, "wait_timeout": 30}


def test_a_revision_that_changes_only_a_hook_runs_it(run, shop, task):
    shop.commit("1")
    run("application", **task, revision=shop.commit_hook("1"))
    second = shop.commit_hook("2")
    run("application", **task, revision=second)
    assert shop.version("hook") == "2"
    assert not run("application", **task, revision=second)["changed"]


def generate(hub, shop, **spec):
    template = {"metadata": {"name": "{{name}}"}, "spec": shop.definition(syncPolicy=AUTO)["spec"]}
    spec = {"generators": [{"list": {"elements": [{"name": "shop"}]}}], "template": template, **spec}
    hub.create({**shop.definition("shops"), "kind": "ApplicationSet", "spec": spec})
    wait_until(shop.version, "the set's Application to sync")


def test_a_change_that_a_set_undoes_fails_before_the_write(run, hub, shop, edit):
    shop.commit("1")
    shop.commit("2", branch="next")
    generate(hub, shop)
    for check in (True, False):
        result = run.fails("application", "ApplicationSet", "shops", "undoes", **edit, revision="next", check=check)
        assert not result["changed"]
    assert shop.version() == "1"
    assert not run("application", **edit, revision="main")["changed"]


def test_a_set_that_ignores_some_differences_decides(real_argocd, run, hub, shop, edit):
    shop.commit("1")
    shop.commit("2", branch="next")
    generate(hub, shop, ignoreApplicationDifferences=[{"jsonPointers": ["/spec/source/targetRevision"]}])
    run("application", **edit, revision="next")
    assert shop.version() == "2"
    run.fails("application", "ApplicationSet", "undoes", **edit, spec={"revisionHistoryLimit": 3})


def test_a_change_that_a_parent_undoes_fails(run, shop, edit):
    shop.commit("1")
    shop.commit("1", branch="next")
    shop.commit_object(shop.definition(syncPolicy=AUTO), "root")
    shop.create("root", syncPolicy={"automated": {"selfHeal": True}})
    wait_until(shop.version, "the child to sync")
    # The parent's source does not state this field, so it stays.
    assert run("application", **edit, spec={"revisionHistoryLimit": 3})["changed"]
    run.fails("application", f"Application {shop.namespace}/root", "undoes", **edit, revision="next")
    assert shop.stored()["spec"]["source"]["targetRevision"] == "main"
    run.fails("application", f"Application {shop.namespace}/root", "undoes", **edit, revision="next", ignore_owner=True)
    wait_until(lambda: shop.stored()["spec"]["source"]["targetRevision"] == "main", "the parent to undo it")
    run("application_sync", namespace=shop.namespace, name="root", action="wait", recursive=True, wait_timeout=60)


def test_a_closed_window_fails_before_the_write(run, hub, shop, task):
    first, second = shop.commit("1"), shop.commit("2")
    run("application", **task, revision=first)
    hub.patch("AppProject", "default", shop.namespace, {"spec": {"syncWindows": [{**DENY, "manualSync": True}]}})
    for check in (True, False):
        run.fails("application", "sync window of the project 'default'", **task, revision=second, check=check)
    assert shop.stored()["spec"]["source"]["targetRevision"] == first
    assert not run("application", **task, revision=first)["changed"]


def test_suspended_needs_accepting(run, shop, task):
    shop.commit_object(paused())
    assert "gave up" not in run.fails("application", "it is Suspended", **task)["msg"]
    run("application", **task, accept_suspended=True)


def test_a_deletion_that_needs_confirming(run, shop, task):
    shop.commit_object(annotated("data", {"sync-options": "Delete=confirm"}))
    run("application", **task, cascade=True)
    removal = {**task, "state": "absent", "cascade": True}
    for check in (True, False):
        run.fails("application", f"ConfigMap {shop.target}/data", "confirm_deletion: true", **removal, check=check)
    assert "deletionTimestamp" not in shop.stored()["metadata"]
    assert "confirm_deletion" in run("application", **{**removal, "wait": False})["warnings"][0]
    assert shop.version("data") == "1"
    assert run("application", **removal, confirm_deletion=True)["changed"]
    assert (shop.stored(), shop.version("data")) == (None, None)


def as_list(module, shop, **spec):
    """The options with which `module` states the Application shop, or without `spec` removes it."""
    task = {"namespace": shop.namespace, "wait": True, "wait_timeout": 30, "cascade": True}
    definition = shop.definition(**spec)
    if module == "apply":
        return {**task, "definitions": [definition], "state": "present" if spec else "absent"}
    return {**task, "tenants": [{"name": "shop", "spec": definition["spec"], "enabled": bool(spec)}]}


@pytest.mark.parametrize("module", ["apply", "tenant_applications"])
def test_lists_of_applications_wait_by_the_same_rules(run, hub, shop, module):
    shop.commit_object(paused())
    shop.commit_object(annotated("data", {"sync-options": "Delete=confirm"}))
    run.fails(module, "Force=true", **as_list(module, shop, syncPolicy={"syncOptions": ["Force=true"]}))
    run.fails(module, "it is Suspended", **as_list(module, shop, syncPolicy=AUTO))
    run(module, **as_list(module, shop, syncPolicy=AUTO), accept_suspended=True)
    run.fails(module, "confirm_deletion: true", **as_list(module, shop))
    run(module, **as_list(module, shop), confirm_deletion=True)
    assert (shop.stored(), shop.version("data")) == (None, None)

    shop.commit("1")
    generate(hub, shop)
    undone = as_list(module, shop, syncPolicy=AUTO, revisionHistoryLimit=3)
    run.fails(module, "ApplicationSet", "undoes", **undone)
