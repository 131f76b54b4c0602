"""A fleet.yml as text that people and Ansible read alike, and whether somebody has edited one."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from ..._base.files import short_digest

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

_WIDTH = 120
_JINJA = re.compile(r"\{[{%#]|\A#jinja2:")
# Text to PyYAML, but not to the parsers of editors and of Kubernetes.
_AMBIGUOUS = re.compile(r"[yYnN]|[-+]?(?:0o[0-7]+|[\d._]+(?:[eE][-+]?\d+)?)")
# The next one that somebody types there may be 1.10.
_REVISIONS = ("revision", "targetRevision")
_TEXT = "tag:yaml.org,2002:str"
_CHECKSUM = "# Checksum, by which a later export sees edits: "


@dataclass
class FleetVariable:
    name: str
    # Empty for one that is only commented on.
    value: Any
    comments: list[str] = field(default_factory=list)
    # For a list: the comments on each item, by its position.
    item_comments: dict[int, list[str]] = field(default_factory=dict)


def render(origin: str, variables: Iterable[FleetVariable]) -> str:
    parts = [_origin_line(origin)]
    for variable in variables:
        if variable.value or variable.comments:
            # After a block that keeps its empty lines, one more would be part of it.
            parts += ["" if parts[-1].endswith("\n\n") else "\n", *_parts(variable)]
    body = "".join(parts)
    return f"---\n{_CHECKSUM}{short_digest(body)}\n{body}"


def is_unedited(text: str) -> bool:
    checksum, _newline, body = text.removeprefix(f"---\n{_CHECKSUM}").partition("\n")
    return checksum == short_digest(body)


def is_from(text: str, origin: str) -> bool:
    return _origin_line(origin) in text


def _origin_line(origin: str) -> str:
    return f"# Exported from {origin}.\n"


def _parts(variable: FleetVariable) -> Iterator[str]:
    yield from _comments(variable.comments, "")
    if variable.value and isinstance(variable.value, list):
        yield f"{variable.name}:\n"
        # Item by item, since the nodes of a whole list would take many times its memory.
        for position, item in enumerate(variable.value):
            yield from _comments(variable.item_comments.get(position, ()), "  ")
            yield _dump({variable.name: [item]}).partition("\n")[2]
    elif variable.value:
        yield _dump({variable.name: variable.value})


def _comments(comments: Iterable[str], indent: str) -> Iterator[str]:
    for comment in comments:
        line = "".join(character if character.isprintable() else " " for character in comment)
        for part in textwrap.wrap(line, _WIDTH - 2 - len(indent), break_long_words=False, break_on_hyphens=False):
            yield f"{indent}# {part}\n"


def _dump(value: Any) -> str:
    text: str = yaml.dump(value, Dumper=_dumper(), sort_keys=False, allow_unicode=True, width=2**30)
    return text.removesuffix("...\n") if text.endswith("\n...\n") else text


def _fits_a_block(text: str) -> bool:
    """libyaml takes a tab at the start for indentation."""
    return "\n" in text and bool(text.strip()) and text[0] != "\t" and re.sub("[\n\t]", "", text).isprintable()


@cache
def _dumper() -> Any:
    class _Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: Any) -> bool:
            return True

        def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
            super().increase_indent(flow, False)

        def choose_scalar_style(self) -> str:
            style: str = super().choose_scalar_style()
            return '"' if style == "'" else style

        def analyze_scalar(self, scalar: str) -> Any:
            # PyYAML would put a whole script on one line for one tab, or one space at the end of a line.
            analysis = super().analyze_scalar(scalar)
            analysis.allow_block = _fits_a_block(scalar)
            return analysis

    _Dumper.add_representer(str, _text_node)
    _Dumper.add_representer(dict, _map_node)
    return _Dumper


def _text_node(dumper: Any, text: str) -> Any:
    is_template = _JINJA.search(text)
    is_quoted = is_template or _AMBIGUOUS.fullmatch(text) or not text.isprintable()
    style = "|" if _fits_a_block(text) else '"' if is_quoted else None
    return dumper.represent_scalar("!unsafe" if is_template else _TEXT, text, style)


def _map_node(dumper: Any, mapping: dict[str, Any]) -> Any:
    node = dumper.represent_dict(mapping)
    for key, value in node.value:
        # Ansible evaluates no key.
        key.tag = _TEXT
        if key.value in _REVISIONS and value.tag == _TEXT and not value.style:
            value.style = '"'
    return node
