"""The module extra_config."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig
from ..._instance.discovery import find_argocd, instance_namespace
from ..._instance.installation import (
    RESTART_KEYS,
    check_sso_secrets,
    read_settings,
    restart_readers,
    stored_settings,
    unread_keys,
    upstream_workloads,
    warn_of_client_secrets,
    write_settings,
    write_sso_secrets,
)
from ..._kube.kinds import STATEFUL_SET
from ..._kube.names import check_name
from ..._kube.objects import Params
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import ARGOCD
from ..._model.operator_settings import TEXT_FIELDS, expected_settings, uses_openshift_login
from ..._model.releases import Release, release_of
from ..._model.settings import (
    LABEL_KEY,
    LEGACY_REPOSITORIES,
    TRACKING_METHOD,
    clean_settings,
    doubts,
    moot_label_key,
    runs_dex,
)
from ..._task.options import Namespaced, Stateful, Waiting, option

Settings: TypeAlias = "Mapping[str, str | None]"


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtraConfigOptions(Waiting, Stateful, Namespaced):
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
    session.client.remember_reads()
    argocd = find_argocd(session, namespace, params["instance"])
    if argocd:
        _check_under_operator(session, argocd, settings)
    _check_readable(session, namespace, argocd, settings)
    for doubt in doubts(settings):
        session.warn(doubt)
    secrets = params["sso_secrets"] or {}
    warn_of_client_secrets(session, namespace, settings, secrets)

    change = write_settings(session, namespace, settings, instance=params["instance"], deadline=deadline)
    session.client.forget_reads()
    write_sso_secrets(session, namespace, dict.fromkeys(secrets) if params["state"] == "absent" else secrets)
    before, after = stored_settings(change.before), stored_settings(change.after)
    changed = sorted(key for key in settings if before.get(key) != after.get(key))
    if settings.get(LABEL_KEY) and change.before:
        for warning in moot_label_key(_tracking_method(session, namespace, argocd, after)):
            session.warn(warning)

    at_start = [key for key in settings if key in RESTART_KEYS and key not in unread_keys(argocd)]
    needing = [key for key in changed if key in at_start]
    restarted = []
    if (at_start and params["restart"]) or (needing and params["restart"] is None):
        restarted = restart_readers(session, namespace, argocd, after, changed, deadline)
    elif needing:
        session.warn(f"Argo CD reads {listing(needing)} only when it starts. Set 'restart: true' to restart it.")
    return {
        "resource": change.after,
        "changed_keys": changed,
        "restart_needed": bool(needing) and params["restart"] is False,
        "restarted": restarted,
    }


def _check_under_operator(session: Session, argocd: Object, settings: Settings) -> None:
    ref, spec = ARGOCD.ref_of(argocd), argocd.get("spec") or {}
    if uses_openshift_login(spec) and (settings.get("dex.config") or settings.get("oidc.config")):
        raise Failure(
            f"{ref} logs in through OpenShift, and the operator writes that configuration itself. "
            "Set spec.sso or spec.oidcConfig with gitops.argocd.instance instead."
        )
    if settings.get("dex.config") and not runs_dex(spec):
        raise Failure(
            f"The operator runs no Dex for {ref}, so nobody could log in through 'dex.config'. With "
            "gitops.argocd.instance, set spec.sso to 'provider: dex', with this configuration as 'dex.config' there."
        )
    for key, field in unread_keys(argocd).items():
        if settings.get(key) is not None:
            raise Failure(f"Under {ref} the controller does not read '{key}'. Use {field}.")
    for field, key in TEXT_FIELDS.items():
        if spec.get(field) and settings.get(key) not in (None, spec[field]):
            session.warn(f"The setting '{key}' overrides spec.{field} of {ref}, whole.")


def _check_readable(session: Session, namespace: str, argocd: Object | None, settings: Settings) -> None:
    """Settings that this instance would store and never use."""
    legacy = [key for key in LEGACY_REPOSITORIES if settings.get(key)]
    if legacy and (release := _release(session, namespace, argocd)) and release >= (3,):
        raise Failure(f"Argo CD 3 ignores the setting '{legacy[0]}'. Use {LEGACY_REPOSITORIES[legacy[0]]}.")
    if settings.get("dex.config"):
        stored = expected_settings(argocd["spec"]) if argocd else read_settings(session, namespace)
        if {**stored, **settings}.get("oidc.config"):
            raise Failure(
                f"Argo CD in '{namespace}' has an 'oidc.config', which it would use in place of 'dex.config'. "
                "Set 'oidc.config' to null in the same task."
            )


def _release(session: Session, namespace: str, argocd: Object | None) -> Release | None:
    if argocd:
        name = f"{argocd['metadata']['name']}-application-controller"
        return release_of(session.client.get(STATEFUL_SET.ref(name, namespace)))
    return release_of(next(iter(upstream_workloads(session, namespace, "application-controller").values()), None))


def _tracking_method(session: Session, namespace: str, argocd: Object | None, stored: Mapping[str, str]) -> str | None:
    if argocd:
        stated = expected_settings({**dig(argocd, "spec", default={}), "extraConfig": stored}).get(TRACKING_METHOD)
        return stated or read_settings(session, namespace).get(TRACKING_METHOD)
    if stored.get(TRACKING_METHOD):
        return stored[TRACKING_METHOD]
    release = _release(session, namespace, None)
    # The default changed with Argo CD 3.
    return "label" if release and release < (3,) else "annotation"
