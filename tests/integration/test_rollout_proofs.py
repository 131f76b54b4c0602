"""A wave passes only with its own spec and commit live, and is reverted only for a fault."""

import pytest
import yaml

from lab import manifests, wait_until
from lab.workloads import deployment

MODULE = "rollout_wave"
CHART = {
    "chart/Chart.yaml": "{apiVersion: v2, name: web, version: 1.0.0}",
    "chart/templates/web.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\n"
    "data: {version: '{{ .Values.version }}'}\n",
}


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    return rollout_fleet


def annotated(name, key, value, version="1"):
    metadata = {"name": name, "annotations": {f"argocd.argoproj.io/{key}": value}}
    config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"version": version}}
    return {f"pre/{name}.yaml": yaml.safe_dump(config)}


def live(fleet, name):
    return fleet.hub.get("ConfigMap", name, fleet.space("a"))


def test_a_commit_that_changes_only_a_hook_is_synced_once(run, fleet):
    fleet.git.commit({**manifests("pre"), **annotated("migrate", "hook", "PreSync")})
    run(MODULE, **fleet.wave("pre"))
    fleet.git.commit(annotated("migrate", "hook", "PreSync", version="2"))
    run(MODULE, **fleet.wave("pre"))
    assert live(fleet, "migrate")["data"] == {"version": "2"}
    assert not run(MODULE, **fleet.wave("pre"))["changed"]


def test_a_paused_deployment_fails_at_once_and_is_not_reverted(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert", wait_timeout=40)
    run(MODULE, **wave)
    paused = deployment("web", version="2")
    paused["spec"]["paused"] = True
    fleet.git.commit({**manifests("pre", version="2"), "pre/web-deployment.yaml": yaml.safe_dump(paused)})
    result = run.fails(MODULE, "it is Suspended", **wave)
    assert (fleet.versions("a"), "gave up" in result["msg"]) == (["2"], False)
    assert run(MODULE, **wave, accept_suspended=True, soak=1)["applications"][0]["health"] == "Suspended"
    assert not run(MODULE, **wave, accept_suspended=True)["changed"]


def hold_a_prune(run, fleet):
    guarded = annotated("guarded", "sync-options", "Prune=confirm")
    fleet.git.commit({**manifests("pre"), **guarded})
    wave = fleet.wave("pre", on_failure="revert", prune=True, wait_timeout=40)
    run(MODULE, **wave)
    fleet.git.commit(dict.fromkeys(guarded))
    run.fails(MODULE, "confirm_deletion: true", "nothing was reverted", **wave)
    assert live(fleet, "guarded")
    return wave, guarded


@pytest.mark.full
def test_a_prune_that_needs_confirming_fails_at_once_until_it_is_confirmed(run, fleet):
    wave, _guarded = hold_a_prune(run, fleet)
    run(MODULE, **wave, confirm_deletion=True)
    wait_until(lambda: not live(fleet, "guarded"), "the prune")


def test_the_prune_of_a_withdrawn_commit_is_never_confirmed(run, fleet):
    wave, guarded = hold_a_prune(run, fleet)
    uid = live(fleet, "guarded")["metadata"]["uid"]
    fleet.git.commit(guarded)
    run(MODULE, **wave, confirm_deletion=True)
    assert live(fleet, "guarded")["metadata"]["uid"] == uid


@pytest.mark.full
def test_a_new_resource_that_needs_confirming_stays_in_a_revert(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert")
    run(MODULE, **wave)
    added = {**annotated("guarded", "sync-options", "Prune=confirm"), **annotated("plain", "sync-wave", "0")}
    fleet.git.commit({**manifests("pre", "Degraded", "2"), **added})
    result = run.fails(MODULE, "Degraded", "/guarded of a-web", **wave)
    assert (result["reverted"], fleet.versions("a"), bool(live(fleet, "guarded"))) == (["a-web"], ["1"], True)
    assert not live(fleet, "plain")


def spec_of(fleet):
    source = {"repoURL": fleet.git.url, "path": "pre", "targetRevision": "main"}
    return {"project": "default", "source": source, "destination": {"name": "a", "namespace": fleet.space("a")}}


def argo(kind, name, fleet, spec):
    metadata = {"name": name, "namespace": fleet.namespace}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def test_a_spec_that_a_set_would_undo_fails_before_any_write(run, hub, fleet):
    fleet.commit("1")
    template = {"metadata": {"name": "a-web"}, "spec": spec_of(fleet)}
    generators = [{"list": {"elements": [{"any": "one"}]}}]
    hub.api.create(argo("ApplicationSet", "webs", fleet, {"generators": generators, "template": template}))
    wait_until(lambda: fleet.application("a"), "the set")
    for check in (True, False):
        run.fails(MODULE, "ApplicationSet", "undoes", check=check, **fleet.wave("pre", {"path": "pro"}))
    run.fails(MODULE, "would remove the snapshot", **fleet.wave("pre", on_failure="revert"))
    assert fleet.versions("a") == [None]


@pytest.mark.full
def test_a_spec_that_a_parent_undoes_fails(run, hub, lab, fleet):
    fleet.commit("1")
    parents = lab.git.repository()
    parents.commit({"apps/web.yaml": yaml.safe_dump(argo("Application", "a-web", fleet, spec_of(fleet)))})
    root = {"name": "root", "repo": parents.url, "path": "apps", "dest_name": "in-cluster", "auto_sync": True}
    run("application", namespace=fleet.namespace, **root, dest_namespace=fleet.namespace, wait=True)
    run.fails(MODULE, "/root, which undoes this change", **fleet.wave("pre", {"path": "pro"}))
    assert fleet.versions("a") == [None]


def test_values_from_a_branch_are_pinned_and_reverted(run, lab, real_argocd, fleet):
    fleet.add("b", "pro")
    fleet.git.commit(CHART)
    values = lab.git.repository()
    sources = [
        {"repoURL": fleet.git.url, "path": "chart", "helm": {"valueFiles": ["$values/values.yaml"]}},
        {"repoURL": values.url, "targetRevision": "main", "ref": "values"},
    ]
    template = {"repo": None, "path": None, "revision": None, "spec": {"sources": sources}}
    values.commit({"values.yaml": "version: tested"})
    run(MODULE, **fleet.wave("pre", template))
    values.commit({"values.yaml": "version: untested"})
    run(MODULE, **fleet.wave("pro", template, after=["pre"]))
    assert fleet.versions("a", "b") == ["tested", "tested"]

    fleet.git.commit({"chart/templates/broken.yaml": yaml.safe_dump(deployment("broken", "Degraded"))})
    result = run.fails(MODULE, "Degraded", **fleet.wave("pre", template, on_failure="revert"))
    assert (result["reverted"], fleet.versions("a")) == (["a-web"], ["tested"])
