"""The history of releases, the rollback and its hold."""

import base64
import json
import random
import time

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout import releases as release_history

from lab import manifests, wait_until
from support.fleet import CLAIM, LEASE, OPTIONS, QUOTA, config
from support.freezes import killed, markers, windows
from support.rolling import outcomes, release, roll

HISTORY = "gitops.argocd/history"
REFRESH = "argocd.argoproj.io/refresh"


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


def test_what_a_person_made_between_two_releases_stays(run, hub, fleet):
    def roll_out(version, *added):
        tagged(fleet, version, config("filler"), *added)
        assert release(run, fleet.rollout({"revision": f"v{version}.0.0"}))["finished"]

    roll_out("1")
    roll_out("2", config("second"))
    # Creation times are whole seconds.
    time.sleep(1.1)
    hub.api.create(config("hotfix", namespace=fleet.space("b")))
    time.sleep(1.1)
    roll_out("3", config("second"), config("hotfix"), config("third"))

    result = back(run, fleet, to="v1.0.0")
    left = {one: [name for name in ("second", "hotfix", "third") if fleet.has(one, "ConfigMap", name)] for one in "ab"}
    assert left == {"a": [], "b": ["hotfix"]}
    assert result["kept_resources"] == [f"ConfigMap {fleet.space('b')}/hotfix of b-web"]


@pytest.mark.full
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
def test_what_a_rollback_kept_fails_no_later_release_and_goes_only_with_prune(run, fleet):
    fleet.commit("1")
    fleet.generate()
    rollout = fleet.existing()
    release(run, rollout)
    fleet.git.commit({"pro/added.yaml": yaml.safe_dump(CLAIM)})
    release(run, rollout)
    back(run, fleet)
    fleet.git.commit({"pro/added.yaml": yaml.safe_dump(config("other"))})
    for version in "34":
        fleet.commit(version)
        assert (result := release(run, rollout))["finished"], result["msg"]
        assert not release(run, rollout)["changed"]
    assert fleet.has("b", "PersistentVolumeClaim", "data")
    run("status_info", namespace=fleet.namespace, fail_on_drift=True)

    fleet.git.commit({"pro/added.yaml": None})
    assert "it stays OutOfSync until this is pruned" in release(run, rollout)["msg"]
    run("application_sync", namespace=fleet.namespace, name="b-web", prune=True, wait=False)
    wait_until(lambda: not fleet.has("b", "PersistentVolumeClaim", "data"), "the prune")


@pytest.mark.full
def test_a_cluster_that_was_allowed_to_fail_does_not_count_as_released(run, fleet):
    fleet.add("c", "edge")
    fleet.commit("1")
    rollout = fleet.rollout(production={"selector": "env in (pro,edge)", "max_failures": 1})
    assert release(run, rollout)["finished"]
    rows = run("status_info", namespace=fleet.namespace)["applications"]
    assert {row["name"]: row["commit"] is None for row in rows} == {"a-web": False, "b-web": False, "c-web": True}

    fleet.commit("2", edge="Healthy")
    run("application_sync", namespace=fleet.namespace, name="c-web", action="refresh")
    rows = run("status_info", namespace=fleet.namespace)["applications"]
    assert [(row["commit"], row["drift"]) for row in rows if row["name"] == "c-web"] == [(None, "behind")]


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
    assert deaths >= 18


@pytest.mark.full
def test_a_new_release_for_one_cluster_lets_the_withdrawn_one_out_nowhere(run, hub, fleet):
    def commit(version, *envs):
        for env in envs:
            fleet.git.commit(manifests(env, version=version), branch=env)

    rollout = fleet.rollout({"revision": "${cluster.labels.env}"})
    for version in "12":
        commit(version, "pre", "pro")
        assert release(run, rollout)["finished"]
    back(run, fleet)
    commit("3", "pre")
    scheduled = release(run, rollout)
    assert (scheduled["held"], fleet.versions("a", "b")) == (True, ["1", "1"])
    assert "something new for a, but b would get the withdrawn release" in scheduled["warnings"][0]
    commit("3", "pro")
    assert release(run, rollout)["finished"]
    assert fleet.versions("a", "b") == ["3", "3"]


