"""The module `extra_config`: keys of argocd-cm, and the restarts that some of them need."""

from __future__ import annotations

import json
from collections.abc import Collection
from dataclasses import dataclass
from functools import partial

from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig
from ..._base.files import short_digest
from ..._base.times import timestamp
from ..._instance.discovery import instance_namespace
from ..._instance.installation import (
    POD_ANNOTATIONS,
    RESTART_KEYS,
    Data,
    Installation,
    Reader,
    Settings,
    find_installation,
)
from ..._instance.sso import check_sso_secrets, warn_of_client_secrets, write_sso_secrets
from ..._kube.goals import Resource
from ..._kube.names import check_name
from ..._kube.objects import PREFIX
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._kube.workloads import rollout_pending
from ..._model.settings import LABEL_KEY, LEGACY_REPOSITORIES, clean_settings, doubts, moot_label_key
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option

# On a pod template: a checksum of those settings, and the time. A run that was cut short then still owes its restart.
STAMP = f"{PREFIX}restarted-for"


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtraConfigOptions(Guarded, Waiting, Stateful, Namespaced):
    settings: Object = option(
        "The keys and their values. Required, here or in each item of O(each). V(null) removes a key.",
        'Each value is stored in the form that Argo CD reads, so C("True") becomes C(true). Other text stays as it is.',
        "A key that belongs elsewhere, such as the command parameter C(application.namespaces), is an error.",
        required=True,
    )
    instance: str | None = option("The name of the ArgoCD resource. If omitted, the namespace's only one.")
    sso_secrets: Object | None = option(
        "Keys for the Secret C(argocd-sso), which C(oidc.config) and C(dex.config) refer to as C($argocd-sso:KEY). "
        "V(null) removes one.",
        no_log=True,
    )
    restart: bool | None = option(
        "Whether to restart the workloads that read a named setting only when they start, such as "
        "C(timeout.reconciliation).",
        "If omitted, they restart when this task changes such a setting. V(true) also restarts those that were not "
        "yet restarted for its present value, as after a run that was cut short. V(false) restarts nothing.",
    )
    wait: bool = option("Wait until argocd-cm shows the settings, and until a restart has finished.", default=True)


def check_extra_config(options: ExtraConfigOptions) -> Settings:
    if options.instance is not None:
        check_name(options.instance, "instance")
    if options.state == "absent":
        return dict.fromkeys(options.settings)
    check_sso_secrets(options.sso_secrets)
    settings = clean_settings(options.settings)
    if settings.get("oidc.config") and settings.get("dex.config"):
        raise InvalidInput("Argo CD uses either 'oidc.config' or 'dex.config', not both. Keep one.")
    return settings


def ensure_extra_config(session: Session, options: ExtraConfigOptions) -> Object:
    settings = check_extra_config(options)
    namespace = instance_namespace(session, options, options.instance)
    deadline = Deadline(options.wait_timeout) if options.wait else None
    installation = find_installation(session, namespace, options.instance)
    installation.check_settings(session, settings)
    _check_readable(session, installation, settings)
    for doubt in doubts(settings):
        session.warn(doubt)
    secrets = options.sso_secrets or {}
    warn_of_client_secrets(session, namespace, settings, secrets)

    change = installation.write_settings(session, settings, deadline)
    write_sso_secrets(session, namespace, dict.fromkeys(secrets) if options.state == "absent" else secrets)
    before, after = installation.settings_in(change.before), installation.settings_in(change.after)
    changed = sorted(key for key in settings if before.get(key) != after.get(key))
    if settings.get(LABEL_KEY) and change.before:
        for warning in moot_label_key(installation.tracking_method(session, after)):
            session.warn(warning)

    at_start = [key for key in settings if key in RESTART_KEYS and key not in installation.unread_keys()]
    needing = [key for key in changed if key in at_start]
    restarted = []
    if (at_start and options.restart) or (needing and options.restart is None):
        restarted = _restart(session, installation.readers(session), after, changed, deadline)
    elif needing:
        session.warn(f"Argo CD reads {listing(needing)} only when it starts. Set 'restart: true' to restart it.")
    return {
        "resource": change.after,
        "changed_keys": changed,
        "restart_needed": bool(needing) and options.restart is False,
        "restarted": restarted,
    }


def _check_readable(session: Session, installation: Installation, settings: Settings) -> None:
    """Settings that this instance would store and never use."""
    legacy = [key for key in LEGACY_REPOSITORIES if settings.get(key)]
    if legacy and (release := installation.release(session)) and release >= (3,):
        raise Failure(f"Argo CD 3 ignores the setting '{legacy[0]}'. Use {LEGACY_REPOSITORIES[legacy[0]]}.")
    if settings.get("dex.config") and {**installation.expected_settings(session), **settings}.get("oidc.config"):
        raise Failure(
            f"Argo CD in '{installation.namespace}' has an 'oidc.config', which it would use in place of 'dex.config'. "
            "Set 'oidc.config' to null in the same task."
        )


def _restart(
    session: Session, readers: list[Reader], settings: Data, changed: Collection[str], deadline: Deadline | None
) -> list[str]:
    """Restarts each workload that has not been restarted for `settings`, and returns their names."""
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


def _new_stamp(old: str | None, keys: Collection[str], settings: Data, changed: Collection[str]) -> str | None:
    values = {key: settings[key] for key in keys if key in settings}
    checksum = short_digest(json.dumps(values, sort_keys=True))
    is_current = old.startswith(checksum) if old else not values
    if is_current and not any(key in changed for key in keys):
        return None
    return f"{checksum} {timestamp()}"


def _pending(session: Session, reader: Reader) -> str | None:
    # The stamp is read anew, since another job's later restart serves as well.
    stamp = dig(session.client.get(reader.holder_ref), *reader.path, STAMP)
    workload = session.client.get(reader.workload)
    if dig(workload, *POD_ANNOTATIONS, STAMP) != stamp:
        return f"the operator to restart {reader.workload}"
    return rollout_pending(session, reader.workload, workload)
