"""A sync or a wait succeeds only for what is really live, and fails at once for what only a person can end."""

from functools import partial

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._model import status as judging

from lab.waiting import wait_until
from support.applications import DENY, UNREADABLE, Shop, annotated, paused

AUTO = {"automated": {}, "retry": {"limit": 0}}


@pytest.fixture(autouse=True)
def shorter_patience(argocd, monkeypatch):
    """The stand-in has no cache of live objects to wait for."""
    if not argocd.real:
        for name, seconds in (("GLANCE", 0.4), ("SETTLING", 0.1), ("RECHECK", 0.5)):
            monkeypatch.setattr(judging, name, seconds)


@pytest.fixture
def shop(hub, argocd, git):
    return Shop(hub, argocd.namespace, git)


@pytest.fixture
def sync(run, shop):
    return partial(run, "application_sync", namespace=shop.namespace, name="shop", wait_timeout=60)


@pytest.fixture
def fails(run, shop):
    def at_once(*expected, **options):
        task = {"namespace": shop.namespace, "name": "shop", "wait_timeout": 30}
        result = run.fails("application_sync", *expected, **task, **options)
        assert "gave up" not in result["msg"]
        return result

    return at_once


def test_a_commit_that_changes_only_a_hook_is_synced_once(sync, shop):
    shop.commit("1")
    shop.commit_hook("1")
    shop.create()
    sync()
    commit = shop.commit_hook("2")
    result = sync()
    assert (result["changed"], result["revision"], shop.version("hook")) == (True, commit, "2")
    assert not sync()["changed"]
    assert not sync(check=True)["changed"]

    shop.commit_hook("3")
    skipped = sync(when_synced="skip")
    assert (skipped["changed"], skipped["revision"], shop.version("hook")) == (False, commit, "2")
    assert sync(check=True)["changed"]


def test_a_wait_for_a_commit_wants_its_hooks(sync, fails, shop):
    shop.commit("1")
    first = shop.commit_hook("1")
    shop.create(syncPolicy=AUTO)
    sync(action="wait", revision=first)
    second = shop.commit_hook("2")
    fails("its hooks have not run", second, action="wait", revision=second)
    assert sync(action="wait")["revision"] == first
    sync(action="wait", revision=second, when_synced="skip")
    sync()
    assert (sync(action="wait", revision=second)["revision"], shop.version("hook")) == (second, "2")


CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n",
    "chart/values.yaml": "version: none\nextra: {default: kept}\n",
    "chart/templates/config.yaml": (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: shop}\n"
        "data: {version: '{{ .Values.version }}', default: '{{ .Values.extra.default }}'}\n"
    ),
}


def test_a_pin_holds_for_values_from_a_branch(real_argocd, sync, lab, hub, shop):
    chart = shop.git.commit(CHART)
    values = lab.git.repository()
    old, new = (values.commit({"values.yaml": f"version: '{version}'\n"}) for version in "12")
    helm = {"valueFiles": ["$values/values.yaml"], "valuesObject": {"extra": {"default": None, "other": "x"}}}
    reference = {"repoURL": values.url, "targetRevision": "main", "ref": "values"}
    shop.create(sources=[{**shop.source("chart"), "helm": helm}, reference])
    assert sync(revisions=["", old])["revisions"] == [chart, old]
    assert hub.get("ConfigMap", "shop", shop.target)["data"] == {"version": "1", "default": ""}
    assert not sync(revisions=["", old])["changed"]
    assert (sync()["revisions"], shop.version()) == ([chart, new], "2")
    assert not sync()["changed"]
    assert (sync(action="rollback")["revisions"], shop.version()) == ([chart, old], "1")


def test_an_operation_states_the_sources_where_one_is_a_reference(sync, shop):
    commit = shop.commit("1")
    shop.create(sources=[shop.source(), {**shop.source("more"), "ref": "values"}])
    shop.commit("1", name="more")
    sync(revisions=[commit, ""])
    assert shop.operation()["operation"]["sync"]["sources"] == shop.stored()["spec"]["sources"]


def test_suspended_fails_at_once_unless_it_is_accepted(sync, fails, shop):
    shop.commit_object(paused())
    shop.create()
    fails("it is Suspended", "accept_suspended")
    assert sync(accept_suspended=True)["health"] == "Suspended"


