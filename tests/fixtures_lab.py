"""Fixtures that hand out parts of the lab. docs/lab.md describes them."""

import secrets

import pytest

from lab import Lab
from lab.instance import create_instance
from lab.programs import ROOT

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


@pytest.fixture(scope="session")
def shared():
    """The folder of upstream manifests and public examples, which a plain clone lacks."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs the folder ../shared")
    return folder
