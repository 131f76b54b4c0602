"""Registering one cluster.

The order makes any interruption safe: grant, issue, prove, store on the hub, and only then take away what was before.
A run that fails before it has stored takes back what it added.
"""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..._base.errors import Conflict, Failure, Forbidden, Unreachable, listing
from ..._base.fields import Object, dig
from ..._instance.discovery import find_argocd
from ..._instance.registry import in_cluster_enabled, visiting
from ..._kube.endpoint import Endpoint
from ..._kube.goals import absent
from ..._kube.kinds import SECRET
from ..._kube.objects import Ref, annotations_of, decoded
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._model.cluster import EXISTING_ACCOUNT, FACTS, TLS, Claims, Cluster, claims_of, cluster_of
from ..._model.kinds import LOCAL_SERVER
from .identity import CLUSTER_ID, check_right_cluster, is_another_cluster, read_facts, registration_id, turn_at
from .plan import Registration
from .rbac_objects import (
    Account,
    Granted,
    RbacObjects,
    account_for,
    cluster_wide_binding,
    find_rbac_objects,
    grant,
    users_of,
)
from .secret import (
    ClusterSecret,
    Overtaken,
    secret_ref,
    stated_auth,
    stated_trust,
    stored_config,
    stored_token,
    trust_of,
)
from .tokens import (
    TOKEN_TTL,
    Retirement,
    Token,
    await_rights,
    first_home,
    issue,
    keep,
    lifetime_for,
    may,
    prove,
    retire,
    successor,
    token_is_due,
)
from .usage import check_facts

_ATTEMPTS = 12
_NOT_ISSUED: dict[str, str | None] = {EXISTING_ACCOUNT: None, TOKEN_TTL: None}


def register(hub: Session, plan: Registration) -> Change:
    if plan.server == LOCAL_SERVER:
        _warn_about_local(hub, plan)
    for _attempt in range(_ATTEMPTS):
        try:
            return _with_target(hub, plan, plan.target) if plan.target else _without_target(hub, plan)
        except Overtaken:
            secret = hub.client.get(secret_ref(plan))
            plan = replace(plan, secrets=(secret,) if secret else ())
    raise Overtaken(secret_ref(plan))


def _without_target(hub: Session, plan: Registration) -> Change:
    auth, before = stated_auth(plan.item["credentials"]), plan.before
    moved = before is not None and before.server != plan.server
    has_login = before is not None and not moved and not before.hidden
    if not auth and not has_login and plan.server != LOCAL_SERVER:
        raise Failure(f"Argo CD needs a way to log in to {plan.server}. Give 'target', or a login in 'credentials'.")
    if (
        before
        and not auth
        and CLUSTER_ID in before.annotations
        and set(before.namespaces) != set(plan.after.namespaces)
    ):
        _check_rights_suffice(plan, before)
        hub.warn(f"Without 'target', the rights of Argo CD's account in '{before.name}' do not follow 'namespaces'.")
    annotations = {**(_NOT_ISSUED if auth else {}), **dict.fromkeys([*FACTS.values(), CLUSTER_ID] if moved else ())}
    return _store(hub, plan, auth, {}, annotations)


def _check_rights_suffice(plan: Registration, before: Cluster) -> None:
    """One namespace that Argo CD may not read stops it for the whole cluster."""
    is_wider = before.namespaces and not (
        plan.after.namespaces and set(plan.after.namespaces) <= set(before.namespaces)
    )
    claims = claims_of(stored_token(plan.secret))
    if is_wider and claims.account and account_for(plan, claims).managed:
        raise Failure(
            f"Argo CD's account in '{before.name}' has rights only in {listing(before.namespaces)}. "
            "Add 'target', so that the task can grant those that 'namespaces' needs."
        )


def _with_target(hub: Session, plan: Registration, endpoint: Endpoint) -> Change:
    stored = stored_token(plan.secret)
    hub.runtime.hide(stored)
    with visiting(hub, endpoint) as target:
        check_right_cluster(hub, target, plan)
        facts = read_facts(target)
        check_facts(hub, plan, facts)
        trust = {} if plan.server == LOCAL_SERVER else _trust_from(target, endpoint, plan)
        if auth := stated_auth(plan.item["credentials"]):
            if "bearerToken" in auth:
                prove(target, auth["bearerToken"])
            return _store(hub, plan, auth, trust, {**facts, **_NOT_ISSUED})
        _check_hub_accepts(hub, plan)
        return _with_own_token(hub, target, plan, stored, trust, facts)


