import base64
import json
from pathlib import Path

import pyrage
import pytest

from support.backups import (
    FINALIZER,
    GIT_PASSWORD,
    HISTORY,
    REPO,
    SECRET_TYPE,
    TOKEN,
    application,
    contents,
    new_instance,
    populate,
    secret,
)
from support.checks import assert_hidden

# Files that a release wrote. They are never changed: users' files must open for ever.
FORMAT_1 = Path(__file__).parents[1] / "data/backups/format-1"
PASSPHRASE = "format one passphrase"


@pytest.fixture
def target(hub):
    name = new_instance(hub)
    yield name
    hub.api.delete("ConfigMap", "argocd-cm", name)


@pytest.fixture
def file(tmp_path):
    return tmp_path / "backup.yaml"


@pytest.fixture
def save(run, file):
    def save(**where):
        run("backup", **where, dest=str(file), plaintext=True)
        return {"src": str(file), "plaintext": True}

    return save


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 20))])
def test_a_restored_backup_equals_the_original(run, hub, namespace, target, save, seed):
    populate(hub, namespace, seed, applications=20)
    with hub.audit() as log:
        result = run.converges(hub, "restore", **save(namespace=namespace), namespace=target)
    assert contents(hub, target) == contents(hub, namespace)
    assert_hidden(result, GIT_PASSWORD, "made-up-sso-secret", "made-up-chat-token")
    order = ["configmaps", "secrets", "appprojects", "applications", "applicationsets"]
    # The first and the last write tell backups that a restore is under way.
    first, *writes, last = log.writes
    assert first.name == last.name == "argocd-secret"
    ranks = [order.index(request.resource) for request in writes]
    assert ranks == sorted(ranks) and set(ranks) == set(range(5))


def test_later_changes_are_undone_and_later_objects_stay(run, hub, namespace, save):
    populate(hub, namespace)
    original, backup = contents(hub, namespace), save(namespace=namespace)
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"added": "1", "help.chatText": None}})
    hub.patch(
        "Application",
        "app-0",
        namespace,
        {"metadata": {"finalizers": [FINALIZER]}, "spec": {"info": [{"name": "a", "value": "b"}]}},
    )
    hub.delete("Application", "app-2", namespace)
    hub.delete("Secret", "repo", namespace)
    hub.create(application("later", namespace))
    result = run.converges(hub, "restore", **backup, namespace=namespace)
    assert (result["created"], result["updated"]) == (["repo", "app-2"], ["argocd-cm", "app-0"])
    assert result["created_objects"] == [f"Secret {namespace}/repo", f"Application {namespace}/app-2"]
    assert result["updated_objects"] == [f"ConfigMap {namespace}/argocd-cm", f"Application {namespace}/app-0"]
    restored = contents(hub, namespace)
    assert restored.pop(("Application", "later"))
    assert restored == original


def test_a_backup_taken_during_a_sync(run, hub, namespace, target, save, file):
    operation = {"sync": {"prune": True, "revision": "old"}}
    state = {"operation": operation, "phase": "Running", "startedAt": "2024-01-31T12:30:00Z"}
    syncing = application("shop", namespace, operation=operation, status={"operationState": state, "history": HISTORY})
    syncing["metadata"]["annotations"] = {"argocd.argoproj.io/refresh": "hard"}
    hub.create(syncing)
    hub.create(application("done", namespace, status={"operationState": {**state, "phase": "Failed"}}))
    backup = save(namespace=namespace)
    assert "Running" not in file.read_text()
    run("restore", **backup, namespace=target)
    assert hub.get("Application", "done", target)["status"]["operationState"]["phase"] == "Failed"

    # An export of Argo CD's own holds the operation.
    hub.delete("Application", "shop", target)
    del syncing["metadata"]["namespace"]
    file.write_text(json.dumps(syncing))
    run.converges(hub, "restore", **backup, namespace=target)
    restored = hub.get("Application", "shop", target)
    assert "operation" not in restored and "annotations" not in restored["metadata"]
    assert restored["status"] == {"history": HISTORY}


def test_replaced_credentials_keep_the_role_tokens_of_both_sides(run, hub, namespace, save):
    populate(hub, namespace)
    backup, later = save(namespace=namespace), {"iat": 1800000000, "id": "later"}
    issued = {"spec": {"roles": [{"name": "ci", "jwtTokens": [later]}]}}
    hub.patch("AppProject", "team", namespace, {**issued, "status": {"jwtTokensByRole": {"ci": {"items": [later]}}}})
    run.converges(hub, "restore", **backup, namespace=namespace, replace_credentials=True)
    project = hub.get("AppProject", "team", namespace)
    assert project["spec"]["roles"][0]["jwtTokens"] == [later, TOKEN]
    assert project["status"]["jwtTokensByRole"]["ci"]["items"] == [later, TOKEN]


