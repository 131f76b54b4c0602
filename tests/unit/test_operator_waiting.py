"""What a wait says of the operator's errors, on a clock that the test moves."""

from types import SimpleNamespace

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure, Forbidden, TimedOut
from ansible_collections.gitops.argocd.plugins.module_utils._instance.operator.waiting import (
    as_found,
    wait_for_operator,
)
from ansible_collections.gitops.argocd.plugins.module_utils._kube import waiting as polling
from ansible_collections.gitops.argocd.plugins.module_utils._kube import waiting as trouble
from ansible_collections.gitops.argocd.plugins.module_utils._kube.waiting import Deadline


def forbidden(*arguments):
    raise Forbidden("This user may not see the operator.")


@pytest.fixture
def wait(monkeypatch):
    """Waits for an instance that is ready after 40 s, and that reports an error from `start` to `end`."""
    clock = SimpleNamespace(now=0.0, monotonic=lambda: clock.now)
    clock.sleep = lambda seconds: setattr(clock, "now", clock.now + seconds)
    for module in (polling, trouble):
        monkeypatch.setattr(module, "time", clock)

    def run(start, end, timeout, lines, error="it already exists"):
        def argocd(ref=None):
            failed = [{"type": "Reconciled", "status": "False", "message": error}]
            conditions = failed if start <= clock.now < end else []
            return {"metadata": {"name": "argocd", "namespace": "argocd"}, "status": {"conditions": conditions}}

        client = SimpleNamespace(get=argocd, list=forbidden)
        session = SimpleNamespace(check_mode=False, client=client, progress=lines.append)
        deadline = Deadline(timeout)
        wait_for_operator(session, deadline, as_found(argocd()), lambda _obj: "the pods" if clock.now < 40 else None)

    return run


@pytest.mark.parametrize(("end", "is_told"), [(13, False), (20, True)])
def test_progress_tells_only_of_an_error_that_lasts(wait, end, is_told):
    lines = []
    wait(10, end, 300, lines)
    assert lines[0] == "Waiting for the pods"
    assert any("already exists" in line for line in lines) == is_told


def test_a_timeout_tells_of_the_newest_error(wait):
    with pytest.raises(TimedOut, match="The operator reports: it already exists"):
        wait(19, 99, 20, [])


def test_an_error_that_stays_ends_the_wait(wait):
    with pytest.raises(Failure, match=r"cannot reconcile .* it already exists"):
        wait(10, 99, 300, [])


def test_a_race_that_the_operator_lost_fails_no_wait(wait):
    lines = []
    wait(1, 99, 300, lines, 'Operation cannot be fulfilled on deployments.apps "a": the object has been modified')
    assert lines == ["Waiting for the pods"]
