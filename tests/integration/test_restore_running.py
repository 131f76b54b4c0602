"""A restore into an instance that has moved on since the backup."""

import base64
import json

import pytest

from lab import wait_until
from support.backups import (
    FINALIZER,
    REPO,
    SECRET_TYPE,
    TOKEN,
    accepts,
    application,
    new_instance,
    owner_of,
    populate,
    resource,
    saved,
    secret,
    workload,
)
from support.clusters import status_with, token_of
from support.manifests import as_yaml, labelled, release

LATER = {"iat": 1800000000, "id": "later"}


def set_data(cluster, name, namespace, data):
    encoded = {key: value and base64.b64encode(value.encode()).decode() for key, value in data.items()}
    cluster.patch("Secret", name, namespace, {"data": encoded})


def test_replaced_and_revoked_credentials_stay_so(run, hub, namespace, tmp_path):
    populate(hub, namespace)
    accounts = {"accounts.ci": "apiKey", "accounts.bot": "apiKey"}
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": accounts})
    set_data(hub, "argocd-secret", namespace, {"accounts.ci.tokens": json.dumps([TOKEN]), "admin.password": "old"})
    backup = saved(run, tmp_path, namespace=namespace)

    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"accounts.bot.enabled": "false", "help.chatText": None}})
    rotated = {"admin.password": "new", "server.secretkey": "new"}
    set_data(hub, "argocd-secret", namespace, {"accounts.ci.tokens": None, **rotated})
    set_data(hub, "repo", namespace, {"password": None, "sshPrivateKey": "new", "insecure": "true"})
    set_data(hub, "sso", namespace, {"clientSecret": "new"})
    set_data(hub, "argocd-notifications-secret", namespace, {"chat": None})
    issued = {"spec": {"roles": [{"name": "ci", "jwtTokens": [LATER]}], "description": "edited"}}
    hub.patch("AppProject", "team", namespace, {**issued, "status": {"jwtTokensByRole": {"ci": {"items": [LATER]}}}})

    result = run.converges(hub, "restore", **backup, namespace=namespace)
    project, settings = hub.get("AppProject", "team", namespace), hub.get("ConfigMap", "argocd-cm", namespace)["data"]
    assert project["spec"] == {"roles": [{"name": "ci", "jwtTokens": [LATER]}]}
    assert project["status"]["jwtTokensByRole"] == {"ci": {"items": [LATER]}}
    assert hub.secret("argocd-secret", namespace) == rotated
    assert hub.secret("repo", namespace) == {"url": REPO, "sshPrivateKey": "new"}
    assert hub.secret("sso", namespace) == {"clientSecret": "new"}
    assert hub.secret("argocd-notifications-secret", namespace)["chat"]
    assert settings["accounts.bot.enabled"] == "false" and settings["help.chatText"]
    kept = [name.rpartition("/")[2] for name in result["kept_objects"]]
    assert kept == ["argocd-cm", "argocd-secret", "repo", "sso", "team"]

    hub.delete("AppProject", "team", namespace)
    run("restore", **backup, namespace=namespace)
    assert hub.get("AppProject", "team", namespace)["spec"] == {"roles": [{"name": "ci"}]}
    run.converges(hub, "restore", **backup, namespace=namespace, replace_credentials=True)
    assert hub.secret("argocd-secret", namespace)["admin.password"] == "old"
    assert hub.get("AppProject", "team", namespace)["spec"]["roles"][0]["jwtTokens"] == [TOKEN]


def test_a_new_instance_keeps_its_logins_and_gets_the_tokens(run, hub, namespace, tmp_path):
    populate(hub, namespace)
    backup, new = saved(run, tmp_path, namespace=namespace), new_instance(hub)
    set_data(hub, "argocd-secret", new, {"server.secretkey": "made up at the first start"})
    hub.create(secret("made-by-site", new, {SECRET_TYPE: "repository"}, url=REPO, password="newer"))
    hub.create(resource("AppProject", "team", new, {"roles": [{"name": "ci"}]}))
    run.converges(hub, "restore", **backup, namespace=new)
    hub.api.delete("ConfigMap", "argocd-cm", new)
    assert hub.secret("made-by-site", new)["password"] == "newer"
    assert hub.secret("argocd-secret", new) == hub.secret("argocd-secret", namespace)
    assert hub.get("AppProject", "team", new)["status"]["jwtTokensByRole"]["ci"]["items"] == [TOKEN]


def test_the_cluster_token_that_works_is_the_one_that_stays(run, hub, namespace, target, tmp_path):
    cluster = {"namespace": namespace, "name": "pro", "target": {"context": target.name}}
    run("cluster", **cluster, labels={"env": "pro"})
    first = saved(run, tmp_path, namespace=namespace)
    run("cluster", **cluster, labels={"env": "old"}, rotate="always")
    working = token_of(hub, namespace)
    run.converges(hub, "restore", **first, namespace=namespace)
    (stored,) = hub.list("Secret", namespace, "env=pro")
    assert token_of(hub, namespace) == working
    assert status_with(target, working, "/api/v1/namespaces") == 200

    second, name = saved(run, tmp_path, namespace=namespace), stored["metadata"]["name"]
    set_data(hub, name, namespace, {"config": hub.secret(name, namespace)["config"].replace(working, "made-up")})
    run.converges(hub, "restore", **second, namespace=namespace)
    assert token_of(hub, namespace) == working


