"""The ArgoCD resource, and the objects that its operator reads or deletes."""

from __future__ import annotations

from collections.abc import Iterator

from ...._kube.errors import InvalidInput, listing
from ...._kube.objects import Object, clone, dig, is_deleting
from ...._operator.environment import CLUSTER_CONFIG, is_cluster_scoped
from ...._operator.generated_settings import TEXT_FIELDS, TRACKING_METHODS, uses_openshift_login
from ...._operator.kinds import ARGOCD, ARGOCD_EXPORT
from ...._operator.retired_fields import drop_retired
from ...._operator.trouble import reconcile_error
from ...._operator.workload_effects import MAX_NAME
from ...access.managed_namespaces import MANAGED_BY
from ...instances.checks import check_whole, clean_spec
from ...shapes import text_at, texts_at
from ..applications import shortened
from ..findings import Findings
from ..snapshot import Snapshot

_BACKENDS = ("local", "aws", "azure", "gcp")


def check_instance(snapshot: Snapshot, found: Findings) -> None:
    if len(snapshot.argocds) > 1:
        names = listing(argocd["metadata"]["name"] for argocd in snapshot.argocds)
        cause = f"The ArgoCD resources {names} overwrite each other's settings"
        found.add("instance-duplicate", f"Namespace {snapshot.namespace}", cause)
    for argocd in snapshot.argocds:
        with found.examining(ARGOCD.ref_of(argocd)):
            _check_status(snapshot, found, argocd)
            for advice in _ignored_fields(snapshot, argocd.get("spec") or {}, argocd["metadata"]["name"]):
                found.add_advice("instance-field-ignored", ARGOCD.ref_of(argocd), advice)
    if snapshot.argocd:
        _check_labels(snapshot, found, snapshot.argocd["metadata"]["name"])
    for export in snapshot.exports:
        storage = dig(export, "spec", "storage")
        if storage is not None and dig(storage, "backend") not in _BACKENDS:
            found.add("export-not-stored", ARGOCD_EXPORT.ref_of(export))


def _check_status(snapshot: Snapshot, found: Findings, argocd: Object) -> None:
    ref, error = ARGOCD.ref_of(argocd), shortened(reconcile_error(argocd) or "")
    if is_deleting(argocd):
        fix = "Its finalizer needs a running operator. If this lasts, install the operator again."
        found.add("deletion-stuck", ref, "It is being deleted", fix=fix)
    try:
        check_whole(argocd.get("spec") or {})
    except InvalidInput as problem:
        cause, fix = str(problem).partition(". ")[::2]
        found.add("instance-not-reconciled", ref, cause, fix=fix, message=error)
        return
    # The operator reports each race that it loses, and retries at once.
    if error and "the object has been modified" not in error:
        found.add("instance-not-reconciled", ref, message=error)
    elif snapshot.config_maps is not None and not snapshot.settings and not argocd.get("status"):
        found.add("instance-not-reconciled", ref, "No operator has taken it up", fix="Check that the operator runs.")


def _ignored_fields(snapshot: Snapshot, spec: Object, name: str) -> Iterator[str]:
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
    yield from _late_trust(snapshot, spec)
    yield from _unwatched(snapshot, texts_at(spec, "sourceNamespaces"))


def _overridden(spec: Object) -> Iterator[str]:
    extra = spec.get("extraConfig") or {}
    for field, key in TEXT_FIELDS.items():
        if spec.get(field) and extra.get(key, spec[field]) != spec[field]:
            yield f"'{key}' in spec.extraConfig overrides spec.{field}. Keep one."
    if uses_openshift_login(spec) and extra.get("dex.config"):
        yield "With openShiftOAuth, the operator ignores 'dex.config' in spec.extraConfig. Keep one."


def _late_trust(snapshot: Snapshot, spec: Object) -> Iterator[str]:
    """These fields count only when their ConfigMap is first made."""
    hosts, certificates = "argocd-ssh-known-hosts-cm", "argocd-tls-certs-cm"
    known = set(snapshot.data(hosts).get("ssh_known_hosts", "").split())
    if dig(snapshot.config_maps, hosts) and not known.issuperset(text_at(spec, "initialSSHKnownHosts", "keys").split()):
        yield "spec.initialSSHKnownHosts has keys that came too late to count. Add them with gitops.argocd.trust."
    late = dig(spec, "tls", "initialCerts", default={}).keys() - snapshot.data(certificates).keys()
    if dig(snapshot.config_maps, certificates) and late:
        yield "spec.tls.initialCerts has hosts that came too late to count. Add them with gitops.argocd.trust."


def _unwatched(snapshot: Snapshot, patterns: list[str]) -> Iterator[str]:
    if patterns and snapshot.subscription and is_cluster_scoped(snapshot.subscription, snapshot.namespace) is False:
        yield f"spec.sourceNamespaces needs a cluster-scoped instance. Add '{snapshot.namespace}' to {CLUSTER_CONFIG}."
    named = [name for name in patterns if name != snapshot.namespace]
    if skipped := [name for name in named if dig(snapshot.namespaces, name, MANAGED_BY)]:
        yield f"spec.sourceNamespaces skips {listing(skipped)}, which has the label {MANAGED_BY}. Keep one of the two."


def _check_labels(snapshot: Snapshot, found: Findings, instance: str) -> None:
    is_name_alone = snapshot.operated_homes is not None and instance not in snapshot.operated_homes
    for name, labels in (snapshot.namespaces or {}).items() if is_name_alone else ():
        if labels.get(MANAGED_BY) == instance:
            cause = f"Its label {MANAGED_BY} holds the instance's name, '{instance}'"
            fix = f"Set the label to the instance's namespace, '{snapshot.namespace}'."
            found.add("namespace-label-ignored", f"Namespace {name}", cause, fix=fix)
    for obj in snapshot.labelled_roles:
        if not obj["metadata"]["name"].startswith(instance[: MAX_NAME - 8]):
            cause = f"It has the label app.kubernetes.io/managed-by={instance}, so it will go with the instance"
            found.add("cluster-role-at-risk", f"{obj['kind']} {obj['metadata']['name']}", cause)
