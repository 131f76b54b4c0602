import pytest
import yaml
from ansible.errors import AnsibleFilterError
from ansible_collections.gitops.argocd.plugins.filter.merge_kubeconfigs import merge_kubeconfigs


def config(name, context=None, cluster=None, **user):
    context, cluster = context or name, cluster or name
    return {
        "clusters": [{"name": cluster, "cluster": {"server": f"https://{name}.example.com"}}],
        "users": [{"name": "admin", "user": user or {"token": f"{name}-token"}}],
        "contexts": [{"name": context, "context": {"cluster": cluster, "user": "admin"}}],
        "current-context": context,
    }


def resolved(merged):
    clusters, users = ({entry["name"]: entry[key] for entry in merged[f"{key}s"]} for key in ("cluster", "user"))
    contexts = {entry["name"]: entry["context"] for entry in merged["contexts"]}
    return {name: (clusters[one["cluster"]]["server"], users[one["user"]]) for name, one in contexts.items()}


def own(name):
    return f"https://{name}.example.com", {"token": f"{name}-token"}


def test_each_context_keeps_its_cluster_and_user():
    pre, pro = config("pre", cluster="kubernetes"), config("pro", cluster="kubernetes")
    merged = merge_kubeconfigs([pre, yaml.safe_dump(pro), pre])
    assert resolved(merged) == {"pre": own("pre"), "pro": own("pro")}
    assert (merged["current-context"], len(merged["users"])) == ("pre", 2)
    assert pro == config("pro", cluster="kubernetes")


def test_no_file_keeps_a_contested_context_name():
    merged = merge_kubeconfigs([config("pre", "admin"), config("pro", "admin")])
    assert resolved(merged) == {"admin@pre": own("pre"), "admin@pro": own("pro")}
    assert merged["current-context"] == "admin@pre"


def test_a_map_names_the_contexts():
    files = {name: config(name, "admin", "kubernetes") for name in ("pre", "pro")}
    assert resolved(merge_kubeconfigs(files)) == {"pre": own("pre"), "pro": own("pro")}
    with pytest.raises(AnsibleFilterError, match="a map from a new name"):
        merge_kubeconfigs(list(files.values()))


def test_paths_inside_a_file_start_at_its_folder(tmp_path):
    (tmp_path / "config").write_text(yaml.safe_dump(config("pre", tokenFile="token")), encoding="utf-16")
    assert resolved(merge_kubeconfigs([str(tmp_path / "config")]))["pre"][1] == {"tokenFile": str(tmp_path / "token")}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ([], "Give a list"),
        (config("pre"), "Give a list"),
        ([config("pre"), ""], "Item 2"),
        (["/nonexistent/kubeconfig"], "/nonexistent/kubeconfig"),
        ([config("pre"), {**config("pro"), "users": []}], "complete in itself"),
        ({"pre": {"clusters": []}}, "no current context"),
    ],
)
def test_bad_input_is_named(given, message):
    with pytest.raises(AnsibleFilterError, match=message):
        merge_kubeconfigs(given)
