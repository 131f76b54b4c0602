import json
from html.parser import HTMLParser

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._apps.change_list import ChangeList
from ansible_collections.gitops.argocd.plugins.module_utils._apps.preview import Intent, Preview
from ansible_collections.gitops.argocd.plugins.module_utils._features.preview.report import PreviewReport
from ansible_collections.gitops.argocd.plugins.module_utils._model.ignore_rules import InstanceRules
from ansible_collections.gitops.argocd.plugins.module_utils._model.kinds import APPLICATION
from ansible_collections.gitops.argocd.plugins.module_utils._model.resource_changes import SyncScope, resource_changes
from ansible_collections.gitops.argocd.plugins.module_utils._model.three_way import Sides, managed_part, merged

SPEC = {"destination": {"name": "pre", "namespace": "shop"}, "source": {"repoURL": "https://a.example.com"}}
MAIN, INJECTED = {"name": "main", "image": "a:1"}, {"name": "proxy", "image": "p"}
PORT = {"port": 80, "protocol": "TCP"}


@pytest.mark.parametrize(
    ("applied", "live", "new", "expected"),
    [
        ({"a": 1}, {"a": 1, "default": 2}, {"a": 3}, {"a": 3, "default": 2}),
        ({"a": 1, "b": 1}, {"a": 1, "b": 1}, {"a": 1}, {"a": 1}),
        ({"a": 1}, {"a": 2}, {"a": 1}, {"a": 1}),
        ({"off": False, "env": []}, {"a": 1}, {"off": False, "env": []}, {"a": 1}),
        ({"policy": {}}, {"policy": {}}, {"policy": {"automated": {}}}, {"policy": {"automated": {}}}),
        ({}, {"a": 1}, {"replicas": 0}, {"a": 1, "replicas": 0}),
        ({"a": None}, {"a": 5}, {"a": None}, {"a": 5}),
        ({}, {"limits": {"cpu": "500m", "memory": "1Gi"}}, {"limits": {"cpu": 0.5, "memory": "1024Mi"}}, None),
        ({}, {"data": {"cpu": "500m"}}, {"data": {"cpu": "0.5"}}, {"data": {"cpu": "0.5"}}),
        ({"containers": [MAIN]}, {"containers": [INJECTED, MAIN]}, {"containers": [MAIN]}, None),
        (
            {"containers": [MAIN, INJECTED]},
            {"containers": [MAIN, INJECTED]},
            {"containers": [MAIN]},
            {"containers": [MAIN]},
        ),
        ({"args": ["a"]}, {"args": ["a", "by hand"]}, {"args": ["a"]}, {"args": ["a"]}),
        ({"to": [{"port": 80}]}, {"to": [PORT]}, {"to": [{"port": 81}, {"port": 80}]}, {"to": [{"port": 81}, PORT]}),
    ],
)
def test_a_manifest_is_merged_as_kubectl_does(applied, live, new, expected):
    assert merged(Sides(live, live, applied, None), new) == (expected or live)


def test_what_argo_cd_leaves_out_of_its_comparison_stays_out():
    live, compared = {"replicas": 5, "containers": [MAIN, INJECTED]}, {"containers": [MAIN]}
    new = {"replicas": 2, "containers": [MAIN, {**INJECTED, "image": "q"}]}
    assert merged(Sides(live, compared, {}, None), new) == compared


def test_managed_fields_give_what_was_applied():
    fields = {"f:a": {}, "f:list": {'k:{"name":"main"}': {".": {}, "f:name": {}}}, "f:set": {'v:"x"': {}}}
    live = {"a": 1, "b": 2, "list": [INJECTED, MAIN], "set": ["x", "y"]}
    assert managed_part(live, fields) == {"a": 1, "list": [{"name": "main"}], "set": ["x"]}


def manifest(kind, name, annotations=None, api_version="v1", **content):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "annotations": annotations}, **content}


def compared(live, modified=False):
    states = dict.fromkeys(("liveState", "targetState", "normalizedLiveState"), json.dumps(live))
    return {"kind": live["kind"], "name": live["metadata"]["name"], "namespace": "shop", "modified": modified, **states}


def found(manifests, managed=(), settings=None, **scope):
    changes = resource_changes(manifests, managed, SyncScope(SPEC, InstanceRules(settings or {}), **scope))
    return {str(change.ref): change.action for change in changes}


def test_hooks_scopes_and_exclusions():
    crd = {"group": "a.io", "names": {"kind": "Zone"}, "scope": "Cluster"}
    manifests = [
        manifest("Job", "migrate", {"helm.sh/hook": "pre-upgrade"}),
        manifest("Pod", "test", {"helm.sh/hook": "test"}),
        manifest("Pod", "skipped", {"argocd.argoproj.io/hook": "Skip"}),
        manifest("ClusterRole", "reader"),
        manifest("CustomResourceDefinition", "zones", spec=crd),
        manifest("Zone", "a", api_version="a.io/v1"),
        manifest("Endpoints", "db"),
    ]
    assert found(manifests, settings={"resource.exclusions": "- {apiGroups: [''], kinds: [Endpoints]}"}) == {
        "Job shop/migrate": "hook",
        **dict.fromkeys(("ClusterRole reader", "CustomResourceDefinition zones", "Zone a"), "created"),
    }


