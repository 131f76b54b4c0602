"""The history of releases, the rollback and its hold."""

import json
import random

import pytest
import yaml

from lab import manifests, wait_until
from support.fleet import CLAIM, LEASE, OPTIONS, QUOTA, config
from support.freezes import killed, markers, windows
from support.rolling import outcomes, release, roll

HISTORY = "gitops.argocd/history"


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def tagged(fleet, version, *added, **health):
    fleet.git.commit({f"{env}/added.yaml": yaml.safe_dump_all(added or [config("filler")]) for env in ("pre", "pro")})
    commit = fleet.commit(version, **health)
    fleet.git.tag(f"v{version}.0.0")
    return commit


def back(run, fleet, **options):
    return run("rollback", namespace=fleet.namespace, **options)


def releases(run, fleet):
    found = run("rollout_info", namespace=fleet.namespace)["releases"]
    return [(one["revisions"][0], one["live"], one["withdrawn"]) for one in found]


def test_a_rollback_skips_a_reverted_release_removes_what_was_added_and_holds(run, hub, fleet):
    def rollout(version):
        template = {"revision": f"v{version}.0.0", "auto_sync": True, "auto_prune": True, "self_heal": True}
        return fleet.rollout(template, on_failure="revert")

    hub.api.create(config("there-first", namespace=fleet.space("b")))
    good = tagged(fleet, "1")
    release(run, rollout(1))
    run.fails("rollback", "no good release before the live one", "release 1 (v1.0.0", namespace=fleet.namespace)
    tagged(fleet, "2", pre="Degraded")
    assert release(run, rollout(2))["reverted"] == ["a-web"]
    tagged(fleet, "3", QUOTA, CLAIM, config("there-first"), config("precious", annotations={OPTIONS: "Prune=false"}))
    assert release(run, rollout(3))["finished"]

    predicted = back(run, fleet, check=True)
    assert (predicted["changed"], fleet.versions("a", "b"), windows(hub, fleet.namespace)) == (True, ["3", "3"], [])
    assert "ResourceQuota none of b-web" in "".join(predicted["table"])
    result = back(run, fleet)
    assert outcomes(result) == dict.fromkeys(("a-web", "b-web"), ("rolled back", "v1.0.0"))
    assert run.progress.index(f"Rolling back the wave 'production' to release 1 (v1.0.0 at {good[:10]})") < (
        run.progress.index(f"Rolling back the wave 'canary' to release 1 (v1.0.0 at {good[:10]})")
    )
    kept = [("ConfigMap", "precious"), ("ConfigMap", "there-first"), ("PersistentVolumeClaim", "data")]
    assert [one for one in [*kept, ("ResourceQuota", "none")] if fleet.has("b", *one)] == kept
    assert [one for one in result["kept_resources"] if one.endswith("b-web")] == [
        f"{kind} {fleet.space('b')}/{name} of b-web" for kind, name in kept
    ]
    assert releases(run, fleet) == [("v3.0.0", False, True), ("v1.0.0", True, False)]

    histories = [fleet.history(name) for name in "ab"]
    assert not back(run, fleet)["changed"]
    scheduled = release(run, rollout(3))
    assert (scheduled["held"], scheduled["changed"], scheduled["msg"]) == (True, False, None)
    assert ([fleet.history(name) for name in "ab"], fleet.versions("a", "b")) == (histories, ["1", "1"])

    tagged(fleet, "4", CLAIM, config("there-first"), config("precious"))
    assert release(run, rollout(4))["finished"]
    assert (fleet.versions("a", "b"), windows(hub, fleet.namespace)) == (["4", "4"], [])
    assert back(run, fleet, check=True)["target"]["revisions"] == ["v1.0.0"]


def test_generated_applications_on_a_branch_are_held_until_it_moves(run, hub, fleet):
    good = fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing()
    release(run, rollout)
    fleet.git.commit({"pro/added.yaml": yaml.safe_dump(QUOTA)})
    fleet.commit("2")
    release(run, rollout)
    run("freeze", namespace=fleet.namespace, name="incident", reason="Checkout fails")
    frozen = windows(hub, fleet.namespace)

    assert [row["commit"] for row in back(run, fleet)["applications"]] == [good, good]
    assert (fleet.versions("a", "b"), fleet.has("b", "ResourceQuota", "none")) == (["1", "1"], False)
    assert windows(hub, fleet.namespace) == frozen
    assert not back(run, fleet)["changed"]
    for wave in (None, "canary", "production"):
        scheduled = release(run, rollout, only_wave=wave)
        assert (scheduled["held"], scheduled["changed"], scheduled["msg"]) == (True, False, None)

    fleet.commit("3")
    assert "Checkout fails" in release(run, rollout)["msg"]
    assert run("rollout_info", namespace=fleet.namespace)["hold"]["release"] == 1
    run("freeze", namespace=fleet.namespace, name="incident", state="absent")
    assert "a rollback has ended the round" in release(run, rollout, only_wave="production")["msg"]
    assert release(run, rollout)["finished"]
    assert fleet.versions("a", "b") == ["3", "3"]


