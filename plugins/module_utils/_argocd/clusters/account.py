"""The ServiceAccount that Argo CD uses in a cluster, and its rights. The names are those of `argocd cluster add`."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._kube.errors import Failure, being_deleted
from ..._kube.goals import Edit
from ..._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SERVICE_ACCOUNT
from ..._kube.objects import PREFIX, Object, Ref, annotations_of, dig, is_deleting, labels_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Change
from .claims import Claims
from .holdings import Holdings, users_of
from .identity import peek
from .plan import Plan

# On the hub's Secret, where the account is someone else's to look after.
EXISTING_ACCOUNT = f"{PREFIX}service-account"

MANAGER = "argocd-manager"
DEFAULT_HOME = "kube-system"
_ROLE = f"{MANAGER}-role"
_BINDING = f"{MANAGER}-role-binding"
_RBAC = "rbac.authorization.k8s.io"
_ALL_RESOURCES = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
_ALL_URLS = {"nonResourceURLs": ["*"], "verbs": ["*"]}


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
class Grant:
    # None in check mode, while the account does not exist.
    uid: str | None
    used: set[Ref] = field(default_factory=set)
    # Where the account got all rights just now. None is the whole cluster.
    fresh: list[str | None] = field(default_factory=list)
    # Whether the account came with this registration, and has no other user.
    is_sole: bool = False


def account_for(plan: Plan, stored: Claims) -> Account:
    """What the item omits stays as it is, so that no run widens an account's rights unasked."""
    recorded_home, _slash, recorded = annotations_of(plan.secret).get(EXISTING_ACCOUNT, "").partition("/")
    name = plan.item["service_account"]
    if name is None:
        name = recorded or (stored.account if stored.account != MANAGER else None)
    home = recorded_home or stored.namespace or DEFAULT_HOME
    return Account(plan.item["system_namespace"] or home, name or MANAGER, managed=not name)


def grant(holdings: Holdings, account: Account, namespaces: tuple[str, ...]) -> Grant:
    if not account.managed:
        return _existing(holdings, account)
    stored = _share(holdings, account, account.ref, {}).after
    granted = Grant(dig(stored, "metadata", "uid"), {account.ref})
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


def _existing(holdings: Holdings, account: Account) -> Grant:
    target = holdings.target
    stored = target.client.get(account.ref)
    if stored is None:
        problem = f"{account.ref} does not exist on {target.client.endpoint}"
        target.lacks(
            problem, f"Create it, check 'system_namespace', or set service_account: '' to use {MANAGER}.", "for it"
        )
    # If this registration made the account earlier, its rights stay with it.
    used = set(holdings.objects) if account.ref in holdings.objects else set()
    return Grant(dig(stored, "metadata", "uid"), {ref for ref in used if ref.kind.name != "Secret"})


def _share(holdings: Holdings, account: Account, ref: Ref, content: Object) -> Change:
    """Creates the object or joins its users. Rules that someone narrowed since stay narrow."""

    def joined(current: Object | None) -> Object:
        if is_deleting(current):
            raise being_deleted(ref)
        if current and not users_of(current):
            return current
        return holdings.mark(current or {**ref.blank(), **content}, account.namespace)

    return reconcile(holdings.target, Edit(ref, joined), holdings.objects if ref in holdings.objects else None)


def _bind(holdings: Holdings, account: Account, role: Ref) -> Change:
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


def cluster_wide_binding(holdings: Holdings, account: Account) -> Object | None:
    """The usual ClusterRoleBinding, if it gives the account its rights for someone other than this registration."""
    binding = peek(holdings.target, CLUSTER_ROLE_BINDING.ref(_BINDING))
    return binding if account.is_bound_by(binding) and not holdings.holds_alone(binding) else None
