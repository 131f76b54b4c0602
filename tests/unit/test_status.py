"""The deployed commit, and drift."""

from datetime import datetime, timezone

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._features.status.drift import Due, as_released, drift_of
from ansible_collections.gitops.argocd.plugins.module_utils._model.application import application_of
from ansible_collections.gitops.argocd.plugins.module_utils._model.status import deployed_of, health_of

from support.status import A, B, C, recorded

EARLY, NOON, LATE = (f"2025-01-01T{hour}:00:00Z" for hour in ("06", "12", "18"))
APPLIED = [{"kind": "ConfigMap", "name": "web", "status": "Synced"}]
REFUSED = [{"kind": "ConfigMap", "name": "web", "status": "SyncFailed"}]
HOOK = [{"kind": "Job", "name": "migrate", "status": "Synced", "hookType": "PreSync", "hookPhase": "Failed"}]
SELECTED = {"resources": [{"kind": "ConfigMap", "name": "web"}]}


def app(compared, sync, *history, at=EARLY, last=None, **status):
    obj = recorded("web", "argocd", compared, sync, *history, at=at, **status)
    if last:
        commit, phase, results, request = last
        obj["status"]["operationState"] = {
            "phase": phase,
            "finishedAt": at,
            "operation": {"sync": request},
            "syncResult": {"revision": commit, "source": obj["spec"]["source"], "resources": results},
        }
    return obj


@pytest.mark.parametrize(
    ("obj", "commits", "partly"),
    [
        pytest.param(app(B, "OutOfSync", A), (A,), (), id="the branch moved"),
        pytest.param(app(B, "Synced", A), (A,), (), id="a commit that renders alike"),
        pytest.param(app(B, "OutOfSync", A, B, A), (A,), (), id="a rollback"),
        pytest.param(app(A, "OutOfSync"), (), (), id="never synced"),
        pytest.param(app(A, "Synced"), (A,), (), id="taken over as it was"),
        pytest.param(app(B, "OutOfSync", last=(A, "Succeeded", APPLIED, {})), (A,), (), id="no history"),
        pytest.param(app(B, "OutOfSync", A, last=(B, "Succeeded", APPLIED, {"dryRun": True})), (A,), (), id="dry run"),
        pytest.param(app(B, "OutOfSync", A, last=(B, "Failed", REFUSED, {})), (A,), (), id="refused"),
        pytest.param(app(B, "OutOfSync", A, last=(B, "Failed", HOOK, {})), (A,), (), id="stopped by a hook"),
        pytest.param(app(B, "OutOfSync", A, last=(B, "Failed", APPLIED + REFUSED, {})), (A,), (B,), id="half way"),
        pytest.param(app(B, "OutOfSync", A, last=(B, "Succeeded", APPLIED, SELECTED)), (A,), (B,), id="selective"),
        pytest.param(app(B, "OutOfSync", A, last=(A, "Succeeded", APPLIED, SELECTED)), (A,), (), id="healed"),
        pytest.param(app(B, "Synced", A, last=(B, "Failed", APPLIED + HOOK, {})), (B,), (), id="all but a last hook"),
    ],
)
def test_the_deployed_commit(obj, commits, partly):
    deployed = deployed_of(obj, application_of(obj))
    assert (deployed.commits, deployed.partly) == (commits, partly)


def test_each_source_has_its_commit_and_revision():
    obj = app(C, "OutOfSync")
    sources = [{"chart": "web", "targetRevision": "1.x"}, {"ref": "values"}]
    obj["status"]["history"] = [{"revisions": ["1.4.0", A], "sources": sources}]
    deployed = deployed_of(obj, application_of(obj))
    assert (deployed.commits, deployed.targets) == (("1.4.0", A), ("1.x", "HEAD"))


@pytest.mark.parametrize(("is_kept", "health"), [(True, "Healthy"), (False, "Progressing")])
def test_a_claim_that_a_rollback_kept_does_not_count_for_health(is_kept, health):
    claim = {"kind": "PersistentVolumeClaim", "namespace": "shop", "name": "carts"}
    obj = app(A, "OutOfSync", A, last=(A, "Succeeded", [*APPLIED, {**claim, "status": "PruneSkipped"}], {}))
    leftover = {**claim, "status": "OutOfSync", "requiresPruning": True, "health": {"status": "Progressing"}}
    obj["status"].update(health={"status": "Progressing"}, resources=[*APPLIED, leftover])
    if is_kept:
        obj["status"]["operationState"]["operation"]["info"] = [{"name": "gitops.argocd/kept", "value": "*"}]
    assert health_of(application_of(obj)) == health


