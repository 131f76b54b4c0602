"""What docs/guides/migrate.md says about the first run over objects that other tools made."""

import json
import subprocess

import pytest

from lab.operator.objects import new
from lab.programs import program

REPO = "https://git.example.com/platform/config.git"
ARGO = "argoproj.io/v1alpha1"
RECORD, LAST_APPLIED = "gitops.argocd/fields", "kubectl.kubernetes.io/last-applied-configuration"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
APPLICATION = {
    "project": "default",
    "source": {"repoURL": REPO, "path": "shop"},
    "destination": {"name": "in-cluster", "namespace": "shop"},
}
SPECS = {
    "Application": APPLICATION,
    "AppProject": {"sourceRepos": [REPO]},
    "ApplicationSet": {
        "generators": [{"list": {"elements": [{"env": "pre"}]}}],
        "template": {"metadata": {"name": "shop"}, "spec": APPLICATION},
    },
}
MODULES = {"Application": "application", "AppProject": "project", "ApplicationSet": "applicationset"}


@pytest.fixture
def kubectl_apply(hub, namespace, tmp_path):
    def apply(*objects):
        options = [f"--kubeconfig={hub.own_kubeconfig()}", f"--cache-dir={tmp_path}", f"--namespace={namespace}"]
        command = [program("kubectl"), *options, "apply", "--validate=false", "-f", "-"]
        subprocess.run(
            command, input=json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}).encode(), check=True
        )

    return apply


@pytest.mark.parametrize("kind", SPECS)
def test_an_equal_object_only_gains_the_record(run, hub, namespace, kubectl_apply, kind):
    kubectl_apply(new(f"{ARGO}/{kind}", "shop", spec=SPECS[kind], metadata={"labels": {"team": "shop"}}))
    before, task = hub.get(kind, "shop", namespace), {"namespace": namespace, "name": "shop", "spec": SPECS[kind]}

    assert not run(MODULES[kind], **task, strategy="merge")["changed"]
    run.converges(hub, MODULES[kind], **task)
    after = hub.get(kind, "shop", namespace)
    assert after["metadata"]["annotations"].keys() == {RECORD, LAST_APPLIED}
    for key in ("uid", "generation", "labels"):
        assert after["metadata"][key] == before["metadata"][key]


def test_what_the_task_omits_stays_until_it_is_removed(run, hub, namespace, kubectl_apply):
    spec = {**APPLICATION, "syncPolicy": {"automated": {"prune": True}}, "revisionHistoryLimit": 3}
    kubectl_apply(new(f"{ARGO}/Application", "shop", spec=spec, metadata={"finalizers": [FINALIZER]}))
    task = {"namespace": namespace, "name": "shop"}

    run.converges(hub, "application", **task, spec=APPLICATION)
    assert hub.get("Application", **task)["spec"] == spec
    run("application", **task, spec={**APPLICATION, "syncPolicy": None})
    assert hub.get("Application", **task)["spec"] == {**APPLICATION, "revisionHistoryLimit": 3}
    run("application", **task, spec=APPLICATION, strategy="replace")
    assert hub.get("Application", **task)["spec"] == APPLICATION
    run.fails("application", "cascade", **task, state="absent")


def test_exclusive_deletes_only_what_was_taken_over(run, hub, namespace, kubectl_apply):
    kept, dropped, foreign = (new(f"{ARGO}/Application", name, spec=APPLICATION) for name in ("a", "b", "c"))
    kubectl_apply(kept, dropped, foreign)
    task = {"namespace": namespace, "owner": "platform", "exclusive": True}
    assert run("apply", **task, definitions=[kept, dropped])["deleted"] == []
    run("apply", **task, definitions=[kept])
    assert [one["metadata"]["name"] for one in hub.list("Application", namespace)] == ["a", "c"]


def test_a_repository_secret_is_updated_in_place(run, hub, namespace, kubectl_apply):
    labels, login = {"argocd.argoproj.io/secret-type": "repository"}, {"username": "bot", "password": "marked-old"}
    kubectl_apply(new("v1/Secret", "config-repo", stringData={"url": REPO, **login}, metadata={"labels": labels}))
    run.converges(hub, "repository", namespace=namespace, url=REPO, credentials={**login, "password": "marked-new"})
    assert len(hub.list("Secret", namespace, "argocd.argoproj.io/secret-type")) == 1
    assert hub.secret("config-repo", namespace)["password"] == "marked-new"


def test_an_application_that_the_cli_made(run, real_argocd, hub, git):
    git.commit({"shop/config.json": json.dumps(new("v1/ConfigMap", "shop"))})
    flags = [f"--repo={git.url}", "--path=shop", "--dest-name=in-cluster", "--dest-namespace=default"]
    real_argocd.cli("app", "create", "shop", *flags)
    address = {"namespace": real_argocd.namespace, "name": "shop"}
    before = hub.get("Application", **address)["spec"]
    task = {**address, "repo": git.url, "path": "shop", "dest_name": "in-cluster", "dest_namespace": "default"}

    run.converges(hub, "application", **task)
    run("application_sync", **address, action="refresh")
    after = hub.get("Application", **address)
    assert after["spec"] == before
    assert "operation" not in after
    assert "operationState" not in after["status"]
