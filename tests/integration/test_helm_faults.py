"""helm_install behind a proxy that spoils the requests of the helm program."""

import pytest

from support import helm
from support.calls import Runner
from support.faults import FaultProxy

pytestmark = pytest.mark.full


@pytest.fixture
def proxy(charted):
    with FaultProxy(charted.cluster, secure=True) as proxy:
        proxy.spares = lambda request: not request.is_helms
        yield proxy


def install(charted, proxy, **more):
    options = charted.options(namespace=charted.namespace, release="prod")
    return Runner({}).raw("helm_install", **options, **proxy.options, **more)


def writes_settings(request):
    return request.is_change and "/configmaps" in request.path


@pytest.mark.parametrize("fault", [500, 503])
def test_helm_is_started_again_until_it_writes(charted, proxy, fault):
    proxy.inject(fault, fault)
    assert not install(charted, proxy).get("failed")
    assert proxy.injected == [fault, fault]
    assert charted.revisions() == ["deployed"]


@pytest.mark.parametrize("fault", [401, 503, "reset"])
def test_a_server_that_fails_helm_is_named_in_place_of_the_chart(charted, proxy, fault):
    proxy.decide = lambda request: fault
    result = install(charted, proxy, request_timeout=3)
    assert f"the API server {proxy.url} failed" in result["msg"]
    assert "Check 'chart'" not in result["msg"]
    assert (result["changed"], proxy.stored) == (False, [])


@pytest.mark.parametrize("fault", [503, "lost"])
def test_a_fault_while_helm_writes_makes_no_second_revision(charted, proxy, fault):
    proxy.inject(fault, when=writes_settings)
    result = install(charted, proxy)
    assert (result["failed"], result["changed"]) == (True, True)
    assert charted.revisions() == ["failed"]
    assert not install(charted, proxy).get("failed")
    assert charted.revisions()[-1] == "deployed"


@pytest.mark.parametrize("fault", [401, 503])
def test_after_a_fault_that_lasts_the_next_run_gives_the_way_out(charted, proxy, fault):
    proxy.decide = lambda request: fault if proxy.injected or writes_settings(request) else None
    result = install(charted, proxy)
    assert (result["failed"], result["changed"]) == (True, True)

    proxy.decide = lambda request: None
    assert f"'helm uninstall prod --namespace {charted.namespace}'" in install(charted, proxy)["msg"]
    helm.helm(charted.cluster, charted.namespace, "uninstall", "prod")
    assert not install(charted, proxy).get("failed")
    assert charted.revisions() == ["deployed"]
