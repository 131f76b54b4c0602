import json

import pytest

from lab import manifests
from support.definitions import (
    FINALIZER,
    REPO,
    application,
    application_spec,
    definition,
    names,
    project,
    set_spec,
    write,
)

HEAD = "apiVersion: argoproj.io/v1alpha1\nkind: Application\n"


def test_a_folder_is_created_updated_and_removed(run, hub, namespace, tmp_path):
    write(tmp_path / "a.yaml", application("shop", "team"), definition("ApplicationSet", "all", set_spec("one")))
    (tmp_path / "b.json").write_text(json.dumps(project("team"), indent="\t"))
    write(tmp_path / "notes.txt", application("ignored"))
    write(tmp_path / "deeper/c.yaml", application("deeper"))
    task = {"namespace": namespace, "src": str(tmp_path)}

    result = run.converges(hub, "apply", **task)
    assert (result["created"], result["unchanged"], result["errors"]) == (["team", "shop", "all"], 0, [])
    assert hub.get("ApplicationSet", "all", namespace)["spec"] == set_spec("one")

    write(tmp_path / "a.yaml", application("shop", "team", labels={"tier": "gold"}))
    result = run.converges(hub, "apply", **task)
    assert (result["updated"], result["deleted"], result["unchanged"]) == (["shop"], [], 1)

    assert run.converges(hub, "apply", **task, state="absent")["deleted"] == ["shop", "team"]
    assert names(hub, "Application", namespace) == []


def test_projects_are_written_before_their_applications(run, hub, namespace):
    with hub.audit() as log:
        run("apply", namespace=namespace, definitions=[application("shop", "team"), project("team")])
    assert [request.resource for request in log.writes] == ["appprojects", "applications"]


def test_globs_lists_and_a_manifests_own_namespace(run, hub, namespace, tmp_path):
    items = [application("one"), application("two", namespace="kube-public")]
    write(tmp_path / "x/y/list.yml", {"apiVersion": "v1", "kind": "List", "items": items})
    result = run("apply", namespace=namespace, src=[f"{tmp_path}/**/*.yml", f"{tmp_path}/x/y"])
    assert result["created"] == ["one", "two"]
    assert names(hub, "Application", namespace) == ["one"]
    assert hub.get("Application", "two", "kube-public")
    hub.delete("Application", "two", "kube-public")


def test_files_that_kubectl_accepts(run, hub, namespace, tmp_path):
    (tmp_path / "app.yaml").write_text(
        f"""# Only a comment.
---
{HEAD}metadata: {{name: shop, labels: }}
spec:
  project: default
  destination: {{name: in-cluster}}
  syncPolicy:
  source:
    repoURL: {REPO}
    path: shop
    helm:
      valuesObject:
        op: =
        since: 2024-01-31
        at: 12:30
        limits: {{cpu: null}}
        summary: "{{{{ .Labels.pod }}}} is down"
---
""",
        encoding="utf-16",
    )
    run.converges(hub, "apply", namespace=namespace, src=str(tmp_path))
    spec = hub.get("Application", "shop", namespace)["spec"]
    assert "syncPolicy" not in spec
    assert spec["source"]["helm"]["valuesObject"] == {
        "op": "=",
        "since": "2024-01-31",
        "at": "12:30",
        "limits": {"cpu": None},
        "summary": "{{ .Labels.pod }} is down",
    }


@pytest.mark.parametrize(("automated", "stored"), [(None, {}), ({"prune": None}, {"automated": {}})])
def test_a_null_is_absent_and_its_map_stays(run, hub, namespace, automated, stored):
    app = application("shop", spec={"syncPolicy": {"automated": automated}})
    run.converges(hub, "apply", namespace=namespace, definitions=[app])
    assert hub.get("Application", "shop", namespace)["spec"]["syncPolicy"] == stored


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("a: b\n c: [\n", "line 2: invalid YAML"),
        ("# note\napiVersion: v1\nkind: Secret\n", "line 2: 'apply' takes Applications"),
        ("kind: Aplication\n", "Did you mean 'Application'?"),
        ("apiVersion: app.k8s.io/v1beta1\nkind: Application\n", "is argoproj.io/v1alpha1"),
        ("- just\n- a list\n", "line 1: this is no manifest"),
        (HEAD + "metadata: {generateName: a-}\nspec: {}\n", "'metadata.name' is missing"),
        (HEAD + "metadata: {name: A}\nspec: {}\n", "not a Kubernetes name"),
        (HEAD + "metadata: {name: a, lables: {}}\nspec: {}\n", "Did you mean 'labels'?"),
        (HEAD + "metadata: {name: a, labels: {v: 1.10}}\nspec: {}\n", "'metadata.labels.v' must be text"),
        (HEAD + "metadata: {name: a}\nspecs: {}\n", "Did you mean 'spec'?"),
        (HEAD + "metadata: {name: a}\nspec: {source: {targetRevision: 1.10}}\n", "Quote it"),
        (HEAD + "metadata: {name: good}\nspec: {}\n", "is also in"),
    ],
)
def test_one_bad_file_is_named_before_any_request(offline, tmp_path, text, expected):
    write(tmp_path / "a.yaml", application("good"))
    (tmp_path / "bad.yaml").write_text(text)
    offline.fails("apply", f"{tmp_path}/bad.yaml, line", expected, namespace="argocd", src=str(tmp_path))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "Set 'src' or 'definitions'"),
        ({"src": "/nonexistent/apps"}, "does not exist"),
        ({"src": "/nonexistent/*.yaml"}, "No file matches"),
        ({"src": ""}, "empty path"),
        ({"definitions": [{"kind": "Secret"}]}, "definitions[0]"),
        ({"definitions": [], "exclusive": True}, "needs 'owner'"),
        ({"definitions": [], "owner": "a,b"}, "not a valid label value"),
        ({"definitions": [], "max_deletions": -1}, "negative"),
    ],
)
def test_bad_options(offline, options, expected):
    offline.fails("apply", expected, **options)


