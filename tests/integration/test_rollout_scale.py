import json

import pytest

from support.rolling import roll


@pytest.mark.full
def test_five_hundred_clusters(run, hub, pre, pro, rollout_fleet):
    fleet = rollout_fleet
    names = [f"c{number:03}" for number in range(500)]
    fleet.add_many(names[:20], "pre", pre)
    fleet.add_many(names[20:], "pro", pro)
    commit = fleet.commit("1")
    rollout = fleet.rollout(production={"max_parallel": 50}, on_failure="revert", wait_timeout=1200)

    assert [len(wave["clusters"]) for wave in run("rollout_plan", **rollout)["waves"]] == [20, 480]
    result = roll(run, rollout)
    assert result["finished"], result["msg"]
    rows = [(row["cluster"], row["commit"], row["sync"], row["health"]) for row in result["applications"]]
    assert rows == [(name, commit, "Synced", "Healthy") for name in names]
    assert fleet.versions(*names) == ["1"] * 500
    assert len(json.dumps(fleet.round())) < 15_000

    with hub.audit() as log:
        assert not roll(run, rollout)["changed"]
    # One refresh for each Application, and a few that meet a conflict.
    assert len([request for request in log.requests if request.resource == "applications"]) < 750