def _trust_from(target: Session, endpoint: Endpoint, plan: Registration) -> Object:
    """A kubeconfig's insecure-skip-tls-verify is about its own user's machine, and never reaches Argo CD."""
    if endpoint.verify or plan.item["target"]["validate_certs"] is False:
        return trust_of(endpoint, plan.server)
    if "insecure" in stated_trust(plan.item["credentials"]):
        return {"serverName": endpoint.server_name} if endpoint.server == plan.server else {}
    before = plan.before
    is_known = before is not None and before.server == plan.server and not before.hidden
    # A rebuilt cluster has another CA.
    is_outdated = is_another_cluster(plan, target) and dig(stored_config(plan.secret), TLS, "caData")
    if is_known and not is_outdated:
        return {}
    raise Failure(
        f"The kubeconfig has insecure-skip-tls-verify for {endpoint}, so it does not say which certificate Argo CD "
        "should trust. Give the cluster's CA in 'credentials.ca_cert', or set 'credentials.validate_certs': true for "
        "a public CA, false for no check."
    )


def _with_own_token(
    hub: Session, target: Session, plan: Registration, stored: str, trust: Object, facts: dict[str, str | None]
) -> Change:
    claims = claims_of(stored)
    account, lifetime = account_for(plan, claims), lifetime_for(plan, claims)
    if 0 < lifetime <= (plan.item["renew_before"] or 0):
        hub.warn(f"'renew_before' of '{plan.after.name}' is its token's whole life, so every run issues a new one.")
    holdings = rbac_objects_of(hub, target, plan, account, claims)
    retirement = Retirement()
    annotations = {**facts, EXISTING_ACCOUNT: None if account.managed else f"{account.namespace}/{account.name}"}
    try:
        with turn_at(hub, target):
            granted = grant(holdings, account, plan.after.namespaces)
        # A successor that exists already is a rotation that was interrupted, or that another job is making now.
        is_begun = successor(holdings, account, stored, expiring=bool(lifetime)) in holdings.objects
        is_due = is_begun or token_is_due(plan, claims, time.time())
        token = None if is_due else keep(holdings, account, granted, stored)
        if token is None:
            retirement = retire(holdings, account, stored, is_asked=plan.item["rotate"] == "always")
            token = _new_token(hub, plan, holdings, account, granted, lifetime)
            annotations[TOKEN_TTL] = str(lifetime) if lifetime else None
        await_rights(target, token.text, granted)
        change = _store(hub, plan, {"bearerToken": token.text}, trust, annotations)
    except Overtaken:
        raise
    except Failure as failure:
        _undo(hub, plan, holdings.gained(), retirement.adopted, failure)
        raise
    upcoming = [successor(holdings, account, token.text, expiring=expiring) for expiring in (False, True)]
    used = {*granted.used, *upcoming, *filter(None, [token.home])}
    holdings = replace(holdings, objects={**holdings.objects, **holdings.gained().objects})
    if holdings.objects.keys() - used and (hub.check_mode or _token_on_hub(hub, plan) == token.text):
        holdings.release(keep=used)
    if retirement.survives:
        hub.warn(f"The token that '{plan.after.name}' had before stays valid, because {retirement.survives}")
    if hub.changes and plan.after.namespaces:
        _warn_about_scope(holdings, plan, account, token.text)
    return change


def _undo(hub: Session, plan: Registration, gained: RbacObjects, adopted: Collection[Ref], failure: Failure) -> None:
    """Takes back what a failed run added to the target, so that no admin's token stays that nobody knows of."""
    if hub.check_mode or not gained.objects:
        return
    if not isinstance(failure, Unreachable):
        with suppress(Failure):
            # A write that seemed to fail, or another job's, may have put these objects to use.
            now = hub.client.get(secret_ref(plan))
            if not now or decoded(now) == decoded(plan.secret) or cluster_of(now).server != plan.server:
                with turn_at(hub, gained.target):
                    gained.release(spare=adopted)
            return
    hub.warn(
        f"What this run added to {gained.target.client.endpoint} could not be removed: {listing(gained.objects)}. "
        "Run the task again to finish it, or with 'state: absent' to remove the cluster and these."
    )


def _new_token(
    hub: Session, plan: Registration, holdings: RbacObjects, account: Account, granted: Granted, lifetime: int
) -> Token:
    stored = stored_token(plan.secret)
    try:
        replaced = stored or dig(plan.secret, "metadata", "resourceVersion")
        token = issue(holdings, account, granted, lifetime, replaced)
        if not hub.check_mode:
            prove(holdings.target, token.text)
    except Failure:
        # A faster job has revoked the token that this one was making.
        if _token_on_hub(hub, plan) != stored:
            raise Overtaken(secret_ref(plan)) from None
        raise
    return token


def _token_on_hub(hub: Session, plan: Registration) -> str:
    return stored_token(hub.client.get(secret_ref(plan)))


def rbac_objects_of(hub: Session, target: Session, plan: Registration, account: Account, stored: Claims) -> RbacObjects:
    before = plan.before
    servers = [server for server in (plan.server, before and before.server) if server]
    homes = {account.namespace, stored.namespace or account.namespace}
    scope = {*plan.after.namespaces, *(before.namespaces if before else ())}
    return find_rbac_objects(target, [registration_id(hub, plan.namespace, one) for one in servers], homes, scope)


