"""Restarting the workloads that read restored settings only when they start."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from datetime import datetime, timezone

from ..._kube.errors import deleted_meanwhile
from ..._kube.fields import merge
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import PREFIX, Kind, Object, Ref, annotations_of
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._operator.workloads import containers_of, rollout_pending
from ..components import CONTROLLER, runs
from ..config.restart import RESTART_KEYS
from ..kinds import PARAMETERS_MAP, SETTINGS_MAP
from .references import variable_sources

# On a workload, from before its settings change until its restart. A run that was cut short then still owes it.
RESTART_DUE = f"{PREFIX}restart-due"

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


def due_for_restart(
    workloads: Mapping[Ref, Object], changed: Collection[tuple[Kind, str, str]], *, operated: bool
) -> list[Ref]:
    """`changed` has the kind, name and key of each value that the restore changes."""
    known = {*changed, *((kind, name, None) for kind, name, key in changed)}

    def is_due(workload: Object) -> bool:
        read = {source for container in containers_of(workload) for source in variable_sources(container)}
        if runs(workload, CONTROLLER):
            read.update((CONFIG_MAP, SETTINGS_MAP, key) for key in RESTART_KEYS)
        if not operated and "redis" not in workload["metadata"]["name"]:
            # Some parameters arrive as files.
            read.add((CONFIG_MAP, PARAMETERS_MAP, None))
        return RESTART_DUE in annotations_of(workload) or not read.isdisjoint(known)

    return [ref for ref, workload in workloads.items() if is_due(workload)]


def note_restarts(session: Session, refs: Iterable[Ref]) -> None:
    for ref in refs:
        _merge(session.branch(), ref, {"metadata": {"annotations": {RESTART_DUE: "true"}}})


def restart(session: Session, refs: Iterable[Ref]) -> None:
    template = {"metadata": {"annotations": {_RESTARTED_AT: datetime.now(timezone.utc).isoformat()}}}
    for ref in refs:
        _merge(session, ref, {"metadata": {"annotations": {RESTART_DUE: None}}, "spec": {"template": template}})


def _merge(session: Session, ref: Ref, fields: Object) -> None:
    edit(session, ref, lambda workload: workload and merge(workload, fields))


def wait_for_rollouts(session: Session, deadline: Deadline, refs: Iterable[Ref]) -> None:
    left = list(refs)

    def pending() -> str | None:
        while left:
            if (workload := session.client.get(left[0])) is None:
                raise deleted_meanwhile(left[0])
            if reason := rollout_pending(left[0], workload):
                return reason
            left.pop(0)
        return None

    wait_until(session, deadline, pending)
