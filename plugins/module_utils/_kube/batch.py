"""Many objects at once: one paged LIST, a local comparison, a rehearsal, then writes over a thread pool."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from .._base.errors import Conflict, Failure, Forbidden, MissingPrerequisite, NotFound, Unreachable, summary
from .._base.fields import Object
from .._base.threads import attempt_all, run_all, until_outage
from .client import Trim
from .goals import Goal, differs
from .objects import Kind, Ref, is_deleting, without_status
from .reconcile import reconcile, rehearse, stores_something, write
from .session import Change, Session

# Up to here, single GETs are cheaper than listing a namespace that may hold thousands.
_FEW = 8


@dataclass
class ChangeSet:
    changes: dict[Ref, Change] = field(default_factory=dict)
    errors: dict[Ref, Failure] = field(default_factory=dict)

    def names(self, action: str) -> list[str]:
        return [ref.name for ref, change in self.changes.items() if change.action == action]

    def raise_errors(self, **result: Any) -> None:
        if self.errors:
            raise Failure(
                summary(self.errors.values()), errors=[str(error) for error in self.errors.values()], **result
            )


def read_all(session: Session, refs: Iterable[Ref], trim: Trim = without_status) -> dict[Ref, Object]:
    """Those of `refs` that exist."""
    groups: dict[tuple[Kind, str | None], list[Ref]] = defaultdict(list)
    for ref in refs:
        groups[ref.kind, ref.namespace].append(ref)
    found: dict[Ref, Object] = {}
    singles: list[Ref] = []
    for (kind, namespace), members in groups.items():
        if len(members) <= _FEW:
            singles += members
            continue
        try:
            listed = {kind.ref_of(obj): obj for obj in session.client.list(kind, namespace, trim=trim)}
            found.update({ref: listed[ref] for ref in members if ref in listed})
        except Forbidden:
            singles += members
    objects = run_all(session.client.get, singles) if singles else []
    found.update({ref: trim(obj) for ref, obj in zip(singles, objects, strict=True) if obj})
    return found


@dataclass(frozen=True)
class _Write:
    goal: Goal
    current: Object | None
    wanted: Object | None


def reconcile_all(
    session: Session, *stages: Sequence[Goal], known: Mapping[Ref, Object] | None = None, trim: Trim = without_status
) -> ChangeSet:
    """Brings many objects to their goals, stage after stage.

    If any goal or rehearsal fails, nothing is written. A write that fails does not stop its own stage, but the later
    ones. Either way the failures are in the outcome: call `raise_errors`. An object may be in one stage only.
    """
    goals = [goal for stage in stages for goal in stage]
    stored = read_all(session, [goal.ref for goal in goals], trim) if known is None else known
    outcome = ChangeSet()
    writes = _plan(session, goals, stored, outcome)
    if not outcome.errors and any(stores_something(ref, item.wanted) for ref, item in writes.items()):
        session.check_preconditions()
    if not outcome.errors and (session.check_mode or len(writes) > 1):
        _rehearse(session, list(writes.values()), outcome)
    for stage in stages:
        if not outcome.errors:
            _write_all(session, [writes[goal.ref] for goal in stage if goal.ref in writes], stored, trim, outcome)
    return outcome


def _plan(session: Session, goals: list[Goal], stored: Mapping[Ref, Object], outcome: ChangeSet) -> dict[Ref, _Write]:
    writes = {}
    for goal in goals:
        current = stored.get(goal.ref)
        try:
            wanted = goal.wanted(current)
            is_due = _is_due(session, goal, current, wanted)
        except Unreachable:
            raise
        except Failure as failure:
            outcome.errors[goal.ref] = failure
            continue
        if is_due:
            writes[goal.ref] = _Write(goal, current, wanted)
        else:
            outcome.changes[goal.ref] = Change(goal.ref, current, None if wanted is None else current, changed=False)
    return writes


def _is_due(session: Session, goal: Goal, current: Object | None, wanted: Object | None) -> bool:
    if not differs(current, wanted, goal.rules) or (wanted is None and is_deleting(current)):
        return False
    return session.permits(goal.ref, current, wanted, goal.rules)


def _rehearse(session: Session, writes: list[_Write], outcome: ChangeSet) -> None:
    """One dry run for each distinct set of fields finds every misspelt one, at a fraction of a dry run for each."""
    by_shape = {
        (item.goal.ref.kind, item.goal.ref.namespace, _shape(item.wanted, item.goal.rules.data_keys)): item
        for item in reversed(writes)
    }
    samples = list(reversed(by_shape.values()))

    def dry_run(item: _Write) -> None:
        try:
            if session.check_mode:
                rehearse(session, item.goal.ref, item.current, item.wanted)
            else:
                write(session.client, item.goal.ref, item.current, item.wanted, dry_run=True)
        except MissingPrerequisite:
            raise
        except (Conflict, NotFound):
            # A controller wrote first. The fields are checked as well by rehearsing a creation.
            if item.wanted is not None and item.current is not None:
                # A trimmed status would not be valid.
                fresh = without_status({**item.wanted, **item.goal.ref.blank()})
                dry_run(replace(item, current=None, wanted=fresh))

    for item, result in zip(samples, attempt_all(dry_run, samples), strict=True):
        if isinstance(result, Failure):
            outcome.errors[item.goal.ref] = result


def _shape(value: Any, data_keys: frozenset[str]) -> Hashable:
    if isinstance(value, dict):
        kept = (key for key in value if key not in ("metadata", "data", "status") and key not in data_keys)
        return frozenset((key, _shape(value[key], data_keys)) for key in kept)
    if isinstance(value, list):
        return ("list", frozenset(_shape(item, data_keys) for item in value))
    return type(value).__name__


def _write_all(
    session: Session, writes: list[_Write], stored: Mapping[Ref, Object], trim: Trim, outcome: ChangeSet
) -> None:

    def carry_out(item: _Write) -> Change:
        if session.check_mode and not item.goal.ref.kind.defaulted:
            return Change(item.goal.ref, item.current, item.wanted, changed=True)
        change = reconcile(session.branch(), item.goal, stored)
        return replace(change, before=change.before and trim(change.before), after=change.after and trim(change.after))

    for item, result in zip(writes, attempt_all(until_outage(carry_out, []), writes), strict=True):
        if isinstance(result, Failure):
            outcome.errors[item.goal.ref] = result
        else:
            outcome.changes[item.goal.ref] = session.record(result)
