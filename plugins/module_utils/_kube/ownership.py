"""Which owner wrote an object, so that each removes only its own."""

from __future__ import annotations

from dataclasses import replace

from .errors import Failure
from .goals import Resource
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
