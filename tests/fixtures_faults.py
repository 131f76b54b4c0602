import pytest

from support.faults import FaultProxy


@pytest.fixture
def proxy(hub):
    """Pass `**proxy.options` to a module to reach the hub through it."""
    with FaultProxy(hub) as proxy:
        yield proxy