def test_a_repository_under_another_name_is_not_doubled(run, hub, namespace, target, save):
    populate(hub, namespace)
    hub.create(secret("made-by-site", target, {SECRET_TYPE: "repository"}, url=REPO))
    run.converges(hub, "restore", **save(namespace=namespace), namespace=target)
    assert hub.get("Secret", "repo", target) is None
    assert hub.secret("made-by-site", target)["password"] == GIT_PASSWORD


def test_an_interrupted_restore_can_be_run_again(run, hub, namespace, target, save):
    populate(hub, namespace)
    backup = save(namespace=namespace)
    rules = [
        {"apiGroups": ["", "apps", "argoproj.io"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["configmaps", "secrets"], "verbs": ["*"]},
    ]
    run.fails("restore", "Grant that right", **backup, namespace=target, api_key=hub.token_for(rules, target))
    assert hub.get("Secret", "repo", target) and hub.list("Application", target) == []
    run("restore", **backup, namespace=target)
    assert contents(hub, target) == contents(hub, namespace)


def test_files_as_people_have_them(run, hub, namespace, save, file):
    populate(hub, namespace)
    backup = save(namespace=namespace)
    text = file.read_text()
    padded = "\n" + text.replace("\n", " \r\n") + "\r\n"
    for data in (text.encode("utf-8-sig"), padded.encode(), padded.encode("utf-16"), text.rstrip().encode()):
        file.write_bytes(data)
        result = run("restore", **backup, namespace=namespace)
        assert not result["changed"] and result["counts"]["secrets"] == 5


def test_files_that_kubectl_accepts(run, hub, namespace, file):
    file.write_text(
        "# Only a comment.\n---\napiVersion: argoproj.io/v1alpha1\nkind: Application\nmetadata: {name: shop}\nspec:\n"
        f"  project: default\n  destination: {{name: in-cluster}}\n  source:\n    repoURL: {REPO}\n    helm:\n"
        "      valuesObject:\n        op: =\n        since: 2024-01-31\n        at: 12:30\n---\n"
    )
    run("restore", namespace=namespace, src=str(file), plaintext=True)
    values = hub.get("Application", "shop", namespace)["spec"]["source"]["helm"]["valuesObject"]
    assert values == {"op": "=", "since": "2024-01-31", "at": "12:30"}


def test_a_cut_file_is_refused_wherever_it_is_cut(offline, file):
    whole = (FORMAT_1 / "plain.txt").read_bytes()
    line_ends = [index + 1 for index, byte in enumerate(whole[:-1]) if byte == ord("\n")]
    for size in [*range(0, len(whole) - 1, 97), *line_ends, len(whole) - 2]:
        file.write_bytes(whole[:size])
        message = offline.fails("restore", src=str(file), plaintext=True)["msg"]
        assert "cut short" in message or "holds no objects" in message


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("format 1,", "format 2,", "newer gitops.argocd"),
        ("# gitops.argocd backup", "# lost", "lost its first line"),
        ('#+ {"apiVersion": "v1", "data": {"server', "# ", "its last line says"),
        ('"name": "app-2"', '"name": "app-1"', "app-1 twice"),
        ('"name": "app-2"', '"name": "../app"', "not a Kubernetes name"),
        ('"kind": "ApplicationSet"', '"kind": "Pod"', "no object that a backup"),
        ('"name": "repo"', '"name": "repo", "namespace": "kube-system"', "instance's namespace"),
        ('"password": "', '"password": "!', "'password' of Secret repo is not base64"),
        ('"name": "fleet"}', '"name": "fleet"]', "line 30: invalid YAML"),
        ('"generators": [', '"generatorz": [], "generators": [', "Did you mean 'generators'?"),
    ],
)
def test_a_damaged_file_changes_nothing(run, hub, namespace, file, old, new, message):
    text = (FORMAT_1 / "plain.txt").read_text()
    assert old in text
    file.write_text(text.replace(old, new))
    with hub.audit() as log:
        result = run.fails("restore", message, namespace=namespace, src=str(file), plaintext=True)
    assert log.writes == []
    assert_hidden(result, GIT_PASSWORD)


def test_a_cut_export(offline, file):
    settings = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: argocd-cm\n"
    file.write_text(f"{settings}---\napiVersion: v1\nkind: Secret\nmetadata:\n  name: argo")
    offline.fails("restore", "seems cut short", src=str(file), plaintext=True)


