"""The module `account`: admin and the local accounts."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object, dig, maps_at
from ..._instance.accounts import (
    ADMIN,
    ADMIN_PASSWORD,
    check_password,
    key_prefix,
    matches,
    operator_secret,
    password_keys,
)
from ..._instance.discovery import find_argocd, instance_namespace, require_instance
from ..._instance.installation import edit_argocd, read_settings, stored_settings, wait_for_keys, write_settings
from ..._instance.operator.waiting import as_found, wait_for_operator
from ..._kube.goals import Resource
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.names import check_name
from ..._kube.objects import Params, decoded, encoded
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import ARGOCD, ARGOCD_SECRET, SETTINGS_MAP
from ..._model.operator_settings import expected_settings
from ..._task.options import Namespaced, Stateful, Waiting, option

# A dot would name another key, and Argo CD refuses longer names at login.
_NAME = re.compile(r"[A-Za-z0-9][-_A-Za-z0-9]{0,31}")
_ADMIN_ENABLED = "admin.enabled"


@dataclass(frozen=True, kw_only=True, repr=False)
class AccountOptions(Waiting, Stateful, Namespaced):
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


def check_account(params: Params) -> None:
    name = params["name"]
    if not _NAME.fullmatch(name):
        raise InvalidInput(f"{name!r} cannot name an account. Use at most 32 letters, digits, '-' and '_', and no dot.")
    if name == ADMIN and params["state"] == "absent":
        raise InvalidInput("The account admin cannot be removed. To switch it off, set 'enabled: false'.")
    if name == ADMIN and params["capabilities"] is not None and "login" not in params["capabilities"]:
        raise InvalidInput("admin always has the capability 'login'. Add it, or set 'enabled: false'.")
    if params["instance"] is not None:
        check_name(params["instance"], "instance")
    if params["account_password"] is not None:
        check_password(params["account_password"])


def ensure_account(session: Session, params: Params) -> Object:
    namespace = instance_namespace(session, params)
    name, password = params["name"], params["account_password"]
    argocd = find_argocd(session, namespace, params["instance"])
    deadline = Deadline(params["wait_timeout"])
    _check_not_the_operators(params, argocd)
    if params["state"] == "absent":
        _remove(session, namespace, params, deadline)
        return {"password_changed": False}
    if argocd is None and _is_before_install(session, namespace, params):
        return {"password_changed": _set_operators_copy(session, params["instance"], namespace, password)}
    if argocd is None:
        require_instance(session, namespace)

    # The password comes first, so that an account is never switched on with its earlier one.
    password_changed = password is not None and _set_password(session, namespace, params, argocd, deadline)
    settings = _settings(params, stored_settings(argocd) if argocd else read_settings(session, namespace), argocd)
    if argocd and name == ADMIN and params["enabled"] is not None:
        _switch_admin(session, params, argocd, deadline)
    if settings:
        write_settings(session, namespace, settings, deadline=deadline if params["wait"] else None)
    return {"password_changed": password_changed}


def _is_declared(name: str, argocd: Object | None) -> bool:
    """Whether the operator makes the account from spec.localUsers."""
    names = [user.get("name") for user in maps_at(argocd, "spec", "localUsers")]
    return name in names and f"accounts.{name}" not in stored_settings(argocd)


def _check_not_the_operators(params: Params, argocd: Object | None) -> None:
    is_redefined = params["state"] == "absent" or params["capabilities"] is not None or params["enabled"] is not None
    if argocd and is_redefined and _is_declared(params["name"], argocd):
        raise Failure(
            f"The account {params['name']} comes from spec.localUsers of {ARGOCD.ref_of(argocd)}. "
            "Change it there with gitops.argocd.instance; this module can only set its password."
        )


def _is_before_install(session: Session, namespace: str, params: Params) -> bool:
    """The operator takes admin's first password from a Secret that is there before the ArgoCD resource."""
    only_password = params["account_password"] and params["capabilities"] is None and params["enabled"] is None
    if not (params["instance"] and params["name"] == ADMIN and only_password):
        return False
    return session.client.get(SECRET.ref(ARGOCD_SECRET, namespace)) is None


