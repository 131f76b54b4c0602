"""Removing one cluster: first from the hub, so that Argo CD never holds a revoked token, then from the target."""

from __future__ import annotations

from ..._kube.endpoint import Endpoint
from ..._kube.errors import Failure, Unreachable
from ..._kube.goals import absent
from ..._kube.kinds import SECRET
from ..._kube.objects import annotations_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..kinds import LOCAL_SERVER
from .account import account_for, cluster_wide_binding
from .claims import claims_of
from .holdings import users_of
from .identity import CLUSTER_ID, is_another_cluster, turn_at, visiting
from .plan import Plan
from .registration import holdings_of
from .registry import cluster_of
from .secret import stored_token
from .tokens import first_home


def unregister(hub: Session, plan: Plan) -> None:
    if plan.target and not plan.server_stays:
        _with_target(hub, plan, plan.target)
        return
    _delete_secrets(hub, plan)
    if CLUSTER_ID in annotations_of(plan.secret) and not plan.target:
        hub.warn(
            f"Argo CD's account and token stay in '{plan.after.name}'. Run this again with 'target' to remove them."
        )


def _with_target(hub: Session, plan: Plan, endpoint: Endpoint) -> None:
    stored = claims_of(stored_token(plan.secret))
    account = account_for(plan, stored)
    with visiting(hub, endpoint) as target:
        try:
            if plan.before and plan.before.server != endpoint.server and is_another_cluster(plan, target):
                raise Failure(
                    f"The target {endpoint} is not the cluster that was registered as '{plan.before.name}'. "
                    "Check 'name' and 'target', or leave 'target' out to remove only the registration."
                )
            holdings = holdings_of(hub, target, plan, account, stored)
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


def _delete_secrets(hub: Session, plan: Plan) -> None:
    for secret in plan.secrets:
        ref, cluster = SECRET.ref_of(secret), cluster_of(secret)
        reconcile(hub, absent(ref), {ref: secret})
        if cluster.server == LOCAL_SERVER and cluster.namespaces:
            hub.warn(f"Without its Secret, Argo CD still knows {LOCAL_SERVER}, and no longer limits its namespaces.")
