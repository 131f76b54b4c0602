"""Which release of Argo CD a workload runs."""

from __future__ import annotations

import re
from typing import TypeAlias

from .._kube.objects import PREFIX, Object, annotations_of
from .._operator.workloads import containers_of

Release: TypeAlias = "tuple[int, ...]"

# On the controller of an upstream install whose image does not tell, such as one that is named by its digest.
RELEASE = f"{PREFIX}release"

_TAG = re.compile(r":v?(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?![\d.]*[/:])")


def image_release(workload: Object | None) -> Release | None:
    tag = next((_TAG.search(container.get("image") or "") for container in containers_of(workload)), None)
    return tuple(map(int, tag.groups())) if tag else None


def release_of(workload: Object | None) -> Release | None:
    return image_release(workload) or parse_release(annotations_of(workload).get(RELEASE, ""))


def parse_release(text: str) -> Release | None:
    """Such as 2.14 or v3.5.1."""
    match = re.fullmatch(r"v?(\d{1,3})\.(\d{1,3})(?:\.(\d{1,3}))?", text)
    return tuple(map(int, match.groups("0"))) if match else None


def release_name(release: Release) -> str:
    return ".".join(map(str, release))
