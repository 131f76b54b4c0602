"""The two ways in which tests call the collection: `run` in this process, and `play` through ansible-playbook."""

from pathlib import Path

import pytest

from support.calls import Player, Runner

pytest_plugins = sorted(path.stem for path in Path(__file__).parent.glob("fixtures_*.py"))
pytest.register_assert_rewrite("support.checks")


@pytest.fixture
def run(hub):
    return Runner({"KUBECONFIG": str(hub.kubeconfig)})


@pytest.fixture
def offline():
    """Like `run`, with no cluster: for input that must be refused before any request."""
    return Runner({"KUBECONFIG": "/nonexistent/kubeconfig"})


@pytest.fixture
def play(hub, tmp_path):
    return Player(tmp_path, {"KUBECONFIG": str(hub.kubeconfig)})
