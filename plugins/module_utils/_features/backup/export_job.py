"""The module `export_job`: exports that the community operator runs inside the cluster."""

from __future__ import annotations

import secrets
from dataclasses import asdict, dataclass
from functools import partial
from typing import Literal

from ..._base.cron import parse_schedule
from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig, stated
from ..._instance.discovery import instance_namespace
from ..._instance.installation import find_installation
from ..._instance.operator.exports import (
    BACKUP_KEY,
    CLAIM,
    job_failure,
    released,
    remove_export,
    secret_of,
    wait_for_export,
    warn_of_failed_run,
)
from ..._instance.operator.flavors import RED_HAT, flavor_of, is_openshift, visible_subscription
from ..._kube.goals import Resource
from ..._kube.kinds import JOB
from ..._kube.names import check_name
from ..._kube.objects import Ref, decoded, encoded
from ..._kube.reconcile import edit, reconcile, rehearse
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.argocd_resource import normal_spec
from ..._model.kinds import APPLICATION, ARGOCD_EXPORT
from ..._task.options import Guarded, Namespaced, Options, Stateful, Waiting, option

# For each backend, its options and their keys in the Secret.
_SECRET_KEYS = {
    "local": {},
    "aws": {
        "bucket": "aws.bucket.name",
        "region": "aws.bucket.region",
        "access_key_id": "aws.access.key.id",
        "secret_access_key": "aws.secret.access.key",
    },
    "azure": {
        "container": "azure.container.name",
        "storage_account": "azure.storage.account",
        "service_id": "azure.service.id",
        "service_cert": "azure.service.cert",
        "tenant_id": "azure.tenant.id",
    },
    "gcp": {"bucket": "gcp.bucket.name", "project_id": "gcp.project.id", "service_account_key": "gcp.key.file"},
}
_MACROS = ("@yearly", "@annually", "@monthly", "@weekly", "@daily", "@midnight", "@hourly")
# Kubernetes' limit for a CronJob.
_MAX_NAME = 52