def _check_hub_accepts(hub: Session, plan: Registration) -> None:
    """A wrong namespace or a missing right on the hub must not leave an account behind in the target."""
    if plan.secret or hub.check_mode:
        return
    ref = secret_ref(plan)
    with suppress(Conflict):
        hub.once((_check_hub_accepts, plan.namespace), lambda: hub.client.create(ref, ref.blank(), dry_run=True))


def _store(hub: Session, plan: Registration, auth: Object, trust: Object, annotations: dict[str, str | None]) -> Change:
    trust = {**trust, **stated_trust(plan.item["credentials"])}
    if trust.get("insecure") and trust.get("caData", dig(stored_config(plan.secret), TLS, "caData")):
        hub.warn(
            f"Argo CD will not verify the certificate of {plan.server}. Its CA is not stored, "
            "since Argo CD refuses a CA beside 'insecure'."
        )
    goal = ClusterSecret(plan, auth, trust, annotations)
    return reconcile(hub, goal, {goal.ref: plan.secret} if plan.secret else {})


def _warn_about_scope(holdings: RbacObjects, plan: Registration, account: Account, token: str) -> None:
    target, name = holdings.target, plan.after.name
    if plan.after.cluster_resources:
        if not target.check_mode and not may(target, token, "list", "namespaces"):
            target.warn(
                f"'cluster_resources' grants nothing by itself, and {account.ref} in '{name}' may not list them. "
                "Bind it to a ClusterRole for the cluster-wide kinds, or Argo CD cannot read that cluster."
            )
    elif account.managed and (binding := cluster_wide_binding(holdings, account)):
        target.warn(
            f"{account.ref} in '{name}' keeps rights in all namespaces through the ClusterRoleBinding "
            f"{binding['metadata']['name']}, which another hub or tool uses. Set 'system_namespace' to part them."
        )


def _warn_about_local(hub: Session, plan: Registration) -> None:
    if not in_cluster_enabled(hub, plan.namespace):
        hub.warn(f"Argo CD ignores {LOCAL_SERVER} while the setting cluster.inClusterEnabled is false.")
    before = plan.before
    if before and set(before.namespaces) != set(plan.after.namespaces):
        with suppress(Forbidden):
            if find_argocd(hub, plan.namespace):
                hub.warn(
                    f"The operator rewrites 'namespaces' of {LOCAL_SERVER}. "
                    "Use 'managed_namespaces' of gitops.argocd.controller_rbac instead."
                )


def unregister(hub: Session, plan: Registration) -> None:
    if plan.target and not plan.server_stays:
        _unregister_with_target(hub, plan, plan.target)
        return
    _delete_secrets(hub, plan)
    if CLUSTER_ID in annotations_of(plan.secret) and not plan.target:
        hub.warn(
            f"Argo CD's account and token stay in '{plan.after.name}'. Run this again with 'target' to remove them."
        )


def _unregister_with_target(hub: Session, plan: Registration, endpoint: Endpoint) -> None:
    stored = claims_of(stored_token(plan.secret))
    account = account_for(plan, stored)
    with visiting(hub, endpoint) as target:
        try:
            if plan.before and plan.before.server != endpoint.server and is_another_cluster(plan, target):
                raise Failure(
                    f"The target {endpoint} is not the cluster that was registered as '{plan.before.name}'. "
                    "Check 'name' and 'target', or leave 'target' out to remove only the registration."
                )
            holdings = rbac_objects_of(hub, target, plan, account, stored)
        except Unreachable as error:
            # A cluster is often destroyed before it is removed from the fleet.
            _delete_secrets(hub, plan)
            hub.warn(f"If the cluster still exists, Argo CD's account stays in it until this runs again. {error}")
            return
        _delete_secrets(hub, plan)
        # `argocd cluster add` from elsewhere takes over the binding, and shares the account and its first token.
        binding = cluster_wide_binding(holdings, account) if account.ref in holdings.objects else None
        spare = []
        if binding and not users_of(binding):
            spare = [account.ref, first_home(account)]
            hub.warn(f"{account.ref} stays on {endpoint}, since another tool has bound it to a role.")
        with turn_at(hub, target):
            holdings.release(spare=spare)


def _delete_secrets(hub: Session, plan: Registration) -> None:
    for secret in plan.secrets:
        ref, cluster = SECRET.ref_of(secret), cluster_of(secret)
        reconcile(hub, absent(ref), {ref: secret})
        if cluster.server == LOCAL_SERVER and cluster.namespaces:
            hub.warn(f"Without its Secret, Argo CD still knows {LOCAL_SERVER}, and no longer limits its namespaces.")
