"""What a revert deletes, keeps and goes back to."""

import base64
import hashlib
import json
import random
import time
import zlib

import pytest
import yaml

from lab import manifests, wait_until
from lab.workloads import deployment
from support.fleet import CLAIM, LEASE, OPTIONS, QUOTA, SNAPSHOT, config
from support.rolling import release, roll

MODULE = "rollout_wave"


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    return rollout_fleet


def commit_bad(fleet, *added):
    return fleet.git.commit({**manifests("pre", "Degraded", "bad"), "pre/added.yaml": yaml.safe_dump_all(added)})


@pytest.mark.parametrize("prune", [False, pytest.param(True, marks=pytest.mark.full)])
def test_what_the_wave_created_goes_and_the_rest_is_named(run, hub, fleet, prune):
    space = fleet.space("a")
    fleet.commit("1")
    fleet.git.tag("v1.0.0")
    run(MODULE, **fleet.wave("pre", {"revision": "v1.0.0"}))
    hub.api.create(config("there-first", namespace=space))
    commit_bad(fleet, QUOTA, CLAIM, config("there-first"), config("precious", annotations={OPTIONS: "Prune=false"}))

    result = run.fails(MODULE, "Degraded", **fleet.wave("pre", on_failure="revert", prune=prune))
    assert not fleet.has("a", "ResourceQuota", "none")
    kept = [("ConfigMap", "precious"), ("ConfigMap", "there-first"), ("PersistentVolumeClaim", "data")]
    assert [one for one in kept if fleet.has("a", *one)] == kept, result["msg"]
    assert result["kept_resources"] == [f"{kind} {space}/{name} of a-web" for kind, name in kept]
    assert f"ConfigMap {space}/precious of a-web" in result["msg"]
    assert (result["reverted"], result["revert_errors"], fleet.versions("a")) == (["a-web"], [], ["1"])


@pytest.mark.parametrize("is_existing", [False, pytest.param(True, marks=pytest.mark.full)])
def test_what_an_unfinished_run_created_goes_too(run, hub, fleet, is_existing):
    fleet.commit("1")
    if is_existing:
        fleet.generate()
    rollout = (fleet.existing if is_existing else fleet.rollout)(on_failure="revert")
    rollout["waves"] = [{**rollout["waves"][0], "gate": "smoke.yml"}]
    assert release(run, rollout)["finished"]
    hub.api.create(config("there-first", namespace=fleet.space("a")))
    # Kubernetes counts in seconds.
    time.sleep(1)

    fleet.git.commit({"pre/added.yaml": yaml.safe_dump_all([QUOTA, config("there-first"), config("dropped")])})
    holder = run("rollout_step", **rollout, step="start")["run"]
    assert run("rollout_step", **rollout, step="wave", run=holder, position=0)["gate_due"]
    run("rollout_step", **rollout, step="end", run=holder)
    time.sleep(1)
    hub.api.create(config("meanwhile", namespace=fleet.space("a")))
    commit_bad(fleet, QUOTA, config("there-first"), config("meanwhile"))

    assert roll(run, rollout)["reverted"] == ["a-web"]
    added = [("ResourceQuota", "none"), ("ConfigMap", "dropped"), ("ConfigMap", "there-first")]
    assert [one for one in added if fleet.has("a", *one)] == [("ConfigMap", "there-first")]
    assert fleet.has("a", "ConfigMap", "meanwhile")


def test_the_cluster_tells_what_is_new_where_the_syncs_result_does_not(run, hub, fleet):
    """A server-side apply says nothing, and a message about health replaces the word 'created'."""
    hub.api.create(config("there-first", namespace=fleet.space("a")))
    first = fleet.commit("1")
    wave = fleet.wave("pre", {"sync_options": ["ServerSideApply=true"]}, on_failure="revert")
    run(MODULE, **wave)
    later = config("later", annotations={"argocd.argoproj.io/sync-wave": "1"})
    added = [deployment("new", "Degraded"), config("there-first"), later]
    fleet.git.commit({"pre/added.yaml": yaml.safe_dump_all(added)})
    result = run.fails(MODULE, **wave)
    assert (fleet.has("a", "Deployment", "new"), fleet.has("a", "ConfigMap", "there-first")) == (False, True)
    assert (result["reverted"], result["revert_errors"], fleet.history("a")[-1]) == (["a-web"], [], first)


