"""The module `controller_rbac`: what the application controller may do in Kubernetes."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from ..._base.errors import ApiError, Failure, Forbidden, InvalidInput, NotFound, listing, nearest
from ..._base.fields import Object, dig, maps_at
from ..._instance.controller import Grant, controller_account
from ..._instance.discovery import find_argocd, instance_namespace, require_instance
from ..._instance.operator.waiting import as_found, wait_for_operator
from ..._kube.batch import read_all, reconcile_all
from ..._kube.connection import check_target
from ..._kube.goals import Edit, Goal, Resource, absent
from ..._kube.kinds import CONFIG_MAP, NAMESPACE, ROLE_BINDING, SERVICE_ACCOUNT
from ..._kube.kubeconfig import source_name
from ..._kube.names import check_label_value, check_name, check_namespace, is_name
from ..._kube.objects import PREFIX, Params, Ref, annotations_of, labels_of
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import ARGOCD, MANAGED_BY_LABEL, PART_OF_SELECTOR, SETTINGS_MAP
from ..._task.options import Connection, Namespaced, Options, Stateful, Targeted, Waiting, option

_VERBS = (
    *("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"),
    *("use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "*"),
)
GRANTS = f"{PREFIX}managed-by-grants"


@dataclass(frozen=True, kw_only=True, repr=False)
class RuleOptions(Options):
    apiGroups: list[str] | None = option("The API groups. The core group is an empty text.")
    resources: list[str] | None = option("The resources, as plurals in lower case.")
    verbs: list[str] | None = option("The verbs.")
    resourceNames: list[str] | None = option("The only objects to which the rule applies.")
    nonResourceURLs: list[str] | None = option("Paths such as C(/metrics), instead of resources.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ServiceAccountOptions(Options):
    name: str = option("Its name.", required=True)
    namespace: str = option("Its namespace.", required=True)


@dataclass(frozen=True, kw_only=True, repr=False)
class ControllerRbacOptions(Waiting, Targeted, Stateful, Namespaced):
    target: Annotated[Object, Connection] | None = option(
        "How to reach the cluster of O(service_account), if that is not the task's own. It inherits no host, identity "
        "or TLS setting from the task or the environment."
    )
    name: str = option("The grant's name.", default="default")
    rules: list[Annotated[Object, RuleOptions]] | None = option(
        "Kubernetes RBAC rules, as in a Role. An empty list removes those of this grant."
    )
    cluster_admin: bool | None = option("Bind the role C(cluster-admin).")
    namespaces: list[str] | None = option("Where O(rules) and O(cluster_admin) hold. If omitted, they hold everywhere.")
    managed_namespaces: list[str] | None = option(
        "Namespaces to label C(argocd.argoproj.io/managed-by), so that the operator grants the instance its rights "
        "there.",
        "It needs an operator. A namespace keeps the label as long as any grant names it.",
    )
    create_namespaces: bool = option(
        "Create the named namespaces that do not exist. They are never deleted.", default=False
    )
    service_account: Annotated[Object, ServiceAccountOptions] | None = option(
        "Grant to this ServiceAccount instead of the controller's, such as the one through which Argo CD reaches a "
        "registered cluster. That cluster needs no instance."
    )
    wait: bool = option(
        "Wait until the operator has bound the controller in each of O(managed_namespaces).", default=True
    )


def grant_name(params: Params) -> str:
    account, target = params["service_account"], params["target"]
    name = f"{params['name']} for {account['namespace']}/{account['name']}" if account else str(params["name"])
    return f"{name} on {_cluster_name(target)}" if target else name


def _cluster_name(target: Params) -> str:
    """Before anything is read. The files of two clusters often have the same context."""
    place = target["host"] or (target["kubeconfig"] and source_name(target["kubeconfig"]))
    return ", ".join(filter(None, (target["context"], place))) or "this pod's cluster"


def check_controller_rbac(params: Params) -> None:
    check_label_value(check_name(params["name"]), "name")
    for option in ("namespaces", "managed_namespaces"):
        for name in params[option] or ():
            if name == "*":
                raise InvalidInput(f"'*' in '{option}' is no wildcard. For rules that hold everywhere, omit it.")
            check_namespace(name, option)
    if account := params["service_account"]:
        check_name(account["name"], "service_account.name")
        check_namespace(account["namespace"], "service_account.namespace")
        if params["managed_namespaces"] is not None:
            raise InvalidInput("'managed_namespaces' is for the instance's own controller. Drop 'service_account'.")
    if params["target"] is not None:
        check_target(params["target"])
        if not account:
            raise InvalidInput("'target' needs 'service_account': the one through which Argo CD reaches that cluster.")
    if params["state"] == "absent":
        return
    has_rights = params["rules"] is not None or params["cluster_admin"] is not None
    if not has_rights and params["managed_namespaces"] is None:
        raise InvalidInput("There is nothing to grant. Set 'rules', 'managed_namespaces' or 'cluster_admin'.")
    if params["namespaces"] == []:
        raise InvalidInput("'namespaces' is empty. Omit it to grant everywhere, or set 'state: absent' for nowhere.")
    if params["namespaces"] and not has_rights:
        raise InvalidInput("'namespaces' says where 'rules' or 'cluster_admin' hold. Add one of them, or drop it.")
    _rules(params)


def _rules(params: Params) -> list[Object]:
    return clean_rules(params["rules"] or (), is_namespaced=params["namespaces"] is not None)


def ensure_controller_rbac(session: Session, params: Params) -> Object:
    if params["target"] is not None:
        session = session.target(params["target"])
    subject = params["service_account"]
    namespace = subject["namespace"] if subject else instance_namespace(session, params)
    grant = Grant(params["name"], f"{namespace}:{subject['name']}" if subject else namespace, params["namespaces"])
    if params["state"] == "absent":
        _revoke(session, params, grant)
        return {}
    session.client.remember_reads()
    argocd = None if subject else find_argocd(session, namespace)
    account = _account(session, params, namespace, argocd)
    managed = params["managed_namespaces"]

    rules = _rules(params)
    roles = grant.roles(rules) if rules else []
    bindings = grant.rule_bindings(account) if rules else []
    bindings += grant.admin_bindings(account) if params["cluster_admin"] else []
    labels = [] if managed is None else label_edits(session, namespace, grant.name, managed, ())
    wanted = [goal.ref for goal in (*roles, *bindings)]
    stored = _stated_parts(session, params, grant)
    stale = [absent(ref) for ref in stored if ref not in wanted]
    missing = _missing_namespaces(session, params)

    # A managed namespace is created with its label.
    new = [Resource(NAMESPACE.ref(name)) for name in missing if name not in (managed or ())]
    reconcile_all(session, [*new, *labels]).raise_errors()
    # New rights come before old ones go, so a running sync never lacks one that it keeps.
    known = {**stored, **read_all(session, [ref for ref in wanted if ref not in stored])}
    outcome = reconcile_all(session, roles, bindings, stale, known=known)
    outcome.raise_errors()
    if any(outcome.changes[role.ref].changed for role in roles):
        for warning in unknown_names(session, rules):
            session.warn(warning)
    if argocd and managed and params["wait"]:
        wait_managed(session, Deadline(params["wait_timeout"]), argocd, account, managed)
    return {"service_account": {"name": account.name, "namespace": account.namespace}}


def _account(session: Session, params: Params, namespace: str, argocd: Object | None) -> Ref:
    if params["service_account"]:
        account = SERVICE_ACCOUNT.ref(params["service_account"]["name"], namespace)
        _check_exists(session, account, is_targeted=params["target"] is not None)
        return account
    if argocd is None:
        require_instance(session, namespace)
        if params["managed_namespaces"] and session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)):
            raise Failure(
                f"No operator manages Argo CD in '{namespace}', so nothing would act on 'managed_namespaces'. Use "
                "'cluster_admin: true' or 'rules', with 'namespaces', and list them in gitops.argocd.cluster."
            )
    return controller_account(session, namespace)


def _check_exists(session: Session, account: Ref, *, is_targeted: bool) -> None:
    """Kubernetes binds any name, and a task for a registered cluster is easily run against the hub."""
    try:
        if session.client.get(account):
            return
    except Forbidden:
        return
    problem = f"{session.client.endpoint} has no {account}"
    if is_targeted:
        # `site` grants before it registers, and registering may create the account.
        session.warn(f"{problem}, so the grant has no effect yet. Check 'service_account', or register the cluster.")
    else:
        session.lacks(problem, "Check 'service_account', and name its cluster in 'target'.", "to create it")


def _stated_parts(session: Session, params: Params, grant: Grant) -> dict[Ref, Object]:
    """An option that the task omits keeps its objects."""
    parts = {grant.rules_name: params["rules"], grant.admin_name: params["cluster_admin"]}
    stated = [name for name, value in parts.items() if value is not None]
    return {ref: obj for ref, obj in grant.stored(session).items() if ref.name in stated} if stated else {}


def _missing_namespaces(session: Session, params: Params) -> list[str]:
    """Those that the task is to create."""
    with_rights = params["namespaces"] if params["rules"] or params["cluster_admin"] else None
    refs = [NAMESPACE.ref(name) for name in sorted({*(with_rights or ()), *(params["managed_namespaces"] or ())})]
    try:
        found = read_all(session, refs)
    except Forbidden:
        return []
    missing = [ref.name for ref in refs if ref not in found]
    if params["create_namespaces"] or not missing:
        return missing
    problem = f"These namespaces do not exist: {listing(missing)}"
    if not session.check_mode:
        raise Failure(f"{problem}. Check the names, or set 'create_namespaces: true'.")
    session.warn(f"{problem}. A real run needs an earlier step for them, or 'create_namespaces: true'.")
    return []


def _revoke(session: Session, params: Params, grant: Grant) -> None:
    goals: list[Goal] = [absent(ref) for ref in grant.stored(session)]
    if not params["service_account"]:
        try:
            goals += label_edits(session, grant.holder, grant.name, (), params["managed_namespaces"] or ())
        except Forbidden:
            # Whoever may not list namespaces has labelled none.
            if params["managed_namespaces"]:
                raise
    reconcile_all(session, goals).raise_errors()


def clean_rules(rules: Sequence[Mapping[str, Any]], *, is_namespaced: bool) -> list[Object]:
    """As the API server stores them."""
    cleaned = [{key: value for key, value in rule.items() if value} for rule in rules]
    for index, rule in enumerate(cleaned):
        if problem := _problem(rule, is_namespaced):
            raise InvalidInput(f"rules[{index}] {problem}")
    return cleaned


def _problem(rule: Object, is_namespaced: bool) -> str | None:
    if "verbs" not in rule:
        return "has no 'verbs'. Argo CD needs get, list, watch, create, update, patch and delete to manage a kind."
    for verb in rule["verbs"]:
        # Operators define verbs of their own, so only a near miss is a typo.
        if verb not in _VERBS and (close := difflib.get_close_matches(verb.lower(), _VERBS, n=1, cutoff=0.65)):
            return f"has the unknown verb '{verb}'. Did you mean '{close[0]}'?"
    if "nonResourceURLs" in rule:
        if is_namespaced or len(rule) > 2:
            return "has 'nonResourceURLs', which go only with 'verbs', and not with 'namespaces'."
        return None
    if "apiGroups" not in rule or "resources" not in rule:
        return "needs 'apiGroups' and 'resources'. The core group is \"\"."
    for group in rule["apiGroups"]:
        if "/" in group or group in ("v1", "core"):
            name = group.partition("/")[0] if "/" in group else ""
            return f"has the API group '{group}', which matches nothing. Write \"{name}\"."
        if group not in ("", "*") and not is_name(group):
            return f"has the API group {group!r}, which matches nothing. Give one name in lower case, or '*' alone."
    for resource in rule["resources"]:
        if resource != resource.lower() or "," in resource:
            return f"has the resource '{resource}'. Give a list of plurals in lower case, such as [deployments]."
    if not is_namespaced and all("*" in rule[key] for key in ("apiGroups", "resources", "verbs")):
        return "grants everything, everywhere. Narrow it, or ask for that by name with 'cluster_admin: true'."
    return None


def unknown_names(session: Session, rules: Sequence[Object]) -> Iterator[str]:
    """Warnings, not errors: the CRD may be what Argo CD is about to install."""
    for rule in rules:
        for verb in sorted(set(rule["verbs"]) - set(_VERBS)):
            yield f"Kubernetes has no verb '{verb}', so it has an effect only if some operator asks for it."
        groups = rule.get("apiGroups", ["*"])
        if "*" in groups:
            continue
        try:
            served = {name for group in groups for name in _served(session, group)}
        except ApiError:
            continue
        for resource in (name.partition("/")[0] for name in rule["resources"]):
            if resource != "*" and resource not in served:
                hint = f"Did you mean '{match}'?" if (match := nearest(resource, served)) else "Check both names."
                yield f"The cluster has no resource '{resource}' in the API groups {groups} so far. {hint}"


def _served(session: Session, group: str) -> set[str]:
    return session.once((_plurals, group), partial(_plurals, session, group))


def _plurals(session: Session, group: str) -> set[str]:
    versions = ["v1"]
    if group:
        try:
            found = session.client.call("GET", f"/apis/{group}", f"look up {group}")
        except NotFound:
            return set()
        versions = [dig(version, "groupVersion") for version in found.get("versions") or ()]
    return {kind.plural for version in versions for kind in session.client.served(version)}


def label_edits(session: Session, instance: str, grant: str, wanted: Sequence[str], named: Sequence[str]) -> list[Edit]:
    """Labels `wanted` and releases the grant's others. Those in `named` also lose a label that no grant set."""
    labelled = session.client.list(NAMESPACE, selector=f"{MANAGED_BY_LABEL}={instance}", metadata_only=True)
    released = [
        name
        for obj in labelled
        if (name := obj["metadata"]["name"]) not in wanted and (grant in _grants(obj) or name in named)
    ]
    return [
        *(Edit(NAMESPACE.ref(name), partial(_claimed, name, instance, grant)) for name in dict.fromkeys(wanted)),
        *(Edit(NAMESPACE.ref(name), partial(_released, instance, grant)) for name in released),
    ]


