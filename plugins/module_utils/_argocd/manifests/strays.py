"""Signs that an object is missing from the input by accident, so that `exclusive` must not delete it."""

from __future__ import annotations

import os
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass

from ..._kube.batch import summary
from ..._kube.errors import InvalidInput, listing
from ..._kube.objects import Ref
from ..._kube.text import MAX_FILE_BYTES, decode, read_bytes
from .files import Sources, has_manifest_ending
from .reading import Manifest, from_text

# These show manifests as examples.
_PROSE = (".md", ".markdown", ".rst", ".adoc", ".html")
_MAX_OTHER_BYTES = 2**20
_NAME = re.compile(r"""\bname["']?: *["']?([a-z0-9.-]+)""")


@dataclass(frozen=True)
class Strays:
    # Files and folders of `src` that gave no manifest.
    empty: list[str]
    # The text of each file that `src` leaves out, if it may be a manifest.
    unread: dict[str, str]

    def __bool__(self) -> bool:
        return bool(self.empty or self.unread)


def find_strays(sources: Sources, manifests: Sequence[Manifest]) -> Strays:
    fruitful = {manifest.file for manifest in manifests}
    empty = [*sources.empty_folders, *(file for file in sources.files if file not in fruitful)]
    return Strays(empty, dict(_possible_manifests(sources)))


def check_strays(strays: Strays, stale: Collection[Ref], namespace: str) -> None:
    """`stale` is what `exclusive` is about to delete, and `namespace` the instance's."""
    if not stale:
        return
    by_name: dict[str, list[Ref]] = {}
    for ref in stale:
        by_name.setdefault(ref.name, []).append(ref)
    problems = [
        f"{path} still holds {listing(held)}, which 'exclusive' would delete, because 'src' does not include that "
        "file. Move it back or add it to 'src'. If the deletion is meant, remove the file."
        for path, text in strays.unread.items()
        if (held := _held(path, text, by_name, namespace))
    ]
    problems += [
        f"{path} holds no manifest, and 'exclusive' would delete {listing(stale)}. Restore its content. "
        "If the deletion is meant, remove it, also from 'src' if that names it."
        for path in strays.empty
    ]
    if problems:
        raise InvalidInput(summary(problems), errors=problems)


def _possible_manifests(sources: Sources) -> Iterator[tuple[str, str]]:
    for path in sources.left_out():
        is_named_so = has_manifest_ending(path)
        # Editors keep their copies hidden, under other endings.
        if path.lower().endswith(_PROSE) or (os.path.basename(path).startswith(".") and not is_named_so):
            continue
        try:
            text = decode(read_bytes(path, MAX_FILE_BYTES if is_named_so else _MAX_OTHER_BYTES), path)
        except InvalidInput:
            continue
        if "argoproj.io" in text or (is_named_so and ("resourceVersion" in text or not text.strip())):
            yield path, text


def _held(path: str, text: str, stale: Mapping[str, list[Ref]], namespace: str) -> list[Ref]:
    try:
        if defined := [manifest.ref(namespace) for manifest in from_text(text, path)]:
            return [ref for ref in defined if ref in stale.get(ref.name, ())]
    except InvalidInput:
        pass
    # Of a damaged or emptied file, only names are left to go by.
    names = {os.path.basename(path).rpartition(".")[0], *_NAME.findall(text)}
    return [ref for name in sorted(names) for ref in stale.get(name, ())]
