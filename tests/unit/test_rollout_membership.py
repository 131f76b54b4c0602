"""Waves with `percent`."""

import math
import random

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout.membership import rule_of, share_out
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout.options import Wave


def waves_of(*percents):
    return [Wave(name=f"w{number}", selector="env=pro", percent=percent) for number, percent in enumerate(percents)]


def shared(waves, names, earlier=None):
    members = {rule_of(wave): earlier[wave.name] for wave in waves if wave.name in (earlier or {})}
    return share_out(waves, {wave.name: sorted(names) for wave in waves}, members)


def fleet(size):
    return [f"c{number}" for number in range(size)]


@pytest.mark.parametrize(
    ("percents", "size", "sizes"),
    [
        ((10, None), 100, [10, 90]),
        ((1, None), 3, [1, 2]),
        ((10, 90), 15, [2, 13]),
        ((33, 33, 34), 4, [2, 1, 1]),
        ((10, 50, 100), 20, [2, 10, 8]),
        ((10,), 20, [2]),
    ],
)
def test_sizes(percents, size, sizes):
    assert [len(own) for own in shared(waves_of(*percents), fleet(size)).values()] == sizes


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("last", [None, 100])
def test_no_cluster_changes_its_wave_as_the_fleet_grows(seed, last):
    rng = random.Random(seed)
    percents = rng.randint(1, 20), rng.randint(10, 40)
    waves, names = waves_of(*percents, last), fleet(rng.randint(8, 30))
    chosen = shared(waves, names)
    for step in range(15):
        names = [*names, *(f"{rng.random()}-{step}" for _ in range(rng.randint(1, 9)))]
        earlier, chosen = chosen, shared(waves, names, chosen)
        assert all(set(earlier[wave]) <= set(chosen[wave]) for wave in chosen)
        assert sorted(name for own in chosen.values() for name in own) == sorted(names)
        assert len(chosen["w0"]) == math.ceil(len(names) * percents[0] / 100)
        assert shared(waves, names, chosen) == chosen


def test_a_cluster_that_leaves_moves_no_other_unless_its_wave_would_be_empty():
    waves, names = waves_of(10, None), fleet(20)
    chosen = shared(waves, names)
    first, second = chosen["w0"]
    names.remove(first)
    chosen = shared(waves, names, chosen)
    assert chosen["w0"] == [second]
    names.remove(second)
    assert len(shared(waves, names, chosen)["w0"]) == 2


def test_a_raised_percent_keeps_the_members_and_takes_more():
    before = shared(waves_of(10, None), fleet(50))
    earlier = {rule_of(wave): before[wave.name] for wave in waves_of(10, None)}
    after = share_out(waves_of(30, None), dict.fromkeys(before, fleet(50)), earlier)
    assert set(before["w0"]) < set(after["w0"])
    assert len(after["w0"]) == 15


def test_a_share_leaves_out_what_another_wave_names():
    waves = [*waves_of(50), Wave(name="last", clusters=["c0", "c1"])]
    assert share_out(waves, {"w0": fleet(4), "last": ["c0", "c1"]}, {}) == {"w0": ["c2", "c3"], "last": ["c0", "c1"]}


def test_a_wave_for_which_nothing_is_left_fails():
    with pytest.raises(Failure, match="'w1' is empty: other waves have all 1 clusters"):
        shared(waves_of(10, None), fleet(1))