@pytest.mark.full
def test_a_fix_that_fails_does_not_let_the_withdrawn_release_out(run, fleet):
    def roll_out(version, **start):
        return release(run, fleet.rollout({"revision": f"v{version}.0.0"}, on_failure="revert"), **start)

    for version in "12":
        tagged(fleet, version)
        roll_out(version)
    back(run, fleet)
    tagged(fleet, "3", pre="Degraded")
    assert roll_out(3)["reverted"] == ["a-web"]
    assert (roll_out(2)["held"], fleet.versions("a", "b")) == (True, ["1", "1"])
    # What runs already is no further release to go back through.
    assert roll_out(1)["finished"]
    assert releases(run, fleet) == [("v2.0.0", False, True), ("v1.0.0", True, False)]
    assert roll_out(2)["finished"]


@pytest.mark.full
def test_a_cluster_that_joins_does_not_end_the_hold(run, fleet):
    for version, health in (("1", "Healthy"), ("2", "Healthy"), ("3", "Degraded")):
        tagged(fleet, version, pre=health)
        release(run, rollout := fleet.rollout({"revision": f"v{version}.0.0"}, on_failure="revert"))
    back(run, fleet)
    fleet.add("c", "pre")
    assert (release(run, rollout)["held"], fleet.versions("a", "b", "c")) == (True, ["1", "1", None])


@pytest.mark.full
def test_a_hold_at_the_live_release_ends_with_a_new_commit(run, fleet):
    fleet.commit("1")
    release(run, fleet.rollout())
    back(run, fleet, to="1")
    assert release(run, fleet.rollout())["held"]
    fleet.commit("2")
    assert (release(run, fleet.rollout())["held"], fleet.versions("a", "b")) == (False, ["2", "2"])


@pytest.mark.full
def test_an_application_that_has_left_the_rollout_is_not_written(run, hub, fleet):
    for version in "12":
        tagged(fleet, version)
        release(run, fleet.rollout({"revision": f"v{version}.0.0"}))
    hub.api.patch("Application", "b-web", fleet.namespace, {"metadata": {"labels": {"gitops.argocd/owner": "other"}}})
    assert "have left the rollout" in back(run, fleet)["warnings"][0]
    assert fleet.application("b")["spec"]["source"]["targetRevision"] == "v2.0.0"
    assert fleet.versions("a", "b") == ["1", "2"]


@pytest.mark.full
def test_a_cluster_that_joined_since_is_not_called_back_with_the_bad_settings(run, fleet):
    fleet.git.commit({**manifests("one", version="1"), **manifests("two", version="2")})
    for path in ("one", "two"):
        release(run, rollout := fleet.rollout({"path": path}))
    fleet.add("c", "pro")
    release(run, rollout)
    for result in (back(run, fleet), back(run, fleet)):
        assert (result["kept"], outcomes(result)["c-web"][0]) == (["c-web"], "kept")
    assert fleet.versions("a", "b", "c") == ["1", "1", "2"]


def set_token(fleet, name, config=None):
    """Returns the registration's earlier `config`. Without one, the cluster refuses Argo CD from now on."""
    earlier = base64.b64decode(fleet.hub.api.get("Secret", name, fleet.namespace)["data"]["config"]).decode()
    config = config or json.dumps({**json.loads(earlier), "bearerToken": "refused"})
    fleet.hub.api.patch("Secret", name, fleet.namespace, {"stringData": {"config": config}})
    fleet.hub.api.patch("Application", f"{name}-web", fleet.namespace, {"metadata": {"annotations": {REFRESH: "hard"}}})
    return earlier


