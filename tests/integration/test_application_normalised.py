"""What only the real controller can show."""

import pytest
import yaml

from lab.workloads import manifests
from support.applications import Shop

CHART = {
    "chart/Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
    "chart/values.yaml": "limits: {cpu: 1}\n",
    "chart/templates/config.yaml": (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: chart}\ndata: {values: {{ toJson .Values | quote }}}\n"
    ),
    "values/pro.yaml": "tier: pro\n",
}
KUSTOMIZATION = {"kustomized/kustomization.yaml": "resources: [web-config.yaml, web-deployment.yaml]\n"}
VALUES = {"limits": {"cpu": None}, "probe": {}, "debug": False, "list": [], "text": "", "zero": 0, "ratio": 1.5}
EMPTY_POLICY = {"syncOptions": [], "retry": {"limit": 0, "backoff": {}}}


def variants(url):
    def source(path, **fields):
        return {"repoURL": url, "path": path, **fields}

    parameters = [{"name": "a", "value": "", "forceString": False}, {"name": "b", "value": "1"}]
    ignored = [{"group": "", "kind": "ConfigMap", "jsonPointers": ["/data"], "jqPathExpressions": [], "name": ""}]
    return {
        "plain": {"source": source("plain", targetRevision=""), "syncPolicy": {}},
        "directory off": {"source": source("plain", directory={"recurse": False, "exclude": ""})},
        "directory on": {"source": source("plain", directory={"recurse": True}), "revisionHistoryLimit": 0},
        "empty lists": {"source": source("plain"), "info": [], "ignoreDifferences": [], "syncPolicy": EMPTY_POLICY},
        "ignored fields": {"source": source("plain"), "ignoreDifferences": ignored},
        "namespace metadata": {
            "source": source("plain"),
            "syncPolicy": {"managedNamespaceMetadata": {"annotations": {"note": ""}}},
        },
        "helm empty": {"source": source("chart", helm={"valueFiles": [], "skipCrds": False, "values": ""})},
        "helm values": {"source": source("chart", helm={"valuesObject": VALUES, "parameters": parameters})},
        "helm no values": {"source": source("chart", helm={"valuesObject": {}, "releaseName": "one"})},
        "helm text": {"source": source("chart", helm={"values": "a: 1\n# note\n", "passCredentials": False})},
        "kustomize empty": {"source": source("kustomized", kustomize={"images": [], "commonLabels": {}})},
        "kustomize": {
            "source": source(
                "kustomized",
                kustomize={
                    "namePrefix": "",
                    "commonAnnotations": {"note": ""},
                    "forceCommonLabels": False,
                    "replicas": [{"name": "web", "count": 0}],
                },
            )
        },
        "sources": {
            "sources": [
                source("chart", helm={"valueFiles": ["$values/values/pro.yaml"], "valuesObject": VALUES}),
                {"repoURL": url, "ref": "values", "path": ""},
                source("plain", directory={"recurse": False}),
            ]
        },
    }


@pytest.mark.parametrize("automated", [None, {"prune": False, "selfHeal": False, "allowEmpty": False}])
def test_applications_are_unchanged_after_the_controller_has_synced_them(run, hub, real_argocd, git, automated):
    git.commit({**CHART, **KUSTOMIZATION, **manifests("plain"), **manifests("kustomized")})
    each = []
    for title, spec in variants(git.url).items():
        target = Shop(hub, real_argocd.namespace, git).target
        policy = {"syncPolicy": {**spec.get("syncPolicy", {}), "automated": automated}} if automated else {}
        each.append({"name": title.replace(" ", "-"), "spec": {**spec, **policy}, "dest_namespace": target})
    task = {"namespace": real_argocd.namespace, "dest_name": "in-cluster", "labels": {"all": "yes"}, "each": each}
    run("application", **task, wait=bool(automated), wait_timeout=180)
    chosen = {"namespace": real_argocd.namespace, "selector": "all", "wait_timeout": 180}
    assert run("application_sync", **chosen)["changed"] == (not automated)

    for strategy in ("apply", "merge", "replace"):
        with hub.audit() as log:
            again = run("application", **task, strategy=strategy)
        assert (again["changed_names"], log.writes) == ([], []), yaml.safe_dump(again.get("diff"))
    assert not run("application_sync", **chosen)["changed"]


def test_a_failed_hook_is_not_forgotten_because_the_application_is_synced(run, hub, real_argocd, git):
    shop = Shop(hub, real_argocd.namespace, git)
    shop.commit("1")
    metadata = {"name": "smoke", "annotations": {"argocd.argoproj.io/hook": "PostSync"}}
    shop.commit_object({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"not a key": ""}})
    shop.create()
    task = {"namespace": shop.namespace, "name": "shop", "wait_timeout": 120}
    run.fails("application_sync", "/smoke: ", **task)
    assert run("application_sync", **task, action="refresh")["sync"] == "Synced"
    assert run.fails("application_sync", "/smoke: ", **task)["changed"]
    run.fails("application_sync", "/smoke: ", **task, action="wait")


def test_a_resource_that_never_matches_fails_before_the_timeout(run, hub, real_argocd, git):
    if real_argocd.version.startswith("2."):
        pytest.skip("Argo CD 2 overlooks this difference")
    shop = Shop(hub, real_argocd.namespace, git)
    child = shop.definition("child")
    # The API server drops empty labels, and Argo CD sees a difference for ever.
    child["metadata"]["labels"] = {}
    shop.commit_object(child)
    shop.create()
    expected = ("still OutOfSync after a successful sync", f"Application {shop.namespace}/child")
    run.fails("application_sync", *expected, namespace=shop.namespace, name="shop")