@pytest.mark.parametrize(
    ("api_version", "added", "action"),
    [
        ("networking.k8s.io/v1", {"namespaceSelector": {}}, "changed"),
        ("apps/v1", {"hostNetwork": False, "env": [], "resources": {"limits": {}}}, None),
        ("apps/v1", {"automountServiceAccountToken": False}, "changed"),
        ("example.com/v1", {"env": []}, "changed"),
    ],
)
def test_an_empty_value_counts_where_the_api_server_stores_it(api_version, added, action):
    live, new = (manifest("Thing", "a", api_version=api_version, spec={"a": 1, **more}) for more in ({}, added))
    assert found([new], [{**compared(live), "group": api_version.partition("/")[0]}]).get("Thing shop/a") == action


def test_a_managed_namespace_is_relabelled_and_never_pruned():
    labels = {"labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    spec = {**SPEC, "syncPolicy": {"managedNamespaceMetadata": labels, "syncOptions": ["CreateNamespace=true"]}}
    managed = [{**compared(manifest("Namespace", "shop")), "namespace": ""}]
    for synced, expected in ((labels, []), ({}, ["changed"])):
        scope = SyncScope(spec, InstanceRules({}), namespace_metadata=synced)
        assert [change.action for change in resource_changes([], managed, scope)] == expected


def test_an_instances_rule_ignores_a_new_field():
    live, new = manifest("ConfigMap", "a", data={"a": "1"}), manifest("ConfigMap", "a", {"sum": "1"}, data={"a": "1"})
    settings = {"resource.customizations.ignoreDifferences.all": "jsonPointers: [/metadata/annotations/sum]"}
    assert found([new], [compared(live)]) == {"ConfigMap shop/a": "changed"}
    assert found([new], [compared(live)], settings) == {}


@pytest.mark.parametrize(
    ("keys", "is_compared", "modified", "action"),
    [
        ("a", False, False, "unknown"),
        ("a", True, False, None),
        ("a", True, True, "changed"),
        ("ab", False, False, "changed"),
    ],
)
def test_a_secret_is_unchanged_only_where_argo_cd_has_compared_that_commit(keys, is_compared, modified, action):
    live, new = (manifest("Secret", "db", data=dict.fromkeys(names, "++++++++")) for names in ("a", keys))
    assert found([new], [compared(live, modified)], is_compared=is_compared).get("Secret shop/db") == action


def test_a_key_that_leaves_a_secret_may_stay():
    live, new = (manifest("Secret", "db", data=dict.fromkeys(names, "++++++++")) for names in ("ab", "a"))
    (change,) = resource_changes([new], [compared(live)], SyncScope(SPEC, InstanceRules({})))
    assert (change.action, list(change.after["stringData"])) == ("unknown", ["a"])


def report_of(values):
    """Each cluster's ConfigMap gets its value."""
    changes, previews = ChangeList(), []
    for cluster, value in values.items():
        live = manifest("ConfigMap", "web", data={"a": "0", "own": cluster})
        new = manifest("ConfigMap", "web", data={"a": value, "own": cluster})
        (change,) = resource_changes([new], [compared(live)], SyncScope(SPEC, InstanceRules({})))
        intent = Intent(APPLICATION.ref(f"web-{len(previews)}", "argocd"), {**SPEC, "destination": {"name": cluster}})
        previews.append(Preview(intent, [changes.add(change, intent.ref.name, cluster)]))
    return PreviewReport("argocd", previews, [], changes.shown(()), list(values))


def test_clusters_with_the_same_diff_are_shown_once():
    result = report_of({"a": "1", "b": "2", "c": "1"}).result()
    assert [change["clusters"] for change in result["changes"]] == [["a", "c"], ["b"]]
    assert result["counts"]["changed"] == 3


def test_names_and_values_stay_text():
    sly = "<script>alert(1)</script> | [a](http://b) @team `"
    report = report_of({sly: f"\n```\n</pre>{sly}\n"})
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append(tag)
    parser.feed(report.rendered("a.html", str))
    assert "script" not in tags and tags.count("pre") == 1
    prose, diff, end = report.rendered("a.md", str).split("````")
    assert not any(text in prose for text in ("<script", "[a]", "http:", "@team", "`")) and sly in diff and end == "\n"


def test_markdown_fits_a_comment():
    text = report_of({f"c{number}": "x" * 900 + str(number) for number in range(200)}).rendered("a.md", str)
    assert 50_000 < len(text) < 65_536 and "did not fit" in text
