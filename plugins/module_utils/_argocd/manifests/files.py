"""The files that `src` names."""

from __future__ import annotations

import glob
import os
from collections.abc import Sequence

from ..._kube.errors import InvalidInput
from ..._kube.runtime import Runtime

_ENDINGS = (".yaml", ".yml", ".json")


def find_files(runtime: Runtime, sources: Sequence[str]) -> list[str]:
    """In the stated order, each file once. A path that finds nothing is an error: `exclusive` trusts the list."""
    files: dict[str, str] = {}
    for source in sources:
        for path in _matches(runtime, source):
            for file in _in_folder(runtime, path) if os.path.isdir(path) else [path]:
                files.setdefault(os.path.realpath(file), os.path.normpath(file))
    return list(files.values())


def _matches(runtime: Runtime, source: str) -> list[str]:
    if "://" in source:
        raise InvalidInput("'src' takes local paths, not URLs. Fetch the file first with ansible.builtin.get_url.")
    path = runtime.path(source)
    if os.path.exists(path):
        return [path]
    if glob.escape(source) == source:
        raise InvalidInput(f"'src' names {path}, which does not exist. Check the path.")
    pattern = path if source.startswith("~") else source
    for folder in runtime.folders or (os.getcwd(),):
        if found := glob.glob(pattern, root_dir=folder, recursive=True):
            paths = [os.path.join(folder, name) for name in sorted(found)]
            return [path for path in paths if not os.path.isdir(path) or _manifests_in(path)]
    raise InvalidInput(f"No file matches {path}. Check the pattern in 'src'.")


def _manifests_in(folder: str) -> list[str]:
    try:
        paths = [os.path.join(folder, name) for name in sorted(os.listdir(folder)) if name.endswith(_ENDINGS)]
    except OSError as error:
        raise InvalidInput(f"Cannot read the folder {folder}: {error.strerror}. Check its permissions.") from None
    return [path for path in paths if not os.path.isdir(path)]


def _in_folder(runtime: Runtime, folder: str) -> list[str]:
    files = _manifests_in(folder)
    if not files:
        runtime.warn(f"{folder} holds no .yaml, .yml or .json file. For its subfolders, use '{folder}/**/*.yaml'.")
    return files
