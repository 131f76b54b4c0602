"""The Applications that sets delete because of a restore."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.goals import Edit, Goal
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Session
from ..._kube.text import compact_json
from ..deletion import Consent, Forecast, Losses, check_consent, foreseen
from ..kinds import APPLICATION_SET, PARAMETERS_MAP, SECRET_TYPE
from .content import PAUSE, resumed
from .plan import RestorePlan
from .translation import data_of

_POLICY = "applicationsetcontroller.policy"
# With this status, the forecast also counts the Applications that a set stopped generating long ago.
_HOLDING_BACK = {"conditions": [{"type": "ErrorOccurred", "status": "True"}]}


def guard_restore(session: Session, plan: RestorePlan, sets: Mapping[Ref, Object], consent: Consent) -> list[Ref]:
    """Raises unless `consent` covers them. `sets` are all that the instance has."""
    restored = {goal.ref: goal for goal in plan.of_kind(APPLICATION_SET)}
    goals: list[Goal] = [restored.get(ref) or _unchanged(ref, obj) for ref, obj in sets.items()]
    if _may_allow_deletions(plan):
        sets = {ref: _paused(obj, dig(obj, "spec", "generators", default=[])) for ref, obj in sets.items()}
    losses = Forecast(session).of_writes(plan.namespace, [*plan.of_kind(SECRET), *goals], {**plan.stored, **sets})
    if losses:
        # Paused sets never see the states in between, so only what is lost in the end counts.
        in_the_end = _not_generated(session, plan, goals, sets)
        losses = {ref: loss for ref, loss in losses.items() if ref in in_the_end or loss.cause not in sets}
    check_consent(losses, plan.namespace, consent, "This restore")
    return list(foreseen(session, losses))


def _not_generated(session: Session, plan: RestorePlan, goals: list[Goal], sets: Mapping[Ref, Object]) -> Losses:
    stored = session.client.list(SECRET, plan.namespace, selector=f"{SECRET_TYPE}=cluster")
    secrets = {SECRET.ref_of(secret): secret for secret in stored}
    secrets.update({goal.ref: goal.wanted(plan.stored.get(goal.ref)) for goal in plan.of_kind(SECRET)})
    forecast = Forecast(session)
    forecast.of_clusters(plan.namespace, {}, before=list(secrets.values()))
    return forecast.of_writes(plan.namespace, goals, {ref: _paused(obj, []) for ref, obj in sets.items()})


def _unchanged(ref: Ref, appset: Object) -> Edit:
    return Edit(ref, lambda current: resumed(appset))


def _paused(appset: Object, generators: list[Object]) -> Object:
    return {**appset, "spec": {**appset["spec"], "generators": [*generators, PAUSE]}, "status": _HOLDING_BACK}


def _may_allow_deletions(plan: RestorePlan) -> bool:
    """Whether the controller loses a policy that may have kept sets from deleting."""
    if plan.argocd:
        before, after = (compact_json(dig(spec, "applicationSet")) for spec in (plan.argocd.get("spec"), plan.spec))
        return "create-" in before and "create-" not in after
    is_changed = (CONFIG_MAP, PARAMETERS_MAP, _POLICY) in set(plan.changed_values())
    return is_changed and data_of(plan.backup, PARAMETERS_MAP).get(_POLICY) not in ("create-only", "create-update")
