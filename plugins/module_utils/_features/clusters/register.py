"""Registering or removing one cluster.

The order makes any interruption safe: grant, issue, try, store on the hub, and only then take away what was before.
A run that fails before it has stored takes back what it added.
"""

from __future__ import annotations

import time
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace

from ..._base.errors import Conflict, Failure, Forbidden, Unreachable, listing
from ..._base.fields import Object, dig, stated
from ..._instance.installation import find_installation
from ..._instance.registry import in_cluster_enabled, visiting
from ..._kube.endpoint import Endpoint
from ..._kube.goals import absent
from ..._kube.kinds import SECRET
from ..._kube.objects import Ref, annotations_of, decoded
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._model.cluster import EXISTING_ACCOUNT, FACTS, TLS, Cluster, cluster_of
from ..._model.kinds import LOCAL_SERVER
from . import tokens
from .identity import CLUSTER_ID, check_right_cluster, is_another_cluster, read_facts, turn_at
from .options import stated_auth, stated_trust, tls_data
from .rbac_objects import Granted, RbacObjects, account_for, cluster_wide_binding, find_rbac_objects, grant, users_of
from .registration import ClusterSecret, Overtaken, Registration, stored_config, stored_token
from .usage import check_facts

_ATTEMPTS = 12
_NOT_ISSUED: dict[str, str | None] = {EXISTING_ACCOUNT: None, tokens.TOKEN_TTL: None}


def register(hub: Session, registration: Registration) -> Change:
    if registration.server == LOCAL_SERVER:
        _warn_about_local(hub, registration)
    for _attempt in range(_ATTEMPTS):
        try:
            target = registration.target
            return _with_target(hub, registration, target) if target else _without_target(hub, registration)
        except Overtaken:
            secret = hub.client.get(registration.ref)
            registration = replace(registration, secrets=[secret] if secret else [])
    raise Overtaken(registration.ref)


def _without_target(hub: Session, registration: Registration) -> Change:
    auth, before, server = stated_auth(registration.item), registration.before, registration.server
    if not auth and not registration.is_usable and server != LOCAL_SERVER:
        raise Failure(f"Argo CD needs a way to log in to {server}. Give 'target', or a login in 'credentials'.")
    if before and not auth and CLUSTER_ID in before.annotations and registration.changes_namespaces:
        _check_rights_suffice(registration, before)
        hub.warn(f"Without 'target', the rights of Argo CD's account in '{before.name}' do not follow 'namespaces'.")
    moved = before and not registration.is_known
    annotations = {**(_NOT_ISSUED if auth else {}), **dict.fromkeys([*FACTS.values(), CLUSTER_ID] if moved else ())}
    return _store(hub, registration, auth, {}, annotations)


def _check_rights_suffice(registration: Registration, before: Cluster) -> None:
    """One namespace that Argo CD may not read stops it for the whole cluster."""
    wanted = set(registration.after.namespaces)
    is_wider = before.namespaces and not (wanted and wanted <= set(before.namespaces))
    if is_wider and registration.claims.account and account_for(registration).managed:
        raise Failure(
            f"Argo CD's account in '{before.name}' has rights only in {listing(before.namespaces)}. "
            "Add 'target', so that the task can grant those that 'namespaces' needs."
        )


def _with_target(hub: Session, registration: Registration, endpoint: Endpoint) -> Change:
    hub.runtime.hide(registration.token)
    with visiting(hub, endpoint) as target:
        check_right_cluster(hub, target, registration)
        facts = read_facts(target)
        check_facts(hub, registration, facts)
        trust = {} if registration.server == LOCAL_SERVER else _trust_from(target, endpoint, registration)
        if auth := stated_auth(registration.item):
            if "bearerToken" in auth:
                tokens.check_token(target, auth["bearerToken"])
            return _store(hub, registration, auth, trust, {**facts, **_NOT_ISSUED})
        _check_hub_accepts(hub, registration)
        return _with_own_token(hub, target, registration, trust, facts)


