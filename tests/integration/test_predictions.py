"""In check mode, a task sees what the earlier ones would have done."""

import json

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._kube.predictions import predictions_of
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute

from support.calls import load_module
from support.catalog import REPO, manifest

APPLICATION = {"repo": REPO, "path": ".", "dest_name": "in-cluster", "dest_namespace": "shop"}


@pytest.fixture
def predict(run, hub, namespace):
    """Runs tasks in check mode, and hands each the predictions of those before as the action plugin does."""
    journal = []

    def task(module, **options):
        runtime = Runtime(run.env, check_mode=True, journal="".join(journal))
        result = execute(load_module(module), json.loads(json.dumps({"namespace": namespace, **options})), runtime)
        journal.append(predictions_of(runtime).added)
        return result

    task.journal = journal
    with hub.audit() as log:
        yield task
    assert log.writes == []


@pytest.fixture
def shop(run, namespace):
    run("project", namespace=namespace, name="shop", source_repos=["*"])
    run("application", namespace=namespace, name="shop", project="shop", labels={"env": "pre"}, **APPLICATION)


def changed(result):
    assert not result.get("failed"), result["msg"]
    assert "would fail" not in str(result.get("warnings"))
    return result["changed"]


def names(result):
    return [application["name"] for application in result["applications"]]


def test_a_new_object_can_be_edited_and_removed(predict):
    task = {"name": "new", **APPLICATION}
    steps = [{}, {}, {"path": "other"}, {"path": "other"}, {"state": "absent"}, {"state": "absent"}]
    assert [changed(predict("application", **{**task, **step})) for step in steps] == [True, False] * 3


def test_a_removed_object_frees_its_project_and_can_come_back(shop, predict):
    assert predict("project", name="shop", state="absent")["failed"]
    assert changed(predict("application", name="shop", state="absent"))
    assert changed(predict("project", name="shop", state="absent"))
    assert changed(predict("project", name="shop", source_repos=["*"]))


def test_a_selector_sees_predicted_labels(shop, predict):
    for env in ("test", "pro"):
        assert changed(predict("application", name="shop", project="shop", labels={"env": env}, **APPLICATION))
    assert changed(predict("application", name="new", labels={"env": "pro"}, **APPLICATION))
    assert sorted(names(predict("application_info", selector="env=pro"))) == ["new", "shop"]
    assert names(predict("application_info", selector="env=pre")) == []


@pytest.fixture
def generated(hub, namespace):
    spec = {"project": "default", "destination": {"name": "in-cluster"}, "source": {"repoURL": REPO}}
    template = {"metadata": {"name": "child"}, "spec": spec}
    parent = hub.create(
        manifest("ApplicationSet", "set", {"generators": [], "template": template}, namespace=namespace)
    )
    owner = {**{key: parent[key] for key in ("apiVersion", "kind")}, "name": "set", "uid": parent["metadata"]["uid"]}
    hub.create(manifest("Application", "child", spec, namespace=namespace, ownerReferences=[owner]))


@pytest.mark.parametrize(("cascade", "left"), [(True, []), (False, ["child"])])
def test_a_removed_set_takes_its_applications_along(generated, predict, cascade, left):
    assert changed(predict("applicationset", name="set", state="absent", cascade=cascade))
    assert names(predict("application_info")) == left


def test_another_cluster_sees_nothing_of_it(predict, pre):
    assert changed(predict("application", name="new", **APPLICATION))
    assert changed(predict("application", name="new", **APPLICATION, context=pre.name))


def test_thousands_of_objects_are_carried_once(predict, hub):
    each = [{"name": f"app-{number}"} for number in range(2000)]
    assert len(predict("application", **APPLICATION, each=each)["changed_names"]) == len(each)
    with hub.audit() as log:
        assert not changed(predict("application", **APPLICATION, each=each))
    assert [request.verb for request in log.requests] == ["list"]
    assert [text.count("\n") for text in predict.journal] == [len(each), 0]
