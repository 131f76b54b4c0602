"""A cluster with OLM, real or as a stand-in, and with the operator that OLM installs."""

from __future__ import annotations

import contextlib

from ..api import ApiError, Json
from ..cluster import Cluster
from ..operator import pods
from ..operator.manager import Manager
from ..operator.objects import add_open_crds, create_once, new, serves
from ..programs import real_program
from ..waiting import wait_until
from . import catalog
from .catalog import OLM
from .real import Real
from .standin import StandIn

# The namespace of the catalogs, their names, and the namespace that has an OperatorGroup from the start.
_PLATFORMS = {
    "openshift": ("openshift-marketplace", ("redhat-operators", "community-operators"), "openshift-operators"),
    "kubernetes": ("olm", ("operatorhubio-catalog",), "operators"),
}
_OPENSHIFT_CONFIG = {
    "APIServer": "apiservers",
    "Authentication": "authentications",
    "ClusterVersion": "clusterversions",
    "Ingress": "ingresses",
    "Proxy": "proxies",
}
_ARGOCD = "argoproj.io/v1beta1/ArgoCD"
_GLOBAL_GROUP = "global-operators"


class Olm:
    """`pods` and `operator.loop` can each be held with `.paused()`."""

    def __init__(self, cluster: Cluster, platform: str) -> None:
        self.cluster = cluster
        self.catalog_namespace, self._catalogs, self.global_namespace = _PLATFORMS[platform]
        self._api = cluster.api
        if platform == "openshift":
            add_open_crds(cluster, "config.openshift.io/v1", "Cluster", True, **_OPENSHIFT_CONFIG)
        cluster.load_crds("olm", *(["openshift"] if platform == "openshift" else []))
        folder = real_program("LAB_OLM", "olm", "catalog", "package-server", "opm")
        self.real = folder is not None
        # Enough for an installation, for a test that waits for a timeout after one.
        self.seconds = 90 if self.real else 8
        cluster.lab.parts["OLM"] = "real" if self.real else "stand-in"
        self.pods = pods.start(cluster)
        self.operator = Manager(cluster)
        self.operator.loop.start()
        self._programs = Real(cluster, self.catalog_namespace, folder) if folder else StandIn(cluster)
        self._furnish()

    def subscribe(self, package: catalog.Package = catalog.COMMUNITY, **spec: object) -> Json:
        """Creates a Subscription in the shared namespace, as an administrator's own file would."""
        source = next(name for name in self._catalogs if package in catalog.BUILT_IN[name])
        whole = {"name": package.name, "source": source, "sourceNamespace": self.catalog_namespace, **spec}
        return self._api.create(new(f"{OLM}/Subscription", package.name, self.global_namespace, spec=whole))

    def reset(self) -> None:
        """Removes every operator and instance. CRDs and namespaces stay."""
        with self.operator.loop.paused():
            wait_until(self._has_no_operator, "the operators to go")
            self._delete_all("OperatorGroup", keep=(_GLOBAL_GROUP,))
            self._delete_all("CatalogSource", keep=self._catalogs)
            self.operator.reset()
            for instance in self._api.list(_ARGOCD) if serves(self._api, _ARGOCD) else []:
                self.remove_instance(instance["metadata"]["namespace"])
            self._furnish()

    def _has_no_operator(self) -> bool:
        left = [self._delete_all(kind) for kind in ("Subscription", "InstallPlan")]
        left += [
            self._delete_all("ClusterServiceVersion", "!olm.copiedFrom"),
            self._delete_all("Deployment", "olm.owner"),
        ]
        return not any(left)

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

    def _delete_all(
        self, kind: str, selector: str | None = None, namespace: str | None = None, keep: tuple[str, ...] = ()
    ) -> bool:
        """Whether there was any."""
        found = [obj for obj in self._api.list(kind, namespace, selector) if obj["metadata"]["name"] not in keep]
        for obj in found:
            address = (obj["metadata"]["name"], obj["metadata"]["namespace"])
            self._api.delete(kind, *address)
            if kind in (_ARGOCD, "Application"):
                with contextlib.suppress(ApiError):
                    self._api.patch(kind, *address, {"metadata": {"finalizers": None}})
        return bool(found)

    def _furnish(self) -> None:
        for namespace in (self.catalog_namespace, self.global_namespace):
            create_once(self._api, new("v1/Namespace", namespace))
        create_once(self._api, new("operators.coreos.com/v1/OperatorGroup", _GLOBAL_GROUP, self.global_namespace))
        for name in self._catalogs:
            spec = {"sourceType": "grpc", "image": f"catalogs.example.com/{name}:latest"}
            create_once(self._api, new(f"{OLM}/CatalogSource", name, self.catalog_namespace, spec=spec))

        def offering() -> bool:
            manifests = self._api.list("PackageManifest", self.catalog_namespace)
            return {manifest["status"]["catalogSource"] for manifest in manifests} == set(self._catalogs)

        wait_until(offering, "the catalogs")
