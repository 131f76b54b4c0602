"""The module `tenant_applications`."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

from ..._kube.batch import Outcome, summary
from ..._kube.errors import InvalidInput
from ..._kube.goals import Resource
from ..._kube.objects import Object, Params, Ref, dig, stated
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..application_spec import application_ref, desired_application
from ..bulk import apply_bulk, policy_of, report, wait_applications
from ..discovery import DEFAULT_NAMESPACE, find_namespace, instance_namespace
from ..kinds import APPLICATION
from ..versions import has_auto_sync_switch
from .layers import address_of, options_of
from .private import Login, Logins, combined, login_of

DEFAULT_OWNER = "tenants"
# The role adds the default source only after its variables were checked.
_ANY_SOURCE = {"repo": "https://git.invalid/any.git", "revision": "HEAD", "path": "."}


@dataclass
class _Roster:
    wanted: list[Resource] = field(default_factory=list)
    unwanted: list[Ref] = field(default_factory=list)
    cascades: dict[Ref, bool] = field(default_factory=dict)
    logins: list[Login] = field(default_factory=list)


def check_tenants(params: Params) -> None:
    if params["exclusive"] and params["owner"] is None:
        raise InvalidInput(
            "'exclusive' needs a stated 'owner', or it would delete what other tasks wrote under the default one. "
            f"If this is the only list of tenants, set 'owner: {DEFAULT_OWNER}'."
        )
    policy_of(params)
    _roster(params, params["namespace"] or "", params["default_source"] or _ANY_SOURCE)


def owner_of_tenants(params: Params) -> str:
    return str(params["owner"] or DEFAULT_OWNER)


def ensure_tenants(session: Session, params: Params) -> Object:
    params = {**params, "owner": owner_of_tenants(params)}
    if any(_is_enabled(params, tenant) for tenant in params["tenants"]):
        namespace = instance_namespace(session, params)
    else:
        namespace = find_namespace(session, params["namespace"]) or DEFAULT_NAMESPACE
    roster = _roster(
        params, namespace, params["default_source"] or {}, partial(has_auto_sync_switch, session, namespace)
    )
    policy = policy_of(params)
    policy = replace(policy, cascade=dig(params["application"], "cascade", default=policy.cascade))
    wanted = [application.ref for application in roster.wanted]
    logins = Logins(session, namespace, params["owner"], roster.logins, [*wanted, *roster.unwanted])

    stages = [logins.resources(), roster.wanted]
    outcome = apply_bulk(session, namespace, stages, policy, remove=roster.unwanted, cascades=roster.cascades)
    changes = {ref: change for ref, change in outcome.changes.items() if ref.kind == APPLICATION}
    result = report(Outcome(changes, outcome.errors))
    deleted = [ref for ref, change in changes.items() if change.action == "deleted"]
    deadline = Deadline(params["wait_timeout"])
    if params["wait"]:
        wait_gone(session, deadline, {*deleted, *roster.unwanted})
    logins.remove_unused(deleted)
    if params["wait"]:
        wait_applications(session, namespace, outcome, policy, deadline, **result)
    return result


def _is_enabled(params: Params, tenant: Params) -> bool:
    return bool(params["enabled_by_default"] if tenant["enabled"] is None else tenant["enabled"])


def _roster(params: Params, namespace: str, default_source: Params, has_switch: Callable[[], bool] = bool) -> _Roster:
    """Reports every tenant that is wrong, not only the first."""
    roster, problems = _Roster(), []
    names: set[str] = set()
    homes: dict[Ref, str] = {}
    for position, tenant in enumerate(params["tenants"]):
        name = tenant["name"]
        try:
            if not name or name in names:
                raise InvalidInput("It is listed twice. Keep one." if name else "It has no 'name'. Add one.")
            names.add(name)
            ref = _add(roster, params, tenant, namespace, default_source, has_switch)
            if homes.setdefault(ref, name) != name:
                raise InvalidInput(
                    f"Its Application '{ref.name}' is also that of '{homes[ref]}'. Put ${{tenant.name}} into the name."
                )
        except InvalidInput as error:
            label = f"Tenant '{name}'" if name else f"tenants[{position}]"
            problems.append(f"{label}: {error}")
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return replace(roster, logins=combined(roster.logins))


def _add(
    roster: _Roster,
    params: Params,
    tenant: Params,
    namespace: str,
    default_source: Params,
    has_switch: Callable[[], bool],
) -> Ref:
    template = params["application"] or {}
    if not _is_enabled(params, tenant):
        ref = application_ref(address_of(template, tenant), namespace)
        roster.unwanted.append(ref)
        if tenant["cascade"] is not None:
            roster.cascades[ref] = tenant["cascade"]
        return ref

    application = desired_application(options_of(template, tenant, default_source), namespace, has_switch)
    if application.strategy != "merge":
        application.wanted(None)
    roster.wanted.append(application)
    is_repository_open = dig(application.content, "spec", "source", "repoURL") == _ANY_SOURCE["repo"]
    if stated(**tenant["credentials"] or {}) and not is_repository_open:
        roster.logins.append(login_of(tenant["name"], tenant["credentials"], application))
    return application.ref
