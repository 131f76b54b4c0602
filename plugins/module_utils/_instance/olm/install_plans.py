"""Following a Subscription to the wanted version, and approving the plans on the way and no later one."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import Failure, deleted_meanwhile, listing
from ..._base.fields import Object, dig
from ..._kube.objects import Kind, Ref, condition
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._kube.waiting import Patience
from ..._model.kinds import CLUSTER_SERVICE_VERSION, INSTALL_PLAN, SUBSCRIPTION
from ..operator.flavors import Flavor, flavor_of, order
from .environment import environment_pending

_TROUBLE = ("ResolutionFailed", "BundleUnpackFailed", "InstallPlanFailed", "InstallPlanMissing")
# While a catalog starts, resolution fails for other reasons, and may do so for minutes.
_FINAL_RESOLUTION = "ConstraintsNotSatisfiable"


@dataclass(frozen=True)
class Standing:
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


def read_standing(session: Session, subscription: Object) -> Standing:
    namespace = subscription["metadata"]["namespace"]
    csv_name = dig(subscription, "status", "installedCSV")
    plan_name = dig(subscription, "status", "installPlanRef", "name")
    csv = session.client.get(CLUSTER_SERVICE_VERSION.ref(csv_name, namespace)) if csv_name else None
    plan = session.client.get(INSTALL_PLAN.ref(plan_name, namespace)) if plan_name else None
    return Standing(subscription, csv, plan)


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

    def approves(self, standing: Standing) -> bool:
        if not (standing.proposed and self.may_approve):
            return False
        return order(standing.proposed) <= order(self.version) if self.version else standing.version is None

    def overshoot(self, standing: Standing) -> str | None:
        """Why the pinned version cannot be reached."""
        if not (self.version and standing.proposed) or standing.version == self.version:
            return None
        if order(standing.proposed) <= order(self.version):
            return None
        return (
            f"OLM goes from {standing.version or 'nothing'} straight to {standing.proposed}, past {self.version}, so "
            f"its plan was not approved. Set 'version' to {standing.proposed}, or remove the operator with "
            f"'state: absent', which leaves Argo CD running, and install {self.version} anew"
        )

    def check_shared(self, standing: Standing) -> None:
        others = [name for name in standing.planned_csvs if not standing.flavor.version_in(name)]
        if standing.plan and others and not self.approve_shared:
            raise Failure(
                f"{INSTALL_PLAN.ref_of(standing.plan)} would also install {listing(others)}, since OLM makes one plan "
                "for a namespace. Set 'approve_shared: true' to accept that."
            )

    def check_no_downgrade(self, standing: Standing) -> None:
        if self.version and standing.version and order(self.version) < order(standing.version):
            raise Failure(
                f"{SUBSCRIPTION.ref_of(standing.subscription)} has {standing.version} installed, and OLM cannot "
                f"downgrade it to {self.version}. Set 'version' to {standing.version} or later."
            )

    def reached(self, standing: Standing) -> bool:
        if standing.version is None:
            return False
        if self.version:
            return standing.version == self.version
        if self.newest and order(standing.version) < order(self.newest):
            return standing.proposed is not None
        return True


def approve(session: Session, aim: Aim, standing: Standing) -> None:
    """Approves the waiting plan if it is on the way, once the step before it has ended."""
    if standing.plan and aim.approves(standing) and (not standing.csv or standing.phase in ("Succeeded", "Failed")):
        aim.check_shared(standing)
        edit(session, INSTALL_PLAN.ref_of(standing.plan), _approved)


def _approved(plan: Object | None) -> Object | None:
    if plan:
        plan["spec"]["approved"] = True
    return plan


class Installation:
    """`pending` is for `wait_until`. `before` is the Subscription as the task found it."""

    def __init__(self, session: Session, ref: Ref, aim: Aim, before: Object | None) -> None:
        self._session = session
        self._ref = ref
        self._aim = aim
        self._before = before
        self._patience = Patience(reported_trouble(before, final=True))

    def pending(self) -> str | None:
        subscription = self._session.client.get(self._ref)
        if subscription is None:
            raise deleted_meanwhile(self._ref)
        standing = read_standing(self._session, subscription)
        self._aim.check_no_downgrade(standing)
        approve(self._session, self._aim, standing)
        if not self._aim.reached(standing):
            return self._on_the_way(standing)
        if standing.csv is None or standing.phase != "Succeeded":
            return self._installing(standing)
        return self._unserved(standing.csv) or environment_pending(
            self._session, self._before, subscription, standing.csv
        )

    def _on_the_way(self, standing: Standing) -> str:
        if standing.proposed and not standing.version and not self._aim.may_approve:
            raise Failure(
                f"{self._ref} has installed nothing yet, because its plan waits for approval. The change is stored; "
                "finish the installation with gitops.argocd.subscription."
            )
        trouble = reported_trouble(standing.subscription)
        error = self._aim.overshoot(standing) or _plan_error(standing) or _csv_error(standing)
        self._give_up_on(error or reported_trouble(standing.subscription, final=True))
        goal = self._aim.version or self._aim.newest
        reason = f"OLM to install {standing.flavor.csv_name(goal) if goal else standing.flavor.package}"
        return f"{reason}. {error or trouble}" if error or trouble else reason

    def _installing(self, standing: Standing) -> str:
        self._give_up_on(_csv_error(standing))
        message = dig(standing.csv, "status", "message")
        reason = f"{dig(standing.csv, 'metadata', 'name')} to succeed. It is {standing.phase or 'new'}"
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


def _plan_error(standing: Standing) -> str | None:
    if standing.plan is None or dig(standing.plan, "status", "phase") != "Failed":
        return None
    message = dig(condition(standing.plan, "Installed", "False"), "message", default="it gives no reason")
    return f"{INSTALL_PLAN.ref_of(standing.plan)} failed: {message.rstrip('.')}. Mend that and delete the plan"


def _csv_error(standing: Standing) -> str | None:
    if standing.csv is None or standing.phase != "Failed":
        return None
    status = standing.csv["status"]
    cause = f"{status.get('reason')}: {status.get('message', '').rstrip('.')}"
    return f"{CLUSTER_SERVICE_VERSION.ref_of(standing.csv)} failed with {cause}. Mend that"
