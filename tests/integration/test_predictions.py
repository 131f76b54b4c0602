"""In check mode, a task sees what the earlier ones would have done."""

import json

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._kube.predictions import Predictions
from ansible_collections.gitops.argocd.plugins.module_utils._kube.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute

from support.calls import load_module
from support.catalog import REPO, manifest
from support.checks import assert_hidden
from support.clusters import store_secret

APPLICATION = {"repo": REPO, "path": ".", "dest_name": "in-cluster", "dest_namespace": "shop"}
PASSWORD = "marked-predicted-password"


@pytest.fixture
def predict(run, hub, namespace):
    """Runs tasks in check mode, and hands each the predictions of those before as the action plugin does."""
    journal = []

    def task(module, **options):
        runtime = Runtime(run.env, check_mode=True, predictions=Predictions("".join(journal)))
        result = execute(load_module(module), json.loads(json.dumps({"namespace": namespace, **options})), runtime)
        journal.append(runtime.predictions.added)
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


def expect(module, options, change, **keywords):
    return {f"gitops.argocd.{module}": options, "register": "r", "failed_when": f"r.changed != {change}", **keywords}


@pytest.mark.parametrize("in_process", [True, False])
def test_in_a_play_they_reach_later_tasks_and_nothing_else(play, hub, namespace, in_process):
    store_secret(hub, namespace, "other", {"url": "https://git.example.com/other.git"}, kind="repository")
    repository = {"url": REPO, "credentials": {"username": "bot", "password": "{{ password }}"}}
    tasks = [
        expect("repository", repository, True),
        expect("repository", repository, False),
        {
            "ansible.builtin.debug": {
                "msg": "{{ hostvars.localhost | dict2items | rejectattr('key', 'eq', 'password') }}"
            }
        },
        expect("repository", repository, True, check_mode=False),
    ]
    variables = {"password": PASSWORD, "argocd_in_process": in_process}
    played = play(tasks, "--check", "--diff", "-vvvv", variables=variables, environment={"ARGOCD_NAMESPACE": namespace})
    assert_hidden(played.output, PASSWORD)
    assert "_argocd_predictions" not in played.output
    assert len(hub.list("Secret", namespace, "argocd.argoproj.io/secret-type=repository")) == 2
    holders = [
        path.name for path in play.folder.rglob("*") if path.is_file() and PASSWORD.encode() in path.read_bytes()
    ]
    assert holders == ["variables.yml"]


def test_in_a_real_run_a_question_leaves_no_prediction(play, namespace):
    project = {"namespace": namespace, "name": "shop", "source_repos": ["*"]}
    tasks = [
        expect("project", project, True, check_mode=True),
        {"check_mode": True, "block": [expect("project", project, True), expect("project", project, False)]},
        expect("project", {**project, "name": "other"}, True),
        expect("project", project, True, check_mode=True),
    ]
    assert play(tasks).count("changed") == 4
