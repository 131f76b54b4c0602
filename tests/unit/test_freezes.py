"""The stored form of freezes and holds."""

import random
from datetime import datetime, timedelta, timezone

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure
from ansible_collections.gitops.argocd.plugins.module_utils._model import freezes
from ansible_collections.gitops.argocd.plugins.module_utils._model.application import Application
from ansible_collections.gitops.argocd.plugins.module_utils._model.project import project_problems
from ansible_collections.gitops.argocd.plugins.module_utils._model.windows import applies_to, as_pattern, is_active

from support.definitions import application, project

SECOND = timedelta(seconds=1)


def state(name="shop", **destination):
    return Application.outline(application(name, spec={"destination": destination}, namespace="argocd"))


def test_a_dated_window_is_active_at_once_and_ends_on_the_second():
    rng = random.Random(1)
    for _case in range(300):
        start = datetime(2027, 12, 31, 23, 50, tzinfo=timezone.utc) + rng.randrange(10 ** rng.randint(3, 8)) * SECOND
        end = start + rng.randint(1, min(10 ** rng.randint(1, 8), 180 * 86400)) * SECOND
        window = freezes.deny_window(freezes.FREEZE, "a", ["*"], (start, end))
        assert project_problems("team", {"syncWindows": [window]}) == []
        assert [is_active(window, moment) for moment in (start, end - SECOND, end)] == [True, True, False]


def test_an_address_is_no_pattern():
    window = {"clusters": [as_pattern("https://[::1]:6443"), as_pattern("pro*")]}
    assert applies_to(window, state(server="https://[::1]:6443"))
    assert not applies_to(window, state(name="shop", server="production"))


def test_what_covers_an_application():
    obj = project("default", namespace="argocd")
    freezes.store(obj, freezes.FREEZE, "all", freezes.deny_window(freezes.FREEZE, "all", ["*"]), {"reason": "why"})
    freezes.store(obj, freezes.HOLD, "web", freezes.deny_window(freezes.HOLD, "web", ["shop"]), {})
    assert [(one.kind, one.name) for one in freezes.covering(obj, state())] == [("freeze", "all"), ("hold", "web")]
    assert [one.reason for one in freezes.covering(obj, state("other"))] == ["why"]


@pytest.mark.parametrize("text", ["", "[", "[]", '{"freeze": 1}', '{"freeze": {"a": []}}'])
def test_a_window_counts_although_its_details_are_damaged(text):
    window = freezes.deny_window(freezes.FREEZE, "a", ["*"])
    obj = project("default", {"syncWindows": [window]}, annotations={freezes.DETAILS: text})
    assert [str(one) for one in freezes.list_freezes([obj])] == ["the freeze 'a' (no reason is recorded; with no end)"]
    freezes.drop_freeze(obj, "a")
    assert "syncWindows" not in obj["spec"] and obj["metadata"]["annotations"] == {}


def test_what_cannot_be_stored():
    with pytest.raises(Failure, match="newer release"):
        freezes.drop_freeze(project("default", annotations={freezes.DETAILS: '{"format": 2}'}), "a")
    with pytest.raises(Failure, match="no room"):
        freezes.store(project("default"), freezes.HOLD, "a", None, {"reason": "x" * 200_000})
