import secrets
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import wait_until
from support.definitions import FINALIZER, application, definition, generated, names, project, set_spec


@pytest.fixture
def mine(namespace):
    return {"namespace": namespace, "owner": "mine", "exclusive": True}


@pytest.fixture
def elsewhere(hub):
    name = f"team-{secrets.token_hex(4)}"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    return name


def apps(*app_names, **metadata):
    return [application(name, **metadata) for name in app_names]


def test_exclusive_removes_only_the_owners_own(run, hub, namespace, mine, elsewhere):
    run("apply", namespace=namespace, definitions=apps("nobodys"))
    run("apply", namespace=namespace, definitions=apps("theirs"), owner="theirs")
    run("apply", **mine, definitions=[*apps("a", "b"), *apps("far", namespace=elsewhere), project("old")])

    result = run.converges(hub, "apply", **mine, definitions=apps("a"))
    assert (sorted(result["deleted"]), result["unchanged"]) == (["b", "far", "old"], 1)
    assert names(hub, "Application", namespace) == ["a", "nobodys", "theirs"]
    assert names(hub, "Application", elsewhere) == []


def test_a_copy_that_took_the_owners_labels_along_stays(run, hub, namespace, mine):
    run("apply", **mine, definitions=apps("a", "b"))
    marks = {key: hub.get("Application", "b", namespace)["metadata"][key] for key in ("labels", "annotations")}
    hub.create(application("copy", namespace=namespace, **marks))
    assert run("apply", **mine, definitions=apps("a"))["deleted"] == ["b"]
    run.converges(hub, "apply", **mine, definitions=apps("a", "copy"))
    assert run("apply", **mine, definitions=apps("a"))["deleted"] == ["copy"]


def test_the_same_owner_of_another_instance_is_another_owner(run, hub, mine, elsewhere):
    hub.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "argocd-cm", "namespace": elsewhere}})
    run("apply", **{**mine, "namespace": elsewhere}, definitions=apps("other"))
    hub.delete("ConfigMap", "argocd-cm", elsewhere)
    assert run("apply", **mine, definitions=apps("a"))["deleted"] == []
    assert names(hub, "Application", elsewhere) == ["other"]


def test_a_user_of_one_namespace_prunes_there(run, hub, namespace, mine):
    token = hub.token_for([{"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["*"]}], namespace)
    run("apply", **mine, definitions=apps("a", "b"))
    connection = {"host": hub.server, "api_key": token, "ca_cert": hub.ca_pem}
    assert run("apply", **mine, **connection, definitions=apps("a"))["deleted"] == ["b"]


def test_empty_input_removes_nothing(run, hub, namespace, mine, tmp_path):
    run("apply", **mine, definitions=apps("a"))
    for empty in ({"definitions": []}, {"src": str(tmp_path)}):
        result = run("apply", **mine, **empty)
        assert not result["changed"]
        assert "nothing of the owner 'mine' was removed" in result["warnings"][-1]
    assert names(hub, "Application", namespace) == ["a"]


def test_another_owners_object_needs_adopt(run, hub, namespace, mine):
    run("apply", namespace=namespace, definitions=apps("a"), owner="theirs")
    with hub.audit() as log:
        run.fails("apply", "'theirs'", "adopt: true", **mine, definitions=apps("new", "a"))
        run.fails("apply", "'theirs'", namespace=namespace, definitions=apps("a"), state="absent")
    assert log.writes == []
    run.converges(hub, "apply", **mine, definitions=apps("a"), adopt=True)
    assert hub.get("Application", "a", namespace)["metadata"]["labels"]["gitops.argocd/owner"] == "mine"


def test_an_owner_does_not_remove_what_nobody_owns(run, hub, namespace):
    run("apply", namespace=namespace, definitions=apps("a"))
    task = {"namespace": namespace, "definitions": apps("a"), "owner": "mine", "state": "absent"}
    assert "did not write it" in run("apply", **task)["warnings"][0]
    assert run("apply", **task, adopt=True)["deleted"] == ["a"]


def test_max_deletions_is_checked_before_any_write(run, hub, mine):
    run("apply", **mine, definitions=apps(*"abcdef"))
    with hub.audit() as log:
        result = run.fails("apply", "delete 6 objects", "max_deletions", **mine, definitions=apps("new"))
    assert (log.writes, result["would_delete"]) == ([], list("abcdef"))
    assert len(run("apply", **mine, definitions=apps("new"), max_deletions=6)["deleted"]) == 6


def test_a_finalizer_needs_cascade_stated_before_any_write(run, hub, namespace, mine):
    run("apply", **mine, definitions=apps("a", finalizers=[FINALIZER]))
    with hub.audit() as log:
        run.fails("apply", "cascade: false", **mine, definitions=apps("new"))
    assert log.writes == []
    assert run.converges(hub, "apply", **mine, definitions=apps("new"), cascade=False)["deleted"] == ["a"]
    assert names(hub, "Application", namespace) == ["new"]


def test_a_project_goes_only_when_its_applications_are_gone(run, hub, namespace, mine):
    run("apply", **mine, definitions=[project("team"), application("a", "team", finalizers=[FINALIZER])])
    task = {**mine, "definitions": apps("new"), "cascade": True}
    result = run.fails("apply", "the deletion of Application", **task, wait_timeout=0)
    assert result["deleted"] == ["a"]
    assert hub.get("AppProject", "team", namespace)

    with ThreadPoolExecutor() as pool:
        rerun = pool.submit(run, "apply", **task)
        hub.patch("Application", "a", namespace, {"metadata": {"finalizers": None}})
        assert rerun.result()["deleted"] == ["team"]


def test_a_project_stays_while_an_application_that_stays_uses_it(run, hub, namespace, mine):
    run("apply", **mine, definitions=[project("team"), application("a", "team")])
    with hub.audit() as log:
        run.fails("apply", "used by the Applications b", **mine, definitions=[application("b", "team")])
    assert log.writes == []
    result = run("apply", **mine, definitions=apps("a"))
    assert (result["updated"], result["deleted"]) == (["a"], ["team"])


def test_the_default_project_is_never_pruned(run, hub, namespace, mine):
    run("apply", **mine, definitions=[project("default")])
    assert "Argo CD needs it" in run("apply", **mine, definitions=[project("team")])["warnings"][0]
    assert hub.get("AppProject", "default", namespace)


def test_a_pruned_set_goes_before_the_project_of_its_applications(run, hub, namespace, mine):
    sets = [project("team"), definition("ApplicationSet", "all", set_spec("one", project="team"))]
    run("apply", **mine, definitions=sets)
    hub.create(generated("one", hub.get("ApplicationSet", "all", namespace)))
    assert run("apply", **mine, definitions=apps("new"))["deleted"] == ["one", "all", "team"]
    wait_until(lambda: names(hub, "Application", namespace) == ["new"], "the garbage collector")
