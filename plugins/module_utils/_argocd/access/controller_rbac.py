"""The module `controller_rbac`: what the application controller may do in Kubernetes."""

from __future__ import annotations

from ..._kube.batch import read_all, reconcile_all
from ..._kube.connection import check_target
from ..._kube.errors import Failure, Forbidden, InvalidInput, listing
from ..._kube.goals import Goal, Resource, absent
from ..._kube.kinds import CONFIG_MAP, NAMESPACE, SERVICE_ACCOUNT
from ..._kube.kubeconfig import source_name
from ..._kube.names import check_label_value, check_name, check_namespace
from ..._kube.objects import Object, Params, Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._operator.argocds import find_argocd
from ..discovery import instance_namespace, require_instance
from ..kinds import SETTINGS_MAP
from .controller import controller_account
from .grants import Grant
from .managed_namespaces import label_edits, wait_managed
from .rules import clean_rules, unknown_names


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
