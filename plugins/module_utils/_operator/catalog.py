"""What a catalog offers. OLM reports a wrong channel or version late and vaguely, so they are checked here first."""

from __future__ import annotations

from dataclasses import dataclass

from .._kube.errors import ApiError, Failure, Forbidden, Unreachable, listing, suggestion
from .._kube.goals import Resource
from .._kube.objects import Kind, Object, Ref, dig
from .._kube.reconcile import reconcile
from .._kube.session import Session
from .._kube.waiting import Deadline, wait_until
from .flavors import Flavor, order
from .kinds import CATALOG_SOURCE

_PACKAGE_MANIFEST = Kind("packages.operators.coreos.com/v1", "PackageManifest", "packagemanifests")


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
