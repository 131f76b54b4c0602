"""OLM on one cluster."""

from __future__ import annotations

import contextlib

from ..api import ApiError, Json
from ..cluster import Cluster
from ..operator import pods
from ..operator.loop import Loop
from ..operator.manager import Manager
from ..operator.objects import add_crds, create_once, new, serves
from ..waiting import wait_until
from . import catalog, installer, resolver
from .catalog import OLM

# The namespace of the catalogs, their names, and the namespace that has an OperatorGroup from the start.
_PLATFORMS = {
    "openshift": ("openshift-marketplace", ("redhat-operators", "community-operators"), "openshift-operators"),
    "kubernetes": ("olm", ("operatorhubio-catalog",), "operators"),
}
_KINDS = ("Subscription", "InstallPlan", "ClusterServiceVersion", "OperatorGroup", "CatalogSource")
_ARGOCD = "argoproj.io/v1beta1/ArgoCD"


class Olm:
    """`loop`, `pods` and `operator.loop` can each be held with `.paused()`."""

    def __init__(self, cluster: Cluster, platform: str) -> None:
        self.cluster = cluster
        self.catalog_namespace, self._catalogs, self.global_namespace = _PLATFORMS[platform]
        self._api = cluster.api
        self._published: dict[str, int] = {}
        add_crds(cluster, "olm/packagemanifests.yaml")
        if platform == "openshift":
            add_crds(cluster, "openshift/identity.yaml")
        cluster.load_crds("olm", *(["openshift"] if platform == "openshift" else []))
        self._furnish()
        cluster.lab.parts["OLM"] = "stand-in"
        self.pods = pods.start(cluster)
        self.operator = Manager(cluster)
        self.operator.loop.start()
        self.loop = Loop(cluster, "olm", self._step)
        for kind in _KINDS:
            self.loop.watch(kind)
        self.loop.watch("Deployment", "olm.owner")
        self.loop.start()

    def subscribe(self, package: catalog.Package = catalog.COMMUNITY, **spec: object) -> Json:
        """Creates a Subscription in the shared namespace, as an administrator's own file would."""
        source = next(name for name in self._catalogs if package in catalog.BUILT_IN[name])
        whole = {"name": package.name, "source": source, "sourceNamespace": self.catalog_namespace, **spec}
        return self._api.create(new(f"{OLM}/Subscription", package.name, self.global_namespace, spec=whole))

    def reset(self) -> None:
        """Removes every operator and instance. CRDs and namespaces stay."""
        with self.loop.paused(), self.operator.loop.paused():
            for kind in _KINDS:
                self._delete_all(kind)
            self._delete_all("Deployment", "olm.owner")
            self._delete_all("PackageManifest")
            self.operator.follow_deployment()
            for instance in self._api.list(_ARGOCD) if serves(self._api, _ARGOCD) else []:
                self.remove_instance(instance["metadata"]["namespace"])
            self._furnish()

    def remove_instance(self, namespace: str) -> None:
        """Empties a namespace of Argo CD at once. Deleting the namespace itself would cost far more."""
        with self.operator.loop.paused():
            for kind in (_ARGOCD, "Application"):
                self._delete_all(kind, namespace=namespace)
            wait_until(lambda: self._cleared(namespace), f"the instance in {namespace} to go")

    def _cleared(self, namespace: str) -> bool:
        kinds = ("ConfigMap", "Secret", "Deployment", "StatefulSet", *(["Route"] if serves(self._api, "Route") else []))
        for kind in kinds:
            self._api.request("DELETE", self._api.path(kind, None, namespace))
        for kind in ("ClusterRoleBinding", "ClusterRole"):
            for obj in self._api.list(kind, selector="app.kubernetes.io/part-of=argocd"):
                if f"-{namespace}-argocd-" in obj["metadata"]["name"]:
                    self._api.delete(kind, obj["metadata"]["name"])
        return self._api.get("ConfigMap", "argocd-cm", namespace) is None

    def _delete_all(self, kind: str, selector: str | None = None, namespace: str | None = None) -> None:
        for obj in self._api.list(kind, namespace, selector):
            address = (obj["metadata"]["name"], obj["metadata"]["namespace"])
            self._api.delete(kind, *address)
            if kind in (_ARGOCD, "Application"):
                with contextlib.suppress(ApiError):
                    self._api.patch(kind, *address, {"metadata": {"finalizers": None}})

    def _furnish(self) -> None:
        for namespace in (self.catalog_namespace, self.global_namespace):
            create_once(self._api, new("v1/Namespace", namespace))
        create_once(self._api, new("operators.coreos.com/v1/OperatorGroup", "global-operators", self.global_namespace))
        for name in self._catalogs:
            spec = {"sourceType": "grpc", "image": f"catalogs.example.com/{name}:latest"}
            create_once(self._api, new(f"{OLM}/CatalogSource", name, self.catalog_namespace, spec=spec))
        self._publish()

    def _publish(self) -> None:
        for source in self._api.list("CatalogSource"):
            uid, generation = source["metadata"]["uid"], source["metadata"]["generation"]
            if self._published.get(uid) != generation:
                catalog.publish(self._api, source)
                self._published[uid] = generation

    def _step(self) -> None:
        self._publish()
        subscriptions = self._api.list("Subscription")
        csvs = self._api.list("ClusterServiceVersion", selector="!olm.copiedFrom")
        for namespace in {obj["metadata"]["namespace"] for obj in subscriptions + csvs}:
            here = [item for item in subscriptions if item["metadata"]["namespace"] == namespace]
            by_name = {csv["metadata"]["name"]: csv for csv in csvs if csv["metadata"]["namespace"] == namespace}
            resolver.resolve(self._api, namespace, here, by_name)
            for csv in by_name.values():
                installer.install(self.cluster, csv, by_name, here)
        self._collect_garbage({csv["metadata"]["name"] for csv in csvs})

    def _collect_garbage(self, csv_names: set[str]) -> None:
        """An operator's Deployment goes with its CSV."""
        for deployment in self._api.list("Deployment", selector="olm.owner"):
            metadata = deployment["metadata"]
            if metadata["labels"]["olm.owner"] not in csv_names:
                self._api.delete("Deployment", metadata["name"], metadata["namespace"])
