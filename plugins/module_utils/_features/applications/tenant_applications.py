"""The module `tenant_applications`."""

from __future__ import annotations

import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from ..._apps.owned_set import OwnedSetOptions, apply_owned_set, check_owned_set, report, wait_applications
from ..._base.errors import Failure, Forbidden, InvalidInput
from ..._base.fields import Object, dig, stated
from ..._base.files import short_digest
from ..._base.problems import Problems
from ..._instance.discovery import DEFAULT_NAMESPACE, find_namespace, instance_namespace
from ..._instance.registry import repository_secrets
from ..._instance.version import has_auto_sync_switch
from ..._kube.batch import ChangeSet, read_all, reconcile_all
from ..._kube.goals import Goal, Resource, absent, owner_of
from ..._kube.kinds import SECRET
from ..._kube.objects import PREFIX, Ref, annotations_of, encoded, is_deleting
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import has_delete_hooks, sources_of
from ..._model.application_spec import (
    ApplicationFields,
    application_ref,
    check_named,
    desired_application,
    in_long_form,
)
from ..._model.kinds import APPLICATION, SECRET_TYPE
from ..._model.placeholders import fill, tenant_subject
from ..._model.repository import REPOSITORY, Identity, LoginOptions, identity_of
from ..._model.repository_secret import check_repository, item_identity, repository_label, repository_with, stated_data
from ..._task.options import Guarded, Namespaced, Options, Waiting, build, option

