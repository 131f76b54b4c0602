"""Following a Subscription to the wanted version, and approving the plans on the way and no later one."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import Failure, deleted_meanwhile, listing
from ..._base.fields import Object, dig
from ..._kube.objects import Kind, Ref, condition
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline, Patience, wait_until
from ..._model.kinds import CLUSTER_SERVICE_VERSION, INSTALL_PLAN, SUBSCRIPTION
from ..operator.flavors import Flavor, flavor_of, order
from .environment import environment_pending

_TROUBLE = ("ResolutionFailed", "BundleUnpackFailed", "InstallPlanFailed", "InstallPlanMissing")
# While a catalog starts, resolution fails for other reasons, and may do so for minutes.
_FINAL_RESOLUTION = "ConstraintsNotSatisfiable"


@dataclass(frozen=True)
class OlmState:
    """A Subscription with its CSV and its latest plan."""

    subscription: Object
    csv: Object | None
    plan: Object | None

    @property
    def flavor(self) -> Flavor:
        return flavor_of(self.subscription)

    @property
    def version(self) -> str | None:
        return self.flavor.version_in(dig(self.csv, "metadata", "name"))

    @property
    def phase(self) -> str | None:
        return dig(self.csv, "status", "phase") or None

    @property
    def planned_csvs(self) -> list[str]:
        return list(dig(self.plan, "spec", "clusterServiceVersionNames", default=[]))

    @property
    def proposed(self) -> str | None:
        """The version that waits for approval."""
        if dig(self.plan, "spec", "approved", default=False):
            return None
        versions = filter(None, map(self.flavor.version_in, self.planned_csvs))
        return next((version for version in versions if order(version) > order(self.version or "")), None)


def read_olm_state(session: Session, subscription: Object) -> OlmState:
    namespace = subscription["metadata"]["namespace"]
    csv_name = dig(subscription, "status", "installedCSV")
    plan_name = dig(subscription, "status", "installPlanRef", "name")
    csv = session.client.get(CLUSTER_SERVICE_VERSION.ref(csv_name, namespace)) if csv_name else None
    plan = session.client.get(INSTALL_PLAN.ref(plan_name, namespace)) if plan_name else None
    return OlmState(subscription, csv, plan)


def reported_trouble(subscription: Object | None, *, final: bool = False) -> str | None:
    for kind in _TROUBLE:
        found = condition(subscription, kind)
        if found and not (final and kind == "ResolutionFailed" and found.get("reason") != _FINAL_RESOLUTION):
            return f"{kind}: {str(found.get('message') or found.get('reason'))[:600].rstrip('.')}"
    return None


@dataclass(frozen=True)
class Aim:
    # The pinned version. Only a pin or a first installation lets the task approve a plan.
    version: str | None = None
    # The channel's newest version, which an automatic upgrade is about to reach.
    newest: str | None = None
    approve_shared: bool = False
    may_approve: bool = True

    def approves(self, state: OlmState) -> bool:
        if not (state.proposed and self.may_approve):
            return False
        return order(state.proposed) <= order(self.version) if self.version else state.version is None

    def overshoot(self, state: OlmState) -> str | None:
        """Why the pinned version cannot be reached."""
        if not (self.version and state.proposed) or state.version == self.version:
            return None
        if order(state.proposed) <= order(self.version):
            return None
        return (
            f"OLM goes from {state.version or 'nothing'} straight to {state.proposed}, past {self.version}, so "
            f"its plan was not approved. Set 'version' to {state.proposed}, or remove the operator with "
            f"'state: absent', which leaves Argo CD running, and install {self.version} anew"
        )

    def check_shared(self, state: OlmState) -> None:
        others = [name for name in state.planned_csvs if not state.flavor.version_in(name)]
        if state.plan and others and not self.approve_shared:
            raise Failure(
                f"{INSTALL_PLAN.ref_of(state.plan)} would also install {listing(others)}, since OLM makes one plan "
                "for a namespace. Set 'approve_shared: true' to accept that."
            )

    def check_no_downgrade(self, state: OlmState) -> None:
        if self.version and state.version and order(self.version) < order(state.version):
            raise Failure(
                f"{SUBSCRIPTION.ref_of(state.subscription)} has {state.version} installed, and OLM cannot "
                f"downgrade it to {self.version}. Set 'version' to {state.version} or later."
            )

    def reached(self, state: OlmState) -> bool:
        if state.version is None:
            return False
        if self.version:
            return state.version == self.version
        if self.newest and order(state.version) < order(self.newest):
            return state.proposed is not None
        return True


def approve(session: Session, aim: Aim, state: OlmState) -> None:
    """Approves the waiting plan if it is on the way, once the step before it has ended."""
    if state.plan and aim.approves(state) and (not state.csv or state.phase in ("Succeeded", "Failed")):
        aim.check_shared(state)
        edit(session, INSTALL_PLAN.ref_of(state.plan), _approved)


def _approved(plan: Object | None) -> Object | None:
    if plan:
        plan["spec"]["approved"] = True
    return plan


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

    def run(self, deadline: Deadline) -> OlmState | None:
        """Returns what it last saw."""
        wait_until(self._session, deadline, self._pending)
        return self._state

    def _pending(self) -> str | None:
        if self._state is None or not self._is_fresh:
            subscription = self._session.client.get(self._ref)
            if subscription is None:
                raise deleted_meanwhile(self._ref)
            self._state = read_olm_state(self._session, subscription)
        state, self._is_fresh = self._state, False
        self._aim.check_no_downgrade(state)
        approve(self._session, self._aim, state)
        if not self._aim.reached(state):
            return self._on_the_way(state)
        if state.csv is None or state.phase != "Succeeded":
            return self._installing(state)
        return self._unserved(state.csv) or environment_pending(
            self._session, self._before, state.subscription, state.csv
        )

    def _on_the_way(self, state: OlmState) -> str:
        if state.proposed and not state.version and not self._aim.may_approve:
            raise Failure(
                f"{self._ref} has installed nothing yet, because its plan waits for approval. The change is stored; "
                "finish the installation with gitops.argocd.subscription."
            )
        trouble = reported_trouble(state.subscription)
        error = self._aim.overshoot(state) or _plan_error(state) or _csv_error(state)
        self._give_up_on(error or reported_trouble(state.subscription, final=True))
        goal = self._aim.version or self._aim.newest
        reason = f"OLM to install {state.flavor.csv_name(goal) if goal else state.flavor.package}"
        return f"{reason}. {error or trouble}" if error or trouble else reason

    def _installing(self, state: OlmState) -> str:
        self._give_up_on(_csv_error(state))
        message = dig(state.csv, "status", "message")
        reason = f"{dig(state.csv, 'metadata', 'name')} to succeed. It is {state.phase or 'new'}"
        return f"{reason}: {message}" if message else reason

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


def _plan_error(state: OlmState) -> str | None:
    if state.plan is None or dig(state.plan, "status", "phase") != "Failed":
        return None
    message = dig(condition(state.plan, "Installed", "False"), "message", default="it gives no reason")
    return f"{INSTALL_PLAN.ref_of(state.plan)} failed: {message.rstrip('.')}. Mend that and delete the plan"


def _csv_error(state: OlmState) -> str | None:
    if state.csv is None or state.phase != "Failed":
        return None
    status = state.csv["status"]
    cause = f"{status.get('reason')}: {status.get('message', '').rstrip('.')}"
    return f"{CLUSTER_SERVICE_VERSION.ref_of(state.csv)} failed with {cause}. Mend that"
