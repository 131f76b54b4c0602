"""The objects that a registration holds in its cluster.

Each object that the collection creates there has one label for each registration that uses it, and goes when the last
one leaves. An object without such a label is someone else's: it is used as it is, and never changed or deleted.
The one exception is the Secret of a token that `rotate: always` replaces.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace

from ..._kube.errors import Forbidden
from ..._kube.goals import Edit
from ..._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT
from ..._kube.objects import PREFIX, Kind, Object, Ref, labels_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Session

USED_BY = f"{PREFIX}used-by-"

# In the order of removal. The account goes last, since it says where its tokens are.
_KINDS = (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE, SECRET, SERVICE_ACCOUNT)


def users_of(obj: Object | None) -> set[str]:
    return {key for key in labels_of(obj) if key.startswith(USED_BY)}


@dataclass(frozen=True)
class Holdings:
    target: Session
    # This registration's label. A second one is from before its address changed.
    labels: tuple[str, ...]
    objects: dict[Ref, Object]

    def mark(self, obj: Object, account_namespace: str) -> Object:
        others = {key: value for key, value in labels_of(obj).items() if key not in self.labels}
        obj["metadata"]["labels"] = {**others, self.labels[0]: account_namespace}
        return obj

    def holds(self, obj: Object | None) -> bool:
        return bool(users_of(obj) & set(self.labels))

    def holds_alone(self, obj: Object | None) -> bool:
        return self.holds(obj) and users_of(obj) <= set(self.labels)

    def gained(self) -> Holdings:
        """What the registration has created or joined in the target since these were listed."""
        latest = {change.ref: change.after for change, cluster in self.target.changes if cluster}
        objects = {ref: obj for ref, obj in latest.items() if obj and self.holds(obj) and ref not in self.objects}
        return replace(self, objects=objects)

    def release(self, keep: Collection[Ref] = (), spare: Collection[Ref] = ()) -> None:
        """Lets go of all but `keep`. Those in `spare` lose the label but are not deleted."""
        for ref in sorted(self.objects, key=lambda ref: _KINDS.index(ref.kind)):
            if ref not in keep:
                reconcile(self.target, Edit(ref, self._unmarked if ref in spare else self._released), self.objects)

    def _unmarked(self, obj: Object | None) -> Object | None:
        if obj:
            obj["metadata"]["labels"] = {key: value for key, value in labels_of(obj).items() if key not in self.labels}
        return obj

    def _released(self, obj: Object | None) -> Object | None:
        return None if self.holds_alone(obj) else self._unmarked(obj)


def find_holdings(target: Session, ids: Iterable[str], homes: Collection[str], scope: Collection[str]) -> Holdings:
    """`homes` may have the account and `scope` the roles. They matter to a user who cannot search the cluster."""
    labels = tuple(dict.fromkeys(f"{USED_BY}{one}" for one in ids))
    objects: dict[Ref, Object] = {}
    for label in labels:
        for kind in (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE, SERVICE_ACCOUNT):
            objects.update(_search(target, kind, label, homes if kind == SERVICE_ACCOUNT else scope))
        # A search of all Secrets is costly for the server.
        for namespace in sorted({*homes, *(ref.namespace or "" for ref in objects if ref.kind == SERVICE_ACCOUNT)}):
            objects.update(_listed(target, SECRET, namespace, label) or {})
    return Holdings(target, labels, objects)


def _search(target: Session, kind: Kind, label: str, namespaces: Collection[str]) -> dict[Ref, Object]:
    found = _listed(target, kind, None, label)
    if found is None:
        found = {}
        for namespace in sorted(namespaces) if kind.namespaced else ():
            found.update(_listed(target, kind, namespace, label) or {})
    return found


def _listed(target: Session, kind: Kind, namespace: str | None, label: str) -> dict[Ref, Object] | None:
    try:
        return {kind.ref_of(obj): obj for obj in target.client.list(kind, namespace, selector=label)}
    except Forbidden:
        return None
