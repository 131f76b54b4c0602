"""The module `account`: admin and the local accounts."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._base.problems import Problems
from ..._instance.accounts import ADMIN, check_password, matches, password_keys
from ..._instance.discovery import instance_namespace
from ..._instance.installation import (
    ADMIN_ENABLED,
    Data,
    Installation,
    Settings,
    find_installation,
    write_operator_secret,
)
from ..._kube.kinds import SECRET
from ..._kube.names import check_name
from ..._kube.objects import decoded, encoded
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import ARGOCD_SECRET
from ..._model.tokens import key_prefix
from ..._task.options import Guarded, Namespaced, Stateful, Waiting, option

# A dot would name another key, and Argo CD refuses longer names at login.
_NAME = re.compile(r"[A-Za-z0-9][-_A-Za-z0-9]{0,31}")


@dataclass(frozen=True, kw_only=True, repr=False)
class AccountOptions(Guarded, Waiting, Stateful, Namespaced):
    name: str = option(
        "V(admin), or the name of a local account. Required, here or in each item of O(each).", required=True
    )
    account_password: str | None = option("The password, of at most 72 bytes.", no_log=True)
    capabilities: list[Literal["login", "apiKey"]] | None = option(
        "V(login) allows the UI and the CLI, and V(apiKey) allows tokens. A new account starts with V(login)."
    )
    enabled: bool | None = option("Whether the account can be used.")
    instance: str | None = option(
        "The name of the ArgoCD resource. Needed only to choose the password of C(admin) before that resource exists."
    )
    wait: bool = option("Under an operator, wait until C(argocd-cm) shows the change.", default=True)


def check_account(options: AccountOptions) -> None:
    with Problems() as problems:
        name = options.name
        if not _NAME.fullmatch(name):
            problems.add(f"{name!r} cannot name an account. Use at most 32 letters, digits, '-' and '_', and no dot.")
        if name == ADMIN and options.state == "absent":
            problems.add("The account admin cannot be removed. To switch it off, set 'enabled: false'.")
        if name == ADMIN and options.capabilities is not None and "login" not in options.capabilities:
            problems.add("admin always has the capability 'login'. Add it, or set 'enabled: false'.")
        if options.instance is not None:
            problems.check(check_name, options.instance, "instance")
        if options.account_password is not None:
            problems.check(check_password, options.account_password)


def ensure_account(session: Session, options: AccountOptions) -> Object:
    namespace = instance_namespace(session, options, options.instance)
    installation = find_installation(session, namespace, options.instance)
    name, password = options.name, options.account_password
    deadline = Deadline(options.wait_timeout)
    waiting = deadline if options.wait else None
    declared_in = installation.declared_accounts().get(name)
    if declared_in and (options.state == "absent" or options.capabilities is not None or options.enabled is not None):
        raise Failure(
            f"The account {name} comes from {declared_in}. "
            "Change it there with gitops.argocd.instance; this module can only set its password."
        )
    if options.state == "absent":
        _remove(session, installation, name, waiting)
        return {"password_changed": False}
    if password and options.instance and _is_before_install(session, installation, options):
        return {"password_changed": write_operator_secret(session, options.instance, namespace, password).changed}
    installation.require(session)

    settings = {} if declared_in else _settings(options, installation.stored_settings(session))
    if password is not None:
        _write_settings(session.dry(), installation, options, settings, None)
    # The password comes first, so that an account is never switched on with its earlier one.
    password_changed = password is not None and _set_password(session, installation, name, password, deadline)
    _write_settings(session, installation, options, settings, waiting)
    return {"password_changed": password_changed}


def _write_settings(
    session: Session, installation: Installation, options: AccountOptions, settings: Settings, deadline: Deadline | None
) -> None:
    enabled = options.enabled if options.name == ADMIN else None
    if enabled is not None and installation.switch_admin(session, enabled, deadline):
        settings = {key: value for key, value in settings.items() if key != ADMIN_ENABLED}
    stored = installation.stored_settings(session)
    if (deadline and settings) or any(stored.get(key) != value for key, value in settings.items()):
        # The steps before may have waited, or written where the settings are.
        find_installation(session, installation.namespace).write_settings(session, settings, deadline)


def _is_before_install(session: Session, installation: Installation, options: AccountOptions) -> bool:
    """The operator takes admin's first password from a Secret that is there before the ArgoCD resource."""
    only_password = options.capabilities is None and options.enabled is None
    if installation.name == options.instance or options.name != ADMIN or not only_password:
        return False
    return session.client.get(SECRET.ref(ARGOCD_SECRET, installation.namespace)) is None


def _settings(options: AccountOptions, stored: Data) -> dict[str, str | None]:
    """The keys of argocd-cm. One that already means the right thing keeps its spelling."""
    name, capabilities, enabled = options.name, options.capabilities, options.enabled
    key = f"accounts.{name}"
    settings: dict[str, str | None] = {}
    held = {word.strip() for word in stored.get(key, "").split(",") if word.strip()}
    if name == ADMIN and capabilities is not None:
        settings[key] = (stored[key] if "apiKey" in held else "apiKey") if "apiKey" in capabilities else None
    elif capabilities is not None:
        is_same = key in stored and held == set(capabilities)
        settings[key] = stored[key] if is_same else ", ".join(sorted(set(capabilities)))
    elif name != ADMIN:
        settings[key] = stored.get(key, "login")
    switch = f"{key_prefix(name)}.enabled"
    if enabled is False or (enabled and switch in stored):
        settings[switch] = "true" if enabled else "false"
    return settings


def _set_password(session: Session, installation: Installation, name: str, password: str, deadline: Deadline) -> bool:
    ref = SECRET.ref(ARGOCD_SECRET, installation.namespace)
    # Without bcrypt, this fails before the first write.
    matches(password, None)
    installation.prepare_password(session, password if name == ADMIN else None, deadline)

    def with_password(secret: Object | None) -> Object:
        if secret is None and not session.check_mode:
            raise Failure(f"{ref} does not exist, so the installation is incomplete. Install Argo CD again.")
        secret = secret or ref.blank()
        if not matches(password, decoded(secret).get(f"{key_prefix(name)}.password")):
            secret["data"] = {**(secret.get("data") or {}), **encoded(password_keys(name, password))}
        return secret

    return edit(session, ref, with_password).changed


def _remove(session: Session, installation: Installation, name: str, deadline: Deadline | None) -> None:
    prefix = key_prefix(name)
    installation.write_settings(session, dict.fromkeys((prefix, f"{prefix}.enabled")), deadline)

    def without_account(secret: Object | None) -> Object | None:
        for suffix in ("password", "passwordMtime", "tokens"):
            dig(secret, "data", default={}).pop(f"{prefix}.{suffix}", None)
        return secret

    edit(session, SECRET.ref(ARGOCD_SECRET, installation.namespace), without_account)
