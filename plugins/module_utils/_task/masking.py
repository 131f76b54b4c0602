"""Keeps secrets out of all output, and leaves names, labels, URLs and paths as they are."""

from __future__ import annotations

import base64
import bisect
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any
from urllib.parse import quote, unquote

from .._base.fields import Object
from .._kube.objects import decoded
from .options import Spec
from .sensitive.forms import (
    MASK,
    Span,
    follows_set_flag,
    is_name,
    is_placeholder,
    is_random,
    is_secret_key,
    is_word,
    may_hold_secret,
    secret_spans,
)
from .sensitive.places import (
    MAX_NESTING,
    Place,
    Search,
    children,
    is_data,
    leaves,
    open_keys,
    place_of,
    scalars_of,
)
from .sensitive.yaml_text import YamlText

CHANGED = " (changed)"

_LOGIN_AND_QUERY = re.compile(r"(?<=://)[^/\s]*@|\?.*")
# What joins a word to a longer name, path or URL.
_JOINED_BEFORE = re.compile(r"(?:(?<!\\)\w|[/@]|\w[.-])\Z")
_JOINED_AFTER = re.compile(r"[\w/]|[.-]\w|://")
_SEGMENT_BEFORE = re.compile(r"(?:/|\w[.-])\Z")
_SEGMENT_AFTER = re.compile(r"/|[.-]\w")
# How messages, ours and Kubernetes', lead up to a name.
_NOUN = re.compile(
    r"""(?:\b(?:namespace|context|cluster|project|wave|rollout|application|account|owner|name) \\?["']?|"""
    r"""secrets? \\?")\Z""",
    re.IGNORECASE,
)

# Whatever is no word is at least this long.
_HEAD = 6
_WORD_START = re.compile(r"(?:(?<!\w)|(?<=\\[nt]))\S")
# Long messages are shortened in the middle, where a secret may be.
_CUT = re.compile(r"(?<!\S)(\S*) … (?=(\S*))")
_SHORTEST_PIECE = 4


def secrets_in(given: Any, spec: Spec) -> Iterator[str]:
    """Secret values in options that are not validated yet, so under misspelt keys too."""
    return _in_options(given, spec, Search())


def _in_options(given: Any, spec: Spec, search: Search) -> Iterator[str]:
    for options in given if isinstance(given, list) else [given]:
        for key, value in options.items() if isinstance(options, dict) else ():
            option = spec.get(key, {})
            if option.get("no_log") or (key not in spec and is_secret_key(str(key))):
                yield from (item for item, place in leaves(value, Place.OPAQUE) if isinstance(item, str))
            elif key == "each" or "options" in option:
                yield from _in_options(value, option.get("options", spec), search)
            else:
                # An option that is not marked holds no secret itself, whatever its name.
                place = Place.FREE if key == "kubeconfig" else place_of(str(key), value, Place.RESULT)
                yield from search.in_value(value, Place.RESULT if place is Place.SECRET else place)


