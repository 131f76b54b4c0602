"""The ServiceAccount that Argo CD uses in a cluster, and its rights. The names are those of `argocd cluster add`.

Each object that the collection creates there has one label for each registration that uses it, and goes when the last
one leaves. An object without such a label is someone else's: it is used as it is, and never changed or deleted.
The one exception is the Secret of a token that `rotate: always` replaces.
"""

from __future__ import annotations

from collections.abc import Callable, Collection
from dataclasses import dataclass, field, replace

from ..._base.errors import Failure, Forbidden, being_deleted
from ..._base.fields import Object, dig
from ..._kube.goals import Edit
from ..._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SECRET, SERVICE_ACCOUNT
from ..._kube.objects import PREFIX, Kind, Ref, annotations_of, is_deleting, labels_of
from ..._kube.reconcile import edit, reconcile
from ..._kube.session import Change, Session
from ..._model.cluster import EXISTING_ACCOUNT, MANAGER
from .identity import peek, registration_id
from .registration import Registration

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


def account_for(registration: Registration) -> Account:
    """What the item omits stays as it is, so that no run widens an account's rights unasked."""
    recorded_home, _slash, recorded = annotations_of(registration.secret).get(EXISTING_ACCOUNT, "").partition("/")
    name, stored = registration.item.service_account, registration.claims
    if name is None:
        name = recorded or (stored.account if stored.account != MANAGER else None)
    home = recorded_home or stored.namespace or DEFAULT_HOME
    return Account(registration.item.system_namespace or home, name or MANAGER, managed=not name)


def grant(rbac: RbacObjects, namespaces: tuple[str, ...]) -> Granted:
    account = rbac.account
    if not account.managed:
        return _existing(rbac)
    stored = _share(rbac, account.ref, {}).after
    granted = Granted(dig(stored, "metadata", "uid"), {account.ref}, is_sole=rbac.holds_alone(stored))
    for namespace in namespaces or (None,):
        role = ROLE.ref(_ROLE, namespace) if namespace else CLUSTER_ROLE.ref(_ROLE)
        rules = [_ALL_RESOURCES] if namespace else [_ALL_RESOURCES, _ALL_URLS]
        role_change = _share(rbac, role, {"rules": rules})
        binding_change = _bind(rbac, role)
        granted.used |= {role, binding_change.ref}
        if (role_change.changed or binding_change.changed) and dig(role_change.after, "rules") == rules:
            granted.fresh.append(namespace)
    return granted


def _existing(rbac: RbacObjects) -> Granted:
    target, account = rbac.target, rbac.account
    stored = target.client.get(account.ref)
    if stored is None:
        problem = f"{account.ref} does not exist on {target.client.endpoint}"
        advice = f"Create it, check 'system_namespace', or set service_account: '' to use {MANAGER}."
        target.lacks(problem, advice, "for it")
    # If this registration made the account earlier, its rights stay with it.
    used = set(rbac.objects) if account.ref in rbac.objects else set()
    return Granted(dig(stored, "metadata", "uid"), {ref for ref in used if ref.kind.name != "Secret"})


def _share(rbac: RbacObjects, ref: Ref, content: Object) -> Change:
    """Creates the object or joins its users. Rules that someone narrowed since stay narrow."""

    def joined(current: Object | None) -> Object:
        if is_deleting(current):
            raise being_deleted(ref)
        if current and not users_of(current):
            return current
        return rbac.mark(current or {**ref.blank(), **content})

    return rbac.edit(ref, joined)


def _bind(rbac: RbacObjects, role: Ref) -> Change:
    """Each binding is for one account. Where another has the usual name, ours carries the account's namespace."""
    account, kind = rbac.account, ROLE_BINDING if role.namespace else CLUSTER_ROLE_BINDING
    refs = [kind.ref(name, role.namespace) for name in (_BINDING, f"{_BINDING}-{account.namespace}")]
    content = {"roleRef": {"apiGroup": _RBAC, "kind": role.kind.name, "name": role.name}, "subjects": [account.subject]}

    def repaired(current: Object | None) -> Object | None:
        if current and not account.is_bound_by(current):
            current["subjects"] = [*dig(current, "subjects", default=[]), account.subject]
        return current

    for ref in refs:
        held = rbac.objects.get(ref)
        if held and account.namespace in (labels_of(held).get(label) for label in rbac.labels):
            repair = rbac.edit(ref, repaired)
            return repair if repair.changed else _share(rbac, ref, content)
    for ref in refs:

        def joined(current: Object | None, ref: Ref = ref) -> Object:
            if current and not (users_of(current) and account.is_bound_by(current)):
                return current
            return rbac.mark(current or {**ref.blank(), **content})

        change = edit(rbac.target, ref, joined)
        if account.is_bound_by(change.after):
            return change
    raise Failure(f"{refs[0]} and {refs[1].name} exist for other accounts. Rename one, or set 'service_account'.")


def cluster_wide_binding(rbac: RbacObjects) -> Object | None:
    """The usual ClusterRoleBinding, if it gives the account its rights for someone other than this registration."""
    binding = peek(rbac.target, CLUSTER_ROLE_BINDING.ref(_BINDING))
    return binding if rbac.account.is_bound_by(binding) and not rbac.holds_alone(binding) else None


def users_of(obj: Object | None) -> set[str]:
    return {key for key in labels_of(obj) if key.startswith(USED_BY)}


@dataclass(frozen=True)
class RbacObjects:
    """What one registration uses in its target."""

    target: Session
    account: Account
    # This registration's label. A second one is from before its address changed.
    labels: tuple[str, ...]
    objects: dict[Ref, Object]

    def mark(self, obj: Object) -> Object:
        others = {key: value for key, value in labels_of(obj).items() if key not in self.labels}
        obj["metadata"]["labels"] = {**others, self.labels[0]: self.account.namespace}
        return obj

    def edit(self, ref: Ref, change: Callable[[Object | None], Object | None]) -> Change:
        """One of these objects is not read again."""
        return reconcile(self.target, Edit(ref, change), self.objects if ref in self.objects else None)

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
                self.edit(ref, self._unmarked if ref in spare else self._released)

    def _unmarked(self, obj: Object | None) -> Object | None:
        if obj:
            obj["metadata"]["labels"] = {key: value for key, value in labels_of(obj).items() if key not in self.labels}
        return obj

    def _released(self, obj: Object | None) -> Object | None:
        return None if self.holds_alone(obj) else self._unmarked(obj)


def find_rbac_objects(hub: Session, target: Session, registration: Registration) -> RbacObjects:
    account, before = account_for(registration), registration.before
    servers = dict.fromkeys(filter(None, (registration.server, before.server if before else "")))
    labels = tuple(f"{USED_BY}{registration_id(hub, registration.namespace, server)}" for server in servers)
    # Where the account and the roles may be. That matters to a user who cannot search the cluster.
    homes = {account.namespace, registration.claims.namespace or account.namespace}
    scope = {*registration.after.namespaces, *(before.namespaces if before else ())}
    objects: dict[Ref, Object] = {}
    for label in labels:
        for kind in (CLUSTER_ROLE_BINDING, ROLE_BINDING, CLUSTER_ROLE, ROLE, SERVICE_ACCOUNT):
            objects.update(_search(target, kind, label, homes if kind == SERVICE_ACCOUNT else scope))
        # A search of all Secrets is costly for the server.
        for namespace in sorted({*homes, *(ref.namespace or "" for ref in objects if ref.kind == SERVICE_ACCOUNT)}):
            objects.update(_listed(target, SECRET, namespace, label) or {})
    return RbacObjects(target, account, labels, objects)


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
