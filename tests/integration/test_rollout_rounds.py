import json
import os
import subprocess
import sys

import pytest

from lab import wait_until
from support.calls import ROOT
from support.fleet import LEASE, SNAPSHOT
from support.rolling import roll


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def test_one_wave_at_a_time(run, fleet):
    first = fleet.commit("1")
    rollout = fleet.rollout()
    assert "the wave 'canary' has not run" in roll(run, rollout, only_wave="production")["msg"]
    approved = roll(run, rollout, only_wave="canary")["round"]
    changed = fleet.rollout({"revision": "v2"})
    assert "options have changed" in roll(run, changed, only_wave="production")["msg"]

    second = fleet.commit("2")
    current = roll(run, rollout, only_wave="canary")["round"]
    assert "has replaced" in roll(run, rollout, only_wave="production", round=approved)["msg"]
    assert fleet.application("b") is None

    fleet.commit("3")
    result = roll(run, rollout, only_wave="production", round=current)
    assert (result["finished"], fleet.history("a"), fleet.history("b")) == (True, [first, second], [second])

    fleet.add("late", "pre")
    assert "clusters of the wave 'canary' have changed" in roll(run, rollout, only_wave="production")["msg"]


@pytest.mark.full
def test_a_failed_gate_blocks_later_waves_until_it_passes(run, fleet):
    first = fleet.commit("1")
    rollout = fleet.rollout(canary={"gate": "smoke.yml"})
    assert "The gate 'smoke.yml'" in roll(run, rollout, gate="gate_failed")["msg"]
    assert "It is failed" in roll(run, rollout, only_wave="production")["msg"]
    result = roll(run, rollout)
    assert (result["gated"], result["finished"], fleet.history("a")) == (["canary"], True, [first])


def test_the_lock_holds_between_waves_expires_and_fences(run, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    rollout = idle_fleet.rollout(lock_timeout=1)
    dead = run("rollout_step", **idle_fleet.rollout(lock_timeout=3600), step="start")["run"]
    assert "is under way" in roll(run, rollout)["msg"]
    assert idle_fleet.holder() == dead

    run("rollout_step", **rollout, step="start", run=dead)
    heir = run("rollout_step", **rollout, step="start")["run"]
    run.fails("rollout_step", "lost the lock", **rollout, step="wave", position=0, run=dead)
    run("rollout_step", **rollout, step="end", run=dead)
    assert (idle_fleet.holder(), idle_fleet.application("a")) == (heir, None)


def test_damaged_and_newer_records(run, hub, idle_fleet):
    def store(text):
        hub.patch("Lease", LEASE, idle_fleet.namespace, {"metadata": {"annotations": {"gitops.argocd/round": text}}})

    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    start = {**idle_fleet.rollout(), "step": "start", "run": "same"}
    assert [run("rollout_step", **start)["new_round"] for count in range(2)] == [True, False]
    assert run("rollout_step", **start, restart=True)["new_round"]
    for text in ("{", "[]", '{"waves": 1}'):
        store(text)
        assert run("rollout_step", **start)["new_round"]
    store('{"format": 3}')
    run.fails("rollout_step", "from a newer release", **start)


@pytest.mark.full
def test_a_finished_round_mends_drift_and_takes_new_clusters(run, hub, fleet):
    first = fleet.commit("1")
    rollout = fleet.rollout(gate="smoke.yml")
    roll(run, rollout)
    fleet.add("late", "pro")
    assert roll(run, rollout, check=True)["changed"]
    assert roll(run, rollout)["gated"] == ["production"]
    assert fleet.history("b") == fleet.history("late") == [first]

    hub.patch("ConfigMap", "web", fleet.space("a"), {"data": {"version": "by hand"}})
    wait_until(lambda: fleet.application("a")["status"]["sync"]["status"] == "OutOfSync", "the drift to show")
    assert (roll(run, rollout)["gated"], fleet.versions("a")) == (["canary"], ["1"])
    assert not roll(run, rollout, check=True)["changed"]


@pytest.mark.full
def test_a_branch_that_only_a_later_wave_follows_starts_a_new_round(run, fleet):
    fleet.commit("1")
    for branch in ("pre", "pro"):
        fleet.git.commit({"README": branch}, branch)
    rollout = fleet.rollout({"revision": "${cluster.labels.env}"})
    earlier = roll(run, rollout)["round"]
    moved = fleet.git.commit({"pro/web-deployment.yaml": None}, "pro")
    result = roll(run, {**rollout, "prune": True})
    assert (result["round"] != earlier, fleet.history("b")[-1]) == (True, moved)


def killed(hub, rollout, writes):
    """Whether the run died before its end."""
    paths = os.pathsep.join(str(ROOT / folder) for folder in ("tests", ".cache/collections"))
    environment = {**os.environ, "PYTHONPATH": paths, "KUBECONFIG": str(hub.kubeconfig)}
    command = [sys.executable, "-m", "support.rolling", str(writes), json.dumps({**rollout, "lock_timeout": 5})]
    code = subprocess.run(command, env=environment, timeout=600).returncode
    assert code in (0, 9)
    return code == 9


@pytest.mark.full
def test_killed_anywhere_a_rerun_syncs_each_cluster_once(run, hub, fleet):
    rollout = fleet.rollout(on_failure="revert", gate="smoke.yml", gate_timeout=1)
    for writes in range(1, 200, 3):
        commit = fleet.commit(str(writes))
        has_died = killed(hub, rollout, writes)
        assert roll(run, rollout)["finished"]
        for name in "ab":
            assert fleet.history(name).count(commit) == 1
            assert SNAPSHOT not in fleet.application(name)["metadata"]["annotations"]
        if not has_died:
            break


@pytest.mark.full
def test_killed_anywhere_a_bad_commit_is_reverted(run, hub, fleet):
    good = fleet.commit("good")
    assert roll(run, fleet.rollout())["finished"]
    spec = fleet.application("a")["spec"]
    rollout = fleet.rollout({"sync_options": ["Validate=false"]}, on_failure="revert")
    for writes in range(2, 200, 3):
        fleet.commit(str(writes), pre="Degraded")
        has_died = killed(hub, rollout, writes)
        assert "Reverted to the earlier spec and commit: a-web" in roll(run, rollout)["msg"]
        assert (fleet.application("a")["spec"], fleet.versions("a"), fleet.history("b")) == (spec, ["good"], [good])
        if not has_died:
            break


@pytest.mark.full
def test_the_documented_rights_are_enough(run, hub, fleet):
    def rule(group, resource, *verbs):
        return {"apiGroups": [group], "resources": [resource], "verbs": list(verbs)}

    rules = [
        rule("", "secrets", "list"),
        rule("", "configmaps", "get"),
        rule("argoproj.io", "appprojects", "get"),
        rule("coordination.k8s.io", "leases", "get", "create", "patch"),
        rule("argoproj.io", "applications", "get", "list", "watch", "create", "patch"),
    ]
    user = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(rules, fleet.namespace)}
    rollout = fleet.rollout(on_failure="revert", **user)
    fleet.commit("1")
    result = roll(run, rollout)
    assert (result["finished"], result["warnings"]) == (True, [])
    fleet.commit("2", pre="Degraded")
    assert roll(run, rollout)["reverted"] == ["a-web"]
