"""Orders of events that a real controller produces too rarely to test against."""

import gc
import json
import tracemalloc

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._apps.tracker import Tracker
from ansible_collections.gitops.argocd.plugins.module_utils._model.application import application_of, is_compared
from ansible_collections.gitops.argocd.plugins.module_utils._model.kinds import APPLICATION, REFRESH
from ansible_collections.gitops.argocd.plugins.module_utils._model.sync import SyncPlan

OLD, NEW = "a" * 40, "b" * 40
SPEC = {"source": {"repoURL": "url", "path": "shop"}, "destination": {"name": "pro", "namespace": "web"}}


def merged(obj, patch):
    if not isinstance(patch, dict):
        return patch
    fields = {**(obj or {}), **{key: merged((obj or {}).get(key), value) for key, value in patch.items()}}
    return {key: value for key, value in fields.items() if value is not None}


class Story:
    def __init__(self, plan, **patch):
        self.app = {"metadata": {"name": "shop", "namespace": "argocd", "uid": "1", "resourceVersion": "0"}}
        self.tracker = Tracker(APPLICATION.ref("shop", "argocd"), plan, lambda state, manual: None)
        self.now = 0
        self.change(merged({"spec": SPEC}, patch))

    def store(self, patch):
        self.app = merged(self.app, patch)
        self.app["metadata"]["resourceVersion"] = str(int(self.app["metadata"]["resourceVersion"]) + 1)
        return application_of(self.app)

    def change(self, patch):
        self.tracker.see(self.store(patch))

    def act(self):
        """Carries out the tracker's next write, and says which kind it was."""
        write = self.tracker.advance(self.now)
        if write:
            self.tracker.wrote(write, self.store(write.patch))
        return write and ("refresh" if write.is_refresh else "operation")

    def compare(self, sync="Synced", health="Healthy", commit=NEW, conditions=None, spec=None):
        compared = {"status": sync, "revision": commit, "comparedTo": spec or self.app["spec"]}
        status = {"sync": compared, "health": {"status": health}, "conditions": conditions}
        self.change({"metadata": {"annotations": {REFRESH: None}}, "status": status})

    def refresh(self, *arguments, **keywords):
        assert self.act() == "refresh"
        self.compare(*arguments, **keywords)

    def finish_operation(self, phase="Succeeded", commit=NEW):
        result = {"revision": commit, "source": SPEC["source"]}
        state = {"operation": self.app["operation"], "phase": phase, "syncResult": result}
        self.change({"operation": None, "status": {"operationState": state}})

    @property
    def outcome(self):
        assert self.act() is None
        return self.tracker.result


def test_the_answer_to_an_earlier_refresh_request_is_not_believed():
    story = Story(SyncPlan("wait"), metadata={"annotations": {REFRESH: "normal"}})
    assert story.outcome is None
    story.compare(commit=OLD)
    story.refresh()
    assert story.outcome.commits == (NEW,)


def test_an_event_from_before_our_request_does_not_answer_it():
    story = Story(SyncPlan("wait"))
    story.compare(commit=OLD)
    earlier = application_of(story.app)
    assert story.act() == "refresh"
    story.tracker.see(earlier)
    assert story.outcome is None


def test_a_change_of_spec_during_a_comparison_needs_another():
    story = Story(SyncPlan("wait"))
    assert story.act() == "refresh"
    story.change({"spec": {"project": "other"}})
    story.compare()
    assert story.act() == "refresh"


def test_a_comparison_of_another_spec_is_not_believed():
    story = Story(SyncPlan("wait"))
    story.refresh(spec=merged(SPEC, {"source": {"targetRevision": "v1"}}))
    assert story.outcome is None


def test_degraded_from_before_the_sync_fails_nothing():
    story = Story(SyncPlan())
    story.refresh("OutOfSync", "Degraded")
    assert story.act() == "operation"
    story.finish_operation()
    # The controller's cache has not seen the new objects yet.
    story.refresh("OutOfSync", "Degraded")
    assert story.outcome is None
    story.compare("Synced", "Progressing")
    assert story.outcome is None
    story.compare()
    assert story.outcome.failure is None


@pytest.mark.parametrize("lasts", [True, False])
def test_an_error_counts_once_a_second_comparison_repeats_it(lasts):
    error = [{"type": "InvalidSpecError", "message": "no such project"}]
    story = Story(SyncPlan("wait"))
    story.refresh(conditions=error)
    assert story.outcome is None
    story.now = story.tracker.alarm
    story.refresh(conditions=error if lasts else None)
    assert bool(story.outcome.failure) == lasts


def test_a_difference_that_outlasts_a_successful_sync_fails():
    story = Story(SyncPlan())
    story.refresh("OutOfSync")
    story.act()
    story.finish_operation()
    story.refresh("OutOfSync")
    assert story.outcome is None
    story.now = story.tracker.alarm
    story.refresh("OutOfSync")
    assert "still OutOfSync after a successful sync" in story.outcome.failure


def test_a_failure_is_not_missed_when_auto_sync_follows_at_once():
    story = Story(SyncPlan())
    story.refresh("OutOfSync")
    story.act()
    story.finish_operation("Failed")
    story.change({"operation": {"initiatedBy": {"automated": True}}, "status": {"operationState": None}})
    assert "ended as Failed" in story.outcome.failure