@pytest.mark.full
def test_it_holds_against_auto_sync_that_the_set_has_gained(run, hub, fleet):
    tagged(fleet, "1")
    fleet.generate("v1.0.0")
    release(run, fleet.existing())
    tagged(fleet, "2")
    fleet.generate("v2.0.0")
    release(run, fleet.existing())
    fleet.generate("v2.0.0", {"automated": {"selfHeal": True}})
    wait_until(lambda: all(fleet.application(name)["spec"].get("syncPolicy") for name in "ab"), "auto-sync")

    back(run, fleet)
    run("application_sync", namespace=fleet.namespace, selector="product=web", action="refresh")
    assert (fleet.versions("a", "b"), markers(hub, fleet.namespace)) == (["1", "1"], ["hold/web"])
    assert not any("operation" in fleet.application(name) for name in "ab")
    assert release(run, fleet.existing())["held"]

    tagged(fleet, "3")
    fleet.generate("v3.0.0", {"automated": None})
    assert release(run, fleet.existing())["finished"]
    assert (fleet.versions("a", "b"), windows(hub, fleet.namespace)) == (["3", "3"], [])


@pytest.mark.full
def test_a_rollout_leaves_what_application_sync_holds_until_there_is_a_new_release(run, hub, fleet):
    def rollout(version):
        return fleet.rollout({"auto_sync": True, "self_heal": True, "revision": f"v{version}.0.0"})

    for version in "123":
        tagged(fleet, version)
    for version in "12":
        release(run, rollout(version))
    run("application_sync", namespace=fleet.namespace, name="b-web", action="rollback")
    assert not release(run, rollout(2), check=True)["changed"]
    scheduled = release(run, rollout(2))
    assert (scheduled["changed"], outcomes(scheduled)["b-web"]) == (False, ("held", "v1.0.0"))
    assert fleet.versions("a", "b") == ["2", "1"]
    assert release(run, rollout(3))["finished"]
    assert (fleet.versions("a", "b"), windows(hub, fleet.namespace)) == (["3", "3"], [])


@pytest.mark.full
def test_an_auto_sync_that_hangs_is_ended(run, hub, fleet):
    template = {"auto_sync": True, "revision": "v1.0.0"}
    tagged(fleet, "1")
    release(run, fleet.rollout(template))
    later = config("later", annotations={"argocd.argoproj.io/sync-wave": "1"})
    tagged(fleet, "2", later, pre="Progressing")
    assert "gave up" in release(run, fleet.rollout({**template, "revision": "v2.0.0"}, wait_timeout=4))["msg"]
    assert "operation" in fleet.application("a")
    back(run, fleet, wait_timeout=60)
    assert fleet.versions("a", "b") == ["1", "1"]


@pytest.mark.full
def test_a_release_that_is_partly_out_goes_back_to_the_last_that_passed(run, fleet):
    for version in "12":
        fleet.commit(version)
        release(run, fleet.rollout())
    fleet.commit("3")
    release(run, fleet.rollout(), only_wave="canary")
    assert outcomes(back(run, fleet)) == {"a-web": ("rolled back", "main"), "b-web": ("held", "main")}
    assert fleet.versions("a", "b") == ["2", "2"]
    assert not release(run, fleet.rollout(), only_wave="production")["changed"]
    assert release(run, fleet.rollout(), restart=True)["finished"]
    assert fleet.versions("a", "b") == ["3", "3"]


@pytest.mark.full
def test_to_and_waves(run, fleet):
    commits = [tagged(fleet, version) for version in "123"]
    for version in "123":
        release(run, fleet.rollout({"revision": f"v{version}.0.0"}))
    place = {"namespace": fleet.namespace}
    run.fails("rollback", "has no release 'v9'", "release 3 (v3.0.0", to="v9", **place)
    run.fails("rollback", "Did you mean 'canary'?", waves=["canry"], **place)
    run.fails("rollback", "No rollout 'wb'", "Did you mean 'web'?", name="wb", **place)
    back(run, fleet, waves=["production"])
    assert fleet.versions("a", "b") == ["3", "2"]
    back(run, fleet)
    assert fleet.versions("a", "b") == ["2", "2"]
    for to, version in ((commits[0][:8], "1"), ("v2.0.0", "2"), ("1", "1")):
        back(run, fleet, to=to)
        assert fleet.versions("a", "b") == [version, version]
        assert release(run, fleet.rollout({"revision": "v3.0.0"}))["held"]
    assert release(run, fleet.rollout({"revision": "v3.0.0", "labels": {"team": "shop"}}))["held"]


