"""Fixtures for Helm releases."""

import secrets
from dataclasses import dataclass

import pytest

from lab import Cluster
from lab.programs import SEARCH_PATH
from support import helm
from support.calls import Runner


@dataclass(frozen=True)
class Charted:
    cluster: Cluster
    namespace: str
    # Like the fixture `run`, with this namespace and with helm in its PATH.
    run: Runner

    def options(self, values=None, **others):
        return {"chart": helm.CHART, "values": helm.SHARED | (values or {}), **others}

    def helm(self, values=None, *arguments, release="prod"):
        helm.install(self.cluster, self.namespace, release, values, *arguments)

    def revisions(self, release="prod"):
        return helm.revisions(self.cluster, self.namespace, release)

    def values(self, release="prod"):
        return helm.values_of(self.cluster, self.namespace, release)

    def data(self, config_map="argocd-cm"):
        return self.cluster.get("ConfigMap", config_map, self.namespace).get("data") or {}

    def edit(self, data, config_map="argocd-cm"):
        self.cluster.patch("ConfigMap", config_map, self.namespace, {"data": data})


@pytest.fixture
def charted(shared_olm):
    """A namespace that does not exist yet, on the cluster `operated`, whose pods start."""
    cluster, namespace = shared_olm.cluster, f"helm-{secrets.token_hex(4)}"
    cluster.load_crds("argocd")
    env = {"KUBECONFIG": str(cluster.kubeconfig), "K8S_AUTH_CONTEXT": cluster.name, "ARGOCD_NAMESPACE": namespace}
    yield Charted(cluster, namespace, Runner({**env, "PATH": SEARCH_PATH, "HOME": str(cluster.folder)}))
    for kind in ("ConfigMap", "Deployment", "StatefulSet", "Application"):
        cluster.api.request("DELETE", cluster.api.path(kind, None, namespace))