def test_a_misspelt_field_names_its_file_and_nothing_is_written(run, hub, namespace, tmp_path):
    write(tmp_path / "a.yaml", project("team"), application("good"))
    bad = write(tmp_path / "b.yaml", application("bad", spec={"syncPolicy": {"automatd": {}}}))
    with hub.audit() as log:
        result = run.fails("apply", f"{bad}, line 1", "automated", namespace=namespace, src=str(tmp_path))
    assert (log.writes, result["created"], len(result["errors"])) == ([], [], 1)


def test_what_only_argo_cd_would_refuse_is_stored_with_a_warning(run, hub, namespace):
    definitions = [
        project("team", {"sourceRepos": ["a", "a"]}),
        application("shop", spec={"syncPolicy": {"syncOptions": ["CreateNamespaces=true"]}}),
        definition("ApplicationSet", "all", {**set_spec(), "generators": [{}]}),
    ]
    result = run("apply", namespace=namespace, definitions=definitions)
    assert result["created"] == ["team", "shop", "all"]
    for warning, expected in zip(result["warnings"], ["twice", "CreateNamespace=true", "no generator"], strict=True):
        assert expected in warning


def test_narrowing_a_project_warns_of_the_applications_that_it_shuts_out(run, namespace):
    run("apply", namespace=namespace, definitions=[project("team"), application("shop", "team")])
    result = run("apply", namespace=namespace, definitions=[project("team", {"sourceRepos": []})])
    assert f"shop (source {REPO})" in result["warnings"][0]


def test_a_copy_from_a_cluster_brings_no_run_time_state(run, hub, namespace):
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "gone", "uid": "0"}
    copied = application(
        "shop",
        uid="1",
        resourceVersion="1",
        ownerReferences=[owner],
        labels={"gitops.argocd/owner": "other"},
        annotations={"argocd.argoproj.io/refresh": "hard"},
    )
    copied |= {"operation": {"sync": {"prune": True}}, "status": {"health": {"status": "Healthy"}}}
    assert len(run.converges(hub, "apply", namespace=namespace, definitions=[copied])["warnings"]) == 2
    stored = hub.get("Application", "shop", namespace)
    assert not {"operation", "status"} & stored.keys()
    assert not {"ownerReferences", "labels"} & stored["metadata"].keys()
    assert list(stored["metadata"]["annotations"]) == ["gitops.argocd/fields"]


def test_finalizers_of_the_manifest_and_cascade(run, hub, namespace):
    def finalizers(stated, **options):
        run.converges(hub, "apply", namespace=namespace, definitions=[application("a", finalizers=stated)], **options)
        return hub.get("Application", "a", namespace)["metadata"].get("finalizers")

    assert finalizers([FINALIZER]) == [FINALIZER]
    assert finalizers([f"{FINALIZER}/background"], cascade=True) == [f"{FINALIZER}/background"]
    assert finalizers([FINALIZER], cascade=False) is None
    assert finalizers([], cascade=True) == [FINALIZER]


def test_check_mode_on_a_blank_cluster(run, pre):
    result = run("apply", context=pre.name, check=True, definitions=[project("a"), application("a")], owner="o")
    assert (result["created"], result["changed"]) == (["a", "a"], True)
    assert any("CRD" in warning for warning in result["warnings"])


@pytest.mark.full
def test_a_thousand_unchanged_applications_cost_few_requests(run, hub, namespace, tmp_path):
    source = write(tmp_path / "all.yaml", *(application(f"app-{number}") for number in range(1000)))
    task = {"namespace": namespace, "src": source, "owner": "many", "exclusive": True}
    try:
        assert len(run("apply", **task)["created"]) == 1000
        with hub.audit() as log:
            result = run("apply", **task)
    finally:
        hub.api.request("DELETE", f"/apis/argoproj.io/v1alpha1/namespaces/{namespace}/applications")
    assert (result["changed"], result["unchanged"]) == (False, 1000)
    assert len(log.requests) < 20


def test_wait_ends_when_applications_are_healthy_and_sets_have_generated(run, hub, argocd, git):
    git.commit(manifests("shop"))
    spec = application_spec(repo=git.url, target=argocd.namespace) | {"syncPolicy": {"automated": {}}}
    definitions = [application("shop", spec=spec), definition("ApplicationSet", "all", set_spec("one", repo=git.url))]
    run("apply", namespace=argocd.namespace, definitions=definitions, wait=True, wait_timeout=120)
    assert hub.get("Application", "shop", argocd.namespace)["status"]["health"]["status"] == "Healthy"
    assert hub.get("Deployment", "web", argocd.namespace)
    assert hub.get("Application", "one", argocd.namespace)


def test_a_failed_wait_still_says_what_was_written(run, namespace):
    task = {"namespace": namespace, "definitions": [application("shop")], "wait": True, "wait_timeout": 0}
    assert run.fails("apply", "shop", **task)["created"] == ["shop"]


def test_relative_paths_and_braces_in_a_play(play, hub, namespace):
    write(play.folder / "apps/set.yaml", definition("ApplicationSet", "all", set_spec("one")))
    task = {"gitops.argocd.apply": {"namespace": namespace, "each": [{"src": "apps/*.yaml"}]}, "register": "result"}
    tasks = [task, {"debug": {"var": "result"}}, {**task, "vars": {"argocd_in_process": False}}]
    assert play(tasks, "--diff").count("changed") == 1
    assert hub.get("ApplicationSet", "all", namespace)["spec"] == set_spec("one")
