"""Runs the operator while its Deployment is ready, with that Deployment's environment."""

from __future__ import annotations

from ..api import Json
from ..cluster import Cluster
from ..programs import Process, real_program
from ..values import at
from . import standin
from .instance import Instance
from .loop import Loop
from .objects import PART_OF, create_once, new, serves

RED_HAT_DEPLOYMENT = "openshift-gitops-operator-controller-manager"
COMMUNITY_DEPLOYMENT = "argocd-operator-controller-manager"
DEFAULT_INSTANCE = "openshift-gitops"

_DEFAULT_SPEC = {
    "applicationSet": {},
    "server": {"route": {"enabled": True}},
    "sso": {"provider": "dex", "dex": {"openShiftOAuth": True}},
    "rbac": {
        "defaultPolicy": "",
        "policy": "g, system:cluster-admins, role:admin\ng, cluster-admins, role:admin\n",
        "scopes": "[groups]",
    },
}


class Manager:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._api = cluster.api
        self._binary = real_program("LAB_OPERATOR")
        self._process: Process | None = None
        self._env: dict[str, str] | None = None
        self._red_hat = False
        self._has_routes = False
        self.real = self._binary is not None
        self.loop = Loop(cluster, "operator", self._step)
        self.loop.watch("Deployment", "olm.owner")
        cluster.on_stop(self._stop_process)
        cluster.lab.parts["argocd-operator"] = "real" if self.real else "stand-in"

    def _step(self) -> None:
        self.follow_deployment()
        if self._env is None:
            return
        if self._red_hat:
            self._keep_default_instance(self._env)
        if self.real:
            return
        errors = []
        for resource in self._api.list("argoproj.io/v1beta1/ArgoCD"):
            try:
                standin.reconcile(Instance(self._api, resource, self._env, self._red_hat), self._has_routes)
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def follow_deployment(self) -> None:
        owned = self._api.list("Deployment", selector="olm.owner")
        found = [item for item in owned if item["metadata"]["name"] in (RED_HAT_DEPLOYMENT, COMMUNITY_DEPLOYMENT)]
        if not found:
            self._env = None
            self._stop_process()
        elif _rolled_out(found[0]):
            entries = found[0]["spec"]["template"]["spec"]["containers"][0].get("env", [])
            env = {entry["name"]: entry.get("value", "") for entry in entries}
            self._red_hat = found[0]["metadata"]["name"] == RED_HAT_DEPLOYMENT
            if env != self._env:
                self._restart(env)

    def _restart(self, env: dict[str, str]) -> None:
        self._has_routes = serves(self._api, "Route")
        self.loop.watch("argoproj.io/v1beta1/ArgoCD")
        self._stop_process()
        if self._binary:
            command = [self._binary, "--metrics-bind-address=0", "--health-probe-bind-address=0"]
            own = {"KUBECONFIG": str(self._cluster.own_kubeconfig()), "WATCH_NAMESPACE": ""}
            self._process = self._cluster.lab.spawn(command, self._cluster.folder / "argocd-operator.log", env | own)
        else:
            self.loop.watch("Namespace")
            self.loop.watch("Secret", "argocd.argoproj.io/secret-type=cluster")
            for kind in ("ConfigMap", "Secret", "Deployment", "StatefulSet", "networking.k8s.io/v1/Ingress", "Route"):
                self.loop.watch(kind, PART_OF)
        self._env = env

    def _stop_process(self) -> None:
        if self._process:
            self._process.stop()

    def _keep_default_instance(self, env: dict[str, str]) -> None:
        """Red Hat's own addition, so always a stand-in."""
        if env.get("DISABLE_DEFAULT_ARGOCD_INSTANCE", "").lower() == "true":
            self._api.delete("argoproj.io/v1beta1/ArgoCD", DEFAULT_INSTANCE, DEFAULT_INSTANCE)
            return
        create_once(self._api, new("v1/Namespace", DEFAULT_INSTANCE))
        default = new("argoproj.io/v1beta1/ArgoCD", DEFAULT_INSTANCE, DEFAULT_INSTANCE, spec=_DEFAULT_SPEC)
        create_once(self._api, default)


def _rolled_out(deployment: Json) -> bool:
    current = at(deployment, "status.observedGeneration") == deployment["metadata"]["generation"]
    return bool(current and at(deployment, "status.updatedReplicas"))
