"""A cluster to register."""

import pytest

from support.clusters import manager_objects


@pytest.fixture
def target(lab):
    """The context `target`: a cluster that holds nothing of Argo CD's account, whatever ran before."""
    cluster = lab.cluster("target")
    for kind, namespace, name in manager_objects(cluster):
        cluster.api.delete(kind, name, namespace)
    return cluster
