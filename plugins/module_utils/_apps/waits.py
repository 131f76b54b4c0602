"""What a task checks before it deploys, and waits for afterwards."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._base.errors import Failure, TimedOut
from .._base.fields import Object, dig
from .._kube.goals import Goal, differs
from .._kube.objects import Ref
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._model.application import is_automated, sources_digest
from .._model.normalisation import without_zero_values
from .._model.sync import Asked, SyncPlan, SyncResult, failures_message
from .._task.options import ApiUser, option
from .monitor import Monitor
from .sync_holds import still_held
from .undoing import undone_by_owners
from .windows import check_windows


@dataclass(frozen=True, kw_only=True, repr=False)
class WaitOptions(ApiUser):
    """What a task that waits for Applications accepts on the way."""

    accept_suspended: bool = option(
        "Let a wait take the health Suspended, as of a paused Deployment, for a success. Otherwise it fails at once.",
        default=False,
    )
    confirm_deletion: bool = option(
        "Confirm a prune that C(Prune=confirm) holds while the task waits, also in an operation that was running "
        "before. Where the task deletes an Application, also confirm what C(Delete=confirm) holds.",
        "Otherwise a task that waits fails at once, and the operation stays paused.",
        default=False,
    )

    @property
    def wait_plan(self) -> SyncPlan:
        return SyncPlan("wait", accept_suspended=self.accept_suspended, confirm_deletion=self.confirm_deletion)


def check_deployable(session: Session, goals: Iterable[Goal], stored: Mapping[Ref, Object], namespace: str) -> None:
    """Before writing Applications that the task will wait for. Raises where that wait could not succeed."""
    changes = []
    for goal in goals:
        # The write reports a goal that fails.
        with suppress(Failure):
            before = stored.get(goal.ref)
            after = goal.wanted(before)
            changes.append(Change(goal.ref, before, after, changed=differs(before, after, goal.rules)))
    moved = [change.after for change in changes if change.after and _target(change.before) != _target(change.after)]
    for manual in (False, True):
        chosen = [one for one in moved if is_automated(dig(one, "spec", "syncPolicy")) != manual]
        check_windows(session, chosen, namespace, manual=manual)


def _target(application: Object | None) -> tuple[str, Object]:
    spec = dig(application, "spec", default={})
    return sources_digest(spec), without_zero_values(spec.get("destination"))


def wait_applied(
    session: Session,
    changes: Iterable[Change],
    deadline: Deadline,
    namespace: str | None = None,
    /,
    *,
    plans: Mapping[Ref, SyncPlan] | None = None,
    **result: Any,
) -> dict[Ref, SyncResult]:
    """Waits until each is Synced and Healthy by a fresh comparison, with the spec that its Change left.

    `namespace` is the instance's, and `plans` may give options of the wait.
    Where the task changed the sources and auto-sync sees nothing to do, it starts the sync that runs the hooks.
    """
    if session.check_mode:
        return {}
    present = [change for change in changes if change.after]

    def check_owners() -> None:
        undone = undone_by_owners(session, present, deadline, namespace)
        raise_failures([SyncResult(ref, None, failure=text) for ref, text in undone.items()], len(present), **result)

    check_owners()
    waits = {}
    for change in present:
        before, after = (sources_digest(dig(one, "spec", default={})) for one in (change.before, change.after))
        plan = (plans or {}).get(change.ref, SyncPlan("wait"))
        waits[change.ref] = replace(plan, asked=Asked.of(change.after or {}), completes_auto_sync=before != after)
    if not waits:
        return {}
    with Monitor(session, waits) as monitor:
        ended = still_held(session, monitor, waits, deadline)
        ended |= monitor.run({ref: plan for ref, plan in waits.items() if ref not in ended}, deadline)
    # A parent's first answer can come from a cache that had not seen the write.
    check_owners()
    raise_failures([one for one in ended.values() if one.failure], len(ended), **result)
    return ended


def raise_failures(failed: Sequence[SyncResult], total: int, /, **result: Any) -> None:
    if failed:
        kind = TimedOut if all(one.timed_out for one in failed) else Failure
        details = {"errors": [item.failure for item in failed], "failed_names": [item.ref.name for item in failed]}
        raise kind(failures_message(failed, total), **{**result, **details})