def test_the_real_server_refuses_revoked_tokens_after_a_restore(run, hub, real_argocd, tmp_path):
    namespace, server = real_argocd.namespace, real_argocd.api_server()
    run("project", namespace=namespace, name="team", spec={"roles": [{"name": "ci"}]})
    run("account", namespace=namespace, name="ci", capabilities=["apiKey"])
    wait_until(lambda: "ci" in real_argocd.cli("account", "list"), "the account", 60)

    def issue(name):
        role = real_argocd.cli("proj", "role", "create-token", "team", "ci", "--id", name, "--token-only")
        return role.strip(), real_argocd.cli("account", "generate-token", "--account", "ci", "--id", name).strip()

    def accepted(tokens):
        return [accepts(server.address, token) for token in tokens]

    revoked = issue("revoked")
    wait_until(lambda: accepted(revoked) == [True, True], "the tokens to work", 60)
    backup = saved(run, tmp_path, namespace=namespace)
    (entry,) = hub.get("AppProject", "team", namespace)["spec"]["roles"][0]["jwtTokens"]
    real_argocd.cli("proj", "role", "delete-token", "team", "ci", str(entry["iat"]))
    real_argocd.cli("account", "delete-token", "--account", "ci", "revoked")
    wait_until(lambda: accepted(revoked) == [False, False], "the revocation", 60)
    working = issue("working")

    real_argocd.cli("proj", "set", "team", "--description", "edited")
    run("restore", **backup, namespace=namespace)
    wait_until(lambda: "edited" not in server.cli("proj", "get", "team"), "the restored project", 60)
    assert accepted([*revoked, *working]) == [False, False, True, True]


@pytest.fixture
def installed(run, shared_olm, upstream, tmp_path):
    """The options of an upstream install whose pods start."""
    where = {"context": upstream["context"], "namespace": upstream["namespace"]}
    key = {"name": "KEY", "valueFrom": {"configMapKeyRef": {"name": "argocd-cm", "key": "timeout.reconciliation"}}}
    extra = [
        *(labelled("v1", "ConfigMap", f"argocd-{name}-cm") for name in ("cmd-params", "gpg-keys")),
        workload("Deployment", "applicationset-controller", where["namespace"]),
        workload("Deployment", "repo-server", where["namespace"], env=[key]),
    ]
    (tmp_path / "install.yaml").write_text(as_yaml([*release(namespaced=True), *extra]))
    run("upstream_install", **where, src=str(tmp_path / "install.yaml"))
    populate(shared_olm.cluster, where["namespace"])
    return where


def test_command_parameters_are_in_effect_before_applications_are_written(run, shared_olm, installed, tmp_path):
    cluster, namespace = shared_olm.cluster, installed["namespace"]
    task = {**saved(run, tmp_path, **installed), **installed}
    cluster.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": {"server.insecure": None}})
    cluster.delete("Application", "app-0", namespace)
    cluster.delete("ApplicationSet", "fleet", namespace)
    name = "argocd-applicationset-controller"

    def set_image(image):
        containers = [{"name": "main", "image": image}]
        cluster.api.patch("Deployment", name, namespace, {"spec": {"template": {"spec": {"containers": containers}}}})

    set_image("missing")
    run.fails("restore", name, "do not start", **task)
    assert cluster.get("Application", "app-0", namespace) is None
    assert cluster.get("ApplicationSet", "fleet", namespace) is None
    workloads = [*cluster.list("Deployment", namespace), *cluster.list("StatefulSet", namespace)]
    untouched = [obj for obj in workloads if "annotations" not in obj["spec"]["template"]["metadata"]]
    assert [obj["metadata"]["name"] for obj in untouched] == ["argocd-redis"]

    set_image("mended")
    assert run.converges(cluster, "restore", **task)["restarted"] == []
    assert cluster.get("ApplicationSet", "fleet", namespace)


def test_a_restart_is_still_made_after_an_interruption(run, shared_olm, installed, tmp_path):
    cluster, namespace = shared_olm.cluster, installed["namespace"]
    task = {**saved(run, tmp_path, **installed), **installed}
    cluster.patch("ConfigMap", "argocd-cm", namespace, {"data": {"timeout.reconciliation": "1s"}})
    cluster.delete("Secret", "repo", namespace)
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "patch"]}]
    run.fails("restore", "Grant that right", "stay paused", **task, api_key=cluster.token_for(rules, namespace))
    assert cluster.get("ConfigMap", "argocd-cm", namespace)["data"]["timeout.reconciliation"] == "120s"

    result = run.converges(cluster, "restore", **task)
    assert result["restarted"] == ["argocd-application-controller", "argocd-repo-server"]
    assert cluster.get("ApplicationSet", "fleet", namespace)["spec"]["generators"] == [{"list": {"elements": []}}]


