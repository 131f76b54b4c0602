"""Every module behind a proxy that spoils its requests. A seeded sample of the matrix runs every time."""

import itertools
import random
import threading
from collections import Counter
from contextlib import ExitStack
from functools import cache

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._kube import client

from lab import wait_until
from lab.programs import listening
from support.calls import Runner, load_module
from support.catalog import CATALOG, MARK, WITHOUT_CALL, module_names, runner_for
from support.checks import assert_hidden
from support.faults import FaultProxy

SUBJECTS = [*CATALOG, "cluster.target"]
EVERYTHING = [
    {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]},
    {"nonResourceURLs": ["*"], "verbs": ["*"]},
]


class Trial:
    """One call, with the proxy in front of the task's cluster, or of its target."""

    def __init__(self, subject, request, stack):
        self.module, _, on_target = subject.partition(".")
        self.call = CATALOG[self.module].call(request)
        self.cluster = self.call.target if on_target else self.call.cluster
        self.proxy = stack.enter_context(FaultProxy(self.cluster, secure=True))
        # The helm program does not repeat a request as the collection does. test_helm_faults.py has what it does.
        self.proxy.spares = lambda request: request.is_helms
        self.writes = 4 if on_target else self.call.writes
        self._on_target = on_target

    def run(self, overrides=None, **connection):
        options = {**self.call.options, **(overrides or {})}
        connection = connection if "kubeconfig" in connection else {**self.proxy.options, **connection}
        if self._on_target:
            result = runner_for(self.call.cluster).raw(self.module, **{**options, "target": connection})
        else:
            result = Runner({}).raw(self.module, **options, **connection)
        assert_hidden(result, MARK, self.cluster.token)
        return result

    def assert_right(self, result):
        assert not result.get("failed"), result["msg"]
        assert result["changed"] == self.call.changes
        assert self.call.done(result)

    def assert_clear_failure(self, result):
        assert result.get("failed"), "the task claims success"
        assert "report this as a bug" not in result["msg"], result["msg"]
        assert self.proxy.url in result["msg"], result["msg"]
        if any(request.is_change for request in self.proxy.stored):
            assert result["changed"], "the task hides what it wrote"
        elif not any(request.is_change for request in self.proxy.seen):
            assert not result["changed"]

    def assert_a_rerun_converges(self):
        result = runner_for(self.call.cluster)(self.module, **self.call.options)
        assert self.call.done(result)


@pytest.fixture
def trial(request):
    with ExitStack() as stack:
        yield Trial(request.param, request, stack)


def matrix(faults, sample):
    """All pairs are `full`, but for a seeded few that need no operator."""
    pairs = list(itertools.product(SUBJECTS, faults))
    cheap = [pair for pair in pairs if pair[0] not in CATALOG or "hub" in CATALOG[pair[0]].fixtures]
    chosen = random.Random(7).sample(cheap, sample)
    cases = [pytest.param(*pair, marks=() if pair in chosen else pytest.mark.full) for pair in pairs]
    return pytest.mark.parametrize(("trial", "fault"), cases, indirect=["trial"])


def first_copies(fault):
    """Spoils every request, and lets its repetition pass."""
    copies = Counter()

    def decide(request):
        if fault == 409 and not request.is_write:
            return None
        # After a conflict, the body is made anew.
        is_remade = fault == 409 or not request.is_change
        key = (request.method, request.path, request.is_change, None if is_remade else request.body)
        copies[key] += 1
        if request.is_write and not request.is_change and copies[key] > 1:
            # Only an answered refresh request is believed, so one must get through whole.
            return None
        return fault if copies[key] % 2 else None

    return decide


def first_of_each_sort(fault):
    """For faults that cost seconds: spoils one read, one change and one watch."""
    spoilt = set()

    def decide(request):
        sort = (request.is_change, request.is_watch)
        is_first = sort not in spoilt
        spoilt.add(sort)
        return fault if is_first else None

    return decide


