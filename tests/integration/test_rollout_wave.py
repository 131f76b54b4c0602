from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import manifests, wait_until
from support.checks import assert_hidden
from support.fleet import SNAPSHOT

MODULE = "rollout_wave"


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    return rollout_fleet


def has_snapshot(fleet, name):
    return SNAPSHOT in fleet.application(name)["metadata"]["annotations"]


def test_a_later_wave_syncs_the_first_waves_commit(run, hub, fleet):
    fleet.add("b", "pro")
    first = fleet.commit("1")
    canary, production = (fleet.wave(env, name=None, on_failure="revert") for env in ("pre", "pro"))
    with hub.audit() as log:
        assert run(MODULE, check=True, **canary)["changed"]
    assert log.writes == []
    result = run(MODULE, **canary)
    assert [(row["commit"], row["sync"], row["health"]) for row in result["applications"]] == [
        (first, "Synced", "Healthy")
    ]
    assert fleet.application("a")["spec"]["destination"] == {"name": "a", "namespace": fleet.space("a")}
    assert (has_snapshot(fleet, "a"), fleet.holder()) == (False, None)

    stored = fleet.application("a")
    with hub.audit() as log:
        assert not run(MODULE, check=True, **canary)["changed"]
        assert not run(MODULE, **canary, soak=3600)["changed"]
    assert {write.resource for write in log.writes} == {"applications", "leases"}
    assert all("fieldManager" not in write.uri for write in log.writes if write.resource == "applications")
    assert fleet.application("a")["status"]["operationState"] == stored["status"]["operationState"]

    second = fleet.commit("2")
    result = run(MODULE, **production)
    assert (fleet.versions("a", "b"), result["applications"][0]["commit"]) == (["1", "1"], first)
    assert "has moved on" in result["warnings"][0]
    run(MODULE, each=[canary, production])
    assert fleet.history("a") == fleet.history("b") == [first, second]


def test_max_parallel_and_max_failures(run, fleet):
    fleet.add("b", "bad", ring="x")
    fleet.add("c", "pre", ring="x")
    fleet.commit("1", bad="Degraded")
    wave = fleet.wave("all", selector="env", max_parallel=1)
    result = run.fails(MODULE, "failed on 1 of 3 clusters (b)", "b-web: it is Degraded", "nothing was reverted", **wave)
    assert [row["health"] for row in result["applications"]] == ["Healthy", "Degraded", "Missing"]
    assert (fleet.application("c"), fleet.holder()) == (None, None)

    result = run(MODULE, **wave, max_failures=1)
    assert (result["failed_clusters"], fleet.versions("c"), len(fleet.history("a"))) == (["b"], ["1"], 1)
    assert "which 'max_failures' allows" in result["warnings"][0]


@pytest.mark.full
def test_a_wave_cannot_pass_with_no_cluster(run, fleet):
    fleet.commit("1", pre="Degraded")
    run.fails(MODULE, "failed on 1 of 1", **fleet.wave("pre", max_failures=1))


def test_revert_restores_spec_and_commit_and_a_fix_gets_through(run, fleet):
    first = fleet.commit("1")
    secret = {"spec": {"info": [{"name": "password", "value": "in-the-old-spec"}]}}
    run(MODULE, **fleet.wave("pre", secret))
    before = fleet.application("a")["spec"]

    fleet.add("new", "pre")
    fleet.commit("2", pre="Degraded")
    wave = fleet.wave("pre", {"sync_options": ["Validate=false"]}, on_failure="revert")
    result = run.fails(MODULE, "Degraded", "Reverted to the earlier spec and commit: a-web", "did not exist", **wave)
    assert (result["reverted"], result["kept"], result["revert_errors"]) == (["a-web"], ["new-web"], [])
    assert (fleet.application("a")["spec"], fleet.history("a")[-1], fleet.versions("a")) == (before, first, ["1"])
    assert (result["applications"][0]["commit"], result["applications"][0]["health"]) == (first, "Healthy")
    assert not has_snapshot(fleet, "a")
    assert_hidden(result, "in-the-old-spec")
    shown = run("application_info", namespace=fleet.namespace, name="new-web")
    assert fleet.application("new")["metadata"]["annotations"][SNAPSHOT] not in str(shown)

    fleet.commit("3")
    run(MODULE, **wave)
    assert fleet.versions("a", "new") == ["3", "3"]
    assert "info" not in fleet.application("a")["spec"]