DEFAULT_OWNER = "tenants"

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
    credentials: LoginOptions | None = option(
        "The login for the tenant's private repository. It is registered for the Application's project, or for all if "
        "that is C(default), and goes when no tenant uses it.",
        "A repository that something else has registered for that project is an error.",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class DefaultSourceOptions(Options):
    repo: str | None = option("The repository's URL.")
    revision: str | None = option("A branch, tag or commit. It is not used for a chart.")
    path: str | None = option("The folder in the repository. It is not used for a chart.")


# The role adds the default source only after its variables were checked.
_ANY_SOURCE = DefaultSourceOptions(repo="https://git.invalid/any.git", revision="HEAD", path=".")


@dataclass(frozen=True, kw_only=True, repr=False)
class TenantApplicationsOptions(Guarded, OwnedSetOptions, Waiting, Namespaced):
    owner: str | None = option(
        "A name for this list of tenants, stored in the label C(gitops.argocd/owner) of their Applications.",
        "V(tenants) if omitted. O(exclusive) needs it stated.",
    )
    application: TemplateOptions | None = option("The template, as options of M(gitops.argocd.application).")
    tenants: list[TenantOptions] = option(
        "The tenants. Required.",
        "Options of the template override it for this tenant. Maps are merged, and lists are replaced whole.",
        required=True,
    )
    enabled_by_default: bool = option(
        "Whether a tenant that does not state C(enabled) has an Application.", default=True
    )
    default_source: DefaultSourceOptions | None = option(
        "Fills in what neither the template nor the tenant states. An empty value counts as omitted."
    )


def check_tenants(options: TenantApplicationsOptions) -> None:
    if options.exclusive and options.owner is None:
        raise InvalidInput(
            "'exclusive' needs a stated 'owner', or it would delete what other tasks wrote under the default one. "
            f"If this is the only list of tenants, set 'owner: {DEFAULT_OWNER}'."
        )
    with Problems() as problems:
        problems.check(check_owned_set, options)
        _Roster(replace(options, default_source=options.default_source or _ANY_SOURCE), options.namespace or "")


def owner_of_tenants(options: TenantApplicationsOptions) -> str:
    return options.owner or DEFAULT_OWNER


def ensure_tenants(session: Session, options: TenantApplicationsOptions) -> Object:
    owner, template = owner_of_tenants(options), options.application or TemplateOptions()
    options = replace(options, owner=owner, cascade=options.cascade if template.cascade is None else template.cascade)
    if any(_is_enabled(options, tenant) for tenant in options.tenants):
        namespace = instance_namespace(session, options)
    else:
        namespace = find_namespace(session, options.namespace) or DEFAULT_NAMESPACE
    roster = _Roster(options, namespace, partial(has_auto_sync_switch, session, namespace))
    wanted = [application.ref for application in roster.wanted]
    logins = _Logins(session, namespace, owner, roster.logins, [*wanted, *roster.unwanted])

    stages = [logins.resources(), roster.wanted]
    written = apply_owned_set(session, namespace, stages, options, remove=roster.unwanted, cascades=roster.cascades)
    changes = {ref: change for ref, change in written.changes.items() if ref.kind == APPLICATION}
    result = report(ChangeSet(changes, written.errors))
    deleted = [ref for ref, change in changes.items() if change.action == "deleted"]
    deadline = Deadline(options.wait_timeout)
    if options.wait:
        wait_gone(session, deadline, {*deleted, *roster.unwanted})
    logins.remove_unused(deleted)
    if options.wait:
        wait_applications(session, namespace, written, options, deadline, **result)
    return result


def _is_enabled(options: TenantApplicationsOptions, tenant: TenantOptions) -> bool:
    return options.enabled_by_default if tenant.enabled is None else tenant.enabled


class _Roster:
    """What the tenants come to. It reports every tenant that is wrong, not only the first."""

    def __init__(
        self, options: TenantApplicationsOptions, namespace: str, has_switch: Callable[[], bool] = bool
    ) -> None:
        self.wanted: list[Resource] = []
        self.unwanted: list[Ref] = []
        self.cascades: dict[Ref, bool] = {}
        self.logins: list[_Login] = []
        self._options, self._namespace, self._has_switch = options, namespace, has_switch
        names: set[str] = set()
        homes: dict[Ref, str] = {}
        with Problems() as problems:
            for position, tenant in enumerate(options.tenants):
                name = tenant.name
                with problems.about(f"Tenant '{name}'" if name else f"tenants[{position}]"):
                    if not name or name in names:
                        raise InvalidInput("It is listed twice. Keep one." if name else "It has no 'name'. Add one.")
                    names.add(name)
                    ref = self._add(name, tenant)
                    if (first := homes.setdefault(ref, name)) != name:
                        raise InvalidInput(
                            f"Its Application '{ref.name}' is also that of '{first}'. "
                            "Put ${tenant.name} into the name."
                        )
        self.logins = _combined(self.logins)

    def _add(self, name: str, tenant: TenantOptions) -> Ref:
        template, subject = self._options.application or TemplateOptions(), tenant_subject(name, tenant.vars)
        # All that a disabled tenant needs, so that it may lack the other variables.
        address = {
            "name": tenant.app_name or template.name or "${tenant.name}",
            "app_namespace": tenant.app_namespace or template.app_namespace,
        }
        if not _is_enabled(self._options, tenant):
            self.unwanted.append(ref := application_ref(ApplicationFields(**fill(address, subject)), self._namespace))
            if tenant.cascade is not None:
                self.cascades[ref] = tenant.cascade
            return ref

        merged = _overridden(template, tenant)
        _add_default_source(merged["spec"], self._options.default_source or DefaultSourceOptions())
        fields = build(ApplicationFields, {**fill(merged, subject), **stated(**fill(address, subject))})
        check_named(fields.spec or {})
        application = desired_application(fields, self._namespace, self._has_switch)
        if application.strategy != "merge":
            application.wanted(None)
        self.wanted.append(application)
        is_repository_open = dig(application.content, "spec", "source", "repoURL") == _ANY_SOURCE.repo
        if tenant.credentials and tenant.credentials != LoginOptions() and not is_repository_open:
            self.logins.append(_login_of(name, tenant.credentials, application))
        return application.ref


def _overridden(template: TemplateOptions, tenant: TenantOptions) -> Object:
    below, above = (
        in_long_form(stated(**{key: value for key, value in vars(one).items() if key not in _NOT_OVERRIDES}))
        for one in (template, tenant)
    )
    _make_way(below, above)
    return _merged(below, above)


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


def _add_default_source(spec: Object, default: DefaultSourceOptions) -> None:
    source = spec.get("source") or {}
    if spec.get("sources") or spec.get("sourceHydrator") or not isinstance(source, dict):
        return
    values = {"repoURL": default.repo}
    if not source.get("chart"):
        values.update(targetRevision=default.revision, path=default.path)
    for key, value in values.items():
        if value and value.strip() and not source.get(key):
            source[key] = value.strip()
    if source:
        spec["source"] = source


@dataclass
class _Login:
    identity: Identity
    label: str
    data: dict[str, str | None] = field(repr=False)
    tenant: str
    users: list[Ref]

    def ref(self, namespace: str) -> Ref:
        digest = short_digest(json.dumps(self.identity))
        return SECRET.ref(f"repo-tenant-{digest}", namespace)


def _login_of(tenant: str, credentials: LoginOptions, application: Resource) -> _Login:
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
    item = repository_with(credentials, url, None if project == "default" else project, is_chart)
    check_repository(item)
    return _Login(item_identity(item), repository_label(item), stated_data(item), tenant, [application.ref])


def _combined(logins: list[_Login]) -> list[_Login]:
    """Argo CD holds one login for a repository in a project."""
    by_identity: dict[Identity, _Login] = {}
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


class _Logins:
    """`named` are the Applications that this task decides. A Secret stays as long as any other uses it."""

    def __init__(
        self, session: Session, namespace: str, owner: str, logins: list[_Login], named: Collection[Ref]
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

    def _resource(self, ref: Ref, login: _Login) -> Resource:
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
