"""The operator under OLM."""

from __future__ import annotations

from collections.abc import Iterator

from ...._kube.errors import listing
from ...._kube.objects import Object, dig
from ...._operator.environment import (
    CLUSTER_CONFIG,
    PROXY_VARIABLES,
    cluster_config_namespaces,
    entries_of,
    is_cluster_scoped,
    keeps_default_instance,
)
from ...._operator.flavors import DEFAULT_INSTANCE, flavor_of
from ...._operator.installation import reported_trouble
from ...._operator.kinds import CLUSTER_SERVICE_VERSION, SUBSCRIPTION
from ...._operator.prerequisites import is_targeted
from ..applications import shortened
from ..findings import Findings
from ..snapshot import Snapshot
from ..tasks import task


def check_operator(snapshot: Snapshot, found: Findings) -> None:
    if snapshot.subscriptions is None:
        return
    if len(snapshot.subscriptions) > 1:
        names = listing(map(SUBSCRIPTION.ref_of, snapshot.subscriptions))
        found.add("operator-duplicate", "The operator", f"{names} each install one, and they cannot coexist")
    homes = {subscription["metadata"]["namespace"] for subscription in snapshot.subscriptions}
    for csv in snapshot.csvs or ():
        if csv["metadata"]["namespace"] not in homes:
            found.add("operator-csv-orphaned", CLUSTER_SERVICE_VERSION.ref_of(csv))
    if subscription := snapshot.subscription:
        with found.examining(SUBSCRIPTION.ref_of(subscription)):
            _check_groups(snapshot, found, subscription["metadata"]["namespace"])
            _check_installation(snapshot, found, subscription)
            _check_environment(snapshot, found, subscription)


def _check_groups(snapshot: Snapshot, found: Findings, namespace: str) -> None:
    groups = snapshot.operator_groups
    if groups is not None and len(groups) != 1:
        found.add("operator-group-invalid", f"Namespace {namespace}", f"It has {len(groups)} OperatorGroups, not one")
    elif groups and is_targeted(groups[0]):
        found.add("operator-group-invalid", f"Namespace {namespace}", "Its OperatorGroup targets only some namespaces")


def _check_installation(snapshot: Snapshot, found: Findings, subscription: Object) -> None:
    ref, installed = SUBSCRIPTION.ref_of(subscription), dig(subscription, "status", "installedCSV")
    csvs = {
        csv["metadata"]["name"]: csv for csv in snapshot.csvs or () if csv["metadata"]["namespace"] == ref.namespace
    }
    phase = dig(csvs, installed or "", "status", "phase")
    # An old error stays on a Subscription whose operator runs.
    if snapshot.csvs is not None and phase not in ("Succeeded", "Replacing"):
        message = reported_trouble(subscription) or dig(csvs, installed or "", "status", "message", default="")
        cause = f"{installed} is {phase}" if phase else "It has installed nothing so far"
        found.add("operator-not-installed", ref, cause, message=shortened(message))
    if dig(subscription, "spec", "installPlanApproval") != "Manual":
        flavor = flavor_of(subscription)
        options = {"flavor": flavor.name, "operator_namespace": ref.namespace, "version": flavor.version_in(installed)}
        tasks = [task("Pin the operator", "subscription", **options)] if options["version"] else []
        found.add("operator-unpinned", ref, tasks=tasks)


def _check_environment(snapshot: Snapshot, found: Findings, subscription: Object) -> None:
    ref = SUBSCRIPTION.ref_of(subscription)
    for cause in _misread_namespaces(snapshot, cluster_config_namespaces(subscription) or []):
        found.add("operator-namespaces-invalid", ref, cause)
    if keeps_default_instance(subscription) and is_cluster_scoped(subscription, DEFAULT_INSTANCE) is False:
        cause = f"{CLUSTER_CONFIG} omits {DEFAULT_INSTANCE}, so the default instance has lost its cluster-wide rights"
        title = "Make the default instance cluster-scoped again"
        tasks = [task(title, "subscription_env", cluster_config_namespaces=[DEFAULT_INSTANCE])]
        found.add("operator-namespaces-invalid", ref, cause, fix="Add it, unless that is meant.", tasks=tasks)
    unset = [name for name in PROXY_VARIABLES if name not in entries_of(subscription)]
    if 0 < len(unset) < len(PROXY_VARIABLES):
        found.add("operator-proxy-partial", ref, f"It sets a proxy, so OLM no longer supplies {listing(unset)}")


def _misread_namespaces(snapshot: Snapshot, listed: list[str]) -> Iterator[str]:
    if listed[:1] == ["*"]:
        return
    if patterns := [name for name in listed if "*" in name]:
        yield f"{CLUSTER_CONFIG} holds {listing(map(repr, patterns))}, which matches nothing there"
    if snapshot.operated_homes is not None and snapshot.namespaces is not None:
        homes = {*snapshot.operated_homes, DEFAULT_INSTANCE}
        if idle := [name for name in listed if name in snapshot.namespaces and name not in homes]:
            yield f"{CLUSTER_CONFIG} lists {listing(idle)}, where there is no instance"
