"""The module `extra_config`: keys of argocd-cm, and the restarts that some of them need."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import Failure, listing
from ..._base.fields import Object
from ..._base.problems import Problems
from ..._instance.discovery import instance_namespace
from ..._instance.installation import RESTART_KEYS, Installation, Settings, find_installation
from ..._instance.sso import check_sso_secrets, warn_of_client_secrets, write_sso_secrets
from ..._kube.names import check_name
from ..._kube.objects import PREFIX
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.settings import LABEL_KEY, LEGACY_REPOSITORIES, clean_settings, doubts, moot_label_key
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option
from .restart import restart_readers

STAMP = f"{PREFIX}restarted-for"


@dataclass(frozen=True, kw_only=True, repr=False)
class ExtraConfigOptions(Guarded, Waiting, Stateful, Namespaced):
    settings: Object = option(
        "The keys and their values. Required, here or in each item of O(each). V(null) removes a key.",
        'Each value is stored in the form that Argo CD reads, so C("True") becomes C(true). Other text stays as it is.',
        "A key that belongs elsewhere, such as a command parameter of M(gitops.argocd.cmd_params), is an error.",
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
    with Problems() as problems:
        if options.instance is not None:
            problems.check(check_name, options.instance, "instance")
        if options.state == "absent":
            return dict.fromkeys(options.settings)
        problems.check(check_sso_secrets, options.sso_secrets)
        settings = clean_settings(options.settings)
        if settings.get("oidc.config") and settings.get("dex.config"):
            problems.add("Argo CD uses either 'oidc.config' or 'dex.config', not both. Keep one.")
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
        restarted = restart_readers(session, STAMP, installation.readers(session), after, changed, deadline)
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
