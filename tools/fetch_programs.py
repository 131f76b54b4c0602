"""Install conda-forge packages into a folder, with no conda tool present.

Usage: fetch_programs.py FOLDER PACKAGE...
"""

from __future__ import annotations

import asyncio
import os
import sys
from pathlib import Path

from rattler import Gateway, VirtualPackage, install, solve


async def fetch(folder: Path, packages: list[str]) -> None:
    cache = folder.parent / "conda"
    records = await solve(
        ["conda-forge"],
        packages,
        gateway=Gateway(cache_dir=cache / "index"),
        virtual_packages=VirtualPackage.detect(),
    )
    await install(records, target_prefix=folder, cache_dir=cache / "packages", show_progress=False)


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1]).resolve(), sys.argv[2:]))
    # The installer's background threads can crash the interpreter while it shuts down.
    os._exit(0)
