"""Clusters that the tasks do not contact: stated credentials, guards for what uses them, and reading them back."""

import base64
import json

import pytest
import yaml

from lab.pki import Authority
from support.checks import assert_hidden
from support.clusters import LOCAL, registered, secrets_of, store_secret
from support.definitions import FINALIZER

SERVER = "https://api.pro.example.com:6443"
OTHER = "https://api.other.example.com:6443"
TOKEN = {"bearer_token": "s3cret-token"}
AUTHORITY = Authority("pro")
CERT, KEY = AUTHORITY.issue("argocd")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


@pytest.fixture
def item(run, namespace):
    run("cluster", namespace=namespace, name="pro", server=SERVER, credentials=TOKEN, labels={"env": "pro", "tier": 1})
    return {"namespace": namespace, "name": "pro"}


@pytest.fixture
def create(hub, namespace):
    made = []

    def create(kind, name, spec, status=None, **metadata):
        head = {"name": name, "namespace": namespace, **metadata}
        obj = {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": head, "spec": spec, "status": status}
        made.append((kind, name, head["namespace"]))
        return hub.create(obj)

    yield create
    for address in made:
        hub.delete(*address)


def spec_for(**destination):
    return {
        "project": "default",
        "source": {"repoURL": "https://git.example.com/x", "path": "."},
        "destination": destination,
    }


def test_each_kind_of_login_replaces_the_one_before(run, hub, namespace, item):
    run.converges(hub, "cluster", **item, credentials={"ca_cert": AUTHORITY.pem.replace("\n", "\r\n")})
    trust = {"insecure": False, "caData": encoded(AUTHORITY.pem)}
    plugin = {"command": "argocd-k8s-auth", "args": ["gcp"], "env": {"PORT": 8, "KEY": "s3cret-env"}}
    stored_plugin = {
        **plugin,
        "env": {"PORT": "8", "KEY": "s3cret-env"},
        "apiVersion": "client.authentication.k8s.io/v1beta1",
    }
    kinds = [
        (
            {"aws": {"cluster_name": "pro", "role_arn": "arn"}},
            {"awsAuthConfig": {"clusterName": "pro", "roleARN": "arn"}},
        ),
        ({"exec": plugin}, {"execProviderConfig": stored_plugin}),
        (
            {"client_cert": CERT, "client_key": KEY},
            {"tlsClientConfig": {**trust, "certData": encoded(CERT), "keyData": encoded(KEY)}},
        ),
        ({"username": "bot", "password": "s3cret-word"}, {"username": "bot", "password": "s3cret-word"}),
        ({"bearer_token": "\ufeffs3cret-token\n"}, {"bearerToken": "s3cret-token"}),
    ]
    for credentials, expected in kinds:
        result = run.converges(hub, "cluster", **item, credentials=credentials)
        assert registered(hub, namespace)["config"] == {"tlsClientConfig": trust, **expected}
        assert result["diff"][0]["after"]["stringData"]["config"] == "******** (changed)"
        assert_hidden(result, "s3cret", KEY.splitlines()[1])


def test_credentials_never_follow_a_cluster_to_another_address(run, hub, namespace, item):
    run("cluster", **item, credentials={"ca_cert": AUTHORITY.pem})
    run.fails("cluster", "needs a way to log in", **item, server=OTHER)
    run.converges(hub, "cluster", **item, server=OTHER, credentials={"bearer_token": "another"})
    assert registered(hub, namespace)["config"] == {"bearerToken": "another", "tlsClientConfig": {"insecure": False}}
    run.converges(hub, "cluster", namespace=namespace, name="successor", server=SERVER, credentials=TOKEN)
    assert len(secrets_of(hub, namespace)) == 2


def test_omitted_options_stay_and_empty_ones_go(run, hub, namespace, item):
    run("cluster", **item, project="shop", shard=0, cluster_proxy="socks5://proxy.example.com:1080")
    run.converges(hub, "cluster", **item, labels={"tier": None, "zone": "a"}, annotations={"owner": "a,b=c"})
    stored = registered(hub, namespace)
    assert (stored["project"], stored["shard"], stored["config"]["proxyUrl"]) == (
        "shop",
        "0",
        "socks5://proxy.example.com:1080",
    )
    assert stored["metadata"]["labels"] == {"argocd.argoproj.io/secret-type": "cluster", "env": "pro", "zone": "a"}
    run.converges(hub, "cluster", **item, project="", shard=-1, cluster_proxy="")
    stored = registered(hub, namespace)
    assert not {"project", "shard", "proxyUrl"} & {*stored, *stored["config"]}


def test_the_hub_needs_only_rights_in_the_namespace(run, hub, namespace):
    rules = [
        {"apiGroups": [""], "resources": ["secrets"], "verbs": ["*"]},
        {"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["list"]},
    ]
    item = {"api_key": hub.token_for(rules, namespace), "namespace": namespace, "server": LOCAL}
    run.converges(hub, "cluster", **item, namespaces=["shop"], labels={"env": "hub"})
    assert (registered(hub, namespace)["name"], registered(hub, namespace)["namespaces"]) == ("in-cluster", "shop")
    assert "no longer limits" in run("cluster", **item, state="absent")["warnings"][0]


def test_names_and_addresses_stay_unique(run, hub, namespace, item):
    run("cluster", namespace=namespace, name="other", server=OTHER, credentials=TOKEN)
    twice = [{"name": name, "server": "https://new.example.com"} for name in ("a", "b")]
    with hub.audit() as log:
        run.fails("cluster", "registered as 'other'", **item, server=OTHER)
        run.fails("cluster", "does not single", **item, server=OTHER, state="absent")
        run.fails("cluster", "both concern", namespace=namespace, credentials=TOKEN, each=twice)
        run.fails("cluster", "Did you mean 'other'", namespace=namespace, name="othre", labels={"a": "b"})
        run("cluster", namespace=namespace, name="former-name", server=OTHER, state="absent")
    assert log.writes == []
    store_secret(hub, namespace, "twin", {"name": "twin", "server": f"{SERVER}/"})
    run.fails("cluster", "Delete all but one", "twin", **item, server=SERVER)
    run("cluster", namespace=namespace, server=SERVER, state="absent")
    assert registered(hub, namespace)["name"] == "other"


def test_a_cluster_in_use_is_not_removed_renamed_or_moved(run, hub, namespace, item, create):
    create("Application", "by-name", spec_for(name="pro"))
    create("Application", "by-server", spec_for(server=SERVER))
    create("Application", "elsewhere", spec_for(name="pro"), {"controllerNamespace": namespace}, namespace="default")
    create(
        "Application", "of-another-instance", spec_for(name="pro"), {"controllerNamespace": "x"}, namespace="default"
    )
    everyone = ["by-name", "by-server", "default/elsewhere"]
    with hub.audit() as log:
        assert run.fails("cluster", "allow_in_use", **item, state="absent")["application_names"] == everyone
        assert run.fails("cluster", **item, server=OTHER, credentials=TOKEN)["application_names"] == everyone
        renamed = run.fails("cluster", namespace=namespace, name="new", server=SERVER)
    assert (renamed["application_names"], log.writes) == (["by-name", "default/elsewhere"], [])
    run.converges(hub, "cluster", **item, labels={"env": "other"})
    run.converges(hub, "cluster", **item, state="absent", allow_in_use=True)


@pytest.mark.parametrize("name", ["{{name}}-shop", "{{ .nameNormalized }}-shop"])
def test_an_edit_that_would_delete_workloads(run, hub, namespace, item, create, name):
    clusters = {"clusters": {"selector": {"matchLabels": {"env": "pro"}}}}
    generators = [{"matrix": {"generators": [clusters, {"list": {"elements": [{"app": "shop"}]}}]}}]
    template = {"metadata": {"name": name}, "spec": spec_for(name="in-cluster")}
    spec = {"generators": generators, "template": template, "goTemplate": "." in name}
    owner = create("ApplicationSet", "shops", spec)
    run("cluster", namespace=namespace, name="prod", server=OTHER, credentials=TOKEN, labels={"env": "pro"})
    reference = {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": "shops",
        "uid": owner["metadata"]["uid"],
    }
    for app in ("pro-shop", "prod-shop"):
        create("Application", app, spec_for(name="in-cluster"), ownerReferences=[reference], finalizers=[FINALIZER])

    with hub.audit() as log:
        for edit in ({"labels": {"env": "pre"}}, {"labels": {"env": None}}, {"name": "new", "server": SERVER}):
            result = run.fails("cluster", "ApplicationSet shops", "pro-shop", **{**item, **edit}, allow_in_use=True)
            assert result["would_delete"] == ["pro-shop"]
    assert log.writes == []
    run.converges(hub, "cluster", **item, labels={"tier": 2, "shop": "yes"})
    assert run.converges(hub, "cluster", **item, labels={"env": "pre"}, cascade=True)["deleted"] == ["pro-shop"]


def test_many_unchanged_clusters_are_one_request(run, hub, namespace):
    each = [{"name": f"edge-{number}", "server": f"https://edge-{number}.example.com"} for number in range(60)]
    assert len(run("cluster", namespace=namespace, credentials=TOKEN, each=each)["changed_names"]) == 60
    with hub.audit() as log:
        assert not run("cluster", namespace=namespace, credentials=TOKEN, each=each)["changed"]
    assert [request.verb for request in log.requests] == ["list"]


def test_info_reads_as_argo_cd_does(run, hub, namespace, item):
    applied = {"kubectl.kubernetes.io/last-applied-configuration": "s3cret-token", "note": "kept"}
    odd = {"name": "odd", "server": f"{OTHER}//", "namespaces": " a, ,b", "clusterResources": "True", "shard": "x"}
    store_secret(hub, namespace, "odd", odd, annotations=applied)
    for name, config in (
        ("cut", '{"bearerToken": "s3cret-token'),
        ("typed", '{"tlsClientConfig": {"insecure": "no"}}'),
    ):
        store_secret(hub, namespace, name, {"name": name, "server": f"https://{name}.example.com", "config": config})
    result = run("cluster_info", namespace=namespace)
    assert [(one["name"], one["server"], one["auth"]) for one in result["clusters"]] == [
        ("in-cluster", LOCAL, "none"),
        ("odd", OTHER, "none"),
        ("pro", SERVER, "token"),
    ]
    keys = ("namespaces", "cluster_resources", "shard", "annotations")
    assert [result["clusters"][1][key] for key in keys] == [["a", "b"], False, None, {"note": "kept"}]
    assert [one["reason"] for one in result["hidden"]] == [
        "'config' is not JSON",
        "'config.tlsClientConfig.insecure' is not true or false",
    ]
    assert_hidden(result, "s3cret-token")
    assert [one["name"] for one in run("cluster_info", namespace=namespace, selector="env=pro")["clusters"]] == ["pro"]
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"cluster.inClusterEnabled": "false"}})
    assert run("cluster_info", namespace=namespace, name="in-cluster")["clusters"] == []


