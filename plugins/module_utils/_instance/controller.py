"""Who the application controller is to Kubernetes, and the roles and bindings that are granted to it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._base.errors import Forbidden
from .._base.fields import Object, dig
from .._kube.goals import Resource
from .._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SERVICE_ACCOUNT
from .._kube.objects import PREFIX, Kind, Ref
from .._kube.session import Session
from .._kube.workloads import WORKLOADS
from .installation import Installation

_SELECTOR = "app.kubernetes.io/component=application-controller"

GRANT = f"{PREFIX}grant"
_CLUSTER_ADMIN = "cluster-admin"


def controller_account(session: Session, installation: Installation) -> Ref:
    """The ServiceAccount that the controller runs as. Where its workload cannot be read, the one that it would get."""
    namespace = installation.namespace
    return SERVICE_ACCOUNT.ref(_name_in_workload(session, namespace) or installation.controller_account_name, namespace)


def _name_in_workload(session: Session, namespace: str) -> str | None:
    with suppress(Forbidden):
        # Lazily, since it is nearly always a StatefulSet.
        for workload in (obj for kind in WORKLOADS for obj in session.client.list(kind, namespace, selector=_SELECTOR)):
            # Never the namespace's default account, which every other pod there gets too.
            if name := dig(workload, "spec", "template", "spec", "serviceAccountName"):
                return str(name)
    return None


@dataclass(frozen=True)
class Grant:
    name: str
    # The instance's namespace, or NAMESPACE:NAME of a stated ServiceAccount.
    holder: str
    # None means everywhere.
    namespaces: Sequence[str] | None = None

    @property
    def rules_name(self) -> str:
        return f"gitops.argocd:{self.holder}:{self.name}"

    @property
    def admin_name(self) -> str:
        return f"gitops.argocd.{_CLUSTER_ADMIN}:{self.holder}:{self.name}"

    def roles(self, rules: list[Object]) -> list[Resource]:
        refs = self._refs(CLUSTER_ROLE, ROLE, self.rules_name)
        return [Resource(ref, {"rules": rules}, labels={GRANT: self.name}) for ref in refs]

    def rule_bindings(self, account: Ref) -> list[Resource]:
        role_kind = CLUSTER_ROLE if self.namespaces is None else ROLE
        return self._bindings(self.rules_name, role_kind, self.rules_name, account)

    def admin_bindings(self, account: Ref) -> list[Resource]:
        return self._bindings(self.admin_name, CLUSTER_ROLE, _CLUSTER_ADMIN, account)

    def _bindings(self, name: str, role_kind: Kind, role: str, account: Ref) -> list[Resource]:
        content = {
            "roleRef": {"apiGroup": role_kind.group, "kind": role_kind.name, "name": role},
            "subjects": [{"kind": account.kind.name, "name": account.name, "namespace": account.namespace}],
        }
        refs = self._refs(CLUSTER_ROLE_BINDING, ROLE_BINDING, name)
        return [Resource(ref, content, labels={GRANT: self.name}) for ref in refs]

    def _refs(self, cluster_kind: Kind, namespaced_kind: Kind, name: str) -> list[Ref]:
        if self.namespaces is None:
            return [cluster_kind.ref(name)]
        return [namespaced_kind.ref(name, namespace) for namespace in dict.fromkeys(self.namespaces)]

    def stored(self, session: Session) -> dict[Ref, Object]:
        """This grant's objects, wherever the user may list them. Bindings come first."""
        return {
            kind.ref_of(obj): obj
            for kind in (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE)
            for obj in self._listed(session, kind)
            if obj["metadata"]["name"] in (self.rules_name, self.admin_name)
        }

    def _listed(self, session: Session, kind: Kind) -> list[Object]:
        selector = f"{GRANT}={self.name}"
        try:
            return session.client.list(kind, selector=selector)
        except Forbidden:
            if self.namespaces is None:
                raise
        namespaces = self.namespaces if kind.namespaced else ()
        return [obj for name in namespaces for obj in session.client.list(kind, name, selector=selector)]