class Masker:
    """Masks by structure, and hides each value that it has masked wherever else it is quoted.

    A secret such as "git" also stands in names by chance. There a mask would break the name, and give the secret away.
    """

    def __init__(self, secrets: Iterable[str], options: Any = None) -> None:
        """The names among the task's `options` stay readable in messages."""
        self._known = KnownSecrets()
        self._search = Search()
        self._options = options
        self._names: set[str] = set()
        self._in_names: set[str] | None = None
        # Large results repeat the same few values.
        self._texts: dict[tuple[str, Place], str] = {}
        self.hide(secrets)

    def hide(self, secrets: Iterable[str]) -> None:
        if self._known.add(secrets):
            self._in_names = None
            self._texts.clear()

    def learn(self, value: Any, place: Place = Place.RESULT) -> None:
        """Takes note of the secrets and the names in data that is to be shown."""
        found: list[str] = []
        for item, here in leaves(value, place):
            found += self._search.in_scalar(item, here)
            if _is_identifier(item, here) and item not in self._names:
                self._names.add(item)
                self._in_names = None
        self.hide(found)

    def value(self, value: Any) -> Any:
        self.learn(value)
        return self.masked(value)

    def text(self, text: str) -> str:
        self.learn(text, Place.MESSAGE)
        return self._text(text, Place.MESSAGE)

    def masked(self, value: Any, place: Place = Place.RESULT) -> Any:
        """As `value`, for data that was learnt before."""
        if isinstance(value, str):
            return self._text(value, place)
        if isinstance(value, dict):
            if _is_secret(value):
                return self._secret(readable(value), place)
            return {key: self.masked(item, here) for key, item, here in children(value, place)}
        if isinstance(value, (list, tuple)):
            return [self.masked(item, here) for index, item, here in children(value, place)]
        if value is None or isinstance(value, bool):
            return value
        # YAML reads an unquoted password of digits as a number.
        is_known = place is Place.FREE and len(str(value)) > 5 and str(value) in self._known
        return MASK if is_known or place in (Place.SECRET, Place.OPAQUE) else value

    def _secret(self, secret: Object, place: Place) -> Object:
        shown = open_keys(secret)
        data = {
            key: self.masked(text, Place.NAME) if key in shown else text if text == MASK + CHANGED else MASK
            for key, text in secret["stringData"].items()
        }
        return {
            key: data if key == "stringData" else self.masked(item, here) for key, item, here in children(secret, place)
        }

    def _text(self, text: str, place: Place, nesting: int = 0) -> str:
        if place is Place.LABEL or (place is Place.NAME and "://" not in text and "?" not in text):
            return text
        # A module's result is masked again on the controller, which alone knows what came from a vault.
        if text.endswith(CHANGED) and MASK in text:
            return self._text(text.removesuffix(CHANGED), place, MAX_NESTING) + CHANGED
        if place in (Place.SECRET, Place.OPAQUE):
            return text if is_placeholder(text) else MASK
        if (text, place) not in self._texts:
            self._texts[text, place] = self._clean(text, place, nesting)
        return self._texts[text, place]

    def _clean(self, text: str, place: Place, nesting: int) -> str:
        if is_data(place) and text in self._known:
            return MASK
        spans = list(self._quoted(text, place))
        if not (spans or may_hold_secret(text)):
            return text
        if is_data(place) and nesting < MAX_NESTING and (parsed := YamlText(text)).documents:
            scalars = (
                (scalar, self._text(str(scalar), here, nesting + 1)) for scalar, here in scalars_of(parsed, place)
            )
            text = parsed.replaced([(scalar, new) for scalar, new in scalars if new != scalar])
            # A secret may also be several lines of it.
            return _covered(
                text, [(start, end) for start, end in self._known.long_ones(text) if " " in text[start:end]]
            )
        spans += secret_spans(text, is_message=not is_data(place), in_settings=place is not Place.FREE)
        return _covered(text, spans)

    def _quoted(self, text: str, place: Place) -> Iterator[Span]:
        """Where known secrets stand, other than by chance."""
        is_prose = place is Place.MESSAGE or (place is Place.RESULT and " " in text)
        for start, end in self._known.long_ones(text):
            if not (self._is_in_name(text, start, end, place) or (is_prose and self._is_mention(text, start, end))):
                yield start, end
        if is_prose or is_data(place):
            for start, end in self._known.words(text):
                if not (_is_joined(text, start, end) or (is_prose and self._is_mention(text, start, end))):
                    yield start, end
            yield from self._known.pieces(text)

    def _is_in_name(self, text: str, start: int, end: int, place: Place) -> bool:
        """Whether a long secret is here a part of a name, a path or a URL."""
        secret = text[start:end]
        if secret in self._secrets_in_names():
            return _is_joined(text, start, end) or (secret == text and not is_data(place))
        is_segment = _SEGMENT_BEFORE.search(text[max(0, start - 2) : start]) or _SEGMENT_AFTER.match(text, end)
        return bool(is_segment) and text[end : end + 1] != "@" and is_name(secret) and not is_data(place)

    def _is_mention(self, text: str, start: int, end: int) -> bool:
        """Whether a message speaks of something that has the secret as its name."""
        secret = text[start:end]
        if is_random(secret) or follows_set_flag(text, start):
            return False
        is_known_name = secret in self._names or secret in self._stated_names
        return is_known_name or (is_name(secret) and bool(_NOUN.search(text[max(0, start - 20) : start])))

    @cached_property
    def _stated_names(self) -> set[str]:
        return {item for item, place in leaves(self._options, Place.RESULT) if _is_identifier(item, place)}

    def _secrets_in_names(self) -> set[str]:
        if self._in_names is None:
            names = (_LOGIN_AND_QUERY.sub("", name) for name in self._names | self._stated_names)
            found = {name[start:end] for name in names for start, end in self._known.long_ones(name)}
            self._in_names = {secret for secret in found if not is_random(secret)}
        return self._in_names


def _is_identifier(value: Any, place: Place) -> bool:
    return place is Place.NAME and isinstance(value, str)