def _trust_from(target: Session, endpoint: Endpoint, registration: Registration) -> Object:
    """A kubeconfig's insecure-skip-tls-verify is about its own user's machine, and never reaches Argo CD."""
    tls_name = {"serverName": endpoint.server_name} if endpoint.server == registration.server else {}
    if endpoint.verify or dig(registration.item.target, "validate_certs") is False:
        trust = {"insecure": not endpoint.verify, "caData": endpoint.ca_pem and tls_data(endpoint.ca_pem)}
        # A TLS name belongs to its own address. That a tunnel or a proxy needs no CA says nothing of the one behind it.
        return {**trust, **tls_name} if tls_name else stated(**trust)
    if "insecure" in stated_trust(registration.item):
        return tls_name
    # A rebuilt cluster has another CA.
    is_outdated = is_another_cluster(registration, target) and dig(stored_config(registration.secret), TLS, "caData")
    if registration.is_usable and not is_outdated:
        return {}
    raise Failure(
        f"The kubeconfig has insecure-skip-tls-verify for {endpoint}, so it does not say which certificate Argo CD "
        "should trust. Give the cluster's CA in 'credentials.ca_cert', or set 'credentials.validate_certs': true for "
        "a public CA, false for no check."
    )


def _with_own_token(hub: Session, target: Session, registration: Registration, trust: Object, facts: Object) -> Change:
    account, lifetime, stored = account_for(registration), tokens.lifetime_for(registration), registration.token
    if 0 < lifetime <= (registration.item.renew_before or 0):
        hub.warn(f"'renew_before' of '{registration.name}' is its token's whole life, so every run issues a new one.")
    rbac = find_rbac_objects(hub, target, registration)
    retirement = tokens.Retirement()
    annotations = {**facts, EXISTING_ACCOUNT: None if account.managed else f"{account.namespace}/{account.name}"}
    try:
        with turn_at(hub, target):
            granted = grant(rbac, registration.after.namespaces)
        # A successor that exists already is a rotation that was interrupted, or that another job is making now.
        is_begun = tokens.successor(rbac, stored, expiring=bool(lifetime)) in rbac.objects
        is_due = is_begun or tokens.token_is_due(registration, time.time())
        token = None if is_due else tokens.keep(rbac, granted, stored)
        if token is None:
            retirement = tokens.retire(rbac, stored, is_asked=registration.item.rotate == "always")
            token = _new_token(hub, registration, rbac, granted)
            annotations[tokens.TOKEN_TTL] = str(lifetime) if lifetime else None
        tokens.await_rights(target, token.text, granted)
        change = _store(hub, registration, {"bearerToken": token.text}, trust, annotations)
    except Overtaken:
        raise
    except Failure as failure:
        _undo(hub, registration, rbac.gained(), retirement.adopted, failure)
        raise
    upcoming = [tokens.successor(rbac, token.text, expiring=expiring) for expiring in (False, True)]
    used = {*granted.used, *upcoming, *filter(None, [token.home])}
    rbac = replace(rbac, objects={**rbac.objects, **rbac.gained().objects})
    if rbac.objects.keys() - used and (hub.check_mode or _token_on_hub(hub, registration) == token.text):
        rbac.release(keep=used)
    if retirement.survives:
        hub.warn(f"The token that '{registration.name}' had before stays valid, because {retirement.survives}")
    if hub.changes and registration.after.namespaces:
        _warn_about_scope(rbac, registration, token.text)
    return change


def _undo(
    hub: Session, registration: Registration, gained: RbacObjects, adopted: Collection[Ref], failure: Failure
) -> None:
    """Takes back what a failed run added to the target, so that no admin's token stays that nobody knows of."""
    if hub.check_mode or not gained.objects:
        return
    if not isinstance(failure, Unreachable):
        with suppress(Failure):
            # A write that seemed to fail, or another job's, may have put these objects to use.
            now = hub.client.get(registration.ref)
            if not now or decoded(now) == decoded(registration.secret) or cluster_of(now).server != registration.server:
                with turn_at(hub, gained.target):
                    gained.release(spare=adopted)
            return
    hub.warn(
        f"What this run added to {gained.target.client.endpoint} could not be removed: {listing(gained.objects)}. "
        "Run the task again to finish it, or with 'state: absent' to remove the cluster and these."
    )


def _new_token(hub: Session, registration: Registration, rbac: RbacObjects, granted: Granted) -> tokens.Token:
    try:
        replaced = registration.token or dig(registration.secret, "metadata", "resourceVersion")
        token = tokens.issue(rbac, granted, tokens.lifetime_for(registration), replaced)
        if not hub.check_mode:
            tokens.check_token(rbac.target, token.text)
    except Failure:
        # A faster job has revoked the token that this one was making.
        if _token_on_hub(hub, registration) != registration.token:
            raise Overtaken(registration.ref) from None
        raise
    return token


def _token_on_hub(hub: Session, registration: Registration) -> str:
    return stored_token(hub.client.get(registration.ref))


