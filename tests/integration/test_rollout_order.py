"""Several rollouts, `depends_on`, `percent` and retirement."""

import pytest

from lab import manifests
from support.fleet import LEASE
from support.freezes import killed
from support.rolling import outcomes, release, roll

WAVES = [{"name": "w", "selector": "a=b"}]
DB, WEB = "${cluster.name}-db", "${cluster.name}-web"


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def with_database(fleet, web=None, db=None, **options):
    applications = [fleet.template(depends_on=[DB], **web or {}), fleet.template(name=DB, path="db", **db or {})]
    return {**fleet.rollout(**options), "applications": applications}


def test_an_application_starts_when_what_it_depends_on_is_healthy(run, hub, fleet):
    fleet.commit("1")
    fleet.git.commit(manifests("db", "Degraded", name="db"))
    result = release(run, with_database(fleet))
    assert "a-db" in result["msg"]
    assert (fleet.application("a"), fleet.has("a", "Deployment", "db")) == (None, True)

    fleet.git.commit(manifests("db", name="db", version="2"))
    with hub.audit() as log:
        assert release(run, with_database(fleet))["finished"]
    names = [one.name for one in log.writes if (one.verb, one.resource) == ("create", "applications")]
    assert names == ["a-web", "b-db", "b-web"]
    synced = hub.get("Application", "b-db", fleet.namespace)["status"]["operationState"]["finishedAt"]
    assert synced <= fleet.application("b")["metadata"]["creationTimestamp"]


@pytest.mark.parametrize(
    ("needs", "expected"),
    [
        ({"x": ["y"], "y": ["x"]}, "'depends_on' has a cycle: 'x' depends on 'y' depends on 'x'"),
        ({"x": ["x"]}, "has a cycle"),
        ({"x": ["yy"], "y": []}, "names 'yy', which is no item's name. Did you mean 'y'?"),
        ({"x": ["old"], "old": []}, "depends on 'old', which is to be absent"),
    ],
)
def test_bad_dependencies_fail_the_plan(offline, needs, expected):
    source = {"repo": "https://git.example.com/a.git", "path": "a", "revision": "main"}
    applications = [
        {"name": name, **source, "depends_on": own, "state": "absent" if name == "old" else "present"}
        for name, own in needs.items()
    ]
    offline.fails("rollout_plan", expected, name="web", waves=WAVES, applications=applications)


def test_retirement_goes_wave_by_wave_and_a_revert_brings_it_back(run, hub, fleet):
    fleet.commit("1")
    rollout = fleet.rollout({"cascade": True}, on_failure="revert")
    assert release(run, rollout)["finished"]
    spec = fleet.application("a")["spec"]

    rollout["applications"] = [{"name": WEB, "state": "absent"}]
    assert "Set 'cascade: true'" in release(run, rollout)["msg"]
    rollout["applications"][0]["cascade"] = True
    assert release(run, rollout, check=True)["changed"]
    assert fleet.versions("a", "b") == ["1", "1"]

    gated = {**rollout, "gate": "smoke.yml"}
    assert roll(run, gated, gate="gate_failed")["reverted"] == ["a-web"]
    assert (fleet.versions("a", "b"), fleet.application("a")["spec"]) == (["1", "1"], spec)

    release(run, rollout, only_wave="canary")
    assert (fleet.versions("a", "b"), fleet.application("a")) == ([None, "1"], None)
    assert outcomes(release(run, rollout)) == {"a-web": ("retired", None), "b-web": ("retired", None)}
    assert fleet.versions("a", "b") == [None, None]
    assert not release(run, rollout)["changed"]


@pytest.mark.full
def test_what_depends_on_another_is_retired_first_and_a_rollback_creates_both_again(run, hub, fleet):
    fleet.commit("1")
    fleet.git.commit(manifests("db", name="db"))
    keeper = fleet.template(name="${cluster.name}-keeper", path="keeper")
    fleet.git.commit(manifests("keeper", name="keeper"))
    for state in ("present", "absent"):
        rollout = with_database(fleet, *[{"cascade": True, "state": state}] * 2)
        with hub.audit() as log:
            assert release(run, {**rollout, "applications": [*rollout["applications"], keeper]})["finished"]
    deleted = [one.name for one in log.writes if (one.verb, one.resource) == ("delete", "applications")]
    assert deleted == ["a-web", "a-db", "b-web", "b-db"]

    run("rollback", namespace=fleet.namespace, name="web")
    assert (fleet.versions("a", "b"), fleet.has("b", "Deployment", "db")) == (["1", "1"], True)
    assert release(run, {**rollout, "applications": [*rollout["applications"], keeper]})["held"]


