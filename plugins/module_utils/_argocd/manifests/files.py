"""The files that `src` names, and those beside them that it leaves out."""

from __future__ import annotations

import glob
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ..._kube.errors import InvalidInput
from ..._kube.runtime import Runtime

_ENDINGS = (".yaml", ".yml", ".json")
_WILDCARD = re.compile(r"[*?\[]")


@dataclass(frozen=True)
class Sources:
    # In the stated order, each file once.
    files: list[str]
    # The stated folders, and for each glob the folder before its first wildcard.
    roots: list[str]
    empty_folders: list[str]

    def left_out(self) -> Iterator[str]:
        """The other files below the roots, outside hidden folders such as .git."""
        seen = {os.path.realpath(file) for file in self.files}
        for root in self.roots:
            for folder, subfolders, names in os.walk(root):
                subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
                for path in (os.path.join(folder, name) for name in sorted(names)):
                    if (real := os.path.realpath(path)) not in seen and os.path.isfile(path):
                        seen.add(real)
                        yield path


def has_manifest_ending(path: str) -> bool:
    return path.lower().endswith(_ENDINGS)


def find_files(runtime: Runtime, sources: Sequence[str]) -> Sources:
    """A path that finds nothing is an error: `exclusive` trusts the list."""
    files: dict[str, str] = {}
    roots, empty_folders = [], []
    for source in sources:
        root, found = _find(runtime, source)
        for file in found:
            files.setdefault(os.path.realpath(file), os.path.normpath(file))
        if root:
            roots.append(root := os.path.normpath(root))
        if root and not found:
            empty_folders.append(root)
            runtime.warn(f"{root} holds no .yaml, .yml or .json file. For its subfolders, use '{root}/**/*.yaml'.")
    return Sources(list(files.values()), roots, empty_folders)


def _find(runtime: Runtime, source: str) -> tuple[str | None, list[str]]:
    """The folder that was searched, if any, and the files."""
    if "://" in source:
        raise InvalidInput("'src' takes local paths, not URLs. Fetch the file first with ansible.builtin.get_url.")
    path = runtime.path(source)
    if os.path.exists(path):
        return (path, _in_folder(path)) if os.path.isdir(path) else (None, [path])
    if not _WILDCARD.search(source):
        raise InvalidInput(f"'src' names {path}, which does not exist. Check the path.")
    pattern = path if source.startswith("~") else source
    for folder in runtime.folders or (os.getcwd(),):
        if files := list(_matching(folder, pattern)):
            return os.path.join(folder, os.path.dirname(_WILDCARD.split(pattern)[0])), files
    raise InvalidInput(f"No file matches {path}. Check the pattern in 'src'.")


def _matching(folder: str, pattern: str) -> Iterator[str]:
    stem, ending = os.path.splitext(pattern)
    if has_manifest_ending(pattern):
        pattern = stem + "".join(f"[{letter.lower()}{letter.upper()}]" if letter != "." else "." for letter in ending)
    # A glob that leaves the ending open takes what a folder would, and so no README.
    states_ending = bool(ending) and not _WILDCARD.search(ending)
    for name in sorted(glob.glob(pattern, root_dir=folder, recursive=True)):
        if os.path.isdir(path := os.path.join(folder, name)):
            yield from _in_folder(path)
        elif states_ending or has_manifest_ending(name):
            yield path


def _in_folder(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError as error:
        raise InvalidInput(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from None
    paths = [os.path.join(folder, name) for name in names if has_manifest_ending(name) and not name.startswith(".")]
    return [path for path in paths if not os.path.isdir(path)]
