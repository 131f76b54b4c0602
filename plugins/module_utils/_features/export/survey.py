"""What may go into the file: nothing of another owner's and no secret. It notes what stays out, and why."""

from __future__ import annotations

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from ..._apps.owners import find_owners, generating_set
from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, maps_at, same
from ..._kube.goals import owner_of
from ..._kube.objects import PREFIX, Ref, annotations_of, is_deleting, labels_of
from ..._kube.session import Session
from ..._model.kinds import PREVIEW
from ..._task.masking import Masker
from ..._task.sensitive.forms import holds_secret, is_placeholder
from ..._task.sensitive.places import Place

HOLDS_SECRET = "may hold a secret"
REWRITTEN = "a run would store it in another form"

_TENANTS_LOGIN = f"{PREFIX}used-by"
_MOST_REASONS = 20
_LONGEST_REASON = 240
# Whoever knows a webhook's address may post to it. Masking knows only those of a few services.
_TOKEN = r"(?:[0-9a-f]{8}-[0-9a-f-]{27}|(?<![a-z0-9])(?=[a-z]*\d)[a-z0-9]{16})"
_ADDRESS_WITH_TOKEN = re.compile(rf"https?://[^/?\s\"]+[/?][^\s\"\\]{{0,300}}?{_TOKEN}", re.IGNORECASE)
_NEAR = 60
# Masking leaves a path alone, and a template's webhook has its address as one. `$` and `{` start a reference.
_PARAMETER = re.compile(r"[?&]([\w.-]+)=([^${&\s\"'\\][^&\s\"'\\]*)")
_BOT_PATH = re.compile(r"/bot\d+:[\w-]{30}")
_COLLECTOR_LOGIN = re.compile(r"otlp[._-]headers", re.IGNORECASE)


class Survey:
    def __init__(self, session: Session, namespace: str, objects: Mapping[Ref, Object]) -> None:
        self._objects = objects
        # Generated Applications are settled without a request.
        asked = {ref: obj for ref, obj in objects.items() if not generating_set(obj)}
        self._owners = find_owners(session, namespace, asked)
        self._masker = Masker(session.runtime.secrets)
        # By variable and reason.
        self._left_out: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))

    def check_unowned(self, ref: Ref) -> None:
        """For an object that the file states whole."""
        obj = self._objects[ref]
        if is_deleting(obj):
            raise InvalidInput("being deleted")
        if PREVIEW in labels_of(obj):
            raise InvalidInput("a preview's copy")
        if maker := _made_by(obj):
            raise InvalidInput(f"made by {maker}")
        if owner := owner_of(obj):
            raise InvalidInput(f"written by the owner '{owner}'")
        if _TENANTS_LOGIN in annotations_of(obj):
            raise InvalidInput("written for tenants")
        if ref in self._owners:
            raise InvalidInput(f"managed by {self._owners[ref]}")

    def check_field_unowned(self, ref: Ref, *path: str) -> None:
        if ref in self._owners and self._owners[ref].owns(*path):
            raise InvalidInput(f"managed by {self._owners[ref]}")

    def check_public(self, key: str, value: Any, *, is_service: bool = False) -> None:
        """For a key of a ConfigMap. Any address of a notification service counts as a webhook's."""
        if self.split_secrets({"data": {key: value}})[1] or (is_service and _ADDRESS_WITH_TOKEN.search(str(value))):
            raise InvalidInput(HOLDS_SECRET)

    def split_secrets(self, fields: Object) -> tuple[Object, list[str]]:
        """The fields without those that hold a secret, and the paths of these. A merge replaces a list whole."""
        paths: list[str] = []

        def public(plain: Object, masked: Object, base: str) -> Object:
            kept = {}
            for key, value in plain.items():
                if value and isinstance(value, dict) and isinstance(masked.get(key), dict):
                    if inner := public(value, masked[key], f"{base}{key}."):
                        kept[key] = inner
                elif same(value, masked.get(key)) and not _escapes_masking(f"{base}{key}", value):
                    kept[key] = value
                else:
                    paths.append(f"{base}{key}")
            return kept

        # The first learns from this object alone: its password "postgres" must not take that word out of all others.
        return public(fields, self._masker.masked(Masker(()).value(fields)), ""), paths

    def masked(self, text: str) -> str:
        self._masker.learn(text, Place.SETTING)
        return str(self._masker.masked(text, Place.SETTING))

    @contextmanager
    def attempt(self, variable: str, subject: str) -> Iterator[None]:
        """What the block refuses is left out, for that reason."""
        try:
            yield
        except Failure as failure:
            if not is_refusal(failure):
                raise
            self.leave_out(variable, subject, str(failure))

    def leave_out(self, variable: str, subject: str, reason: str) -> None:
        self._left_out[variable][reason].append(subject)

    def brief(self, reason: str) -> str:
        return textwrap.shorten(self._masker.text(reason), _LONGEST_REASON, placeholder=" …").rstrip(".")

    def notes(self, variable: str) -> list[str]:
        reasons = list(self._left_out[variable].items())
        notes = [f"{listing(subjects)}: {self.brief(reason)}." for reason, subjects in reasons[:_MOST_REASONS]]
        if rest := [subject for reason, subjects in reasons[_MOST_REASONS:] for subject in subjects]:
            notes.append(f"{listing(rest)}: for other reasons.")
        return notes


def is_refusal(failure: Failure) -> bool:
    """Of the content, unlike trouble with a request."""
    return type(failure) in (Failure, InvalidInput)


def _made_by(obj: Object) -> str:
    return " and ".join(f"{one['kind']} {one['name']}" for one in maps_at(obj, "metadata", "ownerReferences"))


def _escapes_masking(path: str, value: Any) -> bool:
    text = f"{path} {json.dumps(value)}"
    if _COLLECTOR_LOGIN.search(text) or _BOT_PATH.search(text):
        return True
    if any(holds_secret(key, given) and not is_placeholder(given) for key, given in _PARAMETER.findall(text)):
        return True
    addresses = _ADDRESS_WITH_TOKEN.finditer(text)
    return any("hook" in text[max(0, found.start() - _NEAR) : found.end()].lower() for found in addresses)
