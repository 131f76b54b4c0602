"""Argo CD's patterns for names and namespaces, and its way to compare repository URLs."""

from __future__ import annotations

import re
from functools import lru_cache
from urllib.parse import urlsplit

from .._base.errors import InvalidInput
from .._base.keys import visible

_GLOB_PART = re.compile(r"\\.|\*\*|\[[^\]]+\]|.", re.DOTALL)
_REMEMBERED_MOVES = 1000

_SSH = re.compile(r"(ssh://)?[^/:]*@[^@]+")
_WITH_PASSWORD = re.compile(r"://[^/@:]*:(?![0-9]+/).*@")


def matches_namespace(pattern: str, namespace: str, *, in_doubt: bool = False) -> bool:
    """A name, a glob, or a regular expression between slashes. Python cannot read all of those that Argo CD can."""
    if not (len(pattern) > 1 and pattern.startswith("/") and pattern.endswith("/")):
        return glob_matches(pattern, namespace)
    try:
        return re.search(pattern[1:-1], namespace) is not None
    except re.error:
        return in_doubt


def glob_matches(pattern: str, text: str, separator: str = "") -> bool:
    """`*` stops at `separator`, `**` does not, and `{a,b}` is a choice. A broken pattern matches nothing."""
    glob = _compiled(pattern, separator)
    return bool(glob and glob.matches(text))


@lru_cache(maxsize=1024)
def _compiled(pattern: str, separator: str) -> _Glob | None:
    try:
        return _Glob(pattern, separator)
    except re.error:
        return None


class _Glob:
    """Follows all readings of a pattern side by side. One regular expression would try them in turn, exponentially."""

    def __init__(self, pattern: str, separator: str) -> None:
        parts = _GLOB_PART.findall(pattern)
        one = f"[^{re.escape(separator)}]" if separator else "."
        wildcards = {"**": ".", "*": one, "?": one}
        # For a position in the pattern: the characters that it takes, and the position after them.
        self._steps: dict[int, tuple[re.Pattern[str], int]] = {}
        # The positions that it leads to without a character.
        self._skips: dict[int, list[int]] = {}
        # For each open brace, its position and those of its commas.
        braces: list[list[int]] = []
        for position, part in enumerate(parts):
            if part == "{":
                braces.append([position])
            elif braces and part == ",":
                braces[-1].append(position)
            elif braces and part == "}":
                opening, *commas = braces.pop()
                self._skips[opening] = [start + 1 for start in (opening, *commas)]
                self._skips.update({end: [position + 1] for end in (*commas, position)})
            else:
                characters = re.compile(wildcards.get(part) or _characters(part), re.DOTALL)
                self._steps[position] = (characters, position if part[0] == "*" else position + 1)
                if part[0] == "*":
                    self._skips[position] = [position + 1]
        if braces:
            raise re.error("a brace is not closed")
        self._end = len(parts)
        self._start = self._reachable([0])
        self._moves: dict[tuple[frozenset[int], str], frozenset[int]] = {}

    def matches(self, text: str) -> bool:
        positions = self._start
        for character in text:
            if (following := self._moves.get((positions, character))) is None:
                steps = (self._steps[position] for position in positions if position in self._steps)
                following = self._reachable([after for characters, after in steps if characters.match(character)])
                if len(self._moves) < _REMEMBERED_MOVES:
                    self._moves[positions, character] = following
            if not (positions := following):
                return False
        return self._end in positions

    def _reachable(self, pending: list[int]) -> frozenset[int]:
        found: set[int] = set()
        while pending:
            if (position := pending.pop()) not in found:
                found.add(position)
                pending += self._skips.get(position, ())
        return frozenset(found)


def _characters(part: str) -> str:
    if not (part.startswith("[") and len(part) > 1):
        return re.escape(part[-1])
    members = re.escape(part[1:-1].removeprefix("!")).replace("\\-", "-")
    return f"[^{members}]" if part[1] == "!" else f"[{members}]"


def is_ssh(url: str) -> bool:
    return url.lower().startswith("ssh://") or bool(_SSH.fullmatch(url))


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def normal_url(url: str, *, any_protocol: bool = False) -> str:
    """A repository's URL as Argo CD compares it: the protocol, the user and a trailing slash all count.

    With `any_protocol` they do not, so that one repository has one form however it is reached.
    """
    url = url.strip().lower()
    place = url.rstrip("/").rstrip() if any_protocol else url
    if _SSH.fullmatch(place) and not place.startswith("ssh://"):
        place = place.replace(":", "/", 1)
    place = place.removesuffix(".git").removeprefix("ssh://")
    if not (any_protocol and (is_ssh(url) or is_http(place))):
        return place
    authority, slash, path = place.split("://", 1)[-1].partition("/")
    # Any port of SSH leads to the same repositories as the web's usual ones.
    port = r":(80|443)$" if is_http(place) else r":[0-9]+$"
    return re.sub(port, "", authority.rpartition("@")[2]) + slash + path.lstrip("/")


def clean_url(text: str) -> str:
    url = visible(text).strip()
    if _WITH_PASSWORD.search(url):
        raise InvalidInput("'url' holds a password, which Argo CD would show to everyone. Move it to 'credentials'.")
    try:
        # Reading the port checks it.
        valid = urlsplit(url).port != 0 if "://" in url else bool(url)
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InvalidInput(
            f"'url' {url!r} is not a repository's URL. Write it like https://git.example.com/team/config.git, "
            "git@git.example.com:team/config.git or ssh://git@git.example.com:2222/team/config.git."
        )
    return url
