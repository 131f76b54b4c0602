"""Where an instance's settings last, and what restarts for them."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from .._base.documents import load_one
from .._base.errors import Failure, Forbidden, InvalidInput, listing, suggestion
from .._base.fields import Object, dig
from .._base.files import clean_pem, short_digest
from .._base.times import timestamp
from .._kube.goals import Edit, Resource
from .._kube.kinds import CONFIG_MAP, SECRET, STATEFUL_SET
from .._kube.names import check_name, is_data_key
from .._kube.objects import PREFIX, Ref, encoded, labels_of
from .._kube.reconcile import reconcile
from .._kube.session import Change, Session
from .._kube.waiting import Deadline, wait_until
from .._kube.workloads import list_workloads, rollout_pending
from .._model.kinds import ARGOCD, PART_OF, SETTINGS_MAP
from .._model.operator_settings import lagging_keys
from .discovery import find_argocd, require_instance
from .operator.waiting import wait_for_operator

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

SSO_SECRET = "argocd-sso"

_SECRET_FIELDS = ("clientSecret", "bindPW")


def read_settings(session: Session, namespace: str) -> dict[str, str]:
    """The settings in effect. Empty if there is no instance."""
    return stored_settings(session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)))


def stored_settings(holder: Object | None) -> dict[str, str]:
    """The keys in an ArgoCD resource or in argocd-cm, such as either side of what `write_settings` returns."""
    return dict(dig(holder, "spec", "extraConfig") or dig(holder, "data", default={}))


def write_settings(
    session: Session,
    namespace: str,
    settings: Mapping[str, str | None],
    *,
    instance: str | None = None,
    deadline: Deadline | None = None,
) -> Change:
    """Sets each key, or removes it if None, and leaves the others. With a deadline, waits until argocd-cm shows it."""
    argocd = find_argocd(session, namespace, instance)
    if argocd is None:
        return _write_config_map(session, namespace, settings)
    ref = ARGOCD.ref_of(argocd)

    def still_there(current: Object | None, wanted: Object) -> None:
        if current is None:
            raise Failure(f"{ref} was deleted while the task ran. Create it again with gitops.argocd.instance.")

    content = {"spec": {"extraConfig": dict(settings)}} if settings else {}
    change = reconcile(session, Resource(ref, content, adjust=(still_there,)), {ref: argocd})
    if deadline and settings:
        _wait_for_keys(session, deadline, change, settings)
    return change


def _write_config_map(session: Session, namespace: str, settings: Mapping[str, str | None]) -> Change:
    ref = CONFIG_MAP.ref(SETTINGS_MAP, namespace)
    current = session.client.get(ref)
    if not settings or (current is None and all(value is None for value in settings.values())):
        return Change(ref, current, current, changed=False)
    if current is None:
        require_instance(session, namespace)
    goal = Resource(ref, {"data": dict(settings)}, labels=PART_OF)
    return reconcile(session, goal, {ref: current} if current else {})


def _wait_for_keys(session: Session, deadline: Deadline, change: Change, keys: Collection[str]) -> None:
    def pending(argocd: Object) -> str | None:
        ours = [key for key in lagging_settings(session, change, argocd) if key in keys]
        return f"the operator to bring {listing(ours)} from {change.ref} to {SETTINGS_MAP}" if ours else None

    wait_for_operator(session, deadline, change, pending)


def lagging_settings(session: Session, change: Change, argocd: Object) -> list[str]:
    """The keys of argocd-cm that do not show the resource's spec yet."""
    in_effect = read_settings(session, change.ref.namespace or "")
    return lagging_keys(dig(change.before, "spec", default={}), dig(argocd, "spec", default={}), in_effect)


def edit_argocd(session: Session, argocd: Object, change_spec: Callable[[Object], None]) -> Change:
    ref = ARGOCD.ref_of(argocd)

    def changed(current: Object | None) -> Object:
        if current is None:
            raise Failure(f"{ref} was deleted while the task ran. Create it again with gitops.argocd.instance.")
        spec = current.get("spec") or {}
        change_spec(spec)
        return {**current, "spec": spec} if spec else current

    return reconcile(session, Edit(ref, changed), {ref: argocd})


