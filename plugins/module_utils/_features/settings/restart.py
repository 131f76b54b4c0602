"""Restarting the workloads that read a value only when they start."""

from __future__ import annotations

import json
from collections.abc import Collection
from functools import partial

from ..._base.fields import Object, dig
from ..._base.files import short_digest
from ..._base.times import timestamp
from ..._instance.installation import POD_ANNOTATIONS, Reader, Settings
from ..._kube.goals import Resource
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._kube.workloads import rollout_pending


def restart_readers(
    session: Session,
    annotation: str,
    readers: list[Reader],
    values: Settings,
    changed: Collection[str],
    deadline: Deadline | None,
) -> list[str]:
    """Restarts each workload that has not been restarted for `values`, and returns their names.

    The pods' `annotation` gets a checksum of those and the time. A run that was cut short then still owes its restart.
    """
    due = [reader for reader in readers if owes_restart(annotation, reader, values, changed)]
    for reader in due:
        content: Object = {annotation: f"{_checksum(reader, values)} {timestamp()}"}
        for key in reversed(reader.path):
            content = {key: content}
        reconcile(session, Resource(reader.holder_ref, content))
    if deadline:
        for reader in readers:
            wait_until(session, deadline, partial(_pending, session, annotation, reader))
    return [reader.workload.name for reader in due]


def owes_restart(annotation: str, reader: Reader, values: Settings, changed: Collection[str]) -> bool:
    if any(key in changed for key in reader.keys):
        return True
    old = dig(reader.holder, *reader.path, annotation)
    return not old.startswith(_checksum(reader, values)) if old else any(key in values for key in reader.keys)


def _checksum(reader: Reader, values: Settings) -> str:
    return short_digest(json.dumps({key: values[key] for key in reader.keys if key in values}, sort_keys=True))


def _pending(session: Session, annotation: str, reader: Reader) -> str | None:
    # The stamp is read anew, since another job's later restart serves as well.
    stamp = dig(session.client.get(reader.holder_ref), *reader.path, annotation)
    workload = session.client.get(reader.workload)
    if dig(workload, *POD_ANNOTATIONS, annotation) != stamp:
        return f"the operator to restart {reader.workload}"
    return rollout_pending(session, reader.workload, workload)