def _settings(params: Params, stored: Mapping[str, str], argocd: Object | None) -> dict[str, str | None]:
    """The keys of argocd-cm. One that already means the right thing keeps its spelling."""
    name, capabilities, enabled = params["name"], params["capabilities"], params["enabled"]
    key = f"accounts.{name}"
    settings: dict[str, str | None] = {}
    if _is_declared(name, argocd):
        return settings
    held = {word.strip() for word in stored.get(key, "").split(",") if word.strip()}
    if name == ADMIN and capabilities is not None:
        settings[key] = (stored[key] if "apiKey" in held else "apiKey") if "apiKey" in capabilities else None
    elif capabilities is not None:
        is_same = key in stored and held == set(capabilities)
        settings[key] = stored[key] if is_same else ", ".join(sorted(set(capabilities)))
    elif name != ADMIN:
        settings[key] = stored.get(key, "login")
    switch = f"{key_prefix(name)}.enabled"
    is_stated = enabled is False or (enabled and switch in stored)
    if is_stated and not (argocd and name == ADMIN):
        settings[switch] = "true" if enabled else "false"
    return settings


def _switch_admin(session: Session, params: Params, argocd: Object, deadline: Deadline) -> None:
    def switch(spec: Object) -> None:
        # This key would override the field.
        (spec.get("extraConfig") or {}).pop(_ADMIN_ENABLED, None)
        if bool(spec.get("disableAdmin")) == params["enabled"]:
            spec["disableAdmin"] = not params["enabled"]

    def expected(spec: Object) -> dict[str, str]:
        return {_ADMIN_ENABLED: expected_settings(spec)[_ADMIN_ENABLED]}

    change = edit_argocd(session, argocd, switch)
    if params["wait"]:
        wait_for_keys(session, deadline, change, CONFIG_MAP.ref(SETTINGS_MAP, change.ref.namespace), expected)


def _set_operators_copy(session: Session, instance: str, namespace: str, password: str) -> bool:
    goal = Resource(operator_secret(instance, namespace), {"data": encoded({ADMIN_PASSWORD: password})})
    return reconcile(session, goal).changed


def _set_password(session: Session, namespace: str, params: Params, argocd: Object | None, deadline: Deadline) -> bool:
    name, password = params["name"], params["account_password"]
    ref = SECRET.ref(ARGOCD_SECRET, namespace)
    # Without bcrypt, this fails before the first write.
    matches(password, None)
    if argocd and name == ADMIN:
        _set_operators_copy(session, argocd["metadata"]["name"], namespace, password)
    if argocd:
        _wait_for_secret(session, argocd, deadline)

    def with_password(secret: Object | None) -> Object:
        if secret is None and not session.check_mode:
            raise Failure(f"{ref} does not exist, so the installation is incomplete. Install Argo CD again.")
        secret = secret or ref.blank()
        if not matches(password, decoded(secret).get(f"{key_prefix(name)}.password")):
            secret["data"] = {**(secret.get("data") or {}), **encoded(password_keys(name, password))}
        return secret

    return edit(session, ref, with_password).changed


def _wait_for_secret(session: Session, argocd: Object, deadline: Deadline) -> None:
    ref = SECRET.ref(ARGOCD_SECRET, argocd["metadata"]["namespace"])

    def pending(current: Object) -> str | None:
        return None if session.client.get(ref) else f"the operator to create {ref}"

    wait_for_operator(session, deadline, as_found(argocd), pending)


def _remove(session: Session, namespace: str, params: Params, deadline: Deadline) -> None:
    prefix = key_prefix(params["name"])
    settings = dict.fromkeys((prefix, f"{prefix}.enabled"))
    write_settings(session, namespace, settings, deadline=deadline if params["wait"] else None)

    def without_account(secret: Object | None) -> Object | None:
        for suffix in ("password", "passwordMtime", "tokens"):
            dig(secret, "data", default={}).pop(f"{prefix}.{suffix}", None)
        return secret

    edit(session, SECRET.ref(ARGOCD_SECRET, namespace), without_account)