@dataclass(frozen=True, kw_only=True, repr=False)
class StorageOptions(Options):
    backend: Literal["local", "aws", "azure", "gcp"] = option("The kind of storage.", default="local")
    secret_name: str | None = option(
        "The Secret for the key and the credentials. If omitted, the export's name and C(-export).", no_log=False
    )
    pvc: Object | None = option(
        "For V(local), the spec of the PersistentVolumeClaim. If omitted, 2Gi of the default class."
    )
    bucket: str | None = option("For V(aws) and V(gcp), the bucket.", no_log=False)
    region: str | None = option("For V(aws), the bucket's region.", no_log=False)
    access_key_id: str | None = option("For V(aws), the access key's ID.", no_log=True)
    secret_access_key: str | None = option("For V(aws), the access key's secret.", no_log=True)
    container: str | None = option("For V(azure), the blob container.", no_log=False)
    storage_account: str | None = option("For V(azure), the storage account.", no_log=False)
    service_id: str | None = option("For V(azure), the service principal's ID.", no_log=False)
    service_cert: str | None = option(
        "For V(azure), the service principal's certificate and key, as PEM text.", no_log=True
    )
    tenant_id: str | None = option("For V(azure), the tenant's ID.", no_log=False)
    project_id: str | None = option("For V(gcp), the project's ID.", no_log=False)
    service_account_key: str | None = option("For V(gcp), the text of the service account's key file.", no_log=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class ExportJobOptions(Guarded, Waiting, Stateful, Namespaced):
    name: str = option("The export's name. Required, here or in each item of O(each).", required=True)
    schedule: str | None = option(
        "A cron schedule, such as V(0 2 * * *).",
        "If omitted, the export runs once. A later task runs it again only if it failed or its options changed.",
    )
    storage: StorageOptions | None = option(
        "Where the file goes. A setting of the backend that is omitted must already be in the Secret."
    )
    backup_key: str | None = option(
        "The passphrase of the exported file. If omitted, one is generated, and exists only in the Secret.",
        "A key that the Secret already holds is never replaced.",
        no_log=True,
    )
    overwrite: bool = option(
        "Creates the export also for an instance without Applications, where the storage may hold an earlier export. "
        "Each run replaces that file.",
        default=False,
        added="2.0.0",
    )
    image: str | None = option("The export's image, without a tag. If omitted, the operator's default.")
    version: str | None = option("That image's tag or digest.")
    wait: bool = option(
        "Whether to wait until the Job has succeeded, or with O(schedule) until the CronJob is there.", default=True
    )

    @property
    def destination(self) -> StorageOptions:
        return self.storage or StorageOptions()


def check_export(options: ExportJobOptions) -> None:
    if len(check_name(options.name)) > _MAX_NAME:
        raise InvalidInput(f"'name' is longer than the {_MAX_NAME} characters that a CronJob's name may have.")
    try:
        if options.schedule is not None and options.schedule not in _MACROS:
            parse_schedule(options.schedule)
    except ValueError:
        raise InvalidInput(
            f"'schedule' {options.schedule!r} is not a cron schedule. Write it like '0 2 * * *'."
        ) from None
    if options.backup_key is not None and not options.backup_key.strip():
        raise InvalidInput("'backup_key' is empty. Check the variable that should hold it.")
    storage, backend = options.destination, options.destination.backend
    if storage.secret_name is not None:
        check_name(storage.secret_name, "'storage.secret_name'")
    usable = {"backend", "secret_name", *(_SECRET_KEYS[backend] or ["pvc"])}
    if foreign := [key for key, value in asdict(storage).items() if value is not None and key not in usable]:
        raise InvalidInput(f"'storage.{foreign[0]}' is not for the backend '{backend}'. Set 'storage.backend'.")


def ensure_export(session: Session, options: ExportJobOptions) -> Object:
    ref = ARGOCD_EXPORT.ref(options.name, instance_namespace(session, options))
    current = session.client.get(ref)
    deadline = Deadline(options.wait_timeout)
    if options.state == "absent":
        if current:
            remove_export(session, current, deadline)
        return {"resource": None, "secret_name": secret_of(ref, dig(current, "spec") or _spec(options, "")).name}

    spec = _spec(options, _instance_name(session, ref.namespace or ""))
    secret = secret_of(ref, spec)
    if current is None and not options.overwrite:
        _check_nothing_overwritten(session, ref, options)
    restart = current is not None and _needs_restart(session, ref, current["spec"], spec)
    # A misspelt field must fail before the old export goes.
    wanted = Resource(ref, {"spec": spec}, strategy="replace")
    if restart:
        rehearse(session, ref, current, wanted.wanted(current))
    edit(session, secret, partial(_with_credentials, session, secret, options))
    if current and restart:
        _warn_of_old_claim(session, ref, current["spec"], spec)
        remove_export(session, current, deadline)
    if restart and session.check_mode:
        change = session.record(Change(ref, None, wanted.wanted(None), changed=True))
    else:
        change = reconcile(session, wanted)
    if options.wait:
        wait_for_export(session, ref, options.schedule, deadline)
    if options.schedule:
        warn_of_failed_run(session, ref)
    return {"resource": change.after, "secret_name": secret.name}


def _check_nothing_overwritten(session: Session, ref: Ref, options: ExportJobOptions) -> None:
    """The playbook that built an instance also rebuilds it, and every export goes to the same file."""
    if session.client.list(APPLICATION, ref.namespace, metadata_only=True):
        return
    if options.destination.backend != "local" or session.client.get(CLAIM.ref(ref.name, ref.namespace)):
        session.lacks(
            f"{ref} would overwrite any earlier export in its storage, and the instance has no Applications",
            "Restore it first. If the storage holds nothing that you need, set 'overwrite: true'.",
            "to bring them",
        )


def _spec(options: ExportJobOptions, instance: str) -> Object:
    given = options.destination
    storage = stated(backend=given.backend, pvc=given.pvc, secretName=given.secret_name)
    rest = stated(schedule=options.schedule, image=options.image, version=options.version)
    return {"argocd": instance, "storage": storage, **rest}


def _instance_name(session: Session, namespace: str) -> str:
    subscription = visible_subscription(session)
    if subscription and flavor_of(subscription) == RED_HAT:
        raise Failure("Red Hat's operator runs no exports. Use gitops.argocd.backup, from a scheduled job.")
    name = find_installation(session, namespace).name
    if name is None or not session.client.serves(ARGOCD_EXPORT):
        session.lacks(
            f"The namespace '{namespace}' has no instance of the community operator",
            "Only that one runs exports. Use gitops.argocd.backup.",
        )
    elif is_openshift(session):
        session.warn(
            "Export pods run as user 999, which OpenShift refuses unless their account has the SCC nonroot-v2."
        )
    return name or "argocd"


def _needs_restart(session: Session, ref: Ref, old: Object, new: Object) -> bool:
    """The operator carries over a new schedule and nothing else, and never repeats a Job."""

    def fixed(spec: Object) -> Object:
        storage = spec.get("storage") or {"backend": "local"}
        return normal_spec({**spec, "argocd": None, "storage": storage, "schedule": bool(spec.get("schedule"))})

    if fixed(old) != fixed(new):
        return True
    return "schedule" not in new and bool(job_failure(session.client.get(JOB.ref(ref.name, ref.namespace))))


def _warn_of_old_claim(session: Session, ref: Ref, old: Object, new: Object) -> None:
    claim = CLAIM.ref(ref.name, ref.namespace)
    if dig(new, "storage", "pvc") not in (None, dig(old, "storage", "pvc")) and session.client.get(claim):
        session.warn(f"{claim} holds the last export, so it stays as it is. Edit or delete it to use 'storage.pvc'.")


def _with_credentials(session: Session, ref: Ref, options: ExportJobOptions, current: Object | None) -> Object | None:
    secret, stored = current or ref.blank(), decoded(current)
    storage = options.destination
    keys = _SECRET_KEYS[storage.backend]
    given = {key: getattr(storage, option) for option, key in keys.items()}
    data = {key: value.strip() for key, value in given.items() if value is not None}
    if missing := [f"'storage.{option}'" for option, key in keys.items() if not data.get(key, stored.get(key))]:
        raise InvalidInput(f"The backend '{storage.backend}' needs {listing(missing)}, which {ref} does not hold.")
    if not stored.get(BACKUP_KEY):
        data[BACKUP_KEY] = options.backup_key or secrets.token_hex(24)
    elif options.backup_key not in (None, stored[BACKUP_KEY]):
        raise Failure(
            f"{ref} holds another backup key, which alone opens the exports so far. "
            "Omit 'backup_key', or start anew with another 'storage.secret_name'."
        )
    session.runtime.hide(data.get(BACKUP_KEY))
    secret["data"] = {**dig(secret, "data", default={}), **encoded(data)}
    return released(secret)
