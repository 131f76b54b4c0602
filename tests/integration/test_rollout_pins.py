"""No commit gets past the waves."""

import pytest

from lab import wait_until
from support.rolling import roll


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


@pytest.fixture
def idle(idle_fleet):
    idle_fleet.add("a", "pre", annotations={"release": ""})
    idle_fleet.add("b", "pro", annotations={"release": "main"})
    return idle_fleet


def test_a_commit_withdrawn_after_a_lone_canary_never_reaches_production(run, fleet):
    rollout = fleet.rollout()
    fleet.commit("withdrawn")
    roll(run, rollout, only_wave="canary")
    good = fleet.commit("good")
    assert roll(run, rollout)["finished"]
    assert (fleet.versions("a", "b"), fleet.history("b")) == (["good", "good"], [good])


@pytest.mark.full
def test_a_commit_withdrawn_after_an_interrupted_canary_never_reaches_production(run, fleet):
    rollout = fleet.rollout(canary={"gate": "smoke.yml"})
    fleet.commit("withdrawn")
    holder = run("rollout_step", **rollout, step="start")["run"]
    assert run("rollout_step", **rollout, step="wave", position=0, run=holder)["gate_due"]
    run("rollout_step", **rollout, step="end", run=holder)
    good = fleet.commit("good")
    assert roll(run, rollout)["gated"] == ["canary"]
    assert fleet.history("b") == [good]


def test_two_spellings_of_a_source_share_one_pin(run, hub, fleet):
    for name, revision in (("a", "main"), ("b", "refs/heads/main")):
        hub.patch("Secret", name, fleet.namespace, {"metadata": {"annotations": {"revision": revision}}})
    rollout = fleet.rollout({"revision": "${cluster.annotations.revision}"})
    first = fleet.commit("1")
    roll(run, rollout, only_wave="canary")
    fleet.commit("untested")
    assert roll(run, rollout, only_wave="production")["msg"] is None
    assert fleet.history("b") == [first]


@pytest.mark.parametrize("revision", ["main", None, "1.x", "release-5", "${cluster.labels.env}"])
def test_auto_sync_on_what_may_move_fails_the_plan(run, idle, revision):
    template = {"revision": revision, "auto_sync": True}
    run.fails("rollout_plan", "past the waves", "'auto_sync: false'", **idle.rollout(template))
    run.fails("rollout_wave", "past the waves", **idle.wave("pre", template))
    assert idle.application("a") is None


def test_auto_sync_on_a_fixed_revision_is_planned(run, idle):
    for revision in ("v1.4.0", "0a1b2c3d" * 5, "refs/tags/release-5"):
        assert "warnings" not in run("rollout_plan", **idle.rollout({"revision": revision, "auto_sync": True}))


def test_auto_sync_that_only_the_stored_application_has_fails_the_plan(run, idle):
    by_hand = {"name": "b-web", "repo": idle.git.url, "path": "pro", "dest_name": "b", "strategy": "merge"}
    run("application", namespace=idle.namespace, **by_hand, auto_sync=True)
    run.fails("rollout_plan", "b-web: Auto-sync follows 'main'", **idle.rollout())
    run("rollout_plan", **idle.rollout({"auto_sync": False}))


def test_an_empty_revision_is_refused(run, idle):
    source = {"repoURL": idle.git.url, "path": "pre", "targetRevision": ""}
    for template in (
        {"revision": ""},
        {"revision": " "},
        {"revision": "", "strategy": "merge"},
        {"revision": "${cluster.annotations.release}"},
        {"repo": None, "path": None, "revision": None, "spec": {"sources": [source]}},
    ):
        run.fails("rollout_plan", "'revision' is empty", **idle.rollout(template))
    run("rollout_plan", **idle.rollout({"revision": "HEAD"}))


def test_a_source_hydrator_is_refused(run, idle):
    hydrator = {
        "drySource": {"repoURL": idle.git.url, "path": "web", "targetRevision": "main"},
        "syncSource": {"path": "web", "targetBranch": "hydrated"},
    }
    template = {"repo": None, "path": None, "revision": None, "spec": {"sourceHydrator": hydrator}}
    run.fails("rollout_plan", "A source hydrator", "cannot pin", **idle.rollout(template))


def test_a_closed_window_of_a_later_wave_fails_before_any_write(run, hub, fleet):
    fleet.commit("1")
    assert roll(run, fleet.rollout())["finished"]
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "clusters": ["b"]}
    hub.patch("AppProject", "default", fleet.namespace, {"spec": {"syncWindows": [window]}})
    result = roll(run, fleet.rollout())
    assert (result["msg"], result["changed"]) == (None, False)

    before = [fleet.application(name)["spec"] for name in "ab"]
    fleet.commit("2")
    changed = {"sync_options": ["Validate=false"]}
    for check in (True, False):
        assert "project 'default' is closed" in str(roll(run, fleet.rollout(changed), check=check)["msg"])
        run.fails("rollout_wave", "is closed", check=check, **fleet.wave("pro", changed, after=[]))
    assert "project 'default' is closed" in roll(run, fleet.rollout())["msg"]
    assert ([fleet.application(name)["spec"] for name in "ab"], fleet.versions("a", "b")) == (before, ["1", "1"])


def test_check_mode_knows_that_a_closed_window_keeps_drift(run, hub, fleet):
    fleet.commit("1")
    wave = fleet.wave("pre")
    run("rollout_wave", **wave)
    hub.patch("ConfigMap", "web", fleet.space("a"), {"data": {"version": "by hand"}})
    wait_until(lambda: fleet.application("a")["status"]["sync"]["status"] == "OutOfSync", "the drift to show")
    assert run("rollout_wave", check=True, **wave)["changed"]
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "clusters": ["a"]}
    hub.patch("AppProject", "default", fleet.namespace, {"spec": {"syncWindows": [window]}})
    with hub.audit() as log:
        run.fails("rollout_wave", "is closed", check=True, **wave)
    assert log.writes == []