def test_wrong_keys_are_refused_before_any_request(offline, file):
    key, other = pyrage.x25519.Identity.generate(), str(pyrage.x25519.Identity.generate())
    whole = pyrage.encrypt((FORMAT_1 / "plain.txt").read_bytes(), [key.to_public()])
    file.write_bytes(whole)
    task = {"src": str(file)}
    assert_hidden(offline.fails("restore", "not encrypted to this identity", **task, identity=other), other)
    assert_hidden(offline.fails("restore", "neither a private key", **task, identity=other[:-3]), other[:-3])
    offline.fails("restore", "Set 'identity'", **task, passphrase="made-up")
    offline.fails("restore", "is encrypted", **task, plaintext=True)
    for size in (40, len(whole) - 1):
        file.write_bytes(whole[:size])
        offline.fails("restore", "damaged or cut short", **task, identity=str(key))
    offline.fails("restore", "'plaintext: true'", src=str(FORMAT_1 / "plain.txt"), identity=other)
    offline.fails("restore", "passphrase is wrong", src=str(FORMAT_1 / "passphrase.age"), passphrase="made-up")


@pytest.mark.parametrize(
    "backup",
    [
        {"src": str(FORMAT_1 / "plain.txt"), "plaintext": True},
        {"src": str(FORMAT_1 / "passphrase.age"), "passphrase": PASSPHRASE},
    ],
    ids=["plain", "encrypted"],
)
def test_format_1_still_restores(run, hub, namespace, backup):
    assert len(run("restore", **backup, namespace=namespace)["created"]) == 9
    assert hub.secret("repo", namespace) == {"url": REPO, "password": GIT_PASSWORD}
    assert hub.get("ConfigMap", "argocd-cmd-params-cm", namespace)["data"] == {"server.insecure": "true"}
    assert hub.get("AppProject", "team", namespace)["status"]["jwtTokensByRole"]["ci"]["items"] == [TOKEN]
    restored = hub.get("Application", "app-1", namespace)
    assert (restored["metadata"]["finalizers"], restored["status"]) == ([FINALIZER], {"history": HISTORY})


def test_without_an_instance(run, hub):
    task = {"src": str(FORMAT_1 / "plain.txt"), "plaintext": True, "namespace": "not-installed"}
    predicted = run("restore", **task, check=True)
    assert predicted["changed"] and "no Argo CD instance yet" in predicted["warnings"][0]
    run.fails("restore", "gitops.argocd.install", **task)
    assert hub.get("Namespace", "not-installed") is None


def test_under_an_operator_from_an_upstream_install(run, operated):
    cluster, namespace = operated.cluster, operated.namespace
    cluster.load_crds("argocd")
    task = {**operated.options, "src": str(FORMAT_1 / "plain.txt"), "plaintext": True}
    run("restore", **task)
    spec = operated.resource()["spec"]
    assert spec["extraConfig"]["application.resourceTrackingMethod"] == "label"
    assert spec["cmdParams"] == {"server.insecure": "true"}
    operated.settle()
    assert cluster.get("ConfigMap", "argocd-cm", namespace)["data"]["application.resourceTrackingMethod"] == "label"
    rbac = cluster.get("ConfigMap", "argocd-rbac-cm", namespace)["data"]
    assert (rbac["policy.csv"], rbac["policy.default"]) == ("g, admins, role:admin\n", "")
    assert rbac["policy.team.csv"] == "g, team, role:readonly\n"
    assert cluster.secret("argocd-secret", namespace)["admin.password"]
    assert not run("restore", **task)["changed"]


def test_the_operator_alone_is_enough(run, operated, save):
    cluster, namespace, rebuilt = operated.cluster, operated.namespace, f"{operated.namespace}-b"
    cluster.load_crds("argocd")
    spec = {"resourceTrackingMethod": "label", "rbac": {"policy": "g, admins, role:admin"}, "extraConfig": {"a": "1"}}
    cluster.patch("ArgoCD", operated.name, namespace, {"spec": spec})
    populate(cluster, namespace, settings=False)
    operated.settle()
    task = {**save(**operated.options), "context": cluster.name, "namespace": rebuilt}
    with cluster.audit() as log:
        run.converges(cluster, "restore", **task)
    assert [request.resource for request in log.writes[:2]] == ["namespaces", "argocds"]
    assert cluster.get("ArgoCD", operated.name, rebuilt)["spec"] == operated.resource()["spec"]
    assert cluster.get("ConfigMap", "argocd-cm", rebuilt)["data"]["application.resourceTrackingMethod"] == "label"
    assert cluster.secret("example-cluster", rebuilt) == cluster.secret("example-cluster", namespace)
    old, new = (cluster.get("Secret", "argocd-secret", name)["data"] for name in (namespace, rebuilt))
    assert (old["admin.password"], old["server.secretkey"]) == (new["admin.password"], new["server.secretkey"])
    local = cluster.get("Secret", "example-default-cluster-config", rebuilt)
    assert base64.b64decode(local["data"]["namespaces"]).decode() == rebuilt
    assert contents(cluster, rebuilt, ["Application"]) == contents(cluster, namespace, ["Application"])
