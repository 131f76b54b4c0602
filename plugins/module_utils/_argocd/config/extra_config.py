"""The module extra_config."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeAlias

from ..._kube.errors import Failure, InvalidInput, listing
from ..._kube.names import check_name
from ..._kube.objects import Object, Params, dig
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._operator.argocds import find_argocd
from ..._operator.generated_settings import TEXT_FIELDS, expected_settings, uses_openshift_login
from ..._operator.kinds import ARGOCD
from ..._operator.workloads import containers_of
from ..discovery import instance_namespace
from .checks import LABEL_KEY, TRACKING_METHOD, clean_settings, doubts, moot_label_key
from .restart import RESTART_KEYS, restart_readers, unread_keys, upstream_workloads
from .secrets import check_sso_secrets, warn_of_client_secrets, write_sso_secrets
from .settings import read_settings, stored_settings, write_settings

Settings: TypeAlias = "Mapping[str, str | None]"


def check_extra_config(params: Params) -> Settings:
    if params["instance"] is not None:
        check_name(params["instance"], "instance")
    if params["state"] == "absent":
        return dict.fromkeys(params["settings"])
    check_sso_secrets(params["sso_secrets"])
    settings = clean_settings(params["settings"])
    if settings.get("oidc.config") and settings.get("dex.config"):
        raise InvalidInput("Argo CD uses either 'oidc.config' or 'dex.config', not both. Keep one.")
    return settings


def ensure_extra_config(session: Session, params: Params) -> dict[str, Any]:
    settings = check_extra_config(params)
    namespace = instance_namespace(session, params)
    deadline = Deadline(params["wait_timeout"]) if params["wait"] else None
    argocd = find_argocd(session, namespace, params["instance"])
    if argocd:
        _check_under_operator(session, argocd, settings)
    for doubt in doubts(settings):
        session.warn(doubt)
    secrets = params["sso_secrets"] or {}
    warn_of_client_secrets(session, namespace, settings, secrets)

    change = write_settings(session, namespace, settings, instance=params["instance"], deadline=deadline)
    write_sso_secrets(session, namespace, dict.fromkeys(secrets) if params["state"] == "absent" else secrets)
    before, after = stored_settings(change.before), stored_settings(change.after)
    changed = sorted(key for key in settings if before.get(key) != after.get(key))
    if settings.get(LABEL_KEY) and change.before:
        for warning in moot_label_key(_tracking_method(session, namespace, argocd, after)):
            session.warn(warning)

    at_start = [key for key in settings if key in RESTART_KEYS and key not in unread_keys(argocd)]
    needing = [key for key in changed if key in at_start]
    restarted = []
    if params["restart"] and at_start:
        restarted = restart_readers(session, namespace, argocd, after, changed, deadline)
    elif needing:
        session.warn(f"Argo CD reads {listing(needing)} only when it starts. Set 'restart: true' to restart it.")
    return {
        "resource": change.after,
        "changed_keys": changed,
        "restart_needed": bool(needing) and not params["restart"],
        "restarted": restarted,
    }


def _check_under_operator(session: Session, argocd: Object, settings: Settings) -> None:
    ref, spec = ARGOCD.ref_of(argocd), argocd.get("spec") or {}
    if uses_openshift_login(spec) and (settings.get("dex.config") or settings.get("oidc.config")):
        raise Failure(
            f"{ref} logs in through OpenShift, and the operator writes that configuration itself. "
            "Set spec.sso or spec.oidcConfig with gitops.argocd.instance instead."
        )
    for key, field in unread_keys(argocd).items():
        if settings.get(key) is not None:
            session.warn(f"Under {ref} the controller does not read '{key}'. Use {field}.")
    for field, key in TEXT_FIELDS.items():
        if spec.get(field) and settings.get(key) not in (None, spec[field]):
            session.warn(f"The setting '{key}' overrides spec.{field} of {ref}, whole.")


def _tracking_method(session: Session, namespace: str, argocd: Object | None, stored: Mapping[str, str]) -> str | None:
    if argocd:
        stated = expected_settings({**dig(argocd, "spec", default={}), "extraConfig": stored}).get(TRACKING_METHOD)
        return stated or read_settings(session, namespace).get(TRACKING_METHOD)
    if stored.get(TRACKING_METHOD):
        return stored[TRACKING_METHOD]
    controllers = upstream_workloads(session, namespace, "application-controller").values()
    images = [container["image"] for workload in controllers for container in containers_of(workload)[:1]]
    # The default changed with Argo CD 3.
    return "label" if any(":v2." in image for image in images) else "annotation"
