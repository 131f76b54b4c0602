"""Finds any of many secret values in a text, in time that does not grow with their number."""

from __future__ import annotations

import base64
import bisect
import json
import re
from collections.abc import Iterable, Iterator
from urllib.parse import quote, unquote

from .._kube.sensitive.forms import Span
from .._kube.sensitive.keys import is_word

# Whatever is no word is at least this long.
_HEAD = 6
_WORD_START = re.compile(r"(?:(?<!\w)|(?<=\\[nt]))\S")
# Long messages are shortened in the middle, where a secret may be.
_CUT = re.compile(r"(?<!\S)(\S*) … (?=(\S*))")
_SHORTEST_PIECE = 4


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
