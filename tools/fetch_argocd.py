"""Download the `argocd` binary of a release, and check it against the release's checksums.

Usage: fetch_argocd.py FILE VERSION URL

URL has a folder for each release, such as v3.5.1/, with the assets under their upstream names.
"""

from __future__ import annotations

import hashlib
import platform
import re
import socket
import sys
import tempfile
from http.client import HTTPException
from pathlib import Path
from urllib.request import urlretrieve

CHECKSUMS = "cli_checksums.txt"
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64", "ppc64le": "ppc64le", "s390x": "s390x"}
SILENCE_SECONDS = 60


class FetchError(Exception):
    """The cause, and the next step."""


def asset_name() -> str:
    system, machine = platform.system(), platform.machine()
    if system != "Linux" or machine not in ARCHITECTURES:
        raise FetchError(f"The lab runs it only on Linux ({', '.join(ARCHITECTURES)}), not on {system} {machine}.")
    return f"argocd-linux-{ARCHITECTURES[machine]}"


def download(url: str, file: Path) -> bytes:
    try:
        urlretrieve(url, file)
    except (OSError, HTTPException, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise FetchError(f"Downloading {url} failed: {cause}. Try again, or check ARGOCD and ARGOCD_URL.") from error
    return file.read_bytes()


def fetch(target: Path, version: str, url: str) -> None:
    """The target appears only once it is verified, so one that exists needs no download."""
    if not re.fullmatch(r"\d+\.\d+\.\d+(-rc\d+)?", version):
        raise FetchError("Set ARGOCD to a whole version, such as 3.5.1.")
    if target.exists():
        return
    asset, release = asset_name(), f"{url.rstrip('/')}/v{version}"
    print(f"Downloading {release}/{asset}", flush=True)
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
        checksums = download(f"{release}/{CHECKSUMS}", Path(scratch, CHECKSUMS)).decode(errors="replace")
        listed = re.search(rf"^([0-9a-f]{{64}})  {asset}\s*$", checksums, re.MULTILINE)
        if not listed:
            raise FetchError(f"{release}/{CHECKSUMS} has no checksum for {asset}. Check ARGOCD_URL.")
        binary = Path(scratch, asset)
        actual = hashlib.sha256(download(f"{release}/{asset}", binary)).hexdigest()
        if actual != listed[1]:
            raise FetchError(
                f"{release}/{asset} has the SHA-256 {actual}, but {CHECKSUMS} lists {listed[1]}. "
                "Try again, or check ARGOCD_URL."
            )
        binary.chmod(0o755)
        binary.replace(target)


def main(file: str, version: str, url: str) -> None:
    socket.setdefaulttimeout(SILENCE_SECONDS)
    try:
        fetch(Path(file), version, url)
    except FetchError as error:
        sys.exit(f"Argo CD {version} was not installed. {error}")


if __name__ == "__main__":
    main(*sys.argv[1:])
