"""Which owner wrote an object, so that each removes only its own."""

from __future__ import annotations

from dataclasses import replace

from .errors import Failure
from .goals import Edit, Goal, Resource
from .objects import PREFIX, Object, labels_of

OWNER = f"{PREFIX}owner"


def owner_of(obj: Object | None) -> str | None:
    return labels_of(obj).get(OWNER)


def owned(resource: Resource, owner: str, *, adopt: bool = False) -> Resource:
    """The same resource, marked as `owner`'s. The mark is outside the record, so other tasks leave it alone."""

    def claim(current: Object | None, wanted: Object) -> None:
        other = owner_of(current)
        if other not in (None, owner) and not adopt:
            raise Failure(
                f"{resource.ref} belongs to the owner '{other}', not '{owner}'. "
                "Rename it, or set 'adopt: true' to take it over."
            )
        wanted["metadata"].setdefault("labels", {})[OWNER] = owner

    return replace(resource, adjust=(*resource.adjust, claim))


def unless_adopted(goal: Goal, seen: Object | None) -> Edit:
    """A removal was decided for the object as `seen`, and must not go ahead once another owner has taken it."""

    def guarded(current: Object | None) -> Object | None:
        if owner_of(current) not in (None, owner_of(seen)):
            raise Failure(
                f"The owner '{owner_of(current)}' has just taken {goal.ref}, so it stays. Run the task again."
            )
        return goal.wanted(current)

    return Edit(goal.ref, guarded, goal.rules)
