"""What would keep a restored instance from working."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ..._kube.errors import Failure, listing
from ..._kube.kinds import SECRET
from ..._kube.objects import dig
from ..._kube.session import Session
from ..._operator.environment import is_cluster_scoped
from ..._operator.flavors import is_openshift, visible_subscription
from ..components import runs
from ..kinds import APPLICATION, APPLICATION_SET, SETTINGS_MAP
from ..patterns import matches_namespace
from ..source_namespaces import served_patterns
from .plan import RestorePlan
from .references import secret_keys_in
from .translation import data_of, openshift_connector


def check_kinds(session: Session, plan: RestorePlan) -> None:
    for kind in {goal.ref.kind for goal in plan.goals if goal.ref.kind.group}:
        if not session.check_mode and not session.client.serves(kind):
            raise Failure(f"The backup holds {kind.plural}, and the cluster has no such CRD. Install it first.")


def check_login(session: Session, plan: RestorePlan) -> None:
    """A restore must not lock everybody out."""
    settings = data_of(plan.backup, SETTINGS_MAP)
    for problem, advice in _sso_problems(session, plan, settings):
        if settings.get("admin.enabled") == "false":
            raise Failure(f"Nobody could log in after this restore: the backup has admin off, and {problem}. {advice}")
        session.warn(f"Only local accounts can log in, since {problem}. {advice}")


def _sso_problems(session: Session, plan: RestorePlan, settings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    key = "oidc.config" if settings.get("oidc.config") else "dex.config"
    text = settings.get(key, "").strip()
    if text and key == "dex.config":
        workloads = plan.workloads.values()
        is_its_own = plan.is_running or (plan.resource and is_openshift(session))
        if openshift_connector(settings) and not is_its_own:
            advice = "Restore it under an operator on OpenShift, or set 'admin.enabled' in a plain copy of the file."
            yield "its login through OpenShift cannot work in this instance", advice
        elif workloads and not plan.resource and not any(runs(workload, "dex-server") for workload in workloads):
            yield f"the install in '{plan.namespace}' has no Dex for its 'dex.config'", "Install Argo CD with Dex."
    for name, entry in secret_keys_in(text):
        ref = SECRET.ref(name, plan.namespace)
        if not dig(plan.backup.find(SECRET, name), "data", entry) and not dig(session.client.get(ref), "data", entry):
            yield f"its '{key}' needs '{entry}' of {ref}, which is in neither the file nor the cluster", "Create it."


def check_served(session: Session, plan: RestorePlan) -> None:
    """Argo CD silently ignores what is in a namespace that it does not serve."""
    argocd = {"spec": plan.spec} if plan.resource else None
    for kind in (APPLICATION, APPLICATION_SET):
        homes = sorted({goal.ref.namespace or "" for goal in plan.of_kind(kind)} - {plan.namespace})
        if not homes or session.check_mode:
            continue
        patterns = served_patterns(session, kind, plan.namespace, argocd)
        advice = f"Add them to its namespaces for {kind.plural}."
        subscription = visible_subscription(session) if argocd else None
        if subscription and is_cluster_scoped(subscription, plan.namespace) is False:
            patterns, advice = [], "Make it cluster-scoped: see 'cluster_scoped' of gitops.argocd.subscription."
        if left := [home for home in homes if not any(matches_namespace(one, home, in_doubt=True) for one in patterns)]:
            raise Failure(
                f"Everything is restored, but the instance in '{plan.namespace}' ignores the {kind.plural} in "
                f"{listing(left)}. {advice}"
            )
