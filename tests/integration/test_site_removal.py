"""One fleet.yml that retires a cluster together with all that deploys to it."""

import pytest

from lab import wait_until
from lab.workloads import manifests
from support.clusters import secrets_of

NAMES = ("direct", "generated", "tenant", "dropped")
ABSENT = {"state": "absent"}


def applicationset(name, git, elements):
    spec = {
        "project": "shop",
        "source": {"repoURL": git.url, "path": name, "targetRevision": "main"},
        "destination": {"name": "edge", "namespace": "default"},
        "syncPolicy": {"automated": {}},
    }
    template = {"metadata": {"name": name}, "spec": spec}
    return {"name": name, "spec": {"generators": [{"list": {"elements": elements}}], "template": template}}


@pytest.fixture
def fleet(run, hub, argocd, git, target):
    git.require_auth("bot", "git-password")
    for name in NAMES:
        git.commit(manifests(name, "Healthy", "1", name))
    place = {"project": "shop", "repo": git.url, "dest_name": "edge", "dest_namespace": "default"}
    place.update(auto_sync=True, cascade=True)
    parts = {
        "repository": [{"url": git.url, "credentials": {"username": "bot", "password": "git-password"}}],
        "cluster": [{"name": "edge", "target": {"context": target.name}}],
        "project": [{"name": "shop", "source_repos": ["*"], "destinations": [{"name": "*", "namespace": "*"}]}],
        "application": [{"name": "direct", "path": "direct", **place}],
        "applicationset": [applicationset(name, git, [{"a": "b"}]) for name in ("generated", "dropped")],
        "tenant_applications": [
            {"application": {"name": "${tenant.name}", "path": "tenant", **place}, "tenants": [{"name": "tenant"}]}
        ],
    }
    for module, each in parts.items():
        run(module, namespace=argocd.namespace, each=each)
    wait_until(lambda: all(target.get("ConfigMap", name, "default") for name in NAMES), "the workloads")
    return parts


def test_applications_go_first_and_check_mode_agrees(play, hub, argocd, git, target, fleet):
    variables = {
        "argocd_namespace": argocd.namespace,
        "argocd_repositories": [{"url": git.url, **ABSENT}],
        "argocd_clusters": [{**fleet["cluster"][0], **ABSENT}],
        "argocd_projects": [{"name": "shop", **ABSENT}],
        "argocd_applications": [{"name": "direct", "cascade": True, **ABSENT}],
        "argocd_applicationsets": [
            {"name": "generated", "cascade": True, **ABSENT},
            {**applicationset("dropped", git, []), "cascade": True},
        ],
        "argocd_tenants": {**fleet["tenant_applications"][0], "tenants": [{"name": "tenant", "enabled": False}]},
    }
    with hub.audit() as log:
        predicted = play.playbook("gitops.argocd.site", "--check", variables=variables)
    assert log.writes == []

    played = play.playbook("gitops.argocd.site", variables=variables)
    assert predicted.count("changed") == played.count("changed") == 6
    assert [name for name in NAMES if target.get("ConfigMap", name, "default")] == []
    assert hub.list("Application", argocd.namespace) == []
    assert hub.get("AppProject", "shop", argocd.namespace) is None
    assert secrets_of(hub, argocd.namespace) + secrets_of(hub, argocd.namespace, "repository") == []
