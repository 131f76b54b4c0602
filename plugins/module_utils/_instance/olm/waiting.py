"""Following a Subscription until the operator runs, and keeps running, in the wanted version."""

from __future__ import annotations

from contextlib import suppress

from ..._base.errors import Failure, Forbidden, deleted_meanwhile
from ..._base.fields import Object, dig, maps_at, texts_at
from ..._base.times import timestamp
from ..._kube.goals import Resource
from ..._kube.kinds import CRD
from ..._kube.objects import PREFIX, Kind, Ref, condition
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, Patience, wait_until
from ..._kube.workloads import stuck_pod
from ..._model.kinds import CLUSTER_SERVICE_VERSION, INSTALL_PLAN
from .environment import environment_pending, lagging_variables
from .install_plans import Aim, OlmState, advance, planned_csvs, read_olm_state, reported_trouble

_RESOLVE = f"{PREFIX}resolve"
_NUDGE_SECONDS = 5.0
# OLM tidies up after the old CSV a moment after its end, which can undo the webhook's certificate.
_STEADY_SECONDS = 3.0


class SubscriptionWait:
    """`before` is the Subscription as the task found it. A `state` that is still current saves the first reads."""

    def __init__(
        self, session: Session, ref: Ref, aim: Aim, before: Object | None, state: OlmState | None = None
    ) -> None:
        self._session = session
        self._ref = ref
        self._aim = aim
        self._before = before
        self._patience = Patience(reported_trouble(before, final=True))
        self._state, self._is_fresh = state, True
        self._next_nudge = Deadline(0)
        self._steady: Deadline | None = None

    def run(self, deadline: Deadline) -> OlmState | None:
        """Returns what it last saw."""
        wait_until(self._session, deadline, lambda: self._pending() or (None if deadline.passed else self._unsteady()))
        return self._state

    def _pending(self) -> str | None:
        if self._state is None or not self._is_fresh:
            subscription = self._session.client.get(self._ref)
            if subscription is None:
                raise deleted_meanwhile(self._ref)
            self._state = read_olm_state(self._session, subscription)
        state, self._is_fresh = self._state, False
        self._aim.check_no_downgrade(state)
        if state.lost_csv:
            raise Failure(f"{self._ref} has no operator. {state.lost_csv}.")
        if state.csv and (reason := self._step_pending(state, state.csv)):
            self._steady = None
            return reason
        advance(self._session, self._aim, state)
        if not (state.csv and self._aim.reached(state)):
            return self._on_the_way(state)
        return (
            self._unserved(state.csv)
            or environment_pending(self._session, self._before, state.subscription, state.csv)
            or self._stale_condition(state)
        )

    def _is_new(self, csv: Object | None) -> bool:
        return bool(dig(csv, "metadata", "name") != dig(self._before, "status", "installedCSV"))

    def _unsteady(self) -> str | None:
        csv = self._state.csv if self._state else None
        if not (self._is_new(csv) and dig(csv, "spec", "webhookdefinitions")):
            return None
        self._steady = self._steady or Deadline(_STEADY_SECONDS)
        return None if self._steady.passed else f"{dig(csv, 'metadata', 'name')} to stay up"

    def _step_pending(self, state: OlmState, csv: Object) -> str | None:
        """A CSV can succeed before its plan has ended and its predecessor has gone, and then falls back."""
        name, is_new = csv["metadata"]["name"], self._is_new(csv)
        if state.phase == "Succeeded" and not is_new and not reported_trouble(state.subscription):
            return None
        plan = self._plan_of(state, name)
        if is_new or state.phase != "Succeeded":
            self._check_plan(state, plan)
        # The plan that waits may be what fixes it.
        if state.phase == "Failed" and self._aim.approves(state):
            return None
        if state.phase != "Succeeded":
            return self._installing(state, csv, plan)
        if plan and dig(plan, "status", "phase") == "Installing":
            self._give_up_on(_plan_error(plan))
            return f"OLM to finish {INSTALL_PLAN.ref_of(plan)}"
        old = CLUSTER_SERVICE_VERSION.ref(dig(csv, "spec", "replaces", default=""), self._ref.namespace)
        if old.name and self._session.client.get(old):
            return f"OLM to delete {old}"
        return self._webhook_pending(csv) if is_new else None

    def _webhook_pending(self, csv: Object) -> str | None:
        """A plan's CRDs can land after the CSV has succeeded, without the certificate. OLM then installs it again."""
        hooks = maps_at(csv, "spec", "webhookdefinitions")
        for ref in (CRD.ref(name) for hook in hooks for name in texts_at(hook, "conversionCRDs")):
            with suppress(Forbidden):
                if not dig(self._session.client.get(ref), "spec", "conversion", "webhook", "clientConfig", "caBundle"):
                    return f"OLM to give {ref} the certificate of its conversion webhook"
        return None

    def _plan_of(self, state: OlmState, csv_name: str) -> Object | None:
        """A pinned Subscription already refers to the next plan."""
        if csv_name in planned_csvs(state.plan):
            return state.plan
        try:
            plans = self._session.client.list(INSTALL_PLAN, self._ref.namespace)
        except Forbidden:
            return None
        own = [plan for plan in plans if csv_name in planned_csvs(plan) and dig(plan, "spec", "approved")]
        return max(own, key=lambda plan: plan["metadata"]["creationTimestamp"], default=None)

    def _check_plan(self, state: OlmState, plan: Object | None) -> None:
        if plan and dig(plan, "status", "phase") == "Failed":
            cause = dig(condition(plan, "Installed", "False"), "message") or dig(plan, "status", "message", default="")
            raise Failure(
                f"{INSTALL_PLAN.ref_of(plan)} failed: {cause.rstrip('.') or 'it gives no reason'}. "
                f"Fix that. OLM does not try a failed plan again. {state.reinstall}."
            )

    def _on_the_way(self, state: OlmState) -> str:
        if state.proposed and not state.version and not self._aim.may_approve:
            raise Failure(
                f"{self._ref} has installed nothing yet, because its plan waits for approval. The change is stored; "
                "finish the installation with gitops.argocd.subscription."
            )
        self._check_plan(state, state.plan)
        self._nudge(state)
        error = self._aim.overshoot(state) or _plan_error(state.plan) or state.lost_plan
        self._give_up_on(error or reported_trouble(state.subscription, final=True))
        trouble = error or reported_trouble(state.subscription)
        goal = self._aim.version or self._aim.newest
        reason = f"OLM to install {state.flavor.csv_name(goal) if goal else state.flavor.package}"
        if not trouble and state.version and dig(state.subscription, "status", "state") == "AtLatestKnown":
            return f"{reason}. So far it finds no upgrade from {state.version} in the channel"
        return f"{reason}. {trouble}" if trouble else reason

    def _installing(self, state: OlmState, csv: Object, plan: Object | None) -> str:
        ref, status = CLUSTER_SERVICE_VERSION.ref_of(csv), csv.get("status") or {}
        message = status.get("message", "").rstrip(".")
        deployments = filter(None, map(self._session.client.get, state.deployments))
        for deployment in deployments:
            if stuck := stuck_pod(self._session, deployment):
                if lagging_variables(self._session, self._before, state.subscription, csv, deployment):
                    return f"OLM to take up the new variables, five minutes after this rollout got stuck: {stuck}"
                self._give_up_on(f"{stuck}. Fix that" if stuck.is_final else None)
                return f"{ref.name} to succeed: {stuck}"
        failure = f"{ref} failed with {status.get('reason')}: {message}. Fix that" if state.phase == "Failed" else None
        self._give_up_on(failure or _plan_error(plan))
        reason = f"{ref.name} to succeed. It is {state.phase or 'new'}"
        return f"{reason}: {_plan_error(plan) or message}" if message else reason

    def _stale_condition(self, state: OlmState) -> str | None:
        """After an upgrade of this task, the condition is from the time when both CSVs were there."""
        if not (self._is_new(state.csv) and self._nudge(state)) or self._patience.exhausted("ResolutionFailed"):
            return None
        return f"OLM to resolve {self._ref} again"

    def _nudge(self, state: OlmState) -> bool:
        """Neither the old CSV's removal nor a catalog's return starts a resolution for 15 minutes. An edit does."""
        if not condition(state.subscription, "ResolutionFailed"):
            return False
        if self._next_nudge.passed:
            for value in (timestamp(), None):
                reconcile(self._session.branch(), Resource(self._ref, {"metadata": {"annotations": {_RESOLVE: value}}}))
            self._next_nudge = Deadline(_NUDGE_SECONDS)
        return True

    def _give_up_on(self, error: str | None) -> None:
        if self._patience.exhausted(error):
            raise Failure(f"{self._ref} cannot install the operator. {error}. Then run again.")

    def _unserved(self, csv: Object) -> str | None:
        served: dict[str, list[Kind]] = {}
        for crd in dig(csv, "spec", "customresourcedefinitions", "owned", default=[]):
            plural, group = crd["name"].split(".", 1)
            api_version = f"{group}/{crd['version']}"
            if api_version not in served:
                served[api_version] = self._session.client.served(api_version)
            if group == "argoproj.io" and plural not in [kind.plural for kind in served[api_version]]:
                return f"the API server to serve {crd['name']}"
        return None


def _plan_error(plan: Object | None) -> str | None:
    """OLM retries a forbidden step for good, and any other for a minute."""
    message = str(dig(plan, "status", "message", default=""))
    is_stuck = plan and dig(plan, "status", "phase") == "Installing" and "forbidden" in message
    return f"{INSTALL_PLAN.ref_of(plan)} is {message.rstrip('.')}. Fix that" if plan and is_stuck else None
