"""The module `user_rbac`: what people may do in Argo CD."""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import InvalidInput, listing, suggestion
from ..._base.fields import Object, dig, stated
from ..._instance.discovery import find_argocd, instance_namespace, require_instance
from ..._instance.installation import edit_argocd, wait_for_keys
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import Params, Ref
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import PART_OF, RBAC_MAP
from ..._model.operator_settings import RBAC_FIELDS, expected_rbac
from ..._model.policy import (
    BUILT_IN_ROLES,
    SHUT_OUT,
    Fault,
    Policy,
    administrators,
    check_group,
    combined_policy,
    is_policy_key,
    parse_policy,
)
from ..._task.options import Namespaced, Waiting, option

Data = Mapping[str, str]

_POLICY = "policy.csv"
_OPTIONS = ("policy", "admin_groups", "default_policy", "scopes", "match_mode")
_MOST_WARNINGS = 50
_WORD = re.compile(r"[A-Za-z_]+")


@dataclass(frozen=True, kw_only=True, repr=False)
class UserRbacOptions(Waiting, Namespaced):
    policy: str | None = option(
        "The policy as CSV text. It replaces the stored one, except for the lines of O(admin_groups).",
        "A line that would stop Argo CD from loading it is an error, and so is a C(deny) that has no effect. Any "
        "other line without effect draws a warning.",
    )
    admin_groups: list[str] | None = option(
        "The groups and users that get C(role:admin), beside those in O(policy). Names are quoted as needed."
    )
    default_policy: str | None = option(
        "The role of everyone who has logged in, such as V(role:readonly). An empty text means none."
    )
    scopes: list[str] | None = option(
        "The claims of a login token in which to look for groups, such as C([groups, email])."
    )
    match_mode: Literal["glob", "regex"] | None = option("How the policy's patterns are read.")
    wait: bool = option("Under an operator, wait until C(argocd-rbac-cm) shows the change.", default=True)


def check_user_rbac(params: Params) -> None:
    if all(params[option] is None for option in _OPTIONS):
        raise InvalidInput(f"There is nothing to set. State at least one of {listing(_OPTIONS)}.")
    parse_policy(params["policy"] or "")
    for group in params["admin_groups"] or ():
        check_group(group)
    if not re.fullmatch(r"[^\s,]*", params["default_policy"] or ""):
        raise InvalidInput("'default_policy' must be one role, such as 'role:readonly', or '' for none.")
    _scopes_text(params["scopes"])


def ensure_user_rbac(session: Session, params: Params) -> Object:
    namespace = instance_namespace(session, params)
    ref = CONFIG_MAP.ref(RBAC_MAP, namespace)
    argocd = find_argocd(session, namespace)
    before, after = _write_resource(session, params, argocd, ref) if argocd else _write_config_map(session, params, ref)
    _warn(session, params, namespace, before, after)
    return {"policy": after.get(_POLICY, ""), "default_policy": after.get("policy.default", "")}


def _wanted(params: Params, namespace: str, stored: Data) -> dict[str, str]:
    """The keys that the task states."""
    policy = None
    if params["policy"] is not None or params["admin_groups"] is not None:
        policy = combined_policy(stored.get(_POLICY, ""), params["policy"], params["admin_groups"])
        # Groups added to a stored policy that does not load would get nothing.
        parse_policy(policy)
    values = (policy, params["default_policy"], _scopes_text(params["scopes"]), params["match_mode"])
    wanted = stated(**dict(zip(RBAC_FIELDS, values, strict=True)))
    if denials := [fault for fault in _faults(params, namespace, stored, {**stored, **wanted}) if fault.is_denial]:
        raise InvalidInput(f"{denials[0]} Until then, what the line denies would stay allowed.")
    if shut_out := Policy({**stored, **wanted}).shut_out() - Policy(stored).shut_out():
        raise InvalidInput(SHUT_OUT.format(listing(sorted(shut_out))))
    return wanted


def _faults(params: Params, namespace: str, before: Data, after: Data) -> list[Fault]:
    """Those of the stated policy, or else those that the other options bring to the stored one."""
    if params["policy"] is not None:
        return list(Policy(after).faults(params["policy"], namespace))
    try:
        known = {fault.text for fault in Policy(before).faults(before.get(_POLICY, ""), namespace)}
    except InvalidInput:
        return []
    return [fault for fault in Policy(after).faults(after.get(_POLICY, ""), namespace) if fault.text not in known]


def _scopes_text(scopes: Sequence[str] | None) -> str | None:
    if scopes is None:
        return None
    if len(scopes) == 1 and scopes[0].startswith("[") and scopes[0].endswith("]"):
        # Argo CD's own notation, as people copy it.
        scopes = [scope.strip(" '\"") for scope in scopes[0][1:-1].split(",")]
    for scope in scopes:
        if not re.fullmatch(r"[^\s,\[\]]+", scope) or not scope.isprintable():
            raise InvalidInput(f"scopes: {scope!r} is not the name of a claim. Give a list, such as [groups, email].")
    # Argo CD reads this as YAML.
    words = [scope if _WORD.fullmatch(scope) else json.dumps(scope) for scope in scopes]
    return f"[{', '.join(words)}]"


def _write_config_map(session: Session, params: Params, ref: Ref) -> tuple[Data, Data]:
    def changed(current: Object | None) -> Object:
        if current is None:
            require_instance(session, ref.namespace or "")
        config_map = current or ref.blank()
        data = config_map.get("data") or {}
        wanted = {key: text for key, text in _wanted(params, ref.namespace or "", data).items() if text or key in data}
        config_map["data"] = {**data, **wanted}
        config_map["metadata"].setdefault("labels", {}).update(PART_OF)
        return config_map

    change = edit(session, ref, changed)
    return dig(change.before, "data", default={}), dig(change.after, "data", default={})


def _write_resource(session: Session, params: Params, argocd: Object, ref: Ref) -> tuple[Data, Data]:
    # The operator leaves a key alone while its field is unset.
    direct = dig(session.client.get(ref), "data", default={})

    def set_fields(spec: Object) -> None:
        wanted = _wanted(params, ref.namespace or "", {**direct, **expected_rbac(spec)})
        spec["rbac"] = {**(spec.get("rbac") or {}), **{RBAC_FIELDS[key]: text for key, text in wanted.items()}}

    change = edit_argocd(session, argocd, set_fields)
    if params["wait"]:
        wait_for_keys(session, Deadline(params["wait_timeout"]), change, ref, expected_rbac)
    before, after = (expected_rbac(dig(side, "spec")) for side in (change.before, change.after))
    return {**direct, **before}, {**direct, **after}


def _warn(session: Session, params: Params, namespace: str, before: Data, after: Data) -> None:
    for fault in _faults(params, namespace, before, after)[:_MOST_WARNINGS]:
        session.warn(str(fault))
    if lost := sorted(administrators(_whole_policy(before)) - administrators(_whole_policy(after))):
        session.warn(f"This change takes role:admin from {listing(lost)}.")
    role = params["default_policy"]
    if role and role not in Policy(after).defined:
        session.warn(f"No line of the policy defines the default role '{role}'. {suggestion(role, BUILT_IN_ROLES)}")


def _whole_policy(data: Data) -> str:
    return "\n".join(text for key, text in data.items() if is_policy_key(key))