@pytest.mark.full
def test_a_cluster_that_joined_since_goes_back_too_and_a_new_application_stays(run, fleet):
    tagged(fleet, "1")
    release(run, fleet.rollout({"revision": "v1.0.0"}))
    fleet.git.commit(manifests("extra", name="extra"))
    tagged(fleet, "2")
    rollout = fleet.rollout({"revision": "v2.0.0"})
    release(run, rollout)
    fleet.add("c", "pro")
    release(run, rollout)
    assert len(releases(run, fleet)) == 2
    back(run, fleet)
    assert fleet.versions("a", "b", "c") == ["1", "1", "1"]
    assert release(run, rollout)["held"]

    rollout["applications"].append(fleet.template(name="${cluster.name}-extra", path="extra"))
    release(run, rollout, restart=True)
    assert back(run, fleet, waves=["canary"])["kept"] == ["a-extra", "b-extra"]
    assert fleet.has("a", "Deployment", "extra")


@pytest.mark.full
def test_a_round_that_passed_without_a_history_is_the_first_release(run, hub, fleet):
    """As one that 1.0.0 stored."""
    tagged(fleet, "1")
    release(run, fleet.rollout({"revision": "v1.0.0"}))
    stored = fleet.round()
    del stored["released"]
    for record in stored["waves"].values():
        del record["outcomes"]
    annotations = {HISTORY: None, "gitops.argocd/round": json.dumps(stored)}
    hub.api.patch("Lease", LEASE, fleet.namespace, {"metadata": {"annotations": annotations}})
    tagged(fleet, "2")
    release(run, fleet.rollout({"revision": "v2.0.0"}))
    back(run, fleet)
    assert fleet.versions("a", "b") == ["1", "1"]


@pytest.mark.full
def test_the_history_is_bounded(run, hub, rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout = {**rollout_fleet.rollout(), "waves": [{"name": "all", "selector": "env=pre"}]}
    for version in range(13):
        rollout_fleet.commit(str(version))
        assert roll(run, rollout)["finished"]
    found = run("rollout_info", namespace=rollout_fleet.namespace)["releases"]
    assert [one["number"] for one in found] == list(range(13, 3, -1))
    uid = rollout_fleet.lease()["metadata"]["uid"]
    parts = [one for one in hub.list("Lease", rollout_fleet.namespace) if f".{uid[:6]}-" in one["metadata"]["name"]]
    assert len(parts) == 12
    assert {one["metadata"]["ownerReferences"][0]["uid"] for one in parts} == {uid}


@pytest.mark.full
def test_a_closed_window_of_the_users_fails_before_any_write(run, hub, fleet):
    for version in "12":
        fleet.commit(version)
        release(run, fleet.rollout())
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["a-*"]}
    hub.api.patch("AppProject", "default", fleet.namespace, {"spec": {"syncWindows": [window]}})
    run.fails("rollback", "Cannot deploy a-web", "sync window", namespace=fleet.namespace)
    assert (fleet.versions("a", "b"), run("rollout_info", namespace=fleet.namespace)["hold"]) == (["2", "2"], None)


@pytest.mark.full
@pytest.mark.parametrize("kind", ["generated", "auto-synced"])
def test_killed_at_seeded_points_a_second_rollback_converges(run, hub, fleet, kind):
    """Under a freeze, so that its opening and closing are among the points."""

    def roll_out(version):
        if kind == "generated":
            fleet.generate(f"v{version}.0.0")
        own = fleet.rollout({"revision": f"v{version}.0.0", "auto_sync": True, "auto_prune": True})
        assert (result := release(run, fleet.existing() if kind == "generated" else own))["finished"], result["msg"]
        return fleet.existing() if kind == "generated" else own

    good, deaths = tagged(fleet, "1"), 0
    roll_out("1")
    place = {"namespace": fleet.namespace}
    for number, writes in enumerate(random.Random(19).sample(range(1, 23), 20), start=2):
        tagged(fleet, str(number), QUOTA, CLAIM, config("filler"))
        rollout = roll_out(number)
        run("freeze", name="incident", reason="Checkout fails", **place)
        frozen = windows(hub, fleet.namespace)
        deaths += killed(hub, writes, "rollback", lock_timeout=2, **place)
        assert [row["commit"] for row in back(run, fleet)["applications"]] == [good, good], writes
        assert fleet.versions("a", "b") == ["1", "1"], writes
        for name in "ab":
            assert not fleet.has(name, "ResourceQuota", "none"), writes
            assert fleet.has(name, "PersistentVolumeClaim", "data"), writes
        assert [one for one in windows(hub, fleet.namespace) if "hold/" not in str(one)] == frozen, writes
        assert not back(run, fleet)["changed"], writes
        assert release(run, rollout)["held"], writes
        run("freeze", name="incident", state="absent", **place)
        if number % 8 == 0:
            # Or the good release would leave the history.
            roll_out("1")
    assert deaths >= 18
