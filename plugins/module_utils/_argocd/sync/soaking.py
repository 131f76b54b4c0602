"""What spoils a soak. Pure."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping
from dataclasses import replace

from ..._kube.objects import Ref
from .judging import describe_health, health_advice, health_of
from .messages import failure_message
from .plan import Outcome
from .state import State


def losses(
    watched: Mapping[Ref, Outcome | None], seen: Iterable[tuple[Ref, State | None]], may_suspend: Container[Ref] = ()
) -> list[Outcome]:
    """The outcomes so far of those that were seen without their health, as failures."""
    found = {}
    for ref, state in seen:
        if ref not in watched:
            continue
        if state is None or state.deleting:
            deleted = spoilt(ref, watched[ref], state, "it was deleted during the soak", "Find out by whom.")
            found[ref] = replace(deleted, gone=True)
        elif (health := health_of(state, existing_only=state.sync != "Synced")) != "Healthy":
            if health == "Suspended" and ref in may_suspend:
                continue
            cause = f"during the soak, {describe_health(state, health)}"
            found[ref] = spoilt(ref, watched[ref], state, cause, health_advice(state))
    return list(found.values())


def spoilt(ref: Ref, earlier: Outcome | None, state: State | None, cause: str, advice: str) -> Outcome:
    return replace(earlier or Outcome(ref, state), state=state, failure=failure_message(ref, state, cause, advice))
