"""Checks the plugins' and roles' own docs, and builds the reference from them as reStructuredText.

Usage: reference.py FOLDER
"""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
TOOLS = Path(sys.executable).parent


def main(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o755, parents=True)
    with tempfile.TemporaryDirectory() as scratch:
        # The linter copies the collection, and the checkout has all of .cache in it.
        galaxy = [TOOLS / "ansible-galaxy", "collection", "install", "--force", ROOT, "-p", scratch]
        environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": scratch}
        installed = Path(scratch, "ansible_collections", "gitops", "argocd")
        lint = [TOOLS / "antsibull-docs", "lint-collection-docs", "--plugin-docs", installed]
        build = [TOOLS / "antsibull-docs", "collection", "--use-current", "--squash-hierarchy", "--fail-on-error"]
        build += ["--output-format", "simplified-rst", "--dest-dir", folder, "gitops.argocd"]
        for command in (galaxy, lint, build):
            subprocess.run([str(part) for part in command], env=environment, check=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
