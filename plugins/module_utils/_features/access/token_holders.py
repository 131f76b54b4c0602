"""Where Argo CD lists the tokens that it accepts: in argocd-secret for an account, and in the project for a role."""

from __future__ import annotations

import json
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

from ..._apps.owners import find_owners
from ..._base.errors import Failure, suggestion
from ..._base.fields import Object, clone, dig, maps_at
from ..._instance.accounts import ADMIN
from ..._instance.installation import find_installation
from ..._kube.kinds import SECRET
from ..._kube.objects import decoded, encoded, last_applied
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._model.kinds import ARGOCD_SECRET, PROJECT
from ..._model.project import token_id
from ..._model.tokens import TokenEntry, account_tokens, key_prefix, password_time, role_tokens, signing_key

Update = Callable[[list[TokenEntry]], list[TokenEntry]]


class Holder(ABC):
    subject: str

    def __init__(self, session: Session, namespace: str) -> None:
        self._session, self._namespace = session, namespace
        self._secret_ref = SECRET.ref(ARGOCD_SECRET, namespace)

    @cached_property
    def _secret(self) -> Object | None:
        return self._session.client.get(self._secret_ref)

    def signing_key(self) -> bytes:
        """Fails unless Argo CD would accept a token. Check mode only warns."""
        self._check()
        if not (key := signing_key(self._secret)):
            advice = "Argo CD's server makes it when it first starts. Wait for that; a core install has no server."
            self._session.lacks(f"{self._secret_ref} has no key to sign with", advice, "to start the server")
        return key

    @abstractmethod
    def _check(self) -> None: ...

    @abstractmethod
    def entries(self) -> list[TokenEntry]: ...

    @abstractmethod
    def update(self, changed: Update) -> None:
        """`changed` may run several times."""

    def void_before(self) -> int:
        return 0

    def next_time(self) -> int:
        """Later than the others', so that the newest is known."""
        latest = max((entry.issued for entry in self.entries()), default=0)
        self._outwait(latest)
        return max(int(time.time()), self.void_before(), latest + 1)

    def _outwait(self, second: int) -> None:
        if not self._session.check_mode:
            time.sleep(min(max(0.0, second + 1 - time.time()), 1))


class AccountHolder(Holder):
    def __init__(self, session: Session, namespace: str, account: str) -> None:
        super().__init__(session, namespace)
        self._account, self.subject = account, f"{account}:apiKey"
        self._key = f"{key_prefix(account)}.tokens"

    def _check(self) -> None:
        name, installation = self._account, find_installation(self._session, self._namespace)
        if place := installation.declared_accounts().get(name):
            raise Failure(
                f"The account {name} comes from {place}, and the operator replaces its tokens. Use the token that the "
                "operator issues there, or an account of gitops.argocd.account."
            )
        settings = installation.expected_settings(self._session)
        if f"accounts.{name}" not in settings and name != ADMIN:
            known = [key.split(".")[1] for key in settings if key.startswith("accounts.")]
            advice = f"Add it with gitops.argocd.account. {suggestion(name, set(known))}".strip()
            self._session.lacks(f"The account {name} does not exist", advice, "to add it")
        elif "apiKey" not in map(str.strip, settings.get(f"accounts.{name}", "").split(",")):
            advice = "Add that to its 'capabilities' with gitops.argocd.account."
            self._session.lacks(f"The account {name} does not have the capability apiKey", advice, "to add it")
        elif settings.get(f"{key_prefix(name)}.enabled") == "false":
            self._session.warn(f"The account {name} is switched off, so Argo CD refuses its tokens.")

    def _entries_in(self, secret: Object | None) -> list[TokenEntry]:
        try:
            return account_tokens(decoded(secret), self._account)
        except ValueError:
            raise Failure(f"'{self._key}' of {self._secret_ref} is not JSON. Correct it, or remove it.") from None

    def entries(self) -> list[TokenEntry]:
        return self._entries_in(self._secret)

    def void_before(self) -> int:
        return password_time(decoded(self._secret), self._account)

    def update(self, changed: Update) -> None:
        def edited(secret: Object | None) -> Object | None:
            before = self._entries_in(secret)
            if (after := changed(before)) == before:
                return secret
            secret = secret or self._secret_ref.blank()
            text = json.dumps([entry.stored for entry in after], separators=(",", ":"))
            return {**secret, "data": {**(secret.get("data") or {}), **encoded({self._key: text})}}

        edit(self._session, self._secret_ref, edited)


