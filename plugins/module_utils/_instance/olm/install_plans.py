"""Where a Subscription stands, and which plans lead to the wanted version and no further."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..._base.errors import Failure, listing
from ..._base.fields import Object, dig
from ..._kube.kinds import DEPLOYMENT
from ..._kube.objects import Ref, condition
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.kinds import CLUSTER_SERVICE_VERSION, INSTALL_PLAN, SUBSCRIPTION
from ..operator.flavors import Flavor, flavor_of, order
from .environment import entries_of

_TROUBLE = ("ResolutionFailed", "BundleUnpackFailed", "BundleUnpacking", "InstallPlanFailed", "InstallPlanMissing")
# While a catalog starts, resolution fails for other reasons, and may do so for minutes.
_FINAL_RESOLUTION = "ConstraintsNotSatisfiable"
_PLAN_PENDING = "InstallPlanPending"
_NOTING_SECONDS = 60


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
    def deployments(self) -> list[Ref]:
        declared = dig(self.csv, "spec", "install", "spec", "deployments", default=[])
        return [DEPLOYMENT.ref(item["name"], self.subscription["metadata"]["namespace"]) for item in declared]

    @property
    def proposed(self) -> str | None:
        """The version that waits for approval."""
        if dig(self.plan, "spec", "approved", default=False):
            return None
        versions = filter(None, map(self.flavor.version_in, planned_csvs(self.plan)))
        return next((version for version in versions if order(version) > order(self.version or "")), None)

    @property
    def lost_csv(self) -> str | None:
        """What to say of a CSV that was deleted. OLM waits for it for good, unless a plan is bringing one."""
        name = dig(self.subscription, "status", "installedCSV")
        is_ended = dig(self.plan, "status", "phase") in ("Complete", "Failed", "RequiresApproval")
        if not name or self.csv or not is_ended:
            return None
        return f"{name} was deleted, and OLM does not install it again by itself. {self.reinstall}"

    @property
    def lost_plan(self) -> str | None:
        name = dig(self.subscription, "status", "installPlanRef", "name")
        if self.plan or not name or dig(self.subscription, "status", "state") != "UpgradePending":
            return None
        return f"OLM still waits for the InstallPlan {name}, which was deleted. {self.reinstall}"

    @property
    def reinstall(self) -> str:
        """The way out of what OLM does not retry."""
        variables = listing(entries_of(self.subscription))
        return (
            "Remove the operator with 'state: absent' of gitops.argocd.subscription, which leaves Argo CD running, "
            f"and install it again{f' with its variables ({variables})' if variables else ''}"
        )


def planned_csvs(plan: Object | None) -> list[str]:
    return list(dig(plan, "spec", "clusterServiceVersionNames", default=[]))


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
        # This one stays true on a healthy Subscription. It has a message only when a pull fails.
        if not found or (kind == "BundleUnpacking" and not found.get("message")):
            continue
        if not (final and kind == "ResolutionFailed" and found.get("reason") != _FINAL_RESOLUTION):
            return f"{kind}: {str(found.get('message') or found.get('reason'))[:600].rstrip('.')}"
    return None


@dataclass(frozen=True)
class Aim:
    # The pinned version. Only a pin or a first installation lets the task approve a plan.
    version: str | None = None
    # The channel's newest version, which an automatic upgrade is about to reach.
    newest: str | None = None
    # All that the channel has, where that is known.
    offered: tuple[str, ...] = ()
    # The name of a plan that OLM made for the Subscription's former channel, catalog or approval.
    outdated_plan: str | None = None
    approve_shared: bool = False
    may_approve: bool = True
    # OLM's second plan for one of these is its real answer.
    withdrawn: set[str] = field(default_factory=set)

    def is_outdated(self, state: OlmState) -> bool:
        """Whether the plan that waits was made for something else than the Subscription now asks."""
        if not (state.proposed and self.may_approve):
            return False
        if self.outdated_plan and dig(state.plan, "metadata", "name") == self.outdated_plan:
            return True
        is_foreign = self.offered and state.proposed not in self.offered
        starts_elsewhere = state.version is None and self.version not in (None, state.proposed)
        return bool(is_foreign or starts_elsewhere) and state.proposed not in self.withdrawn

    def approves(self, state: OlmState) -> bool:
        if not (state.proposed and self.may_approve) or self.is_outdated(state):
            return False
        return order(state.proposed) <= order(self.version) if self.version else state.version is None

    def overshoot(self, state: OlmState) -> str | None:
        """Why the pinned version cannot be reached."""
        if not (self.version and state.proposed) or state.version == self.version or self.is_outdated(state):
            return None
        if order(state.proposed) <= order(self.version):
            return None
        return (
            f"OLM goes from {state.version or 'nothing'} straight to {state.proposed}, past {self.version}, so "
            f"its plan was not approved. Set 'version' to {state.proposed}, or remove the operator with "
            f"'state: absent', which leaves Argo CD running, and install {self.version} anew"
        )

    def check_shared(self, state: OlmState) -> None:
        others = [name for name in planned_csvs(state.plan) if not state.flavor.version_in(name)]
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
            return state.proposed is not None and not self.is_outdated(state)
        return True


def advance(session: Session, aim: Aim, state: OlmState) -> None:
    """Approves the waiting plan if it is on the way, once the step before it has ended."""
    if state.plan is None:
        return
    ref = INSTALL_PLAN.ref_of(state.plan)
    if aim.is_outdated(state):
        # OLM does not look at the Subscription again while a plan waits.
        _wait_until_noted(session, state.subscription, ref)
        edit(session, ref, lambda plan: plan if dig(plan, "spec", "approved") else None)
        aim.withdrawn.add(state.proposed or "")
    elif aim.approves(state) and (not state.csv or state.phase in ("Succeeded", "Failed")):
        aim.check_shared(state)
        edit(session, ref, lambda plan: plan and {**plan, "spec": {**plan["spec"], "approved": True}})


def _wait_until_noted(session: Session, subscription: Object, plan: Ref) -> None:
    """OLM keeps waiting for a deleted plan, unless it had marked the Subscription as waiting for it."""
    ref = SUBSCRIPTION.ref_of(subscription)

    def pending() -> str | None:
        return None if condition(session.client.get(ref), _PLAN_PENDING) else f"OLM to note {plan} in {ref}"

    if not condition(subscription, _PLAN_PENDING):
        wait_until(session, Deadline(_NOTING_SECONDS), pending)
