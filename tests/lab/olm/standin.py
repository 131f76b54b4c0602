"""Stands in for OLM's programs: the package server, the resolver and the installer."""

from __future__ import annotations

import time

from ..api import Json
from ..cluster import Cluster
from ..operator.loop import Loop
from ..operator.objects import add_open_crds, new, owner_reference, put, set_status
from . import catalog
from .installer import Installer
from .resolver import Resolver

KINDS = ("Subscription", "InstallPlan", "ClusterServiceVersion", "OperatorGroup", "CatalogSource")
_PACKAGES = "packages.operators.coreos.com/v1"
# How long the package server still answers from the catalog's last image.
_STALE_SECONDS = 1.0


class StandIn:
    def __init__(self, cluster: Cluster) -> None:
        self._api = cluster.api
        # The image that each catalog serves, and since when it is due to serve another.
        self._images: dict[str, str] = {}
        self._changed: dict[str, float] = {}
        # A real cluster serves these from the package server, so upstream has no such CRD.
        add_open_crds(cluster, _PACKAGES, "Namespaced", has_status=False, PackageManifest="packagemanifests")
        self._resolver, self._installer = Resolver(self._api, self._offered), Installer(cluster)
        self.loop = Loop(cluster, "olm", self._step)
        for kind in KINDS:
            self.loop.watch(kind)
        self.loop.watch("Deployment", "olm.owner")
        self.loop.start()

    def _step(self) -> None:
        for source in self._api.list("CatalogSource"):
            self._publish(source)
        subscriptions, plans = self._api.list("Subscription"), self._api.list("InstallPlan")
        csvs = self._api.list("ClusterServiceVersion", selector="!olm.copiedFrom")
        for namespace in {obj["metadata"]["namespace"] for obj in subscriptions + csvs}:
            here = list(_within(subscriptions, namespace).values())
            self._resolver.step(namespace, here, _within(plans, namespace), _within(csvs, namespace))
            if self._installer.step(_within(csvs, namespace), here):
                self.loop.wake()
        self._installer.collect_garbage({csv["metadata"]["name"] for csv in csvs})

    def _offered(self, source: Json) -> list[catalog.Package]:
        return catalog.offered(source["metadata"]["name"], self._images.get(source["metadata"]["uid"], "missing"))

    def _publish(self, source: Json) -> None:
        name, namespace, uid = (source["metadata"][key] for key in ("name", "namespace", "uid"))
        image = source["spec"].get("image", "")
        if self._images.get(uid) == image:
            return
        if uid in self._images and time.monotonic() < self._changed.setdefault(uid, time.monotonic()) + _STALE_SECONDS:
            self.loop.wake()
            return
        packages = catalog.offered(name, image)
        for package in packages:
            # The real package server lists one name several times, which a CRD cannot.
            manifest_name = package.name if name in catalog.BUILT_IN else f"{package.name}.{name}"
            metadata = {"labels": {"catalog": name}, "ownerReferences": [owner_reference(source)]}
            status = catalog.package_manifest(package, source)
            put(
                self._api,
                new(f"{_PACKAGES}/PackageManifest", manifest_name, namespace, metadata=metadata, status=status),
            )
        state = {"lastObservedState": "READY" if packages else "TRANSIENT_FAILURE"}
        set_status(self._api, "CatalogSource", source, {"connectionState": state})
        self._images[uid] = image
        self._changed.pop(uid, None)
        self._resolver.requeue()


def _within(objects: list[Json], namespace: str) -> dict[str, Json]:
    return {obj["metadata"]["name"]: obj for obj in objects if obj["metadata"]["namespace"] == namespace}