def test_a_soak_fails_when_health_drops_and_the_lock_keeps_others_out(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", soak=300, lock_timeout=12)
    with ThreadPoolExecutor(1) as pool:
        soaking = pool.submit(run.fails, MODULE, "during the soak, it is", **wave)
        try:
            wait_until(lambda: any("soaks" in line for line in run.progress), "the soak")
            run.fails(MODULE, "Another run of the rollout 'web' is under way", **wave)
            assert "Another run holds" in run(MODULE, check=True, **wave)["warnings"][0]
        finally:
            fleet.set_health("a", "Degraded")
        soaking.result()
    assert (fleet.state("pre"), fleet.holder()) == ("failed", None)


@pytest.mark.full
def test_a_commit_that_does_not_render_is_never_synced(run, fleet):
    first = fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert")
    run(MODULE, **wave)
    fleet.git.commit({"pre/broken.yaml": "kind: ConfigMap\napiVersion: v1\nmetadata: [\n"})
    result = run.fails(MODULE, "ComparisonError", **wave)
    assert (result["revert_errors"], set(fleet.history("a")), fleet.round()["commits"]) == ([], {first}, {})


@pytest.mark.full
def test_a_later_wave_is_not_troubled_by_a_broken_branch(run, fleet):
    fleet.add("b", "pro")
    first = fleet.commit("1")
    run(MODULE, **fleet.wave("pre"))
    fleet.git.commit({"pro/broken.yaml": "kind: ConfigMap\napiVersion: v1\nmetadata: [\n"})
    run(MODULE, **fleet.wave("pro", after=["pre"]))
    assert fleet.history("b") == [first]


@pytest.mark.full
def test_a_wave_that_times_out_is_reverted_with_pruning(run, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre", on_failure="revert", prune=True)
    run(MODULE, **wave)
    fleet.git.commit(manifests("pre", "Progressing", "2", name="extra"))
    result = run.fails(MODULE, "gave up after 20 s", **{**wave, "wait_timeout": 20})
    assert result["reverted"] == ["a-web"]
    assert fleet.hub.get("ConfigMap", "extra", fleet.space("a")) is None


@pytest.mark.full
def test_each_of_several_sources_is_pinned_and_reverted(run, lab, fleet):
    fleet.add("b", "pro")
    other = lab.git.repository()
    first, extra = fleet.commit("1"), other.commit(manifests("extra", name="extra"))
    run(MODULE, each=[fleet.wave("pre"), fleet.wave("pro")])
    sources = [{"repoURL": fleet.git.url, "path": "${cluster.labels.env}"}, {"repoURL": other.url, "path": "extra"}]
    both = {"repo": None, "path": None, "revision": None, "spec": {"sources": sources}}
    second = fleet.commit("2", pro="Degraded")
    assert run(MODULE, **fleet.wave("pre", both))["applications"][0]["commit"] == f"{second},{extra}"

    other.commit(manifests("extra", version="2", name="extra"))
    result = run.fails(MODULE, "Degraded", **fleet.wave("pro", both, on_failure="revert", prune=True))
    history = fleet.application("b")["status"]["history"]
    assert [entry.get("revisions") or entry["revision"] for entry in history] == [first, [second, extra], first]
    assert (result["reverted"], "sources" in fleet.application("b")["spec"]) == (["b-web"], False)


@pytest.mark.full
def test_tags_with_auto_sync_roll_out_and_back(run, fleet):
    fleet.commit("1")
    fleet.git.tag("v1.0.0")
    fleet.commit("2", pre="Degraded")
    fleet.git.tag("v2.0.0")
    old, new = (fleet.wave("pre", {"revision": tag, "auto_sync": True}) for tag in ("v1.0.0", "v2.0.0"))
    assert "warnings" not in run(MODULE, **old)
    assert run.fails(MODULE, "Degraded", **new, on_failure="revert")["reverted"] == ["a-web"]
    assert fleet.versions("a") == ["1"]
    assert not run(MODULE, **old)["changed"]