def edited(obj, **source):
    obj["spec"]["source"].update(source)
    return obj


def recompared(obj):
    obj["status"]["sync"]["comparedTo"]["source"] = obj["spec"]["source"]
    return obj


def running(obj, since):
    return {
        **obj,
        "operation": {},
        "status": {**obj["status"], "operationState": {"phase": "Running", "startedAt": since}},
    }


RELEASED = Due((B,), "release 2 of web", NOON)
ROLLING = Due((B,), "release 2 of web", NOON, under_way=True)
HOLD = Due(held=True, withdrawn=(B,))
BACK = Due((A,), "release 1 of web", "2024-12-01T00:00:00Z", held=True)
HALF_WAY = (C, "Failed", APPLIED + REFUSED, {})
ERROR = [{"type": "ComparisonError", "message": "no route to host"}]


@pytest.mark.parametrize(
    ("obj", "due", "drift", "words", "live"),
    [
        (app(A, "Synced", A), Due(), "none", "", A),
        (app(A, "OutOfSync", A), Due(), "drifted", "its own commit", A),
        (app(B, "OutOfSync", A), Due(), "behind", "awaits a sync", A),
        (recompared(edited(app(A, "OutOfSync", A), path="other")), Due(), "behind", "a change of its spec", A),
        (app(A, "OutOfSync"), Due(), "behind", "no sync on record", None),
        (app(B, "OutOfSync", A, last=(B, "Failed", REFUSED, {})), Due(), "behind", "failed", A),
        (app(C, "OutOfSync", A, last=HALF_WAY), Due(), "drifted", "only a part", A),
        (app(C, "OutOfSync", B), RELEASED, "behind", "awaits release", B),
        (app(B, "OutOfSync", B), ROLLING, "drifted", "its own commit", B),
        (app(C, "Synced", B, C, at=LATE), RELEASED, "drifted", "release 2 of web is", C),
        (app(C, "Synced", B, C, at=LATE), ROLLING, "changing", "a round has started", C),
        (app(C, "OutOfSync", B, last=HALF_WAY), ROLLING, "changing", "a round has started", B),
        # The release did not sync them, since they matched it.
        (app(B, "Synced", A, at=LATE), RELEASED, "none", "", B),
        (app(C, "OutOfSync", A), RELEASED, "behind", "awaits release", B),
        (app(C, "OutOfSync"), RELEASED, "behind", "awaits release", B),
        (app(C, "OutOfSync", at=LATE), RELEASED, "drifted", "no sync on record", None),
        (app(C, "OutOfSync", A, last=(B, "Failed", REFUSED, {})), RELEASED, "drifted", "release 2 of web is", A),
        (app(B, "OutOfSync", A, B, A), HOLD, "held", "rollback", A),
        (app(B, "Synced", A, B), HOLD, "drifted", "the rollback left", B),
        (recompared(edited(app(B, "OutOfSync", B), path="other")), HOLD, "held", "rollback", B),
        (app(B, "OutOfSync", A, B, A), BACK, "held", "rollback", A),
        (app(B, "Synced", A, B), BACK, "drifted", "release 1 of web is", B),
        (app(B, "OutOfSync", A), RELEASED, "drifted", "release 2 of web is", A),
        (edited(app(A, "Synced", A), path="other"), Due(), "unknown", "present spec", A),
        (app(A, "Unknown", A), Due(), "unknown", "Unknown", A),
        (app(A, "Synced", A, conditions=ERROR), HOLD, "unknown", "no route to host", A),
        (app(A, "Synced", A, reconciledAt="2024-12-01T00:00:00Z"), Due(), "unknown", "since 2024-12-01", A),
        (running(app(B, "OutOfSync", B), LATE), Due(), "changing", "a sync is running", B),
        (running(app(B, "OutOfSync", A), "2024-12-01T00:00:00Z"), Due(), "unknown", "running since", A),
    ],
)
def test_drift(obj, due, drift, words, live):
    state, created = application_of(obj), obj["metadata"]["creationTimestamp"]
    deployed = as_released(state, deployed_of(obj, state), due, created)
    found, reason = drift_of(
        state, deployed, due, obj["status"]["reconciledAt"], datetime(2025, 1, 1, tzinfo=timezone.utc)
    )
    assert (found, next(iter(deployed.commits), None)) == (drift, live)
    assert words in reason