def register(hub, namespace, name, **labels):
    data = {"name": name, "server": f"{hub.server}/{name}", "config": "{}"}
    hub.create(secret(name, namespace, {SECRET_TYPE: "cluster", **labels}, **data))


def fleet(namespace, git, env):
    destination = {"server": "{{server}}", "namespace": "shop"}
    spec = {"project": "default", "source": {"repoURL": git.url, "path": "shop"}, "destination": destination}
    generators = [{"clusters": {"selector": {"matchLabels": {"env": env}}}}]
    template = {"metadata": {"name": "shop-{{name}}"}, "spec": spec}
    return resource("ApplicationSet", "fleet", namespace, {"generators": generators, "template": template})


def generated(hub, namespace):
    found = hub.list("Application", namespace)
    living = [obj["metadata"] for obj in found if "deletionTimestamp" not in obj["metadata"]]
    return {metadata["name"]: metadata["uid"] for metadata in living}


def test_no_set_sees_half_restored_clusters(run, hub, namespace, argocd, git, tmp_path):
    register(hub, namespace, "one", env="old")
    hub.create(fleet(namespace, git, "old"))
    backup = saved(run, tmp_path, namespace=namespace)

    namespace = argocd.namespace
    register(hub, namespace, "one", env="new")
    hub.create(fleet(namespace, git, "new"))
    before = wait_until(lambda: generated(hub, namespace), "the Application")
    hub.patch("AppProject", "default", namespace, {"spec": {"description": "edited"}})

    # This user's run stops between the clusters and the sets.
    rules = [
        {"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]},
        {"apiGroups": ["*"], "resources": ["secrets", "applicationsets"], "verbs": ["*"]},
    ]
    run.fails("restore", "Grant that right", **backup, namespace=namespace, api_key=hub.token_for(rules))
    assert hub.get("Secret", "one", namespace)["metadata"]["labels"]["env"] == "old"
    refresh = "argocd.argoproj.io/application-set-refresh"
    hub.patch("ApplicationSet", "fleet", namespace, {"metadata": {"annotations": {refresh: "true"}}})

    def conditions():
        found = hub.get("ApplicationSet", "fleet", namespace)["status"]["conditions"]
        return {item["type"]: item["status"] for item in found}

    wait_until(lambda: conditions()["ErrorOccurred"] == "True" or not generated(hub, namespace), "the set's pass")
    assert generated(hub, namespace) == before

    run("restore", **backup, namespace=namespace)
    wait_until(lambda: conditions()["ErrorOccurred"] == "False", "the set to resume")
    assert generated(hub, namespace) == before


EVERY_ENV = [{"clusters": {"selector": {"matchExpressions": [{"key": "env", "operator": "Exists"}]}}}]


@pytest.mark.parametrize(
    ("kind", "name", "patch"),
    [
        ("Secret", "two", {"metadata": {"labels": {"env": "pro"}}}),
        ("ApplicationSet", "fleet", {"spec": {"generators": EVERY_ENV}}),
    ],
    ids=["by-label", "by-selector"],
)
def test_a_set_that_gained_a_cluster_needs_consent(run, hub, argocd, git, tmp_path, kind, name, patch):
    namespace = argocd.namespace
    register(hub, namespace, "one", env="pro")
    register(hub, namespace, "two", env="pre")
    hub.create(fleet(namespace, git, "pro"))
    wait_until(lambda: generated(hub, namespace), "the Application")
    task = {**saved(run, tmp_path, namespace=namespace), "namespace": namespace}

    hub.patch(kind, name, namespace, patch)
    wait_until(lambda: "shop-two" in generated(hub, namespace), "the second Application")
    with hub.audit() as log:
        for check in (True, False):
            run.fails("restore", "shop-two", "cascade: true", **task, check=check)
        run.fails("restore", "'max_deletions' is 0", **task, cascade=True, max_deletions=0)
    assert log.writes == []
    assert run("restore", **task, cascade=True)["deleted"] == ["shop-two"]
    wait_until(lambda: list(generated(hub, namespace)) == ["shop-one"], "the deletion", 30)


def test_a_policy_that_goes_needs_consent_for_what_it_held_back(run, hub, namespace, git, tmp_path):
    appset = hub.create(fleet(namespace, git, "pro"))
    backup = saved(run, tmp_path, namespace=namespace)
    policy = {"applicationsetcontroller.policy": "create-update"}
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": policy})
    hub.create(
        application("left", namespace, metadata={"ownerReferences": [owner_of(appset)], "finalizers": [FINALIZER]})
    )
    run.fails("restore", "left", "cascade: true", **backup, namespace=namespace)
