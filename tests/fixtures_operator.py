"""Fixtures with OLM and an operator. They share one cluster, whose context is `operated`."""

import secrets
from dataclasses import dataclass

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._kube import waiting as trouble

from lab import Cluster, wait_until
from lab import olm as lab_olm
from lab.olm.catalog import COMMUNITY
from lab.operator.objects import new
from lab.values import at
from support.calls import Runner

ARGOCD = "argoproj.io/v1beta1/ArgoCD"


@dataclass(frozen=True)
class Operated:
    olm: lab_olm.Olm
    cluster: Cluster
    namespace: str
    name: str
    # Whether the real operator reconciles it.
    real: bool

    @property
    def options(self):
        """What points a module at this instance."""
        return {"context": self.cluster.name, "namespace": self.namespace}

    def resource(self):
        return self.cluster.get("ArgoCD", self.name, self.namespace)

    def settle(self):
        """Returns once the operator has made a whole pass that began after this call."""
        for _round in range(2):
            self._touch(secrets.token_hex(4))
        self._touch(None)

    def _touch(self, mark):
        api = self.cluster.api
        api.patch(ARGOCD, self.name, self.namespace, {"spec": {"extraConfig": {"lab.pass": mark}}})
        wait_until(lambda: api.get("ConfigMap", "argocd-cm", self.namespace)["data"].get("lab.pass") == mark, "a pass")


@pytest.fixture(scope="session")
def shared_olm(lab):
    return lab_olm.start(lab.cluster("operated"), platform="openshift")


@pytest.fixture
def operate(shared_olm):
    """Like `run`, on that cluster."""
    cluster = shared_olm.cluster
    return Runner({"KUBECONFIG": str(cluster.kubeconfig), "K8S_AUTH_CONTEXT": cluster.name})


@pytest.fixture
def impatient(monkeypatch):
    """An error in a status is believed at once, unless it was there before the change."""
    monkeypatch.setattr(trouble, "NEW_ERROR_SECONDS", 0)


@pytest.fixture
def olm(shared_olm):
    """An OpenShift cluster with OLM and no operator, as `olm.cluster`. CRDs and namespaces of earlier tests remain."""
    shared_olm.reset()
    yield shared_olm
    shared_olm.reset()


@pytest.fixture
def community(shared_olm):
    """The same with the community operator installed, and no instance."""
    api, namespace = shared_olm.cluster.api, shared_olm.global_namespace
    subscription = api.get("Subscription", COMMUNITY.name, namespace)
    if subscription is None or subscription["metadata"]["generation"] > 1:
        shared_olm.reset()
        shared_olm.subscribe(COMMUNITY, channel="alpha")

    def installed():
        return [at(csv, "status.phase") for csv in api.list("ClusterServiceVersion", namespace)] == ["Succeeded"]

    wait_until(installed, "the operator", timeout=300)
    yield shared_olm
    for instance in api.list(ARGOCD):
        shared_olm.remove_instance(instance["metadata"]["namespace"])


@pytest.fixture
def operated(community):
    """A new, available instance under the community operator: the cluster's only one, and not cluster-scoped."""
    cluster, namespace, name = community.cluster, f"argocd-{secrets.token_hex(4)}", "example"
    cluster.api.create(new("v1/Namespace", namespace))
    cluster.api.create(new(ARGOCD, name, namespace, spec={}))
    wait_until(lambda: at(cluster.api.get(ARGOCD, name, namespace), "status.phase") == "Available", "the instance")
    yield Operated(community, cluster, namespace, name, community.operator.real)
    community.remove_instance(namespace)