def wait_for_keys(
    session: Session, deadline: Deadline, change: Change, target: Ref, expected: Callable[[Object], Mapping[str, str]]
) -> None:
    """Until the ConfigMap `target` has the keys that `expected` gives for the spec."""

    def pending(argocd: Object) -> str | None:
        data = dig(session.client.get(target), "data", default={})
        keys = expected(dig(argocd, "spec", default={}))
        lagging = [key for key, value in keys.items() if data.get(key, "") != value]
        return f"the operator to bring {listing(lagging)} from {change.ref} to {target.name}" if lagging else None

    wait_for_operator(session, deadline, change, pending)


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


def check_sso_secrets(given: Mapping[str, Any] | None) -> None:
    for key, value in (given or {}).items():
        if not is_data_key(key):
            raise InvalidInput("A key of 'sso_secrets' may hold only letters, digits, '-', '_' and '.'.")
        if value == "" or not isinstance(value, (str, type(None))):
            raise InvalidInput(f"sso_secrets.{key} must be text that is not empty. Quote it, or check its variable.")


def write_sso_secrets(session: Session, namespace: str, given: Mapping[str, str | None] | None) -> None:
    ref = SECRET.ref(SSO_SECRET, namespace)
    if given and (any(given.values()) or session.client.get(ref)):
        reconcile(session, Resource(ref, {"data": encoded(given)}, labels=PART_OF))


def tls_secret_content(item: Mapping[str, str]) -> Object:
    name = check_name(item["name"], "tls_secrets: name")
    certificate = clean_pem(item["certificate"], f"The certificate of {name}")
    key = clean_pem(item["key"], f"The key of {name}")
    if "BEGIN CERTIFICATE" not in certificate or "PRIVATE KEY" in certificate or "PRIVATE KEY" not in key:
        raise InvalidInput(f"tls_secrets: {name} needs only certificates in 'certificate', and a private key in 'key'.")
    return {"type": "kubernetes.io/tls", "data": encoded({"tls.crt": certificate, "tls.key": key})}


def warn_of_client_secrets(session: Session, namespace: str, settings: Mapping[str, Any], written: Any) -> None:
    """A reference that leads nowhere is sent to the provider as it stands. `written` is the task's `sso_secrets`."""
    for key in ("oidc.config", "dex.config"):
        config = load_one(settings.get(key) or "", key)
        parts = [config, *(dig(connector, "config") for connector in dig(config, "connectors", default=[]))]
        for value in filter(None, (dig(part, field) for part in parts for field in _SECRET_FIELDS)):
            if not str(value).startswith("$"):
                session.runtime.hide(str(value))
                session.warn(
                    f"{key} holds a secret that anyone who reads ConfigMaps can see. Put it in 'sso_secrets', "
                    f"and refer to it as ${SSO_SECRET}:KEY."
                )
            elif ":" in value and not _resolves(session, namespace, value, written or {}):
                # Any other Secret may still be on its way, as from a secrets operator.
                if written and value.startswith(f"${SSO_SECRET}:"):
                    raise InvalidInput(
                        f"{key} refers to {value}, which 'sso_secrets' does not have, so logins would fail. "
                        f"{suggestion(value.partition(':')[2], written)}"
                    )
                session.warn(
                    f"{key} refers to {value}, but no Secret with the label app.kubernetes.io/part-of=argocd has "
                    "that key, so logins will fail. 'sso_secrets' writes one."
                )


def _resolves(session: Session, namespace: str, reference: str, written: Mapping[str, Any]) -> bool:
    name, key = reference[1:].split(":", 1)
    if name == SSO_SECRET and written.get(key):
        return True
    try:
        secret = session.client.get(SECRET.ref(name, namespace))
    except InvalidInput:
        return False
    except Forbidden:
        return True
    return PART_OF.items() <= labels_of(secret).items() and key in dig(secret, "data", default={})