def cut_off(run, fleet, name):
    earlier = set_token(fleet, name)

    def is_unknown():
        run.raw("application_sync", namespace=fleet.namespace, name=f"{name}-web", action="refresh")
        return fleet.application(name)["status"]["sync"]["status"] == "Unknown"

    wait_until(is_unknown, "Argo CD to lose the cluster")
    return earlier


@pytest.mark.full
def test_a_cluster_that_is_down_stops_no_other_and_does_not_hide_a_fix(run, fleet):
    fleet.add("c", "pre")
    rollout = fleet.rollout(max_failures=1)
    fleet.commit("1")
    release(run, rollout)
    fleet.git.commit({"pre/added.yaml": yaml.safe_dump(QUOTA)})
    fleet.commit("2")
    release(run, rollout)
    login = cut_off(run, fleet, "a")
    failed = run.fails("rollback", "failed on a.", namespace=fleet.namespace, wait_timeout=30)
    assert (outcomes(failed)["a-web"][0], fleet.versions("a", "b", "c")) == ("failed", ["2", "1", "1"])

    set_token(fleet, "a", login)
    wait_until(lambda: not run.raw("rollback", namespace=fleet.namespace).get("failed"), "the cluster to be back")
    assert (fleet.versions("a"), fleet.has("a", "ResourceQuota", "none")) == (["1"], False)
    cut_off(run, fleet, "a")
    fleet.commit("3")
    assert not run("rollout_plan", **rollout)["held"]


@pytest.mark.full
def test_the_window_of_a_cluster_that_failed_goes_when_it_has_caught_up(run, hub, fleet):
    def roll_out(version):
        return release(run, fleet.rollout({"revision": f"v{version}.0.0", "auto_sync": True}, max_failures=1))

    fleet.add("c", "pro")
    for version in "12":
        tagged(fleet, version)
        roll_out(version)
    back(run, fleet)
    tagged(fleet, "3")
    login = cut_off(run, fleet, "c")
    assert roll_out(3)["finished"]
    assert markers(hub, fleet.namespace) == ["hold/web"]
    set_token(fleet, "c", login)
    wait_until(lambda: roll_out(3)["failed_clusters"] == [], "the cluster to catch up")
    assert (fleet.versions("c"), windows(hub, fleet.namespace)) == (["3"], [])


@pytest.mark.full
def test_a_retired_application_leaves_the_hold(run, hub, fleet):
    for version in "12":
        tagged(fleet, version)
        release(run, fleet.rollout({"revision": f"v{version}.0.0", "auto_sync": True}))
    back(run, fleet)
    assert release(run, fleet.rollout({"state": "absent", "cascade": False}))["finished"]
    assert windows(hub, fleet.namespace) == []


@pytest.mark.full
@pytest.mark.parametrize("kind", ["own", "generated"])
@pytest.mark.parametrize("fault", ["render", "sync"])
def test_a_release_that_could_not_be_applied(run, hub, fleet, kind, fault):
    def roll_out(version):
        if kind == "generated":
            fleet.generate(f"v{version}.0.0")
        return roll(run, planned(fleet.existing() if kind == "generated" else fleet.rollout(own(version))))

    def own(version):
        return {"revision": f"v{version}.0.0"}

    def planned(rollout):
        run.raw("rollout_plan", **rollout)
        return rollout

    tagged(fleet, "1")
    roll_out(1)
    refused = config("Not_A_Name", annotations={"argocd.argoproj.io/hook": "PreSync"})
    fleet.git.commit(
        {"pre/bad.yaml": "apiVersion: v1\nmetadata: {}\nkind: [" if fault == "render" else yaml.safe_dump(refused)}
    )
    tagged(fleet, "2")
    assert outcomes(roll_out(2))["a-web"][0] == "failed"
    result = back(run, fleet, to="1")
    assert (outcomes(result)["a-web"][1], fleet.versions("a", "b")) == ("v1.0.0", ["1", "1"])
    again = back(run, fleet)
    assert (again["changed"], {row["outcome"] for row in again["applications"]}) == (False, {"held"})


