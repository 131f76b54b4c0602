"""Settings that Argo CD reads only when it starts."""

from __future__ import annotations

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import partial

from ..._kube.goals import Resource
from ..._kube.kinds import STATEFUL_SET
from ..._kube.objects import PREFIX, Object, Ref, dig
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.text import short_digest
from ..._kube.times import timestamp
from ..._kube.waiting import Deadline, wait_until
from ..._operator.kinds import ARGOCD
from ..._operator.workloads import list_workloads, rollout_pending

# On a pod template: a checksum of those settings, and the time. A run that was cut short then still owes its restart.
STAMP = f"{PREFIX}restarted-for"

_INTERVAL = "timeout.reconciliation"
# The operator does not pass these keys to the controller.
_VARIABLES = {
    "timeout.reconciliation.jitter": "ARGOCD_RECONCILIATION_JITTER",
    "timeout.hard.reconciliation": "ARGOCD_HARD_RECONCILIATION_TIMEOUT",
}
RESTART_KEYS = (_INTERVAL, "cluster.inClusterEnabled", *_VARIABLES)
_READERS = {"application-controller": RESTART_KEYS, "repo-server": (_INTERVAL,)}
_POD_ANNOTATIONS = ("spec", "template", "metadata", "annotations")


@dataclass(frozen=True)
class _Reader:
    """A workload that reads `keys` at its start, and the place in `holder` where its pods' annotations are set."""

    workload: Ref
    keys: tuple[str, ...]
    holder: Object
    holder_ref: Ref
    path: tuple[str, ...]


def unread_keys(argocd: Object | None) -> dict[str, str]:
    """Keys that no restart brings into effect under this operator, with the field to use."""
    if argocd is None:
        return {}
    unread = {key: f"the variable {name} in spec.controller.env" for key, name in _VARIABLES.items()}
    if dig(argocd, "spec", "controller", "appSync"):
        unread[_INTERVAL] = "spec.controller.appSync"
    return unread


def upstream_workloads(session: Session, namespace: str, component: str) -> dict[Ref, Object]:
    return list_workloads(session, namespace, f"app.kubernetes.io/name=argocd-{component}")


def restart_readers(
    session: Session,
    namespace: str,
    argocd: Object | None,
    settings: Mapping[str, str],
    changed: Collection[str],
    deadline: Deadline | None,
) -> list[str]:
    """Restarts each workload that has not been restarted for `settings`, and returns their names."""
    readers = [_controller_of(argocd)] if argocd else _upstream_readers(session, namespace)
    restarted = []
    for reader in readers:
        stamp = _new_stamp(dig(reader.holder, *reader.path, STAMP), reader.keys, settings, changed)
        if stamp:
            content: Object = {STAMP: stamp}
            for key in reversed(reader.path):
                content = {key: content}
            reconcile(session, Resource(reader.holder_ref, content))
            restarted.append(reader.workload.name)
    if deadline:
        for reader in readers:
            wait_until(session, deadline, partial(_pending, session, reader))
    return restarted


def _controller_of(argocd: Object) -> _Reader:
    """The operator would take an annotation off the workload, and so restart it twice."""
    ref = ARGOCD.ref_of(argocd)
    keys = tuple(key for key in RESTART_KEYS if key not in unread_keys(argocd))
    workload = STATEFUL_SET.ref(f"{ref.name}-application-controller", ref.namespace)
    return _Reader(workload, keys, argocd, ref, ("spec", "controller", "annotations"))


def _upstream_readers(session: Session, namespace: str) -> list[_Reader]:
    readers = []
    for component, keys in _READERS.items():
        for ref, workload in upstream_workloads(session, namespace, component).items():
            readers.append(_Reader(ref, keys, workload, ref, _POD_ANNOTATIONS))
    return readers


def _new_stamp(
    old: str | None, keys: Collection[str], settings: Mapping[str, str], changed: Collection[str]
) -> str | None:
    values = {key: settings[key] for key in keys if key in settings}
    checksum = short_digest(json.dumps(values, sort_keys=True))
    is_current = old.startswith(checksum) if old else not values
    if is_current and not any(key in changed for key in keys):
        return None
    return f"{checksum} {timestamp()}"


def _pending(session: Session, reader: _Reader) -> str | None:
    # The stamp is read anew, since another job's later restart serves as well.
    stamp = dig(session.client.get(reader.holder_ref), *reader.path, STAMP)
    workload = session.client.get(reader.workload)
    if dig(workload, *_POD_ANNOTATIONS, STAMP) != stamp:
        return f"the operator to restart {reader.workload}"
    return rollout_pending(reader.workload, workload)
