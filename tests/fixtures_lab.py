"""Fixtures that hand out parts of the lab. docs/lab.md describes them."""

import secrets

import pytest

from lab import Lab
from lab.argocd import ArgoCD
from lab.instance import create_instance
from lab.programs import ROOT, real_program

PARTS = pytest.StashKey[dict]()


def pytest_configure(config):
    config.stash[PARTS] = getattr(config, "workeroutput", {}).setdefault("lab_parts", {})


@pytest.hookimpl(optionalhook=True)
def pytest_testnodedown(node):
    node.config.stash[PARTS].update(getattr(node, "workeroutput", {}).get("lab_parts", {}))


def pytest_terminal_summary(terminalreporter, config):
    for part, nature in config.stash[PARTS].items():
        terminalreporter.write_line(f"lab: {part}: {nature}")


@pytest.fixture(scope="session")
def lab(pytestconfig):
    with Lab() as lab:
        lab.parts = pytestconfig.stash[PARTS]
        yield lab


@pytest.fixture(scope="session")
def hub(lab):
    return lab.cluster("hub", crds=["argocd"])


@pytest.fixture(scope="session")
def pre(lab):
    return lab.cluster("pre")


@pytest.fixture(scope="session")
def pro(lab):
    return lab.cluster("pro")


@pytest.fixture
def blank(lab):
    """A new cluster with no CRDs. Its context is `blank.name`."""
    yield lab.cluster("blank")
    lab.remove("blank")


@pytest.fixture
def namespace(hub):
    """The name of a new instance's namespace on hub. No controller acts there."""
    name = f"argocd-{secrets.token_hex(4)}"
    create_instance(hub, name)
    yield name
    # Deleting a namespace is costly. Without argocd-cm, it no longer counts as an instance.
    hub.api.delete("ConfigMap", "argocd-cm", name)


@pytest.fixture
def git(lab):
    return lab.git.repository()


@pytest.fixture
def prometheus(lab):
    """The lab's Prometheus. Its metrics are removed after each test."""
    yield lab.prometheus
    lab.prometheus.clear()


class SkippingArgoCD(ArgoCD):
    def needs_real(self):
        pytest.skip("needs LAB_ARGOCD")


@pytest.fixture(scope="session")
def session_argocd(hub):
    return SkippingArgoCD(hub, "argocd-live")


@pytest.fixture
def argocd(session_argocd):
    """An instance on hub in which a controller acts. It is emptied after each test."""
    yield session_argocd
    session_argocd.reset()


@pytest.fixture
def real_argocd(request):
    if not real_program("LAB_ARGOCD"):
        pytest.skip("needs LAB_ARGOCD")
    return request.getfixturevalue("argocd")


@pytest.fixture(scope="session")
def shared():
    """The folder of upstream manifests and public examples, which a plain clone lacks."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared")
    return folder
