"""Which of Argo CD's programs a workload runs, and which release."""

from __future__ import annotations

import re
from itertools import pairwise
from typing import TypeAlias

from .._base.fields import Object
from .._kube.objects import PREFIX, annotations_of, containers_of, labels_of

Release: TypeAlias = "tuple[int, ...]"

# On the controller of an upstream install whose image does not tell, such as one that is named by its digest.
RELEASE = f"{PREFIX}release"

_TAG = re.compile(r":v?(\d{1,3})\.(\d{1,3})\.(\d{1,3})(?![\d.]*[/:])")

CONTROLLER = "application-controller"
SET_CONTROLLER = "applicationset-controller"
# The programs whose parameters decide what is deployed and deleted.
DEPLOYERS = (CONTROLLER, SET_CONTROLLER, "repo-server")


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


def runs(workload: Object, *programs: str) -> bool:
    """A Helm release or an operator puts its own name in front."""
    names = (workload["metadata"]["name"], labels_of(workload).get("app.kubernetes.io/name", ""))
    return any(name.endswith(programs) for name in names)


def flag_values(container: Object, flag: str) -> list[str]:
    """Each value of a flag, also inside a shell's command line."""
    words = " ".join([*(container.get("command") or []), *(container.get("args") or [])]).split()
    values = [value for word, value in pairwise(words) if word == flag]
    values += [word.removeprefix(f"{flag}=") for word in words if word.startswith(f"{flag}=")]
    return [value.strip("'\"") for value in values]
