"""The ArgoCD resource and its operator. The other checks hold however Argo CD was installed."""

from __future__ import annotations

from collections.abc import Iterator

from ...._base.errors import InvalidInput, listing
from ...._base.fields import Object, clone, dig, text_at, texts_at
from ...._instance.olm.catalog import is_targeted
from ...._instance.olm.environment import (
    CLUSTER_CONFIG,
    PROXY_VARIABLES,
    cluster_config_namespaces,
    entries_of,
    is_cluster_scoped,
    keeps_default_instance,
)
from ...._instance.olm.install_plans import reported_trouble
from ...._instance.operator.effects import MAX_NAME
from ...._instance.operator.flavors import DEFAULT_INSTANCE, flavor_of
from ...._kube.objects import is_deleting
from ...._kube.waiting import reconcile_error
from ...._model.argocd_resource import check_whole, clean_spec, drop_retired
from ...._model.kinds import ARGOCD, ARGOCD_EXPORT, CLUSTER_SERVICE_VERSION, MANAGED_BY_LABEL, SUBSCRIPTION
from ...._model.operator_settings import TEXT_FIELDS, TRACKING_METHODS, uses_openshift_login
from ..application import shortened
from ..findings import Findings
from ..fixes import task
from ..live_state import LiveState

_BACKENDS = ("local", "aws", "azure", "gcp")


def check_instance(live: LiveState, found: Findings) -> None:
    if len(live.argocds) > 1:
        names = listing(argocd["metadata"]["name"] for argocd in live.argocds)
        cause = f"The ArgoCD resources {names} overwrite each other's settings"
        found.add("instance-duplicate", f"Namespace {live.namespace}", cause)
    for argocd in live.argocds:
        with found.examining(ARGOCD.ref_of(argocd)):
            _check_status(live, found, argocd)
            for advice in _ignored_fields(live, argocd.get("spec") or {}, argocd["metadata"]["name"]):
                found.add_advice("instance-field-ignored", ARGOCD.ref_of(argocd), advice)
    if name := live.installation.name:
        _check_labels(live, found, name)
    for export in live.exports:
        storage = dig(export, "spec", "storage")
        if storage is not None and dig(storage, "backend") not in _BACKENDS:
            found.add("export-not-stored", ARGOCD_EXPORT.ref_of(export))


def _check_status(live: LiveState, found: Findings, argocd: Object) -> None:
    ref, error = ARGOCD.ref_of(argocd), shortened(reconcile_error(argocd) or "")
    if is_deleting(argocd):
        fix = "Its finalizer needs a running operator. If this lasts, install the operator again."
        found.add("deletion-stuck", ref, "It is being deleted", fix=fix)
    try:
        check_whole(argocd.get("spec") or {})
    except InvalidInput as problem:
        found.add_advice("instance-not-reconciled", ref, problem, message=error)
        return
    if error:
        found.add("instance-not-reconciled", ref, message=error)
    elif live.config_maps is not None and not live.settings and not argocd.get("status"):
        found.add("instance-not-reconciled", ref, "No operator has taken it up", fix="Check that the operator runs.")


def _ignored_fields(live: LiveState, spec: Object, name: str) -> Iterator[str]:
    try:
        drop_retired(clone(spec))
    except InvalidInput as error:
        yield str(error)
    yield from clean_spec({key: spec[key] for key in ("server", "cmdParams") if key in spec})[1]
    if len(name) > MAX_NAME:
        yield f"The operator shortens a name of more than {MAX_NAME} characters, but not everywhere. Use a shorter one."
    if spec.get("resourceTrackingMethod") not in (None, "", *TRACKING_METHODS):
        yield f"The operator ignores that spec.resourceTrackingMethod. Use one of {listing(TRACKING_METHODS)}."
    if ":" in text_at(spec, "image").rpartition("/")[2]:
        yield "The operator appends a version to spec.image, which has one. Move the tag or digest to spec.version."
    if spec.get("import"):
        yield "spec.import restores the export at every start of the controller. Remove it."
    if dig(spec, "controller", "sharding", "dynamicScalingEnabled") and dig(spec, "controller", "sharding", "replicas"):
        yield "With dynamic scaling, the operator ignores spec.controller.sharding.replicas. Use minShards."
    yield from _overridden(spec)
    yield from _late_trust(live, spec)
    yield from _unwatched(live, texts_at(spec, "sourceNamespaces"))


def _overridden(spec: Object) -> Iterator[str]:
    extra = spec.get("extraConfig") or {}
    for field, key in TEXT_FIELDS.items():
        if spec.get(field) and extra.get(key, spec[field]) != spec[field]:
            yield f"'{key}' in spec.extraConfig overrides spec.{field}. Keep one."
    if uses_openshift_login(spec) and extra.get("dex.config"):
        yield "With openShiftOAuth, the operator ignores 'dex.config' in spec.extraConfig. Keep one."


def _late_trust(live: LiveState, spec: Object) -> Iterator[str]:
    """These fields count only when their ConfigMap is first made."""
    hosts, certificates = "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm"
    known = set(live.data(hosts).get("ssh_known_hosts", "").split())
    if dig(live.config_maps, hosts) and not known.issuperset(text_at(spec, "initialSSHKnownHosts", "keys").split()):
        yield "spec.initialSSHKnownHosts has keys that came too late to count. Add them with gitops.argocd.trust."
    late = dig(spec, "tls", "initialCerts", default={}).keys() - live.data(certificates).keys()
    if dig(live.config_maps, certificates) and late:
        yield "spec.tls.initialCerts has hosts that came too late to count. Add them with gitops.argocd.trust."


