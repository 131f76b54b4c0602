"""What a catalog offers, and what a cluster needs before OLM can install from it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import ApiError, Failure, Forbidden, Unreachable, listing, suggestion
from ..._base.fields import Object, dig
from ..._kube.goals import Resource
from ..._kube.kinds import DEPLOYMENT
from ..._kube.objects import Kind, Ref, finalizers_of, is_deleting, labels_of
from ..._kube.reconcile import ensure_namespace, reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.kinds import ARGOCD, CATALOG_SOURCE, CLUSTER_SERVICE_VERSION, OPERATOR_GROUP, SUBSCRIPTION
from ..operator.flavors import FLAVORS, Flavor, find_subscription, order

_PACKAGE_MANIFEST = Kind("packages.operators.coreos.com/v1", "PackageManifest", "packagemanifests")

_FINALIZER = "argoproj.io/finalizer"
_OPERATOR_NAMES = ("argocd-operator", "gitops-operator")


@dataclass(frozen=True)
class Channel:
    name: str
    newest: str
    # Empty where an older OLM names only the newest.
    versions: tuple[str, ...]


@dataclass(frozen=True)
class Offer:
    catalog: Ref
    package: str
    default_channel: str
    channels: dict[str, Channel]

    def channel(self, name: str | None) -> Channel:
        name = name or self.default_channel
        if name not in self.channels:
            raise Failure(
                f"{self.catalog} has no channel '{name}' for {self.package}. It has {listing(self.channels, 30)}. "
                "Set 'channel' to one of them."
            )
        return self.channels[name]

    def check_version(self, channel: Channel, version: str) -> None:
        if version in channel.versions or (not channel.versions and order(version) <= order(channel.newest)):
            return
        others = [other.name for other in self.channels.values() if version in other.versions]
        choices = listing(channel.versions or [channel.newest], 20)
        step = f"Set 'channel' to {' or '.join(others)}." if others else f"Set 'version' to one of {choices}."
        raise Failure(f"The channel '{channel.name}' of {self.catalog} has no {self.package} {version}. {step}")


def ensure_mirror(session: Session, catalog: Ref, image: str) -> bool:
    """Whether it changed."""
    return reconcile(session, Resource(catalog, {"spec": {"sourceType": "grpc", "image": image}})).changed


def read_offer(
    session: Session, catalog: Ref, flavor: Flavor, deadline: Deadline | None, *, is_new: bool = False
) -> Offer | None:
    """With a deadline, waits for a catalog that is starting. None, with a warning, if it cannot be read."""
    manifests: list[Object] = []

    def pending() -> str | None:
        source = session.client.get(catalog)
        if source is None:
            raise _no_catalog(session, catalog)
        listed = session.client.list(_PACKAGE_MANIFEST, catalog.namespace, selector=f"catalog={catalog.name}")
        manifests[:] = [item["status"] for item in listed if item.get("status")]
        state = dig(source, "status", "connectionState", "lastObservedState", default="not started")
        return None if manifests else f"{catalog}, which is {state}. Check that its image can be pulled"

    if session.check_mode and is_new:
        return None
    try:
        if pending() and deadline and session.client.serves(_PACKAGE_MANIFEST):
            wait_until(session, deadline, pending)
    except (ApiError, Unreachable):
        manifests.clear()
    if not manifests:
        session.warn(f"The packages of {catalog} cannot be read now, so the channel and version were not checked.")
        return None
    return _offer(catalog, flavor, manifests)


def _offer(catalog: Ref, flavor: Flavor, manifests: list[Object]) -> Offer:
    manifest = next((item for item in manifests if item.get("packageName") == flavor.package), None)
    if manifest is None:
        raise Failure(f"{catalog} does not offer {flavor.package}. Check 'source' and 'flavor', or mirror the package.")
    channels = {}
    for item in manifest.get("channels") or []:
        versions = (flavor.version_in(entry.get("name")) for entry in item.get("entries") or [])
        newest = flavor.version_in(item.get("currentCSV")) or ""
        channels[item["name"]] = Channel(item["name"], newest, tuple(filter(None, versions)))
    return Offer(catalog, flavor.package, manifest.get("defaultChannel", ""), channels)


def _no_catalog(session: Session, catalog: Ref) -> Failure:
    try:
        others = session.client.list(CATALOG_SOURCE, catalog.namespace, metadata_only=True)
    except Forbidden:
        others = []
    hint = suggestion(catalog.name, [item["metadata"]["name"] for item in others])
    return Failure(
        f"{catalog} does not exist. Check 'source' and 'source_namespace', or create it with 'catalog_image'. {hint}"
    )


def operator_csvs(session: Session, namespace: str | None = None) -> list[Ref]:
    """The CSVs of either operator, without the copies that OLM puts in every namespace."""
    found = session.client.list(CLUSTER_SERVICE_VERSION, namespace, selector="!olm.copiedFrom", metadata_only=True)
    refs = [CLUSTER_SERVICE_VERSION.ref_of(csv) for csv in found if not is_deleting(csv)]
    return [ref for ref in refs if any(flavor.version_in(ref.name) for flavor in FLAVORS.values())]


def check_no_leftover(session: Session, namespace: str) -> None:
    try:
        leftovers = operator_csvs(session)
    except Forbidden:
        leftovers = operator_csvs(session, namespace)
    # Another job may have subscribed since this one looked.
    if leftovers and find_subscription(session, leftovers[0].namespace) is None:
        raise Failure(
            f"{listing(leftovers)} is left from a Subscription that was deleted, and OLM cannot install beside it. "
            "Delete it, which 'state: absent' does and which leaves Argo CD running, and run again."
        )


def check_operator_can_delete(session: Session, argocd: Object) -> None:
    """Only an operator clears the resource's finalizer, so without one its deletion would never end."""
    if _FINALIZER in finalizers_of(argocd) and _has_no_operator(session):
        session.lacks(
            f"{ARGOCD.ref_of(argocd)} is held by {_FINALIZER}, and the cluster has no Argo CD operator",
            "Nothing was removed. Install it again with gitops.argocd.subscription, or take that finalizer off, "
            "which leaves the instance's cluster-wide roles behind.",
        )


