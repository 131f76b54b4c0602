"""Cron schedules, as sync windows use them. What cannot be read raises ValueError."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from datetime import date, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("sun", "mon", "tue", "wed", "thu", "fri", "sat")
# Every schedule that fires at all does so within this many days.
_LONGEST_GAP = 8 * 366
_ZONE_PREFIX = re.compile(r"(?:CRON_)?TZ=([^ ]*) (.*)", re.DOTALL)


@dataclass(frozen=True)
class Schedule:
    minutes: list[int]
    hours: list[int]
    days: list[int]
    months: list[int]
    weekdays: list[int]
    # Where both the day of the month and the weekday are restricted, either one is enough.
    either_day: bool
    # The schedule's own, from a prefix.
    zone: tzinfo = timezone.utc

    def fires_on(self, day: date) -> bool:
        matches = (day.day in self.days, day.isoweekday() % 7 in self.weekdays)
        return day.month in self.months and (any(matches) if self.either_day else all(matches))

    def fired_within(self, span: timedelta, now: datetime, zone: tzinfo) -> bool:
        # Like Argo CD, with the zone's present offset for the whole span. It applies a prefix on top of that.
        shifted = now.astimezone(timezone.utc) + (now.astimezone(zone).utcoffset() or timedelta())
        local = shifted.astimezone(self.zone)
        for back in range(min(span.days + 2, _LONGEST_GAP)):
            day = local.date() - timedelta(days=back)
            if self.fires_on(day):
                midnight = datetime(day.year, day.month, day.day, tzinfo=self.zone)
                times = (midnight.replace(hour=h, minute=m) for h in self.hours for m in self.minutes)
                if any(timedelta() <= shifted - moment < span for moment in times):
                    return True
        return False


def split_zone(text: str) -> tuple[str, str]:
    """The zone that a prefix CRON_TZ= or TZ= names, or "", and the five fields."""
    match = _ZONE_PREFIX.fullmatch(text)
    return (match[1], match[2]) if match else ("", text)


def parse_window_schedule(text: str) -> Schedule:
    """A window's schedule may name its zone, which a CronJob's may not."""
    name, fields = split_zone(text)
    try:
        zone = timezone.utc if name in ("", "UTC", "Local") else ZoneInfo(name)
    except (KeyError, OSError):
        raise ValueError(text) from None
    return replace(parse_schedule(fields), zone=zone)


def parse_schedule(text: str) -> Schedule:
    minutes, hours, days, months, weekdays = text.lower().split()
    return Schedule(
        _field(minutes, 0, 59),
        _field(hours, 0, 23),
        _field(days, 1, 31),
        _field(months, 1, 12, _MONTHS),
        _field(weekdays, 0, 6, _WEEKDAYS),
        either_day=not _is_star(days) and not _is_star(weekdays),
    )


def _is_star(field: str) -> bool:
    return any(part in ("*", "?", "*/1", "?/1") for part in field.split(","))


def _field(text: str, lowest: int, highest: int, names: tuple[str, ...] = ()) -> list[int]:
    def number(word: str) -> int:
        return names.index(word) + lowest if word in names else int(word)

    values: set[int] = set()
    for part in text.split(","):
        span, slash, step = part.partition("/")
        first, dash, last = span.partition("-")
        if span in ("*", "?"):
            start, end = lowest, highest
        else:
            start = number(first)
            end = number(last) if dash else highest if slash else start
        if not lowest <= start <= end <= highest or (slash and int(step) < 1):
            raise ValueError(text)
        values.update(range(start, end + 1, int(step) if slash else 1))
    return sorted(values)
