"""The module `tenant_applications`."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Annotated, Any, Literal

from ..._apps.owned_set import OwnedSetOptions, apply_owned_set, check_owned_set, report, wait_applications
from ..._base.errors import Failure, Forbidden, InvalidInput, summary
from ..._base.fields import Object, dig, stated
from ..._base.files import short_digest
from ..._instance.discovery import DEFAULT_NAMESPACE, find_namespace, instance_namespace
from ..._instance.registry import repository_secrets
from ..._instance.version import has_auto_sync_switch
from ..._kube.batch import ChangeSet, read_all, reconcile_all
from ..._kube.goals import Goal, Resource, absent, owner_of
from ..._kube.kinds import SECRET
from ..._kube.objects import PREFIX, Params, Ref, annotations_of, encoded, is_deleting
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import has_delete_hooks, sources_of
from ..._model.application_spec import ApplicationFields, application_ref, desired_application, in_long_form
from ..._model.kinds import APPLICATION, SECRET_TYPE
from ..._model.placeholders import fill, tenant_subject
from ..._model.repository import REPOSITORY, Identity, LoginOptions, identity_of
from ..._model.repository_secret import check_repository, item_identity, repository_label, repository_with, stated_data
from ..._task.options import Namespaced, Options, Waiting, build, option

DEFAULT_OWNER = "tenants"
# The role adds the default source only after its variables were checked.
_ANY_SOURCE = {"repo": "https://git.invalid/any.git", "revision": "HEAD", "path": "."}

_NOT_OVERRIDES = ("name", "enabled", "vars", "app_name", "credentials")
# Where a tenant states one key of a pair, the template's other key goes.
_ALTERNATIVES = (
    ((), ("source", "sources")),
    (("source",), ("path", "chart")),
    (("destination",), ("server", "name")),
)

# The Applications that it was registered for, as namespace/name joined by commas.
USED_BY = f"{PREFIX}used-by"


@dataclass(frozen=True, kw_only=True, repr=False)
class TemplateOptions(ApplicationFields):
    name: str | None = option("The Application's name. The tenant's if omitted.")
    # Without a default, which would override the template's choice for each tenant.
    strategy: Literal["apply", "merge", "replace"] | None = option(  # type: ignore[assignment]
        "How the stated fields combine with the stored ones. V(apply) if omitted."
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class TenantOptions(TemplateOptions):
    name: str | None = option("The tenant's name. Required.")
    enabled: bool | None = option("Whether the tenant has an Application. O(enabled_by_default) if omitted.")
    vars: Object | None = option("The values of C(${tenant.vars.KEY}). Text, whole numbers or booleans.")
    app_name: str | None = option("Overrides the Application's name.")
    credentials: Annotated[Object, LoginOptions] | None = option(
        "The login for the tenant's private repository. It is registered for the Application's project, or for all if "
        "that is C(default), and goes when no tenant uses it.",
        "A repository that something else has registered for that project is an error.",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class DefaultSourceOptions(Options):
    repo: str | None = option("The repository's URL.")
    revision: str | None = option("A branch, tag or commit. It is not used for a chart.")
    path: str | None = option("The folder in the repository. It is not used for a chart.")


@dataclass(frozen=True, kw_only=True, repr=False)
class TenantApplicationsOptions(OwnedSetOptions, Waiting, Namespaced):
    owner: str | None = option(
        "A name for this list of tenants, stored in the label C(gitops.argocd/owner) of their Applications.",
        "V(tenants) if omitted. O(exclusive) needs it stated.",
    )
    application: Annotated[Object, TemplateOptions] | None = option(
        "The template, as options of M(gitops.argocd.application)."
    )
    tenants: list[Annotated[Object, TenantOptions]] = option(
        "The tenants. Required.",
        "Options of the template override it for this tenant. Maps are merged, and lists are replaced whole.",
        required=True,
    )
    enabled_by_default: bool = option(
        "Whether a tenant that does not state C(enabled) has an Application.", default=True
    )
    default_source: Annotated[Object, DefaultSourceOptions] | None = option(
        "Fills in what neither the template nor the tenant states. An empty value counts as omitted."
    )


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
    check_owned_set(params)
    _roster(params, params["namespace"] or "", params["default_source"] or _ANY_SOURCE)


def owner_of_tenants(params: Params) -> str:
    return str(params["owner"] or DEFAULT_OWNER)


def ensure_tenants(session: Session, params: Params) -> Object:
    params = replace(params, owner=owner_of_tenants(params))
    if any(_is_enabled(params, tenant) for tenant in params["tenants"]):
        namespace = instance_namespace(session, params)
    else:
        namespace = find_namespace(session, params["namespace"]) or DEFAULT_NAMESPACE
    roster = _roster(
        params, namespace, params["default_source"] or {}, partial(has_auto_sync_switch, session, namespace)
    )
    policy = params
    policy = replace(policy, cascade=dig(params["application"], "cascade", default=policy.cascade))
    wanted = [application.ref for application in roster.wanted]
    logins = Logins(session, namespace, params["owner"], roster.logins, [*wanted, *roster.unwanted])

    stages = [logins.resources(), roster.wanted]
    outcome = apply_owned_set(session, namespace, stages, policy, remove=roster.unwanted, cascades=roster.cascades)
    changes = {ref: change for ref, change in outcome.changes.items() if ref.kind == APPLICATION}
    result = report(ChangeSet(changes, outcome.errors))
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
        ref = application_ref(build(ApplicationFields, address_of(template, tenant)), namespace)
        roster.unwanted.append(ref)
        if tenant["cascade"] is not None:
            roster.cascades[ref] = tenant["cascade"]
        return ref

    application = desired_application(
        build(ApplicationFields, options_of(template, tenant, default_source)), namespace, has_switch
    )
    if application.strategy != "merge":
        application.wanted(None)
    roster.wanted.append(application)
    is_repository_open = dig(application.content, "spec", "source", "repoURL") == _ANY_SOURCE["repo"]
    if stated(**tenant["credentials"] or {}) and not is_repository_open:
        roster.logins.append(login_of(tenant["name"], tenant["credentials"], application))
    return application.ref


def address_of(template: Params, tenant: Params) -> Object:
    """All that a disabled tenant needs, so that it may lack the other variables."""
    name = tenant["app_name"] or template.get("name") or "${tenant.name}"
    address = stated(name=name, app_namespace=tenant["app_namespace"] or template.get("app_namespace"))
    return dict(fill(address, tenant_subject(tenant["name"], tenant["vars"])))


def options_of(template: Params, tenant: Params, default_source: Params) -> Object:
    below = in_long_form(stated(**template))
    above = in_long_form(stated(**{key: value for key, value in tenant.items() if key not in _NOT_OVERRIDES}))
    _make_way(below, above)
    options = _merged(below, above)
    _add_default_source(options["spec"], default_source)
    options.pop("name", None)
    return {**fill(options, tenant_subject(tenant["name"], tenant["vars"])), **address_of(template, tenant)}


def _make_way(below: Object, above: Object) -> None:
    for path, pair in _ALTERNATIVES:
        for chosen, other in (pair, pair[::-1]):
            if dig(above["spec"], *path, chosen) and isinstance(parent := dig(below["spec"], *path), dict):
                parent.pop(other, None)
    if above.get("auto_sync") is False:
        below.pop("auto_prune", None)
        below.pop("self_heal", None)
        if isinstance(policy := below["spec"].get("syncPolicy"), dict):
            policy.pop("automated", None)


def _merged(below: Object, above: Object) -> Object:
    """Nulls stay, to mean what they mean in `application`."""
    merged = dict(below)
    for key, value in above.items():
        both_maps = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _merged(below[key], value) if both_maps else value
    return merged


def _add_default_source(spec: Object, default: Params) -> None:
    source = spec.get("source") or {}
    if spec.get("sources") or spec.get("sourceHydrator") or not isinstance(source, dict):
        return
    keys = {"repo": "repoURL"}
    if not source.get("chart"):
        keys.update(revision="targetRevision", path="path")
    for option, key in keys.items():
        if (value := (default.get(option) or "").strip()) and not source.get(key):
            source[key] = value
    if source:
        spec["source"] = source


@dataclass
class Login:
    identity: Identity
    label: str
    data: dict[str, str | None] = field(repr=False)
    tenant: str
    users: list[Ref]

    def ref(self, namespace: str) -> Ref:
        digest = short_digest(json.dumps(self.identity))
        return SECRET.ref(f"repo-tenant-{digest}", namespace)


def login_of(tenant: str, credentials: Mapping[str, Any], application: Resource) -> Login:
    spec = application.content["spec"]
    sources = sources_of(spec)
    urls = {source.get("repoURL") for source in sources}
    if len(urls) != 1 or not all(urls):
        raise InvalidInput(
            "'credentials' needs the Application to state exactly one repository. "
            "Register several with the module 'repository'."
        )
    url, project = str(urls.pop()), spec.get("project")
    is_chart = any(source.get("chart") for source in sources) and not url.startswith("oci://")
    item = repository_with(build(LoginOptions, credentials), url, None if project == "default" else project, is_chart)
    check_repository(item)
    return Login(item_identity(item), repository_label(item), stated_data(item), tenant, [application.ref])


def combined(logins: list[Login]) -> list[Login]:
    """Argo CD holds one login for a repository in a project."""
    by_identity: dict[Identity, Login] = {}
    for login in logins:
        first = by_identity.setdefault(login.identity, login)
        if {**first.data, "url": None} != {**login.data, "url": None}:
            raise InvalidInput(
                f"The tenants '{first.tenant}' and '{login.tenant}' have different credentials for {login.label}, and "
                "Argo CD would use one for both. Give them different projects, or the same credentials."
            )
        if first is not login:
            first.users += login.users
    return list(by_identity.values())


class Logins:
    """`named` are the Applications that this task decides. A Secret stays as long as any other uses it."""

    def __init__(
        self, session: Session, namespace: str, owner: str, logins: list[Login], named: Collection[Ref]
    ) -> None:
        self._session = session
        self._owner = owner
        self._named = set(named)
        self._wanted = {login.ref(namespace): login for login in logins}
        try:
            found = repository_secrets(session, namespace)
        except Forbidden:
            if logins:
                raise
            found = []
        self._stored = {SECRET.ref_of(secret): secret for secret in found}

    def resources(self) -> list[Resource]:
        holders = {login.identity: ref for ref, login in self._wanted.items()}
        for ref, secret in self._stored.items():
            if holders.get(identity_of(secret), ref) != ref:
                login = self._wanted[holders[identity_of(secret)]]
                raise Failure(
                    f"The tenant '{login.tenant}' has credentials for {login.label}, which {ref} registers already. "
                    "Drop the tenant's 'credentials', or give it a project of its own."
                )
        return [self._resource(ref, login) for ref, login in self._wanted.items()]

    def remove_unused(self, deleted: Collection[Ref]) -> None:
        """Comes after the Applications' own changes."""
        others = {
            ref: _users(secret)
            for ref, secret in self._stored.items()
            if ref not in self._wanted and owner_of(secret) == self._owner and USED_BY in annotations_of(secret)
        }
        existing = read_all(self._session, {user for users in others.values() for user in users})
        released = self._named.union(deleted)
        goals: list[Goal] = [
            absent(ref)
            for ref, users in others.items()
            if not any(_needs_login(existing[user], user in released) for user in users if user in existing)
        ]
        reconcile_all(self._session, goals, known=self._stored).raise_errors()

    def _resource(self, ref: Ref, login: Login) -> Resource:
        def note_users(current: Object | None, wanted: Object) -> None:
            users = {*login.users, *(user for user in _users(current) if user not in self._named)}
            names = sorted(f"{user.namespace}/{user.name}" for user in users)
            wanted["metadata"].setdefault("annotations", {})[USED_BY] = ",".join(names)

        return Resource(ref, {"data": encoded(login.data)}, {SECRET_TYPE: REPOSITORY}, adjust=(note_users,))


def _users(secret: Object | None) -> list[Ref]:
    pairs = [entry.partition("/") for entry in annotations_of(secret).get(USED_BY, "").split(",")]
    return [APPLICATION.ref(name, namespace) for namespace, slash, name in pairs if namespace and name]


def _needs_login(application: Object, is_released: bool) -> bool:
    # Argo CD renders the source once more to run deletion hooks.
    return has_delete_hooks(application) if is_deleting(application) else not is_released