def test_a_sync_wave_behind_a_paused_deployment_fails_at_once(fails, shop):
    shop.commit_object(paused())
    shop.commit_object(annotated("late", {"sync-wave": "1"}))
    shop.create()
    fails("waiting for healthy state", "it is Suspended")


def test_a_prune_that_needs_confirming(sync, fails, shop):
    shop.commit("1")
    shop.commit_object(annotated("guarded", {"sync-options": "Prune=confirm"}))
    shop.create()
    sync()
    shop.git.commit({"shop/guarded.yaml": None})
    fails("pruning confirmation of", "guarded", "confirm_deletion: true", prune=True)
    fails("pruning confirmation of", prune=True, check=True)
    assert shop.version("guarded") == "1"
    assert sync(prune=True, confirm_deletion=True, check=True)["changed"]
    assert sync(prune=True, confirm_deletion=True)["changed"]
    assert shop.version("guarded") is None
    assert not sync(prune=True, confirm_deletion=True)["changed"]


def test_a_leftover_with_prune_false_stays_and_is_named(sync, shop):
    shop.commit("1")
    shop.commit_object(annotated("data", {"sync-options": "Prune=false"}))
    shop.create()
    sync()
    commit = shop.git.commit({"shop/data.yaml": None})
    result = sync(prune=True)
    assert (result["revision"], result["sync"], shop.version("data")) == (commit, "OutOfSync", "1")
    assert f"Prune=false: ConfigMap {shop.target}/data" in result["warnings"][0]
    assert not sync(prune=True)["changed"]


def test_a_leftover_with_ignore_extraneous_is_pruned(sync, shop):
    shop.commit("1")
    shop.commit_object(annotated("generated", {"compare-options": "IgnoreExtraneous"}))
    shop.create()
    sync()
    shop.git.commit({"shop/generated.yaml": None})
    assert (sync()["sync"], shop.version("generated")) == ("Synced", "1")
    assert sync(prune=True)["changed"]
    wait_until(lambda: shop.version("generated") is None, "the prune")
    wait_until(lambda: len(shop.stored()["status"]["resources"]) == 2, "the comparison")
    assert not sync(prune=True)["changed"]


def freeze_globally(hub, shop):
    project = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject"}
    metadata = {"name": "freeze", "namespace": shop.namespace}
    hub.create({**project, "metadata": metadata, "spec": {"syncWindows": [DENY]}})
    entries = [{"projectName": "freeze", "labelSelector": {"matchLabels": {"frozen": "yes"}}}]
    hub.patch("ConfigMap", "argocd-cm", shop.namespace, {"data": {"globalProjects": yaml.safe_dump(entries)}})
    hub.patch("AppProject", "default", shop.namespace, {"metadata": {"labels": {"frozen": "yes"}}})


def test_a_window_of_a_global_project_refuses_the_sync(fails, hub, shop):
    shop.commit("1")
    freeze_globally(hub, shop)
    shop.create()
    for check in (True, False):
        assert not fails("sync window of the global project 'freeze' is closed", check=check)["changed"]
    assert (shop.operation(), shop.stored().get("operation")) == ({}, None)


def test_a_sync_that_an_unseen_window_holds_is_withdrawn(fails, hub, shop):
    shop.commit("1")
    freeze_globally(hub, shop)
    shop.create()
    rule = {"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "list", "watch", "patch"]}
    user = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for([rule], shop.namespace)}
    assert not fails("a sync window is closed", "withdrawn", **user)["changed"]
    assert (shop.stored().get("operation"), shop.version()) == (None, None)


def test_a_failed_hydration_fails_a_green_application(real_argocd, fails, hub, shop):
    real_argocd.set_parameters({"hydrator.enabled": "true"})
    shop.commit("1", branch="hydrated")
    dry = shop.git.commit({"dry/broken.yaml": UNREADABLE})
    hydrator = {
        "drySource": {"repoURL": shop.git.url, "path": "dry", "targetRevision": dry},
        "syncSource": {"targetBranch": "hydrated", "path": "shop"},
    }
    application = shop.definition(syncPolicy=AUTO, sourceHydrator=hydrator)
    del application["spec"]["source"]
    hub.create(application)
    wait_until(shop.version, "auto-sync")
    result = fails("the hydration", "failed: Failed to hydrate", action="wait")
    assert result["sync"] == "Synced"
    fails("the hydration")
