"""Runs the operator while its Deployment is ready, with that Deployment's environment."""

from __future__ import annotations

from .. import crd_files
from ..cluster import Cluster
from ..programs import Process, real_program
from . import notifications, red_hat, standin
from .instance import Instance
from .loop import Loop
from .objects import PART_OF, serves
from .pods import is_rolled_out

RED_HAT_DEPLOYMENT = "openshift-gitops-operator-controller-manager"
COMMUNITY_DEPLOYMENT = "argocd-operator-controller-manager"
NOTIFICATIONS = "operator/notifications.yaml"


def load_crds(cluster: Cluster) -> None:
    if not serves(cluster.api, "NotificationsConfiguration"):
        cluster.create_crds(crd_files.own(NOTIFICATIONS))
    cluster.load_crds("argocd", "operator")


class Manager:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._api = cluster.api
        self._community = real_program("LAB_OPERATOR")
        self._gitops = real_program("LAB_GITOPS_OPERATOR")
        self._process: Process | None = None
        self._env: dict[str, str] | None = None
        self._red_hat = False
        self._has_routes = False
        self.real = self._community is not None
        self.loop = Loop(cluster, "operator", self._step)
        self.loop.watch("Deployment", "olm.owner")
        cluster.on_stop(self._stop_process)
        cluster.lab.parts["argocd-operator"] = "real" if self.real else "stand-in"

    def _step(self) -> None:
        self._follow_deployment()
        if self._env is None:
            return
        if self._red_hat and not self._gitops:
            red_hat.keep_default_instance(self._api, self._env)
        if self._process:
            return
        errors = []
        for resource in self._api.list("argoproj.io/v1beta1/ArgoCD"):
            try:
                standin.reconcile(Instance(self._api, resource, self._env, self._red_hat), self._has_routes)
            except Exception as error:
                errors.append(error)
        notifications.write_config_maps(self._api)
        if errors:
            raise errors[0]

    def reset(self) -> None:
        """For a cluster whose operator has just been removed."""
        self._follow_deployment()
        if self._gitops and self._red_hat:
            red_hat.unfurnish(self._cluster)
        self._red_hat = False

    def _follow_deployment(self) -> None:
        owned = self._api.list("Deployment", selector="olm.owner")
        found = [item for item in owned if item["metadata"]["name"] in (RED_HAT_DEPLOYMENT, COMMUNITY_DEPLOYMENT)]
        if not found or not found[0]["spec"]["replicas"]:
            self._env = None
            self._stop_process()
        elif is_rolled_out(found[0]):
            entries = found[0]["spec"]["template"]["spec"]["containers"][0].get("env", [])
            env = {entry["name"]: entry.get("value", "") for entry in entries}
            self._red_hat = found[0]["metadata"]["name"] == RED_HAT_DEPLOYMENT
            if env != self._env:
                self._restart(env, found[0]["metadata"]["namespace"])

    def _restart(self, env: dict[str, str], namespace: str) -> None:
        load_crds(self._cluster)
        self._has_routes = serves(self._api, "Route")
        self.loop.watch("argoproj.io/v1beta1/ArgoCD")
        self._stop_process()
        if self._red_hat:
            self._cluster.lab.parts["Red Hat's operator"] = "real" if self._gitops else "stand-in"
        if self._red_hat and self._gitops:
            red_hat.furnish(self._cluster)
        if binary := (self._red_hat and self._gitops) or self._community:
            command = [binary, "--metrics-bind-address=0", "--health-probe-bind-address=0"]
            own = {"KUBECONFIG": str(self._cluster.own_kubeconfig()), "WATCH_NAMESPACE": ""}
            log = self._cluster.folder / "argocd-operator.log"
            self._process = self._cluster.run_as_pod(command, log, namespace, env | own)
        else:
            self.loop.watch("Namespace")
            self.loop.watch(notifications.CONFIGURATION)
            self.loop.watch("ConfigMap", notifications.TRACKED)
            self.loop.watch("Secret", "argocd.argoproj.io/secret-type=cluster")
            for kind in ("ConfigMap", "Secret", "Deployment", "StatefulSet", "networking.k8s.io/v1/Ingress", "Route"):
                self.loop.watch(kind, PART_OF)
        self._env = env

    def _stop_process(self) -> None:
        if self._process:
            self._process.stop()
        self._process = None
