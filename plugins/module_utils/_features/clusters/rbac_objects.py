"""The ServiceAccount that Argo CD uses in a cluster, and its rights. The names are those of `argocd cluster add`.

Each object that the collection creates there has one label for each registration that uses it, and goes when the last
one leaves. An object without such a label is someone else's: it is used as it is, and never changed or deleted.
The one exception is the Secret of a token that `rotate: always` replaces.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from ..._base.errors import Failure, Forbidden, being_deleted
from ..._base.fields import Object, dig
from ..._kube.goals import Edit
from ..._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT
from ..._kube.objects import PREFIX, Kind, Ref, annotations_of, is_deleting, labels_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._model.cluster import EXISTING_ACCOUNT, MANAGER, Claims
from .identity import peek
from .plan import Registration

DEFAULT_HOME = "kube-system"
_ROLE = f"{MANAGER}-role"
_BINDING = f"{MANAGER}-role-binding"
_RBAC = "rbac.authorization.k8s.io"
_ALL_RESOURCES = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_ALL_URLS = {"nonResourceURLs": ["*"], "verbs": ["*"]}

USED_BY = f"{PREFIX}used-by-"

# In the order of removal. The account goes last, since it says where its tokens are.
_KINDS = (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE, SECRET, SERVICE_ACCOUNT)


@dataclass(frozen=True)
class Account:
    namespace: str
    name: str
    # Whether the module creates it and grants its rights.
    managed: bool

    @property
    def ref(self) -> Ref:
        return SERVICE_ACCOUNT.ref(self.name, self.namespace)

    def is_bound_by(self, binding: Object | None) -> bool:
        return self.subject in dig(binding, "subjects", default=[])

    @property
    def subject(self) -> Object:
        return {"kind": "ServiceAccount", "name": self.name, "namespace": self.namespace}


@dataclass
class Granted:
    # None in check mode, while the account does not exist.
    uid: str | None
    used: set[Ref] = field(default_factory=set)
    # Where the account got all rights just now. None is the whole cluster.
    fresh: list[str | None] = field(default_factory=list)
    # Whether the account came with this registration, and has no other user.
    is_sole: bool = False


def account_for(plan: Registration, stored: Claims) -> Account:
    """What the item omits stays as it is, so that no run widens an account's rights unasked."""
    recorded_home, _slash, recorded = annotations_of(plan.secret).get(EXISTING_ACCOUNT, "").partition("/")
    name = plan.item["service_account"]
    if name is None:
        name = recorded or (stored.account if stored.account != MANAGER else None)
    home = recorded_home or stored.namespace or DEFAULT_HOME
    return Account(plan.item["system_namespace"] or home, name or MANAGER, managed=not name)


def grant(holdings: RbacObjects, account: Account, namespaces: tuple[str, ...]) -> Granted:
    if not account.managed:
        return _existing(holdings, account)
    stored = _share(holdings, account, account.ref, {}).after
    granted = Granted(dig(stored, "metadata", "uid"), {account.ref})
    granted.is_sole = holdings.holds_alone(stored)
    for namespace in namespaces or (None,):
        role = ROLE.ref(_ROLE, namespace) if namespace else CLUSTER_ROLE.ref(_ROLE)
        rules = [_ALL_RESOURCES] if namespace else [_ALL_RESOURCES, _ALL_URLS]
        role_change = _share(holdings, account, role, {"rules": rules})
        binding_change = _bind(holdings, account, role)
        granted.used |= {role, binding_change.ref}
        if (role_change.changed or binding_change.changed) and dig(role_change.after, "rules") == rules:
            granted.fresh.append(namespace)
    return granted


def _existing(holdings: RbacObjects, account: Account) -> Granted:
    target = holdings.target
    stored = target.client.get(account.ref)
    if stored is None:
        problem = f"{account.ref} does not exist on {target.client.endpoint}"
        target.lacks(
            problem, f"Create it, check 'system_namespace', or set service_account: '' to use {MANAGER}.", "for it"
        )
    # If this registration made the account earlier, its rights stay with it.
    used = set(holdings.objects) if account.ref in holdings.objects else set()
    return Granted(dig(stored, "metadata", "uid"), {ref for ref in used if ref.kind.name != "Secret"})


def _share(holdings: RbacObjects, account: Account, ref: Ref, content: Object) -> Change:
    """Creates the object or joins its users. Rules that someone narrowed since stay narrow."""

    def joined(current: Object | None) -> Object:
        if is_deleting(current):
            raise being_deleted(ref)
        if current and not users_of(current):
            return current
        return holdings.mark(current or {**ref.blank(), **content}, account.namespace)

    return reconcile(holdings.target, Edit(ref, joined), holdings.objects if ref in holdings.objects else None)


def _bind(holdings: RbacObjects, account: Account, role: Ref) -> Change:
    """Each binding is for one account. Where another has the usual name, ours carries the account's namespace."""
    kind = ROLE_BINDING if role.namespace else CLUSTER_ROLE_BINDING
    refs = [kind.ref(name, role.namespace) for name in (_BINDING, f"{_BINDING}-{account.namespace}")]
    content = {"roleRef": {"apiGroup": _RBAC, "kind": role.kind.name, "name": role.name}, "subjects": [account.subject]}

    def repaired(current: Object | None) -> Object | None:
        if current and not account.is_bound_by(current):
            current["subjects"] = [*dig(current, "subjects", default=[]), account.subject]
        return current

    for ref in refs:
        held = holdings.objects.get(ref)
        if held and account.namespace in (labels_of(held).get(label) for label in holdings.labels):
            repair = reconcile(holdings.target, Edit(ref, repaired), holdings.objects)
            return repair if repair.changed else _share(holdings, account, ref, content)
    for ref in refs:

        def joined(current: Object | None, ref: Ref = ref) -> Object:
            if current and not (users_of(current) and account.is_bound_by(current)):
                return current
            return holdings.mark(current or {**ref.blank(), **content}, account.namespace)

        change = reconcile(holdings.target, Edit(ref, joined))
        if account.is_bound_by(change.after):
            return change
    raise Failure(f"{refs[0]} and {refs[1].name} exist for other accounts. Rename one, or set 'service_account'.")


def cluster_wide_binding(holdings: RbacObjects, account: Account) -> Object | None:
    """The usual ClusterRoleBinding, if it gives the account its rights for someone other than this registration."""
    binding = peek(holdings.target, CLUSTER_ROLE_BINDING.ref(_BINDING))
    return binding if account.is_bound_by(binding) and not holdings.holds_alone(binding) else None


def users_of(obj: Object | None) -> set[str]:
    return {key for key in labels_of(obj) if key.startswith(USED_BY)}


@dataclass(frozen=True)
class RbacObjects:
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

    def gained(self) -> RbacObjects:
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


def find_rbac_objects(
    target: Session, ids: Iterable[str], homes: Collection[str], scope: Collection[str]
) -> RbacObjects:
    """`homes` may have the account and `scope` the roles. They matter to a user who cannot search the cluster."""
    labels = tuple(dict.fromkeys(f"{USED_BY}{one}" for one in ids))
    objects: dict[Ref, Object] = {}
    for label in labels:
        for kind in (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE, SERVICE_ACCOUNT):
            objects.update(_search(target, kind, label, homes if kind == SERVICE_ACCOUNT else scope))
        # A search of all Secrets is costly for the server.
        for namespace in sorted({*homes, *(ref.namespace or "" for ref in objects if ref.kind == SERVICE_ACCOUNT)}):
            objects.update(_listed(target, SECRET, namespace, label) or {})
    return RbacObjects(target, labels, objects)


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