class RoleHolder(Holder):
    """Argo CD accepts a role's token if the project's status lists its id, or only the second of its issue."""

    def __init__(self, session: Session, namespace: str, project: str, role: str) -> None:
        super().__init__(session, namespace)
        self._ref, self._role, self.subject = PROJECT.ref(project, namespace), role, f"proj:{project}:{role}"

    @cached_property
    def _project(self) -> Object | None:
        return self._session.client.get(self._ref)

    def _check(self) -> None:
        roles = [role.get("name", "") for role in maps_at(self._project, "spec", "roles")]
        if self._project is None:
            self._session.lacks(f"{self._ref} does not exist", "Create it with gitops.argocd.project.", "to create it")
        elif self._role not in roles:
            advice = f"Add it with gitops.argocd.project. {suggestion(self._role, roles)}".strip()
            self._session.lacks(f"{self._ref} does not have the role {self._role}", advice, "to add it")

    def entries(self) -> list[TokenEntry]:
        return role_tokens(self._project, self._role)

    def update(self, changed: Update) -> None:
        def edited(project: Object | None) -> Object | None:
            before = role_tokens(project, self._role)
            if (after := changed(before)) == before:
                return project
            project = project or {**self._ref.blank(), "spec": {"roles": [{"name": self._role}]}}
            self._check_revocable(project, [entry for entry in before if entry not in after], after)
            # Where Git states the roles, a token in the spec would leave its Application OutOfSync.
            is_owned = bool(find_owners(self._session, self._namespace, {self._ref: project}))
            for role in (role for role in maps_at(project, "spec", "roles") if role.get("name") == self._role):
                held = set(map(token_id, maps_at(role, "jwtTokens")))
                role["jwtTokens"] = _stored([entry for entry in after if entry.id in held or not is_owned])
                if not role["jwtTokens"]:
                    del role["jwtTokens"]
            by_role = {**dig(project, "status", "jwtTokensByRole", default={}), self._role: {"items": _stored(after)}}
            return {**project, "status": {**dig(project, "status", default={}), "jwtTokensByRole": clone(by_role)}}

        # The list of roles is Git's, but the tokens in it are Argo CD's own copy of the status.
        self._session.ignore_owners([self._ref])
        edit(self._session, self._ref, edited)

    def _check_revocable(self, project: Object, leaving: list[TokenEntry], staying: list[TokenEntry]) -> None:
        from_git = {entry.id for entry in role_tokens(last_applied(project), self._role)}
        for entry in (one for one in leaving if not one.has_expired(time.time())):
            if twin := next((other for other in staying if other.issued == entry.issued), None):
                raise Failure(
                    f"The tokens {entry.id} and {twin.id} of {self.subject} were issued in the same second, so "
                    "Argo CD accepts either for as long as it lists the other. Replace that one, and revoke both."
                )
            owners = find_owners(self._session, self._namespace, {self._ref: project}) if entry.id in from_git else {}
            if owners and self._session.guard:
                raise Failure(
                    f"{owners[self._ref]} lists the token {entry.id} in {self._ref}, and would bring it back. "
                    "Remove it there first, or set 'ignore_owner: true'."
                )
            # Or the next token could get its second, and bring it back to life.
            self._outwait(entry.issued)


def _stored(entries: list[TokenEntry]) -> list[Object]:
    """In Argo CD's order, which it would otherwise write."""
    return [entry.stored for entry in sorted(entries, key=lambda entry: -entry.issued)]
