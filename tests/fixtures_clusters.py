"""A cluster to register, and a second instance to register it with."""

import secrets

import pytest

from lab.instance import create_instance
from support.clusters import manager_objects


@pytest.fixture
def target(lab):
    """The context `target`: a cluster that holds nothing of Argo CD's account, whatever ran before."""
    cluster = lab.cluster("target")
    for kind, namespace, name in manager_objects(cluster):
        cluster.api.delete(kind, name, namespace)
    return cluster


@pytest.fixture
def other_hub(hub):
    name = f"argocd-{secrets.token_hex(4)}"
    create_instance(hub, name)
    yield name
    hub.api.delete("ConfigMap", "argocd-cm", name)