def _is_joined(text: str, start: int, end: int) -> bool:
    before = text[max(0, start - 2) : start]
    # In git@host it is the user, and in user:git@host the password.
    is_user = text[end : end + 1] == "@" and not before.endswith(":")
    return is_user or bool(_JOINED_BEFORE.search(before) or _JOINED_AFTER.match(text, end))


def _covered(text: str, spans: Iterable[Span]) -> str:
    parts: list[str] = []
    position = 0
    for start, end in sorted(spans):
        if start > position or not parts:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join(parts) + text[position:]


def _is_secret(value: Mapping[str, Any]) -> bool:
    return value.get("kind") == "Secret" and any(isinstance(value.get(key), dict) for key in ("data", "stringData"))


def readable(obj: Object) -> Object:
    """A Secret with its data decoded. Not yet masked."""
    if not _is_secret(obj):
        return obj
    try:
        data = decoded(obj)
    except (AttributeError, TypeError, ValueError):
        data = dict.fromkeys(obj["data"], MASK) if isinstance(obj["data"], dict) else {}
    rest = {key: value for key, value in obj.items() if key != "data"}
    stated = obj.get("stringData")
    return {**rest, "stringData": {**data, **(stated if isinstance(stated, dict) else {})}}


class KnownSecrets:
    def __init__(self) -> None:
        self._given: set[str] = set()
        self._forms: set[str] = set()
        self._word_lengths: set[int] = set()
        self._lengths_by_head: dict[str, set[int]] = {}
        self._ends: tuple[list[str], list[str]] | None = None

    def __contains__(self, text: str) -> bool:
        return text in self._forms

    def add(self, secrets: Iterable[str]) -> bool:
        """Whether any of them is new."""
        new = set(secrets) - self._given
        self._given |= new
        for form in {form for secret in new for form in _forms(secret) if form.strip()}:
            self._forms.add(form)
            self._ends = None
            if is_word(form):
                self._word_lengths.add(len(form))
            else:
                self._lengths_by_head.setdefault(form[:_HEAD], set()).add(len(form))
        return bool(new)

    def long_ones(self, text: str) -> Iterator[Span]:
        heads = self._lengths_by_head
        for start in [at for at in range(len(text) - _HEAD + 1) if text[at : at + _HEAD] in heads] if heads else ():
            for length in heads[text[start : start + _HEAD]]:
                if start + length <= len(text) and text[start : start + length] in self._forms:
                    yield start, start + length

    def words(self, text: str) -> Iterator[Span]:
        """Short secrets, where a word starts with one."""
        for start in [match.start() for match in _WORD_START.finditer(text)] if self._word_lengths else ():
            for length in self._word_lengths:
                if start + length <= len(text) and text[start : start + length] in self._forms:
                    yield start, start + length

    def pieces(self, text: str) -> Iterator[Span]:
        """What shortening has left of a secret, on either side of the cut."""
        for match in _CUT.finditer(text) if " … " in text else ():
            if self._ends is None:
                parts = {part for form in self._forms if not is_word(form) for part in form.split()}
                self._ends = sorted(parts), sorted(part[::-1] for part in parts)
            if length := _longest_start(match[1], self._ends[0]):
                yield match.end(1) - length, match.end(1)
            if length := _longest_start(match[2][::-1], self._ends[1]):
                yield match.start(2), match.start(2) + length


def _longest_start(word: str, ordered: list[str]) -> int:
    """The length of the longest end of `word` that one of `ordered` starts with."""
    for length in range(min(len(word), 1000), _SHORTEST_PIECE - 1, -1):
        index = bisect.bisect_left(ordered, word[-length:])
        if index < len(ordered) and ordered[index].startswith(word[-length:]):
            return length
    return 0


def _forms(secret: str) -> set[str]:
    """As given, and as tools write it: in base64, URLs, JSON, Helm's arguments, and on one line or line by line."""
    texts = {secret, secret.strip(), secret.replace(",", "\\,")}
    raws = {secret.encode(errors="replace"), secret.strip().encode(errors="replace")}
    forms = {base64.b64encode(raw).decode() for raw in raws} | {quote(raw, safe="") for raw in raws}
    forms |= {json.dumps(text, ensure_ascii=escaped)[1:-1] for text in texts for escaped in (True, False)}
    lines = (line.strip() for line in secret.splitlines() if not line.startswith("-----"))
    return {*texts, *forms, unquote(secret), " ".join(secret.split()), *(line for line in lines if len(line) >= 12)}
