"""Fixtures for upstream installs."""

import secrets

import pytest

from support.manifests import CONTROLLER, Mirror


@pytest.fixture
def mirror():
    with Mirror() as server:
        server.publish("v1.0.0")
        yield server


@pytest.fixture
def upstream(shared_olm, mirror):
    """Options that install a small release into a new namespace of the cluster `operated`, whose pods start."""
    cluster = shared_olm.cluster
    cluster.load_crds("argocd")
    namespace = f"upstream-{secrets.token_hex(4)}"
    yield {"context": cluster.name, "namespace": namespace, "base_url": mirror.url, "version": "v1.0.0", "crds": False}
    for found in cluster.api.list("ConfigMap", selector="gitops.argocd/installed-by"):
        cluster.api.delete("ConfigMap", found["metadata"]["name"], found["metadata"]["namespace"])
    # No controller would clear these.
    for found in cluster.api.list("Application", namespace):
        cluster.api.patch("Application", found["metadata"]["name"], namespace, {"metadata": {"finalizers": None}})
    for kind in ("Deployment", "StatefulSet", "Route", "Application"):
        cluster.api.request("DELETE", cluster.api.path(kind, None, namespace))
    for kind in ("ClusterRoleBinding", "ClusterRole"):
        cluster.api.delete(kind, CONTROLLER)