def test_a_branch_that_moves_during_the_sync_changes_nothing():
    story = Story(SyncPlan())
    story.refresh("OutOfSync", commit=OLD)
    story.act()
    story.finish_operation(commit=OLD)
    story.refresh("OutOfSync")
    assert story.outcome is None
    story.now = story.tracker.alarm
    story.refresh("OutOfSync")
    assert (story.outcome.failure, story.outcome.commits) == (None, (OLD,))


@pytest.mark.parametrize("arrived", [True, False])
def test_an_unanswered_write_is_repeated_only_if_it_left_no_trace(arrived):
    story = Story(SyncPlan(skip_synced=False))
    story.refresh()
    story.tracker.may_have_written(story.tracker.advance(0))
    # If it arrived, the watch missed it, and someone else's operation has already replaced it.
    other = {"operation": {"sync": {}}, "phase": "Succeeded", "startedAt": "later"}
    story.change({"status": {"operationState": other}} if arrived else {"metadata": {"labels": {"a": "b"}}})
    assert story.act() == ("refresh" if arrived else "operation")


def test_an_application_created_again_counts_as_deleted():
    story = Story(SyncPlan("wait"))
    story.change({"metadata": {"uid": "2"}})
    assert story.outcome.gone


def test_status_copies_lose_nulls_and_empty_values():
    spec = merged(SPEC, {"source": {"helm": {"valuesObject": {"a": 1, "c": {}}, "skipCrds": False}}})
    spec["source"]["helm"]["valuesObject"]["b"] = None
    assert is_compared(spec, merged(SPEC, {"source": {"helm": {"valuesObject": {"a": 1}}}}))
    assert not is_compared(spec, merged(SPEC, {"source": {"helm": {"valuesObject": {"a": 2}}}}))


def test_a_state_is_small_whatever_the_status_holds():
    resources = [
        {"kind": "Deployment", "namespace": "web", "name": f"service-{number}", "status": "OutOfSync"}
        | {"health": {"status": "Degraded", "message": "exceeded its progress deadline"}}
        for number in range(200)
    ]
    text = json.dumps(Story(SyncPlan(), status={"resources": resources}).app)
    assert len(text) > 20_000
    tracemalloc.start()
    states = [application_of(json.loads(text)) for count in range(50)]
    gc.collect()
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held / len(states) < 6000


HYDRATOR = {
    "drySource": {"repoURL": "url", "path": "dry", "targetRevision": "main"},
    "syncSource": {"targetBranch": "live", "path": "shop"},
}
HYDRATED = merged(SPEC, {"source": {"targetRevision": "live"}})


def hydrating_story(plan):
    story = Story(plan, spec={"source": None, "sourceHydrator": HYDRATOR})
    hydrate(story, "Hydrated")
    story.refresh(spec=HYDRATED)
    return story


def hydrate(story, phase, commit=OLD, seen=OLD, hydrator=HYDRATOR):
    operation = {"phase": phase, "message": "no such path", "drySHA": commit, "sourceHydrator": hydrator}
    status = {"sourceHydrator": {"currentOperation": operation, "lastComparedDryRevision": seen}}
    story.change({"metadata": {"annotations": {"argocd.argoproj.io/hydrate": None}}, "status": status})


def test_a_wait_follows_the_hydrator_to_its_newest_commit():
    dry = "c" * 40
    story = hydrating_story(SyncPlan("wait", revisions=(dry,)))
    assert story.app["metadata"]["annotations"] == {"argocd.argoproj.io/hydrate": "normal"}
    other = merged(HYDRATOR, {"drySource": {"path": "earlier"}})
    for step in (("Hydrated", OLD, dry), ("Hydrating", "", dry), ("Hydrated", dry, dry, other)):
        hydrate(story, *step)
        story.refresh(spec=HYDRATED)
        assert story.outcome is None
    hydrate(story, "Hydrated", dry, dry)
    story.refresh(spec=HYDRATED)
    assert (story.outcome.failure, story.outcome.commits) == (None, (NEW,))


def test_a_failed_hydration_fails_the_wait():
    story = hydrating_story(SyncPlan("wait"))
    hydrate(story, "Failed")
    story.refresh(spec=HYDRATED)
    assert story.outcome is None
    story.now = story.tracker.alarm
    story.refresh(spec=HYDRATED)
    assert f"the hydration of {OLD} failed: no such path" in story.outcome.failure


def test_the_pause_of_an_argo_rollout_is_waited_out():
    story = Story(SyncPlan("wait"), status={"resources": [{"group": "argoproj.io", "kind": "Rollout", "name": "web"}]})
    story.refresh(health="Suspended")
    assert (story.outcome, story.tracker.alarm) == (None, None)
    story.compare()
    assert story.outcome.failure is None


def test_a_sync_that_skipped_the_hooks_does_not_count():
    result = {"revision": NEW, "source": SPEC["source"]}
    applied = {"operation": {"sync": {"syncStrategy": {"apply": {}}}}, "phase": "Succeeded", "syncResult": result}
    story = Story(SyncPlan(), status={"operationState": applied, "history": [result]})
    story.refresh()
    assert story.act() == "operation"