def _unwatched(live: LiveState, patterns: list[str]) -> Iterator[str]:
    if patterns and live.subscription and is_cluster_scoped(live.subscription, live.namespace) is False:
        yield f"spec.sourceNamespaces needs a cluster-scoped instance. Add '{live.namespace}' to {CLUSTER_CONFIG}."
    named = [name for name in patterns if name != live.namespace]
    if skipped := listing(name for name in named if dig(live.namespaces, name, MANAGED_BY_LABEL)):
        yield f"spec.sourceNamespaces skips {skipped}, which has the label {MANAGED_BY_LABEL}. Keep one of the two."


def _check_labels(live: LiveState, found: Findings, instance: str) -> None:
    is_name_alone = live.operated_homes is not None and instance not in live.operated_homes
    for name, labels in (live.namespaces or {}).items() if is_name_alone else ():
        if labels.get(MANAGED_BY_LABEL) == instance:
            cause = f"Its label {MANAGED_BY_LABEL} holds the instance's name, '{instance}'"
            fix = f"Set the label to the instance's namespace, '{live.namespace}'."
            found.add("namespace-label-ignored", f"Namespace {name}", cause, fix=fix)
    for obj in live.labelled_roles:
        if not obj["metadata"]["name"].startswith(instance[: MAX_NAME - 8]):
            cause = f"It has the label app.kubernetes.io/managed-by={instance}, so it will go with the instance"
            found.add("cluster-role-at-risk", f"{obj['kind']} {obj['metadata']['name']}", cause)


def check_operator(live: LiveState, found: Findings) -> None:
    if live.subscriptions is None:
        return
    if len(live.subscriptions) > 1:
        names = listing(map(SUBSCRIPTION.ref_of, live.subscriptions))
        found.add("operator-duplicate", "The operator", f"{names} each install one, and they cannot coexist")
    homes = {subscription["metadata"]["namespace"] for subscription in live.subscriptions}
    for csv in live.csvs or ():
        if csv["metadata"]["namespace"] not in homes:
            found.add("operator-csv-orphaned", CLUSTER_SERVICE_VERSION.ref_of(csv))
    if subscription := live.subscription:
        with found.examining(SUBSCRIPTION.ref_of(subscription)):
            _check_groups(live, found, subscription["metadata"]["namespace"])
            _check_subscription(live, found, subscription)
            _check_environment(live, found, subscription)


def _check_groups(live: LiveState, found: Findings, namespace: str) -> None:
    groups = live.operator_groups
    if groups is not None and len(groups) != 1:
        found.add("operator-group-invalid", f"Namespace {namespace}", f"It has {len(groups)} OperatorGroups, not one")
    elif groups and is_targeted(groups[0]):
        found.add("operator-group-invalid", f"Namespace {namespace}", "Its OperatorGroup targets only some namespaces")


def _check_subscription(live: LiveState, found: Findings, subscription: Object) -> None:
    ref, installed = SUBSCRIPTION.ref_of(subscription), dig(subscription, "status", "installedCSV")
    csvs = {csv["metadata"]["name"]: csv for csv in live.csvs or () if csv["metadata"]["namespace"] == ref.namespace}
    phase = dig(csvs, installed or "", "status", "phase")
    # An old error stays on a Subscription whose operator runs.
    if live.csvs is not None and phase not in ("Succeeded", "Replacing"):
        message = reported_trouble(subscription) or dig(csvs, installed or "", "status", "message", default="")
        cause = f"{installed} is {phase}" if phase else "It has installed nothing so far"
        found.add("operator-not-installed", ref, cause, message=shortened(message))
    if dig(subscription, "spec", "installPlanApproval") != "Manual":
        flavor = flavor_of(subscription)
        options = {"flavor": flavor.name, "operator_namespace": ref.namespace, "version": flavor.version_in(installed)}
        tasks = [task("Pin the operator", "subscription", **options)] if options["version"] else []
        found.add("operator-unpinned", ref, tasks=tasks)


def _check_environment(live: LiveState, found: Findings, subscription: Object) -> None:
    ref = SUBSCRIPTION.ref_of(subscription)
    for cause in _misread_namespaces(live, cluster_config_namespaces(subscription) or []):
        found.add("operator-namespaces-invalid", ref, cause)
    if keeps_default_instance(subscription) and is_cluster_scoped(subscription, DEFAULT_INSTANCE) is False:
        cause = f"{CLUSTER_CONFIG} omits {DEFAULT_INSTANCE}, so the default instance has lost its cluster-wide rights"
        title = "Make the default instance cluster-scoped again"
        tasks = [task(title, "subscription_env", cluster_config_namespaces=[DEFAULT_INSTANCE])]
        found.add("operator-namespaces-invalid", ref, cause, fix="Add it, unless that is meant.", tasks=tasks)
    unset = [name for name in PROXY_VARIABLES if name not in entries_of(subscription)]
    if 0 < len(unset) < len(PROXY_VARIABLES):
        found.add("operator-proxy-partial", ref, f"It sets a proxy, so OLM no longer supplies {listing(unset)}")


def _misread_namespaces(live: LiveState, listed: list[str]) -> Iterator[str]:
    if listed[:1] == ["*"]:
        return
    if patterns := [name for name in listed if "*" in name]:
        yield f"{CLUSTER_CONFIG} holds {listing(map(repr, patterns))}, which matches nothing there"
    if live.operated_homes is not None and live.namespaces is not None:
        homes = {*live.operated_homes, DEFAULT_INSTANCE}
        if idle := [name for name in listed if name in live.namespaces and name not in homes]:
            yield f"{CLUSTER_CONFIG} lists {listing(idle)}, where there is no instance"
