"""The lab in which the manual's examples run."""

import pytest

from lab import Lab
from support.manifests import Mirror
from support.stage import Stage, Theatre


@pytest.fixture(scope="module")
def theatre():
    with Lab() as lab, Mirror() as mirror:
        yield Theatre(lab, mirror)


@pytest.fixture
def stage(theatre, tmp_path):
    yield Stage(theatre, tmp_path)
    theatre.reset()