def test_inventory_and_filter_in_a_play(run, play, hub, target, namespace, item, tmp_path):
    run("cluster", **item, annotations={"note": "{{ 6 * 7 }}"})
    store_secret(hub, namespace, "odd", {"name": "{{ 6 * 7 }},x", "server": OTHER}, labels={"example.com/env": "pro"})
    inventory = {"plugin": "gitops.argocd.clusters", "namespace": namespace, "selector": "!none"}
    inventory["keyed_groups"] = [{"key": "argocd_cluster.auth", "prefix": "auth"}]
    (tmp_path / "argocd.yml").write_text(yaml.safe_dump(inventory))
    (tmp_path / "typo.yml").write_text(yaml.safe_dump({"plugin": inventory["plugin"], "contxt": "hub"}))
    # Both files call their user the same.
    files = {}
    for name, cluster in (("one", hub), ("two", target)):
        files[name] = {
            "clusters": [
                {
                    "name": "k",
                    "cluster": {"server": cluster.server, "certificate-authority-data": encoded(cluster.ca_pem)},
                }
            ],
            "users": [{"name": "admin", "user": {"token": cluster.token}}],
            "contexts": [{"name": "admin", "context": {"cluster": "k", "user": "admin"}}],
        }
        (tmp_path / name).write_text(json.dumps(files[name]))
    kubeconfig = "{{ {'hub': 'one', 'pre': 'two'} | gitops.argocd.merge_kubeconfigs }}"
    tasks = [
        {"copy": {"dest": "seen.json", "content": "{{ [groups, hostvars.pro.argocd_cluster] | to_json }}"}},
        {
            "gitops.argocd.cluster": {
                "kubeconfig": kubeconfig,
                "namespace": namespace,
                "name": "pre",
                "target": {"context": "pre"},
            }
        },
    ]
    played = play(tasks, "-i", "argocd.yml", "-i", "typo.yml", "-vvvv", "--diff")

    groups, cluster = json.loads((tmp_path / "seen.json").read_text())
    assert sorted(groups["argocd"]) == ["_6_7_x", "in-cluster", "pro"]
    assert [groups[name] for name in ("env_pro", "tier_1", "auth_token", "example_com_env_pro")] == [["pro"]] * 3 + [
        ["_6_7_x"]
    ]
    assert (cluster["server"], cluster["annotations"]) == (SERVER, {"note": "{{ 6 * 7 }}"})
    assert "Did you mean 'context'" in " ".join(played.output.split())
    assert len(secrets_of(hub, namespace)) == 3
    assert_hidden(played.output, "s3cret-token", hub.token, target.token)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"namespaces": ["a,kube-system"]}, "not a namespace name"),
        ({"namespaces": "a,b"}, "not a namespace name"),
        ({"namespaces": ["team-*"]}, "no patterns"),
        ({"labels": {"env": "a,tier=b"}}, "not a valid label value"),
        ({"labels": {"version": 1.10}}, "Quote it"),
        ({"labels": {"argocd.argoproj.io/secret-type": None}}, "set by this module"),
        ({"name": "pro\n"}, "control character"),
        ({"name": "in-cluster"}, "belongs to"),
        ({"name": None, "server": None}, "Nothing names a cluster"),
        ({"server": "https://a.example.com?x"}, "not an API server's address"),
        ({"target": {}}, "names no cluster"),
        ({"target": {"contxt": "pro"}}, "Did you mean 'context'"),
        ({"token_ttl": 3600}, "add 'target'"),
        ({"token_ttl": 60, "target": {"context": "pro"}}, "from 600"),
        ({"service_account": "a/b", "target": {"context": "pro"}}, "not a Kubernetes name"),
        ({"rotate": "always", "target": {"context": "pro"}, "credentials": TOKEN}, "drop the login"),
        ({"credentials": {"bearer_token": "Bearer s3cret-token"}}, "token alone"),
        ({"credentials": {"bearer_token": ""}}, "is empty"),
        ({"credentials": {**TOKEN, "aws": {"cluster_name": "a"}}}, "only one"),
        ({"credentials": {"client_cert": CERT}}, "go together"),
        ({"credentials": {"ca_cert": "ca.pem"}}, "not PEM text"),
        ({"cluster_proxy": "ftp://proxy"}, "'cluster_proxy'"),
        ({"shard": -2}, "'shard'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_input_fails_before_any_request(offline, options, message):
    assert_hidden(offline.fails("cluster", message, **{"name": "pro", "server": SERVER, **options}), "s3cret-token")