def expired_tokens():
    spoilt = set()

    def decide(request):
        key = (request.path.partition("?")[0], request.is_watch)
        if key in spoilt or not (request.is_watch or "continue=" in request.path):
            return None
        spoilt.add(key)
        return "expired" if request.is_watch else 410

    return decide


def test_the_catalog_has_every_module():
    assert set(CATALOG) | WITHOUT_CALL == module_names()


@matrix([409, 500, 503, "reset", "lost"], sample=10)
def test_a_fault_on_every_request(trial, fault):
    trial.proxy.decide = first_copies(fault)
    trial.assert_right(trial.run())
    assert trial.proxy.injected or (fault == 409 and not trial.writes)


@pytest.mark.parametrize("trial", ["project", "application_sync"], indirect=True)
def test_half_a_reply(trial):
    trial.proxy.decide = first_of_each_sort("cut")
    trial.assert_right(trial.run())
    assert trial.proxy.injected


@matrix([429, "stall"], sample=1)
def test_a_slow_fault(trial, fault):
    trial.proxy.decide = first_of_each_sort(fault)
    trial.assert_right(trial.run(request_timeout=4))
    assert trial.proxy.injected


@matrix(["expired"], sample=2)
def test_watches_and_continue_tokens_expire(trial, fault, monkeypatch):
    monkeypatch.setattr(client, "PAGE_SIZE", 1)
    trial.proxy.decide = expired_tokens()
    trial.assert_right(trial.run())


@cache
def second_token(cluster):
    return cluster.token_for(EVERYTHING)


@matrix([401], sample=2)
def test_a_credential_expires_and_is_renewed(trial, fault, tmp_path):
    """It expires with the call's last known write, so before the wait."""
    old, file = second_token(trial.cluster), tmp_path / "token"
    file.write_text(old)

    def decide(request):
        if request.token == old and sum(one.is_change for one in trial.proxy.seen) >= trial.writes:
            (tmp_path / "next").write_text(trial.cluster.token)
            (tmp_path / "next").replace(file)
            return fault
        return None

    trial.proxy.decide = decide
    server = {"server": trial.proxy.url, "certificate-authority": str(trial.cluster.folder / "ca.crt")}
    kubeconfig = {
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": server}],
        "users": [{"name": "a", "user": {"tokenFile": str(file)}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    }
    trial.assert_right(trial.run(kubeconfig=kubeconfig))
    assert trial.proxy.injected


@matrix([401, 503, "lost"], sample=2)
def test_a_fault_that_lasts(trial, fault, request):
    """From a seeded write on, nothing gets through. With `lost`, that write is still carried out."""
    point = random.Random(request.node.name).randint(min(1, trial.writes), trial.writes)

    def decide(request):
        if sum(one.is_change for one in trial.proxy.seen) < point:
            return None
        return "reset" if fault == "lost" and trial.proxy.injected else fault

    trial.proxy.decide = decide
    waits = {"wait_timeout": 15} if "wait_timeout" in load_module(trial.module).spec else {}
    trial.assert_clear_failure(trial.run(waits, request_timeout=3))
    trial.assert_a_rerun_converges()


@matrix(["restart"], sample=0)
def test_the_server_restarts(trial, fault):
    """It is killed between the first change and the reply. A call that only reads meets it at its last request."""
    if not trial.writes:
        trial.run({"check": True})
    reads = 2 * len(trial.proxy.seen)
    restart = threading.Thread(target=trial.cluster.restart)
    # Writes that run side by side are stored at the same moment.
    once = threading.Lock()

    def kill():
        if once.acquire(blocking=False):
            restart.start()
            wait_until(lambda: not listening(trial.cluster.port) or not restart.is_alive(), "the server to stop")

    trial.proxy.on_stored = lambda request: request.is_change and kill()
    trial.proxy.decide = lambda request: kill() if len(trial.proxy.seen) == reads else None
    result = trial.run(request_timeout=120)
    restart.join()
    if reads == 2 and result.get("failed"):
        # A server that has never answered is taken for a wrong address.
        trial.assert_clear_failure(result)
        trial.assert_a_rerun_converges()
    else:
        trial.assert_right(result)