@pytest.mark.full
def test_without_argocds_history_and_with_a_hook_and_a_release_in_several_parts(run, hub, fleet):
    noise = base64.b64encode(random.Random(19).randbytes(300_000)).decode()
    spec = {"revisionHistoryLimit": 0, "info": [{"name": "noise", "value": noise}]}
    for version in "12":
        hook = config("migrate", annotations={"argocd.argoproj.io/hook": "PreSync"}) | {"data": {"version": version}}
        tagged(fleet, version, hook, *([QUOTA] if version == "2" else []))
        release(run, rollout := fleet.rollout({"revision": f"v{version}.0.0", "spec": spec}))
    assert len(json.loads(fleet.lease()["metadata"]["annotations"][HISTORY])["releases"][0]["parts"]) > 1
    back(run, fleet)
    assert (fleet.versions("a", "b"), fleet.has("b", "ResourceQuota", "none")) == (["1", "1"], False)
    assert hub.get("ConfigMap", "migrate", fleet.space("b"))["data"] == {"version": "1"}
    stored = [fleet.application(name) for name in "ab"]
    with hub.audit() as log:
        assert not back(run, fleet)["changed"]
        assert release(run, rollout)["held"]
    assert {one.name for one in log.writes if one.resource in ("leases", "appprojects")} == {LEASE}
    for name, before in zip("ab", stored, strict=True):
        assert fleet.application(name)["status"]["operationState"] == before["status"]["operationState"]


@pytest.mark.full
def test_the_last_good_release_outlasts_withdrawn_ones(run, rollout_fleet, monkeypatch):
    monkeypatch.setattr(release_history, "MAX_RELEASES", 2)
    rollout_fleet.add("a", "pre")
    rollout = {**rollout_fleet.rollout(), "waves": [{"name": "all", "selector": "env=pre"}]}
    for version in "123":
        rollout_fleet.commit(version)
        assert roll(run, rollout)["finished"]
        if version != "1":
            assert back(run, rollout_fleet)["target"]["number"] == 1


@pytest.mark.full
def test_the_least_rights(run, hub, fleet):
    def user(*more):
        rules = [
            ("", "secrets", "list"),
            ("", "configmaps", "get"),
            ("argoproj.io", "appprojects", "get"),
            ("coordination.k8s.io", "leases", "get create patch"),
            ("argoproj.io", "applications", "get list watch create patch"),
            *more,
        ]
        role = [{"apiGroups": [group], "resources": [kind], "verbs": verbs.split()} for group, kind, verbs in rules]
        return {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(role, fleet.namespace)}

    def passes(rollout):
        result = release(run, rollout)
        assert (result["finished"], result["msg"]) == (True, None)

    plain, holder = user(), user(("argoproj.io", "appprojects", "patch"))
    for version in "123":
        tagged(fleet, version)
    for version in "12":
        passes(fleet.rollout({"revision": f"v{version}.0.0", "auto_sync": True}, **plain))
    run("freeze", namespace=fleet.namespace, name="incident", reason="Checkout fails")
    assert not back(run, fleet, name="web", **holder).get("warnings")
    run("freeze", namespace=fleet.namespace, name="incident", state="absent")
    passes(fleet.rollout({"revision": "v3.0.0"}, **holder))
    passes(fleet.rollout({"state": "absent", "cascade": True}, **user(("argoproj.io", "applications", "delete"))))

    of_sets = user(("argoproj.io", "applicationsets", "get list patch"))
    for version in "12":
        fleet.generate(f"v{version}.0.0")
        passes(fleet.existing(**of_sets))
    back(run, fleet, name="web", **user(("argoproj.io", "applicationsets", "list")))
    assert fleet.versions("a", "b") == ["1", "1"]
