"""The repository Secrets of tenants that bring credentials."""

from __future__ import annotations

import json
from collections import defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..._kube.batch import read_all, reconcile_all
from ..._kube.errors import Failure, Forbidden, InvalidInput
from ..._kube.goals import Goal, Resource, absent
from ..._kube.kinds import SECRET
from ..._kube.objects import PREFIX, Object, Ref, annotations_of, is_deleting
from ..._kube.ownership import owner_of
from ..._kube.secrets import encoded
from ..._kube.session import Session
from ..._kube.text import short_digest
from ..application_checks import sources_of
from ..cascade import has_delete_hooks
from ..kinds import APPLICATION, SECRET_TYPE
from ..repositories.secret import check_repository, item_identity, repository_label, stated_data
from ..repositories.stored import REPOSITORY, Identity, identity_of, repository_secrets

# The Applications that it was registered for, as namespace/name joined by commas.
USED_BY = f"{PREFIX}used-by"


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
    item: Object = defaultdict(lambda: None)
    item.update(url=url, project=None if project == "default" else project, state="present")
    item.update(type="helm" if is_chart else None, enable_oci=is_chart and "://" not in url)
    item["credentials"] = defaultdict(lambda: None, credentials)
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
