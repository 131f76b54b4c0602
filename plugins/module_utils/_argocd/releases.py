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
    return next((_parsed(container.get("image") or "") for container in containers_of(workload)), None)


def release_of(workload: Object | None) -> Release | None:
    return image_release(workload) or _parsed(f":{annotations_of(workload).get(RELEASE)}")


def release_name(release: Release) -> str:
    return ".".join(map(str, release))


def _parsed(image: str) -> Release | None:
    match = _TAG.search(image)
    return tuple(map(int, match.groups())) if match else None