def _grants(namespace: Object) -> set[str]:
    return set(annotations_of(namespace).get(GRANTS, "").split(",")) - {""}


def _claimed(name: str, instance: str, grant: str, current: Object | None) -> Object:
    namespace = current or NAMESPACE.ref(name).blank()
    manager = labels_of(namespace).get(MANAGED_BY_LABEL)
    if manager and manager != instance:
        raise Failure(
            f"The namespace '{name}' is managed by the Argo CD instance in '{manager}', and can have only one. "
            f"Release it there first, or grant rights with 'rules' and 'namespaces'."
        )
    # A label that someone else set stays theirs.
    if not manager or _grants(namespace):
        grants = {grant, *(_grants(namespace) if manager else ())}
        namespace["metadata"].setdefault("labels", {})[MANAGED_BY_LABEL] = instance
        namespace["metadata"].setdefault("annotations", {})[GRANTS] = ",".join(sorted(grants))
    return namespace


def _released(instance: str, grant: str, namespace: Object | None) -> Object | None:
    if namespace is None or labels_of(namespace).get(MANAGED_BY_LABEL) != instance:
        return namespace
    if others := _grants(namespace) - {grant}:
        namespace["metadata"]["annotations"][GRANTS] = ",".join(sorted(others))
    else:
        dig(namespace, "metadata", "annotations", default={}).pop(GRANTS, None)
        del namespace["metadata"]["labels"][MANAGED_BY_LABEL]
    return namespace


def wait_managed(session: Session, deadline: Deadline, argocd: Object, account: Ref, namespaces: Sequence[str]) -> None:
    """Until the operator has bound the controller in each."""
    ref = ARGOCD.ref_of(argocd)
    left = list(namespaces)

    def is_bound(namespace: str) -> bool:
        bindings = session.client.list(ROLE_BINDING, namespace, selector=PART_OF_SELECTOR)
        subjects = [subject for binding in bindings for subject in maps_at(binding, "subjects")]
        return any((item["name"], item.get("namespace")) == (account.name, account.namespace) for item in subjects)

    def pending(current: Object) -> str | None:
        left[:] = [namespace for namespace in left if not is_bound(namespace)]
        return f"the operator to give the controller of {ref} its role in {listing(left)}" if left else None

    wait_for_operator(session, deadline, as_found(argocd), pending)
