from datetime import datetime, timedelta

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._apps.windows import closed_window
from ansible_collections.gitops.argocd.plugins.module_utils._base.cron import parse_schedule
from ansible_collections.gitops.argocd.plugins.module_utils._base.times import parse_duration
from ansible_collections.gitops.argocd.plugins.module_utils._model.application import Application
from ansible_collections.gitops.argocd.plugins.module_utils._model.kinds import APPLICATION
from ansible_collections.gitops.argocd.plugins.module_utils._model.project import project_problems

STATE = Application(APPLICATION.ref("shop", "argocd"), destination={"name": "pro", "namespace": "web"})
# A Monday.
NOW = datetime.fromisoformat("2024-07-01T10:30:00+00:00")


def window(kind="deny", schedule="* * * * *", duration="1h", **fields):
    return {"kind": kind, "schedule": schedule, "duration": duration, "applications": ["*"], **fields}


def is_closed(*windows, manual=True):
    return closed_window(windows, STATE, NOW, manual=manual) is not None


@pytest.mark.parametrize(
    ("schedule", "duration", "active"),
    [
        ("30 10 * * *", "1m", True),
        ("0 10 * * *", "30m", False),
        ("0 10 * * *", "30m1s", True),
        ("31 10 * * *", "23h", False),
        ("0 22 * * FRI", "61h", True),
        ("0 22 * * fri", "60h", False),
        ("*/20 9-11 * jul mon-wed", "11m", True),
        ("5/20 * * * *", "6m", True),
        ("0 0 15 * 1", "24h", True),
        ("0 0 15 * *", "24h", False),
        ("0 0 30 2 *", "100000h", False),
    ],
)
def test_when_a_window_is_active(schedule, duration, active):
    assert is_closed(window("deny", schedule, duration)) == active
    assert is_closed(window("allow", schedule, duration)) != active


def test_time_zones():
    assert is_closed(window(schedule="0 12 * * *", timeZone="Europe/Berlin"))
    assert not is_closed(window(schedule="0 10 * * *", timeZone="Europe/Berlin"))


def test_precedence():
    later = window("allow", "0 23 * * *")
    assert is_closed(window("allow"), window("deny"))
    assert not is_closed(window("allow"), later)
    assert not is_closed(window(manualSync=True), later)
    assert is_closed(window(manualSync=True), window())
    assert is_closed(window(manualSync=True), manual=False)


def test_which_applications_a_window_holds():
    assert is_closed(window(applications=["{cart,sh?p}"]))
    assert not is_closed(window(applications=["cart"]))
    assert is_closed(window(applications=["cart"], clusters=["pr*"]))
    assert not is_closed(window(applications=["cart"], clusters=["pr*"], andOperator=True))
    assert is_closed(window(applications=[], clusters=["pro"], namespaces=["web"], andOperator=True))


def test_an_unreadable_window_is_left_to_the_controller():
    assert not is_closed(window(schedule="soon"))
    assert not is_closed(window(timeZone="Nowhere/Land"))


@pytest.mark.parametrize("text", ["* * * *", "60 * * * *", "* * * * 7", "*/0 * * * *", "5-1 * * * *"])
def test_bad_schedules(text):
    with pytest.raises(ValueError):
        parse_schedule(text)


def test_durations():
    assert parse_duration("1.5h30m500ms") == timedelta(hours=2, milliseconds=500)
    for text in ("", "1d", "10", "1h0"):
        with pytest.raises(ValueError):
            parse_duration(text)


@pytest.mark.parametrize("prefix", ["CRON_TZ", "TZ"])
def test_a_schedule_may_name_its_zone(prefix):
    berlin = window(schedule=f"{prefix}=Europe/Berlin 0 12 * * *")
    assert project_problems("shop", {"syncWindows": [berlin]}) == []
    assert is_closed(berlin)
    assert not is_closed(window(schedule=f"{prefix}=Europe/Berlin 0 10 * * *"))
    # Argo CD adds the offset of `timeZone` to it.
    assert is_closed(window(schedule=f"{prefix}=Europe/Berlin 0 14 * * *", timeZone="Europe/Berlin"))


@pytest.mark.parametrize("schedule", ["CRON_TZ=Europe/Berln 0 22 * * *", "CRON_TZ=../x 0 22 * * *", "CRON_TZ=UTC"])
def test_a_bad_zone_prefix_is_refused(schedule):
    (problem,) = project_problems("shop", {"syncWindows": [window(schedule=schedule)]})
    assert "five cron fields" in problem
