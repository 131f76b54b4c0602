"""The community operator's ArgoCDExport. Deleting one would take its key and its volume along."""

from __future__ import annotations

from functools import partial

from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._kube.kinds import CRON_JOB, JOB, SECRET
from ..._kube.objects import PREFIX, Kind, Ref, condition, labels_of
from ..._kube.reconcile import edit, remove
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone, wait_until
from ..._model.kinds import ARGOCD_EXPORT

CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims", defaulted=True)
# On a Secret that holds the key of an export's files.
KEY_LABEL = f"{PREFIX}export-key"
BACKUP_KEY = "backup.key"


def secret_of(ref: Ref, spec: Object) -> Ref:
    return SECRET.ref(dig(spec, "storage", "secretName") or f"{ref.name}-export", ref.namespace)


def released(obj: Object | None) -> Object | None:
    """No longer owned by an export, so that it outlives it."""
    if obj is None:
        return None
    owners = dig(obj, "metadata", "ownerReferences", default=[])
    obj["metadata"]["ownerReferences"] = [owner for owner in owners if owner["kind"] != ARGOCD_EXPORT.name]
    if obj["kind"] == SECRET.name:
        obj["metadata"]["labels"] = {**labels_of(obj), KEY_LABEL: "true"}
    return obj


def remove_export(session: Session, export: Object, deadline: Deadline) -> None:
    ref = ARGOCD_EXPORT.ref_of(export)
    for kept in (secret_of(ref, export["spec"]), CLAIM.ref(ref.name, ref.namespace)):
        edit(session, kept, released)
    remove(session, ref)
    # An export of the same name would take these for its own, so they cannot be left to the garbage collector.
    runners = [kind.ref(ref.name, ref.namespace) for kind in (JOB, CRON_JOB)]
    for runner in runners:
        edit(session, runner, _without_exports_own)
    wait_gone(session, deadline, [ref, *runners])


def _without_exports_own(runner: Object | None) -> Object | None:
    return None if _owned_by(runner, ARGOCD_EXPORT) else runner


def _owned_by(obj: Object | None, kind: Kind, name: str | None = None) -> bool:
    owners = dig(obj, "metadata", "ownerReferences", default=[])
    return any(owner["kind"] == kind.name and name in (None, owner["name"]) for owner in owners)


def job_failure(job: Object | None) -> str | None:
    failed = condition(job, "Failed")
    return str(failed.get("message") or failed.get("reason")).rstrip(".") if failed else None


def wait_for_export(session: Session, ref: Ref, schedule: str | None, deadline: Deadline) -> None:
    if schedule:
        wait_until(session, deadline, partial(_schedule_pending, session, ref, schedule))
    else:
        wait_until(session, deadline, partial(_job_pending, session, ref))


def _schedule_pending(session: Session, export: Ref, schedule: str) -> str | None:
    ref = CRON_JOB.ref(export.name, export.namespace)
    return None if dig(session.client.get(ref), "spec", "schedule") == schedule else f"the operator to schedule {ref}"


def _job_pending(session: Session, export: Ref) -> str | None:
    """The export's own phase never says Failed."""
    ref = JOB.ref(export.name, export.namespace)
    job = session.client.get(ref)
    if not _owned_by(job, ARGOCD_EXPORT):
        return f"the operator to create {ref}"
    if cause := job_failure(job):
        raise Failure(f"{ref} failed: {cause}. Check the storage and its credentials; running again starts a new Job.")
    return None if dig(job, "status", "succeeded") else f"{ref} to finish. Its events and log say how it fares"


def warn_of_failed_run(session: Session, export: Ref) -> None:
    jobs = [job for job in session.client.list(JOB, export.namespace) if _owned_by(job, CRON_JOB, export.name)]
    ended = [job for job in jobs if job_failure(job) or dig(job, "status", "succeeded")]
    last = max(ended, key=lambda job: (job["metadata"]["creationTimestamp"], job["metadata"]["name"]), default=None)
    if last and (cause := job_failure(last)):
        session.warn(
            f"The last scheduled export, {JOB.ref_of(last)}, failed: {cause}. Check the storage's credentials."
        )
