"""What a catalog offers, and what a cluster needs before OLM can install from it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._base.errors import ApiError, Failure, Forbidden, Unreachable, listing, suggestion
from ..._base.fields import Object, dig
from ..._kube.goals import Resource
from ..._kube.kinds import POD
from ..._kube.objects import Kind, Ref, condition
from ..._kube.reconcile import ensure_namespace, reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, Patience, wait_until
from ..._kube.workloads import why_stuck
from ..._model.kinds import CATALOG_SOURCE, OPERATOR_GROUP
from ..operator.flavors import RED_HAT, Flavor, order

_PACKAGE_MANIFEST = Kind("packages.operators.coreos.com/v1", "PackageManifest", "packagemanifests")
# From this release on, each patch of Red Hat's skips the earlier ones.
_PATCHES_SKIP = "1.18.0"


@dataclass(frozen=True)
class Channel:
    name: str
    newest: str
    # Newest first. Empty where an older OLM names only the newest.
    versions: tuple[str, ...]

    def stops(self, flavor: Flavor, installed: str, proposed: str | None = None) -> list[str]:
        """The versions at which an upgrade can end. `proposed` is OLM's own first step in this channel, if known.

        A cluster shows no edge of the upgrade graph, so this follows how each catalog is built. The community's
        versions replace one another. Each x.y.0 of Red Hat's skips all before it.
        """
        later = [version for version in self.versions if order(version) > order(installed)]
        later = [version for version in later if order(version) >= order(proposed or "")]
        base = next((version for version in self.versions if order(version)[2:] == [0]), None)
        if flavor != RED_HAT or base is None:
            return later
        later = [version for version in later if order(version) >= order(base) or version == proposed]
        goes_patch_by_patch = order(base) < order(_PATCHES_SKIP) or order(proposed or "") > order(base)
        return [version for version in later if goes_patch_by_patch or version in (proposed, base, self.newest)]


@dataclass(frozen=True)
class Offer:
    catalog: Ref
    flavor: Flavor
    default_channel: str
    channels: dict[str, Channel]

    def channel(self, name: str | None) -> Channel:
        name = name or self.default_channel
        if name not in self.channels:
            raise Failure(
                f"{self.catalog} has no channel '{name}' for {self.flavor.package}. "
                f"It has {listing(self.channels, 30)}. Set 'channel' to one of them."
            )
        return self.channels[name]

    def check_version(self, channel: Channel, version: str) -> None:
        if version in channel.versions or (not channel.versions and order(version) <= order(channel.newest)):
            return
        others = [other.name for other in self.channels.values() if version in other.versions]
        choices = listing(channel.versions or [channel.newest], 20)
        step = f"Set 'channel' to {' or '.join(others)}." if others else f"Set 'version' to one of {choices}."
        raise Failure(f"The channel '{channel.name}' of {self.catalog} has no {self.flavor.package} {version}. {step}")

    def check_reachable(self, channel: Channel, installed: str, version: str, proposed: str | None) -> None:
        stops = channel.stops(self.flavor, installed, proposed)
        if version in stops or not channel.versions:
            return
        others = [
            one for one in self.channels.values() if one != channel and version in one.stops(self.flavor, installed)
        ]
        step = f"Set 'version' to {' or '.join(reversed(stops))}"
        if others:
            step = f"Set 'channel' to {' or '.join(one.name for one in others)}"
        raise Failure(
            f"In the channel '{channel.name}', OLM skips {version} on the way up from {installed}. {step}, or remove "
            f"the operator with 'state: absent', which leaves Argo CD running, and install {version} anew."
        )


def read_offer(session: Session, catalog: Ref, flavor: Flavor, deadline: Deadline | None) -> Offer | None:
    """With a deadline, waits for a catalog that is starting. None, with a warning, if it cannot be read."""
    manifests: list[Object] = []

    def pending() -> str | None:
        source = session.client.get(catalog)
        if source is None:
            raise _no_catalog(session, catalog)
        manifests[:] = _manifests(session, catalog)
        if any(one.get("packageName") == flavor.package for one in manifests):
            return None
        # Only a catalog that is ready proves that it lacks the package.
        return _starting(session, source) or (None if manifests else f"the packages of {catalog}")

    try:
        if pending() and deadline and session.client.serves(_PACKAGE_MANIFEST):
            wait_until(session, deadline, pending)
    except (ApiError, Unreachable):
        manifests.clear()
    if not manifests:
        session.warn(f"The packages of {catalog} cannot be read now, so the channel and version were not checked.")
        return None
    return _offer(catalog, flavor, manifests)


def ensure_mirror(
    session: Session, catalog: Ref, stored: Object | None, image: str, wanted_csv: str | None, deadline: Deadline | None
) -> Change:
    """With a deadline, waits until the package server no longer answers from the former image."""

    def contents() -> list[str]:
        try:
            manifests = _manifests(session, catalog)
        except (ApiError, Unreachable):
            return []
        channels = [channel for manifest in manifests for channel in manifest.get("channels") or []]
        entries = [entry["name"] for channel in channels for entry in channel.get("entries") or []]
        return sorted([*entries, *(channel.get("currentCSV", "") for channel in channels)])

    former = contents() if deadline and dig(stored, "spec", "image") not in (None, image) else []
    goal = Resource(catalog, {"spec": {"sourceType": "grpc", "image": image}})
    change = reconcile(session, goal, {catalog: stored} if stored else {})
    # Nothing tells the two images' answers apart but their content, which may also be the same.
    reason = f"the package server to read the new image of {catalog}"
    patience = Patience(reason if wanted_csv and wanted_csv not in former else None)

    def pending() -> str | None:
        if contents() not in (former, []):
            return None
        starting = _starting(session, session.client.get(catalog) or goal.wanted(None) or {})
        return None if patience.exhausted(None if starting else reason) else starting or reason

    if former and deadline:
        wait_until(session, deadline, pending)
    return change


def _manifests(session: Session, catalog: Ref) -> list[Object]:
    listed = session.client.list(_PACKAGE_MANIFEST, catalog.namespace, selector=f"catalog={catalog.name}")
    return [item["status"] for item in listed if item.get("status")]


def _starting(session: Session, source: Object) -> str | None:
    ref = CATALOG_SOURCE.ref_of(source)
    try:
        pods = session.client.list(POD, ref.namespace, selector=f"olm.catalogSource={ref.name}")
    except Forbidden:
        pods = []
    state = dig(source, "status", "connectionState", "lastObservedState", default="not started")
    if state == "READY" and all(condition(pod, "Ready") for pod in pods):
        return None
    stuck = next(filter(None, map(why_stuck, pods)), None)
    return f"{ref}, which is {state}{f': {stuck}' if stuck else ''}. Check that its image can be pulled"


def _offer(catalog: Ref, flavor: Flavor, manifests: list[Object]) -> Offer:
    manifest = next((item for item in manifests if item.get("packageName") == flavor.package), None)
    if manifest is None:
        raise Failure(f"{catalog} does not offer {flavor.package}. Check 'source' and 'flavor', or mirror the package.")
    channels = {}
    for item in manifest.get("channels") or []:
        versions = (flavor.version_in(entry.get("name")) for entry in item.get("entries") or [])
        newest = flavor.version_in(item.get("currentCSV")) or ""
        channels[item["name"]] = Channel(item["name"], newest, tuple(filter(None, versions)))
    return Offer(catalog, flavor, manifest.get("defaultChannel", ""), channels)


def _no_catalog(session: Session, catalog: Ref) -> Failure:
    try:
        others = session.client.list(CATALOG_SOURCE, catalog.namespace, metadata_only=True)
    except Forbidden:
        others = []
    hint = suggestion(catalog.name, [item["metadata"]["name"] for item in others])
    return Failure(
        f"{catalog} does not exist. Check 'source' and 'source_namespace', or create it with 'catalog_image'. {hint}"
    )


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
