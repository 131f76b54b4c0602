"""The module `user_rbac`: what people may do in Argo CD."""

from __future__ import annotations

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..._base.errors import InvalidInput, listing, suggestion
from ..._base.fields import Object, stated
from ..._base.problems import Problems
from ..._instance.discovery import instance_namespace
from ..._instance.installation import Data, find_installation
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.operator_settings import RBAC_FIELDS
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
from ..._task.options import Guarded, Namespaced, Waiting, option

_POLICY = "policy.csv"
_OPTIONS = ("policy", "admin_groups", "default_policy", "scopes", "match_mode")
_MOST_WARNINGS = 50
_WORD = re.compile(r"[A-Za-z_]+")


@dataclass(frozen=True, kw_only=True, repr=False)
class UserRbacOptions(Guarded, Waiting, Namespaced):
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


def check_user_rbac(options: UserRbacOptions) -> None:
    with Problems() as problems:
        if all(getattr(options, name) is None for name in _OPTIONS):
            problems.add(f"There is nothing to set. State at least one of {listing(_OPTIONS)}.")
        problems.check(parse_policy, options.policy or "")
        for group in options.admin_groups or ():
            problems.check(check_group, group)
        if not re.fullmatch(r"[^\s,]*", options.default_policy or ""):
            problems.add("'default_policy' must be one role, such as 'role:readonly', or '' for none.")
        problems.check(_scopes_text, options.scopes)


def ensure_user_rbac(session: Session, options: UserRbacOptions) -> Object:
    namespace = instance_namespace(session, options)
    deadline = Deadline(options.wait_timeout) if options.wait else None
    wanted = partial(_wanted, options, namespace)
    before, after = find_installation(session, namespace).write_rbac(session, wanted, deadline)
    _warn(session, options, namespace, before, after)
    return {"policy": after.get(_POLICY, ""), "default_policy": after.get("policy.default", "")}


def _wanted(options: UserRbacOptions, namespace: str, stored: Data) -> dict[str, str]:
    """The keys that the task states."""
    policy = None
    if options.policy is not None or options.admin_groups is not None:
        policy = combined_policy(stored.get(_POLICY, ""), options.policy, options.admin_groups)
        # Groups added to a stored policy that does not load would get nothing.
        parse_policy(policy)
    values = (policy, options.default_policy, _scopes_text(options.scopes), options.match_mode)
    wanted = stated(**dict(zip(RBAC_FIELDS, values, strict=True)))
    if denials := [fault for fault in _faults(options, namespace, stored, {**stored, **wanted}) if fault.is_denial]:
        raise InvalidInput(f"{denials[0]} Until then, what the line denies would stay allowed.")
    if shut_out := Policy({**stored, **wanted}).shut_out() - Policy(stored).shut_out():
        raise InvalidInput(SHUT_OUT.format(listing(sorted(shut_out))))
    return wanted


def _faults(options: UserRbacOptions, namespace: str, before: Data, after: Data) -> list[Fault]:
    """Those of the stated policy, or else those that the other options bring to the stored one."""
    if options.policy is not None:
        return list(Policy(after).faults(options.policy, namespace))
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


def _warn(session: Session, options: UserRbacOptions, namespace: str, before: Data, after: Data) -> None:
    for fault in _faults(options, namespace, before, after)[:_MOST_WARNINGS]:
        session.warn(str(fault))
    if lost := sorted(administrators(_whole_policy(before)) - administrators(_whole_policy(after))):
        session.warn(f"This change takes role:admin from {listing(lost)}.")
    role = options.default_policy
    if role and role not in Policy(after).defined:
        session.warn(f"No line of the policy defines the default role '{role}'. {suggestion(role, BUILT_IN_ROLES)}")


def _whole_policy(data: Data) -> str:
    return "\n".join(text for key, text in data.items() if is_policy_key(key))
