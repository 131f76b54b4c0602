"""The workloads of an instance: which of Argo CD's programs each one runs, and with which flags."""

from __future__ import annotations

from itertools import pairwise

from .._kube.objects import Object, labels_of

CONTROLLER = "application-controller"
SET_CONTROLLER = "applicationset-controller"
# The programs whose parameters decide what is deployed and deleted.
DEPLOYERS = (CONTROLLER, SET_CONTROLLER, "repo-server")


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