@pytest.mark.full
def test_what_has_no_namespace_and_roles_go_too(run, hub, fleet):
    name = fleet.space("a")
    hub.patch("Secret", "a", fleet.namespace, {"stringData": {"clusterResources": "true"}})
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert")
    run(MODULE, **wave)
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": name}}
    commit_bad(fleet, role, {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": f"{name}-new"}})
    result = run.fails(MODULE, "Degraded", **wave)
    assert hub.get("ClusterRole", name) is None
    assert (result["reverted"], result["kept_resources"]) == (["a-web"], [f"Namespace {name}-new of a-web"])


def test_without_history_it_goes_back_to_its_last_sync(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", {"spec": {"revisionHistoryLimit": 0}}, on_failure="revert")
    run(MODULE, **wave)
    fleet.commit("2", pre="Degraded")
    assert (run.fails(MODULE, "Degraded", **wave)["reverted"], fleet.versions("a")) == (["a-web"], ["1"])


def forget_syncs(fleet):
    """As if it had matched from the start, and never needed a sync."""
    fleet.hub.patch("Application", "a-web", fleet.namespace, {"status": {"history": None, "operationState": None}})


@pytest.mark.full
def test_never_synced_it_goes_back_to_the_commit_that_it_matched(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert")
    run(MODULE, **wave)
    forget_syncs(fleet)
    fleet.commit("2", pre="Degraded")
    assert (run.fails(MODULE, "Degraded", **wave)["reverted"], fleet.versions("a")) == (["a-web"], ["1"])


@pytest.mark.full
def test_with_no_known_commit_it_is_not_listed_as_reverted(run, hub, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert")
    run(MODULE, **wave)
    forget_syncs(fleet)
    hub.api.delete("Lease", LEASE, fleet.namespace)
    fleet.commit("2", pre="Degraded")
    run("application_sync", namespace=fleet.namespace, name="a-web", action="refresh")
    result = run.fails(MODULE, "Degraded", **wave)
    assert (result["reverted"], result.get("not_reverted"), fleet.versions("a")) == ([], ["a-web"], ["2"])
    assert "Reverted to" not in result["msg"]


@pytest.mark.full
def test_a_commit_that_ran_before_the_wave_is_not_listed_as_reverted(run, fleet):
    fleet.commit("1")
    rollout = fleet.rollout(waves=[{"name": "canary", "selector": "env=pre", "gate": "smoke.yml"}])
    roll(run, rollout, gate="gate_failed")
    result = roll(run, {**rollout, "on_failure": "revert"}, gate="gate_failed", restart=True)
    assert (result["reverted"], result.get("not_reverted")) == ([], ["a-web"])


def snapshot_secrets(fleet):
    return [one for one in fleet.hub.list("Secret", fleet.namespace) if "snapshot" in one["metadata"]["name"]]


def large(seed):
    noise = base64.b64encode(random.Random(seed).randbytes(210_000)).decode()
    return {"spec": {"info": [{"name": "bundle", "value": noise}]}}


@pytest.mark.full
def test_a_spec_too_large_for_an_annotation_is_reverted(run, hub, fleet):
    fleet.commit("1")
    run(MODULE, **fleet.wave("pre", large(1), on_failure="revert"))
    fleet.commit("2")
    run(MODULE, **fleet.wave("pre", large(2), on_failure="revert"))
    assert (fleet.versions("a"), snapshot_secrets(fleet)) == (["2"], [])

    before = fleet.application("a")["spec"]
    fleet.commit("3", pre="Degraded")
    result = run.fails(MODULE, "Degraded", **fleet.wave("pre", large(3), on_failure="revert"))
    assert (result["reverted"], fleet.versions("a"), snapshot_secrets(fleet)) == (["a-web"], ["2"], [])
    assert fleet.application("a")["spec"] == before


def test_a_large_spec_without_the_right_to_store_it_fails_the_plan(run, hub, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    stated = {"name": "b-web", "repo": idle_fleet.git.url, "path": "pro", "dest_name": "b", **large(1)}
    run("application", namespace=idle_fleet.namespace, **stated)
    rules = [
        {"apiGroups": [""], "resources": ["secrets", "configmaps"], "verbs": ["get", "list"]},
        {"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["*"]},
    ]
    user = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(rules, idle_fleet.namespace)}
    run.fails("rollout_plan", "b-web is too large", "on secrets", **idle_fleet.rollout(on_failure="revert"), **user)
    run("rollout_plan", **idle_fleet.rollout(), **user)
    run("rollout_plan", **idle_fleet.rollout(on_failure="revert"))
    assert snapshot_secrets(idle_fleet) == []


def digest(value):
    return hashlib.sha256(json.dumps(value, sort_keys=True, separators=(",", ":")).encode()).hexdigest()[:16]


def store_format_1(fleet, commit, state):
    """The round as release 1 stored it once the canary had synced."""
    template = {**fleet.template(), "strategy": "apply"}
    filled = {**template, "name": "a-web", "path": "pre", "dest_namespace": fleet.space("a"), "dest_name": "a"}
    cluster = digest([fleet.hub.secret("a", fleet.namespace)["server"], [filled]])
    done = [cluster] if state == "finished" else []
    canary = {"state": state, "digest": digest([cluster]), "clusters": done, "namespaces": [fleet.namespace]}
    stored = {
        "format": 1,
        "id": "0123456789ab",
        "digest": digest([[template], ["canary", "production"]]),
        "first": "canary",
        "commits": {digest([fleet.git.url.removesuffix(".git"), "", "main"]): commit},
        "waves": {"canary": {**canary, "tidying": False}},
    }
    annotations = {"gitops.argocd/round": json.dumps(stored)}
    fleet.hub.patch("Lease", LEASE, fleet.namespace, {"metadata": {"annotations": annotations}})


def test_a_round_of_format_1_resumes_with_its_pin(run, fleet):
    fleet.add("b", "pro")
    first = fleet.commit("1")
    roll(run, fleet.rollout(), only_wave="canary")
    store_format_1(fleet, first, "finished")
    fleet.commit("2")
    result = roll(run, fleet.rollout(), only_wave="production", round="0123456789ab")
    assert (result["msg"], result["finished"], fleet.history("b")) == (None, True, [first])


@pytest.mark.full
def test_a_revert_that_format_1_began_is_finished(run, hub, fleet):
    fleet.add("b", "pro")
    first = fleet.commit("1")
    roll(run, fleet.rollout(), only_wave="canary")
    before = fleet.application("a")
    fields = json.loads(before["metadata"]["annotations"]["gitops.argocd/fields"])["spec"]
    bad = fleet.commit("2", pre="Degraded")
    roll(run, fleet.rollout({"sync_options": ["Validate=false"]}))
    wait_until(lambda: fleet.versions("a") == ["2"], "the bad commit")

    snapshot = {"round": "0123456789ab", "wave": "canary", "cluster": "a", "spec": before["spec"], "fields": fields}
    snapshot.update(commits=[first], operated=before["status"]["operationState"]["startedAt"])
    packed = base64.b64encode(zlib.compress(json.dumps(snapshot).encode())).decode()
    hub.patch("Application", "a-web", fleet.namespace, {"metadata": {"annotations": {SNAPSHOT: packed}}})
    store_format_1(fleet, bad, "reverting")
    assert roll(run, fleet.rollout(on_failure="revert"))["reverted"] == ["a-web"]
    assert (fleet.application("a")["spec"], fleet.versions("a")) == (before["spec"], ["1"])
