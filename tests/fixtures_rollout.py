from contextlib import closing

import pytest

from support.fleet import LEASE, Fleet, Relay


@pytest.fixture
def relay():
    with closing(Relay()) as relay:
        yield relay


@pytest.fixture
def rollout_fleet(relay, hub, argocd, git):
    """An instance with a controller, and no clusters yet."""
    yield Fleet(hub, argocd.namespace, git, relay)
    hub.api.delete("Lease", LEASE, argocd.namespace)


@pytest.fixture
def idle_fleet(relay, hub, namespace, git):
    """The same without a controller."""
    return Fleet(hub, namespace, git, relay)
