"""Waves for Applications that something else writes."""

import pytest
import yaml

from lab import manifests, wait_until
from support.fleet import QUOTA, SNAPSHOT
from support.rolling import outcomes, release, roll


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def test_a_sets_new_revision_goes_through_the_waves_and_a_bad_one_is_reverted(run, hub, fleet):
    first = fleet.commit("1")
    fleet.git.tag("v1.0.0")
    fleet.generate("v1.0.0")
    rollout = fleet.existing(on_failure="revert")
    result = release(run, rollout)
    assert outcomes(result) == {"a-web": ("released", "v1.0.0"), "b-web": ("released", "v1.0.0")}
    assert fleet.versions("a", "b") == ["1", "1"]
    assert not release(run, rollout)["changed"]

    fleet.git.commit({**manifests("pre", "Degraded", "2"), "pre/added.yaml": yaml.safe_dump(QUOTA)})
    fleet.git.tag("v2.0.0")
    fleet.generate("v2.0.0")
    result = release(run, rollout)
    assert result["reverted"] == ["a-web"], result["msg"]
    assert outcomes(result) == {"a-web": ("reverted", "v1.0.0"), "b-web": ("not started", "v1.0.0")}
    assert (fleet.versions("a", "b"), fleet.history("b")) == (["1", "1"], [first])
    assert not fleet.has("a", "ResourceQuota", "none")
    canary = fleet.application("a")
    assert canary["spec"]["source"]["targetRevision"] == "v2.0.0"
    assert SNAPSHOT not in (canary["metadata"].get("annotations") or {})
    assert canary["metadata"]["labels"] == {"product": "web"}


@pytest.mark.full
def test_a_later_wave_gets_the_pinned_commit_and_refuses_another_spec(run, fleet):
    first = fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing()
    release(run, rollout, only_wave="canary")
    fleet.commit("2")
    assert release(run, rollout, only_wave="production")["finished"]
    assert fleet.history("b") == [first]

    release(run, rollout, only_wave="canary")
    fleet.git.tag("v2.0.0")
    fleet.generate("v2.0.0")
    assert "Applications of the wave 'canary' have changed" in release(run, rollout, only_wave="production")["msg"]
    assert fleet.versions("a", "b") == ["2", "1"]


@pytest.mark.full
def test_a_revert_leaves_the_clusters_that_the_wave_did_not_reach(run, fleet):
    fleet.add("c", "pre")
    first = fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert", max_parallel=1)
    assert release(run, rollout)["finished"]
    bad = fleet.commit("2", pre="Degraded")
    result = release(run, rollout)
    assert (fleet.history("a"), fleet.history("c")) == ([first, bad, first], [first])
    assert [outcomes(result)[name][0] for name in ("a-web", "c-web")] == ["reverted", "not started"]


@pytest.mark.full
def test_a_revert_after_a_stopped_wave_goes_back_past_it(run, fleet):
    fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing(on_failure="revert", canary={"gate": "smoke.yml"})
    assert release(run, rollout)["finished"]
    fleet.commit("2")
    holder = run("rollout_step", **rollout, step="start")["run"]
    assert run("rollout_step", **rollout, step="wave", run=holder, position=0)["gate_due"]
    run("rollout_step", **rollout, step="end", run=holder)
    fleet.commit("3")
    assert roll(run, rollout, gate="gate_failed")["reverted"] == ["a-web"]
    assert fleet.versions("a", "b") == ["1", "1"]


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"policy": {"automated": {}}}, "Remove 'syncPolicy.automated' from the template of ApplicationSet"),
        ({"strategy": {"type": "RollingSync"}}, "because it has RollingSync. Remove its 'spec.strategy'"),
    ],
)
def test_what_would_sync_past_the_waves_fails_the_plan(run, fleet, fields, expected):
    fleet.commit("1")
    fleet.generate(**fields)
    run.fails("rollout_plan", expected, "a-web, b-web", **fleet.existing())


def test_the_plan_names_what_is_left_out(run, hub, fleet):
    run.fails("rollout_plan", "No Application", "'existing: product=web'", **fleet.existing())
    assert "No Application" in run("rollout_plan", check=True, **fleet.existing())["warnings"][0]
    fleet.add("spare", "lab")
    fleet.commit("1", lab="Healthy")
    fleet.generate()
    assert run("rollout_plan", **fleet.existing())["unassigned"] == ["spare"]
    wait_until(lambda: fleet.application("spare"), "the set's Applications")


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "State exactly one of 'applications'"),
        ({"existing": "a=b", "applications": [{"name": "x"}]}, "State exactly one of 'applications'"),
        ({"existing": ""}, "selector"),
        ({"existing": "a=b", "waves": [{"name": "w", "clusters": ["a"], "percent": 5}]}, "and a 'selector'"),
        ({"existing": "a=b", "waves": [{"name": "w", "selector": "a", "percent": 0}]}, "from 1 to 100"),
        ({"existing": "a=b", "analysis": {"url": "http://127.0.0.1", "query": "up", "min": 1}}, "Set 'soak'"),
    ],
)
def test_bad_options(offline, options, expected):
    offline.fails("rollout_plan", expected, **{"name": "web", "waves": [{"name": "w", "selector": "a=b"}], **options})
