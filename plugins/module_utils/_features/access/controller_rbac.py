"""The module `controller_rbac`: what the application controller may do in Kubernetes."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

from ..._base.errors import ApiError, Failure, Forbidden, InvalidInput, NotFound, listing, nearest
from ..._base.fields import Object, dig
from ..._base.problems import Problems
from ..._instance.controller import Grant, controller_account
from ..._instance.discovery import instance_namespace
from ..._instance.installation import Installation, find_installation
from ..._kube.batch import read_all, reconcile_all
from ..._kube.connection import check_target
from ..._kube.goals import Edit, Goal, Resource, absent
from ..._kube.kinds import NAMESPACE, SERVICE_ACCOUNT
from ..._kube.kubeconfig import source_name
from ..._kube.names import check_label_value, check_name, check_namespace, is_name
from ..._kube.objects import PREFIX, Ref, annotations_of, labels_of
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import MANAGED_BY_LABEL
from ..._task.options import Connection, Guarded, Namespaced, Options, Stateful, Targeted, Waiting, option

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
class ControllerRbacOptions(Guarded, Waiting, Targeted, Stateful, Namespaced):
    target: Annotated[Object, Connection] | None = option(
        "How to reach the cluster of O(service_account), if that is not the task's own. It inherits no host, identity "
        "or TLS setting from the task or the environment."
    )
    name: str = option("The grant's name.", default="default")
    rules: list[RuleOptions] | None = option(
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
    service_account: ServiceAccountOptions | None = option(
        "Grant to this ServiceAccount instead of the controller's, such as the one through which Argo CD reaches a "
        "registered cluster. That cluster needs no instance."
    )
    wait: bool = option(
        "Wait until the operator has bound the controller in each of O(managed_namespaces).", default=True
    )


def grant_name(options: ControllerRbacOptions) -> str:
    account, target = options.service_account, options.target
    name = f"{options.name} for {account.namespace}/{account.name}" if account else options.name
    return f"{name} on {_cluster_name(target)}" if target else name


def _cluster_name(target: Object) -> str:
    """Before anything is read. The files of two clusters often have the same context."""
    place = target["host"] or (target["kubeconfig"] and source_name(target["kubeconfig"]))
    return ", ".join(filter(None, (target["context"], place))) or "this pod's cluster"


def check_controller_rbac(options: ControllerRbacOptions) -> None:
    with Problems() as problems:
        if problems.check(check_name, options.name):
            problems.check(check_label_value, options.name, "name")
        for what, names in (("namespaces", options.namespaces), ("managed_namespaces", options.managed_namespaces)):
            for name in names or ():
                if name == "*":
                    problems.add(f"'*' in '{what}' is no wildcard. For rules that hold everywhere, omit it.")
                else:
                    problems.check(check_namespace, name, what)
        if account := options.service_account:
            problems.check(check_name, account.name, "service_account.name")
            problems.check(check_namespace, account.namespace, "service_account.namespace")
            if options.managed_namespaces is not None:
                problems.add("'managed_namespaces' is for the instance's own controller. Drop 'service_account'.")
        if options.target is not None:
            problems.check(check_target, options.target)
            if not account:
                problems.add("'target' needs 'service_account': the one through which Argo CD reaches that cluster.")
        if options.state == "absent":
            return
        has_rights = options.rules is not None or options.cluster_admin is not None
        if not has_rights and options.managed_namespaces is None:
            raise InvalidInput("There is nothing to grant. Set 'rules', 'managed_namespaces' or 'cluster_admin'.")
        if options.namespaces == []:
            problems.add("'namespaces' is empty. Omit it to grant everywhere, or set 'state: absent' for nowhere.")
        if options.namespaces and not has_rights:
            problems.add("'namespaces' says where 'rules' or 'cluster_admin' hold. Add one of them, or drop it.")
        problems.check(_rules, options)


def ensure_controller_rbac(session: Session, options: ControllerRbacOptions) -> Object:
    if options.target is not None:
        session = session.target(options.target)
    subject = options.service_account
    namespace = subject.namespace if subject else instance_namespace(session, options)
    grant = Grant(options.name, f"{namespace}:{subject.name}" if subject else namespace, options.namespaces)
    if options.state == "absent":
        _revoke(session, options, grant)
        return {}
    installation, managed = None, options.managed_namespaces
    if subject:
        account = SERVICE_ACCOUNT.ref(subject.name, namespace)
        _check_exists(session, account, is_targeted=options.target is not None)
    else:
        installation = find_installation(session, namespace)
        account = _controller(session, installation, managed)

    rules = _rules(options)
    roles = grant.roles(rules) if rules else []
    bindings = grant.rule_bindings(account) if rules else []
    bindings += grant.admin_bindings(account) if options.cluster_admin else []
    labels = [] if managed is None else _label_edits(session, namespace, grant.name, managed, ())
    wanted = [goal.ref for goal in (*roles, *bindings)]
    stored = _stated_parts(session, options, grant)
    stale = [absent(ref) for ref in stored if ref not in wanted]
    _prepare_namespaces(session, options, labels)
    # New rights come before old ones go, so a running sync never lacks one that it keeps.
    known = {**stored, **read_all(session, [ref for ref in wanted if ref not in stored])}
    result = reconcile_all(session, roles, bindings, stale, known=known)
    result.raise_errors()
    if any(result.changes[role.ref].changed for role in roles):
        for warning in _unknown_names(session, rules):
            session.warn(warning)
    if installation and managed and options.wait:
        installation.wait_for_managed(session, Deadline(options.wait_timeout), account, managed)
    return {"service_account": {"name": account.name, "namespace": account.namespace}}


def _controller(session: Session, installation: Installation, managed: list[str] | None) -> Ref:
    if installation.require(session) and managed and not installation.manages_namespaces:
        raise Failure(
            f"No operator manages Argo CD in '{installation.namespace}', so nothing would act on 'managed_namespaces'. "
            "Use 'cluster_admin: true' or 'rules', with 'namespaces', and list them in gitops.argocd.cluster."
        )
    return controller_account(session, installation)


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


def _stated_parts(session: Session, options: ControllerRbacOptions, grant: Grant) -> dict[Ref, Object]:
    """An option that the task omits keeps its objects."""
    parts = {grant.rules_name: options.rules, grant.admin_name: options.cluster_admin}
    stated = [name for name, value in parts.items() if value is not None]
    return {ref: obj for ref, obj in grant.stored(session).items() if ref.name in stated} if stated else {}


def _prepare_namespaces(session: Session, options: ControllerRbacOptions, labels: list[Edit]) -> None:
    """Creates those that the task may create, and makes the label edits."""
    with_rights = options.namespaces if options.rules or options.cluster_admin else None
    refs = [NAMESPACE.ref(name) for name in sorted({*(with_rights or ()), *(options.managed_namespaces or ())})]
    try:
        found = read_all(session, refs)
    except Forbidden:
        reconcile_all(session, labels).raise_errors()
        return
    missing = [ref.name for ref in refs if ref not in found]
    if missing and not options.create_namespaces:
        problem = f"These namespaces do not exist: {listing(missing)}"
        if not session.check_mode:
            raise Failure(f"{problem}. Check the names, or set 'create_namespaces: true'.")
        session.warn(f"{problem}. A real run needs an earlier step for them, or 'create_namespaces: true'.")
        missing = []
    # A managed namespace is created with its label.
    new = [Resource(NAMESPACE.ref(name)) for name in missing if name not in (options.managed_namespaces or ())]
    found |= read_all(session, [goal.ref for goal in labels if goal.ref not in refs])
    reconcile_all(session, [*new, *labels], known=found).raise_errors()


def _revoke(session: Session, options: ControllerRbacOptions, grant: Grant) -> None:
    goals: list[Goal] = [absent(ref) for ref in grant.stored(session)]
    if not options.service_account:
        try:
            goals += _label_edits(session, grant.holder, grant.name, (), options.managed_namespaces or ())
        except Forbidden:
            # Whoever may not list namespaces has labelled none.
            if options.managed_namespaces:
                raise
    reconcile_all(session, goals).raise_errors()


def _rules(options: ControllerRbacOptions) -> list[Object]:
    """As the API server stores them."""
    cleaned = [{key: value for key, value in asdict(rule).items() if value} for rule in options.rules or ()]
    for index, rule in enumerate(cleaned):
        if problem := _problem(rule, options.namespaces is not None):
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


def _unknown_names(session: Session, rules: Sequence[Object]) -> Iterator[str]:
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


def _label_edits(
    session: Session, instance: str, grant: str, wanted: Sequence[str], named: Sequence[str]
) -> list[Edit]:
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