def _check_hub_accepts(hub: Session, registration: Registration) -> None:
    """A wrong namespace or a missing right on the hub must not leave an account behind in the target."""
    if registration.secret or hub.check_mode:
        return
    ref = registration.ref
    with suppress(Conflict):
        hub.once((_check_hub_accepts, ref.namespace), lambda: hub.client.create(ref, ref.blank(), dry_run=True))


def _store(hub: Session, registration: Registration, auth: Object, trust: Object, annotations: Object) -> Change:
    trust = {**trust, **stated_trust(registration.item)}
    if trust.get("insecure") and trust.get("caData", dig(stored_config(registration.secret), TLS, "caData")):
        hub.warn(
            f"Argo CD will not verify the certificate of {registration.server}. Its CA is not stored, "
            "since Argo CD refuses a CA beside 'insecure'."
        )
    goal = ClusterSecret(registration, auth, trust, annotations)
    return reconcile(hub, goal, {goal.ref: registration.secret} if registration.secret else {})


def _warn_about_scope(rbac: RbacObjects, registration: Registration, token: str) -> None:
    target, account, name = rbac.target, rbac.account, registration.name
    if registration.after.cluster_resources:
        if not target.check_mode and not tokens.may(target, token, "list", "namespaces"):
            target.warn(
                f"'cluster_resources' grants nothing by itself, and {account.ref} in '{name}' may not list them. "
                "Bind it to a ClusterRole for the cluster-wide kinds, or Argo CD cannot read that cluster."
            )
    elif account.managed and (binding := cluster_wide_binding(rbac)):
        target.warn(
            f"{account.ref} in '{name}' keeps rights in all namespaces through the ClusterRoleBinding "
            f"{binding['metadata']['name']}, which another hub or tool uses. Set 'system_namespace' to part them."
        )


def _warn_about_local(hub: Session, registration: Registration) -> None:
    if not in_cluster_enabled(hub, registration.namespace):
        hub.warn(f"Argo CD ignores {LOCAL_SERVER} while the setting cluster.inClusterEnabled is false.")
    if registration.changes_namespaces:
        with suppress(Forbidden):
            if find_installation(hub, registration.namespace).manages_namespaces:
                hub.warn(
                    f"The operator rewrites 'namespaces' of {LOCAL_SERVER}. "
                    "Use 'managed_namespaces' of gitops.argocd.controller_rbac instead."
                )


def unregister(hub: Session, registration: Registration) -> None:
    if registration.target and not registration.server_stays:
        _unregister_with_target(hub, registration, registration.target)
        return
    _delete_secrets(hub, registration)
    if CLUSTER_ID in annotations_of(registration.secret) and not registration.target:
        hub.warn(
            f"Argo CD's account and token stay in '{registration.name}'. Run this again with 'target' to remove them."
        )


def _unregister_with_target(hub: Session, registration: Registration, endpoint: Endpoint) -> None:
    account, before = account_for(registration), registration.before
    with visiting(hub, endpoint) as target:
        try:
            if before and before.server != endpoint.server and is_another_cluster(registration, target):
                raise Failure(
                    f"The target {endpoint} is not the cluster that was registered as '{before.name}'. "
                    "Check 'name' and 'target', or leave 'target' out to remove only the registration."
                )
            rbac = find_rbac_objects(hub, target, registration)
        except Unreachable as error:
            # A cluster is often destroyed before it is removed from the fleet.
            _delete_secrets(hub, registration)
            hub.warn(f"If the cluster still exists, Argo CD's account stays in it until this runs again. {error}")
            return
        _delete_secrets(hub, registration)
        # `argocd cluster add` from elsewhere takes over the binding, and shares the account and its first token.
        binding = cluster_wide_binding(rbac) if account.ref in rbac.objects else None
        spare = []
        if binding and not users_of(binding):
            spare = [account.ref, tokens.first_home(account)]
            hub.warn(f"{account.ref} stays on {endpoint}, since another tool has bound it to a role.")
        with turn_at(hub, target):
            rbac.release(spare=spare)


def _delete_secrets(hub: Session, registration: Registration) -> None:
    for secret in registration.secrets:
        ref, cluster = SECRET.ref_of(secret), cluster_of(secret)
        reconcile(hub, absent(ref), {ref: secret})
        if cluster.server == LOCAL_SERVER and cluster.namespaces:
            hub.warn(f"Without its Secret, Argo CD still knows {LOCAL_SERVER}, and no longer limits its namespaces.")