def _has_no_operator(session: Session) -> bool:
    """False in doubt. One that was installed without OLM is known by its Deployment's name or labels."""
    packages = [flavor.package for flavor in FLAVORS.values()]
    try:
        if operator_csvs(session) or any(
            item["spec"]["name"] in packages for item in session.client.list(SUBSCRIPTION)
        ):
            return False
        deployments = session.client.list(DEPLOYMENT, metadata_only=True)
    except Forbidden:
        return False
    marks = [mark for item in deployments for mark in (item["metadata"]["name"], *labels_of(item).values())]
    return not any(name in mark for mark in marks for name in _OPERATOR_NAMES)


def needs_operator_group(session: Session, namespace: str) -> bool:
    """Raises for groups under which the operator cannot run."""
    groups = session.client.list(OPERATOR_GROUP, namespace)
    if len(groups) > 1:
        names = listing(group["metadata"]["name"] for group in groups)
        raise Failure(
            f"The namespace '{namespace}' has several OperatorGroups ({names}), so OLM installs nothing there. "
            "Delete all but one."
        )
    if groups and is_targeted(groups[0]):
        raise Failure(
            f"{OPERATOR_GROUP.ref_of(groups[0])} targets only some namespaces, but the operator must watch all. "
            "Remove its targetNamespaces and selector, or choose another 'operator_namespace'."
        )
    return not groups


def create_operator_group(session: Session, namespace: str) -> None:
    """Always under the same name, so that jobs that run at once make one group."""
    ensure_namespace(session, namespace)
    reconcile(session, Resource(OPERATOR_GROUP.ref(namespace, namespace)))


def is_targeted(group: Object) -> bool:
    selector = dig(group, "spec", "selector", default={})
    return any(dig(group, "spec", "targetNamespaces", default=[])) or any(selector.values())