def test_only_its_own_applications_are_retired(run, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    theirs = {**idle_fleet.template(name="a-web", path="pre", dest_namespace="shop"), "dest_name": "a"}
    run("application", namespace=idle_fleet.namespace, **theirs)
    rollout = idle_fleet.rollout({"state": "absent"})
    run.fails("rollout_plan", "was not written by this rollout", "adopt", **rollout)
    assert run("rollout_plan", **rollout, adopt=True)["waves"][0]["retired"] == 1


def test_a_percent_wave_keeps_its_members(run, idle_fleet):
    waves = [{"name": "some", "selector": "env=pro", "percent": 20}, {"name": "rest", "selector": "env=pro"}]
    rollout, earlier = {**idle_fleet.rollout(), "waves": waves}, [[], []]
    for batch in range(4):
        idle_fleet.add_many([f"c{batch}{number}" for number in range(5)], "pro", None)
        chosen = [wave["clusters"] for wave in run("rollout_plan", **rollout)["waves"]]
        assert [len(own) for own in chosen] == [batch + 1, 4 * batch + 4]
        assert all(set(before) <= set(now) for before, now in zip(earlier, chosen, strict=True))
        run("rollout_step", **rollout, step="end", run=run("rollout_step", **rollout, step="start")["run"])
        assert [wave["clusters"] for wave in run("rollout_info", namespace=idle_fleet.namespace)["waves"]] == chosen
        earlier = chosen


@pytest.mark.full
def test_several_rollouts_are_all_planned_and_then_run_in_order(play, hub, fleet):
    fleet.commit("1")
    fleet.git.commit(manifests("db", name="db"))
    database = {**fleet.rollout({"name": DB, "path": "db"}), "name": "db"}
    broken = fleet.rollout(production={"selector": "env=nowhere"})
    played = play.playbook("gitops.argocd.rollout", variables={"argocd_rollout": [database, broken]}, fails=True)
    assert "The wave 'production' is empty" in played.output
    assert not fleet.has("a", "Deployment", "db")

    variables = {"argocd_rollout": [database, fleet.rollout()]}
    try:
        play.playbook("gitops.argocd.rollout", "-e", "argocd_rollout_name=db", variables=variables)
        assert (fleet.has("b", "Deployment", "db"), fleet.versions("a")) == (True, [None])
        played = play.playbook("gitops.argocd.rollout", variables=variables)
        assert played.output.index("b-db ") < played.output.index("a-web ")
        assert fleet.versions("a", "b") == ["1", "1"]
    finally:
        hub.api.delete("Lease", LEASE.replace("web", "db"), fleet.namespace)
    played = play.playbook("gitops.argocd.rollout", "-e", "argocd_rollout_name=wb", variables=variables, fails=True)
    assert "has no rollout 'wb'. Did you mean 'web'?" in played.output


def test_an_application_is_in_one_rollout(run, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    each = [idle_fleet.rollout(), {**idle_fleet.rollout(), "name": "other"}]
    run.fails("rollout_plan", "is in the rollouts 'web' and 'other'", each=each)


@pytest.mark.full
def test_a_retirement_that_is_killed_anywhere_is_still_reverted_or_finished(run, hub, fleet):
    fleet.commit("1")
    present = fleet.rollout({"cascade": True}, on_failure="revert")
    absent = {**present, "applications": [{"name": WEB, "state": "absent", "cascade": True}], "gate": "smoke.yml"}
    for writes in range(2, 10, 2):
        assert roll(run, present)["finished"]
        holder = run("rollout_step", **absent, step="start")["run"]
        killed(hub, writes, "rollout_step", **absent, step="wave", run=holder, position=0)
        run("rollout_step", **absent, step="end", run=holder)
        assert roll(run, absent, gate="gate_failed")["reverted"] == ["a-web"], writes
        assert fleet.versions("a", "b") == ["1", "1"], writes
        assert roll(run, absent)["finished"], writes
        assert fleet.versions("a", "b") == [None, None], writes


@pytest.mark.full
def test_a_revert_leaves_what_the_retirement_did_not_reach(run, hub, fleet):
    fleet.add("c", "pre")
    fleet.commit("1")
    release(run, fleet.rollout())
    uid = fleet.application("c")["metadata"]["uid"]
    hub.api.patch("Application", "a-web", fleet.namespace, {"metadata": {"finalizers": ["example.com/slow"]}})
    absent = fleet.rollout({"state": "absent", "cascade": False}, on_failure="revert", max_parallel=1, wait_timeout=2)
    try:
        result = roll(run, absent)
    finally:
        hub.api.patch("Application", "a-web", fleet.namespace, {"metadata": {"finalizers": None}})
    assert (outcomes(result)["a-web"][0], result["reverted"]) == ("revert failed", []), result["msg"]
    assert fleet.application("c")["metadata"]["uid"] == uid
