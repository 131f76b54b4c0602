import secrets

import pytest

from support import helm
from support.checks import assert_hidden
from support.manifests import workload

MAP = "argocd-cmd-params-cm"
# As a Helm release names them.
CONTROLLER, SERVER, REPO = "cd-argocd-application-controller", "cd-argocd-server", "cd-argocd-repo-server"
READ = {
    CONTROLLER: ["application.namespaces", "controller.status.processors", "controller.log.level", "otlp.headers"],
    SERVER: ["application.namespaces", "server.insecure", "server.rootpath", "server.brand.new"],
    REPO: ["reposerver.git.request.timeout"],
}


def variable(key):
    source = {"configMapKeyRef": {"name": MAP, "key": key, "optional": True}}
    return {"name": key.upper().replace(".", "_"), "valueFrom": source}


@pytest.fixture
def task(hub, namespace):
    """Options for an instance whose workloads read READ. No pod runs there."""
    for name, keys in READ.items():
        obj = workload(
            "StatefulSet" if name == CONTROLLER else "Deployment", name, "registry.example.com/argocd:v3.5.1"
        )
        pod = obj["spec"]["template"]["spec"]
        pod["containers"][0]["env"] = [variable(key) for key in keys]
        if name == SERVER:
            pod["containers"][0]["args"] = ["--rootpath=/cd"]
            items = [{"key": "server.profile.enabled", "path": "profiler.enabled"}]
            pod["volumes"] = [{"name": "params", "configMap": {"name": MAP, "items": items}}]
        hub.create({**obj, "metadata": {**obj["metadata"], "namespace": namespace}})
    return {"namespace": namespace, "wait": False}


def stored(cluster, namespace):
    return cluster.get("ConfigMap", MAP, namespace).get("data") or {}


def generations(cluster, namespace):
    found = cluster.list("Deployment", namespace) + cluster.list("StatefulSet", namespace)
    return {obj["metadata"]["name"]: obj["metadata"]["generation"] for obj in found}


def test_only_the_readers_of_a_changed_key_restart(run, hub, namespace, task):
    hub.patch("ConfigMap", MAP, namespace, {"data": {"theirs": "1"}})
    params = {"application.namespaces": ["a", "b-*"], "server.insecure": "yes", "server.brand.new": 3}
    assert run.converges(hub, "cmd_params", params=params, **task)["restarted"] == [CONTROLLER, SERVER]
    expected = {"theirs": "1", "application.namespaces": "a,b-*", "server.insecure": "true", "server.brand.new": "3"}
    assert stored(hub, namespace) == expected
    assert generations(hub, namespace) == {CONTROLLER: 2, SERVER: 2, REPO: 1}

    result = run.converges(hub, "cmd_params", params={**params, "reposerver.git.request.timeout": 30}, **task)
    assert (result["changed_keys"], result["restarted"]) == (["reposerver.git.request.timeout"], [REPO])
    assert stored(hub, namespace)["reposerver.git.request.timeout"] == "30s"
    assert run.converges(hub, "cmd_params", params={"server.profile.enabled": True}, **task)["restarted"] == []

    result = run.converges(hub, "cmd_params", params={"server.insecure": 1, "theirs": 1}, state="absent", **task)
    assert result["restarted"] == [SERVER]
    assert not {"server.insecure", "theirs"} & stored(hub, namespace).keys()
    assert generations(hub, namespace) == {CONTROLLER: 2, SERVER: 3, REPO: 2}


@pytest.mark.parametrize("value", [50, None])
def test_a_restart_stays_owed(run, hub, namespace, task, value):
    hub.patch("ConfigMap", MAP, namespace, {"data": {"controller.status.processors": "30"}})
    params = {"controller.status.processors": value}
    for _ in range(2):
        result = run("cmd_params", params=params, restart=False, **task)
        assert result["restart_needed"]
        assert CONTROLLER in result["warnings"][0]
    assert generations(hub, namespace)[CONTROLLER] == 1
    assert run.converges(hub, "cmd_params", params=params, **task)["restarted"] == [CONTROLLER]
    run.fails("cmd_params", "rollout of StatefulSet", params=params, namespace=namespace, wait_timeout=0)


def test_restarts_for_settings_and_for_parameters_do_not_undo_each_other(run, hub, namespace, task):
    labels = {"app.kubernetes.io/name": "argocd-application-controller"}
    hub.patch("StatefulSet", CONTROLLER, namespace, {"metadata": {"labels": labels}})
    for for_settings, for_parameters in (([CONTROLLER, REPO], [CONTROLLER]), ([], [])):
        assert run("extra_config", settings={"timeout.reconciliation": 60}, **task)["restarted"] == for_settings
        assert run("cmd_params", params={"controller.log.level": "warn"}, **task)["restarted"] == for_parameters


def test_values_that_were_found_cost_no_write(run, hub, namespace, task):
    found = {"server.insecure": "True", "application.namespaces": "a, b", "otlp.address": "", "redis.db": "1"}
    hub.patch("ConfigMap", MAP, namespace, {"data": found})
    with hub.audit() as log:
        result = run("cmd_params", namespace=namespace, params={**found, "application.namespaces": ["a", "b"]})
    assert (result["changed"], result["unread_keys"], log.writes) == (False, ["redis.db"], [])
    assert "No workload" in result["warnings"][0]


def test_a_key_without_effect_is_refused(run, hub, task):
    with hub.audit() as log:
        run.fails("cmd_params", "No workload", "'hydrator.enabled'", params={"hydrator.enabled": True}, **task)
        run.fails("cmd_params", "Did you mean 'server.brand.new'", params={"server.brand.nw": 1}, **task)
        run.fails("cmd_params", SERVER, "wins over", params={"server.insecure": True, "server.rootpath": "/a"}, **task)
        run.fails("cmd_params", "has no Argo CD instance", params={"server.insecure": True}, namespace="default")
    assert log.writes == []


def test_a_collectors_login_is_not_shown(run, hub, namespace, task):
    results = [run("cmd_params", params={"otlp.headers": {"x-team": f"hush-{n}-value"}}, **task) for n in (1, 2)]
    assert stored(hub, namespace) == {"otlp.headers": "x-team=hush-2-value"}
    assert_hidden(results, "hush-1-value", "hush-2-value")


@pytest.mark.skipif(helm.CHART == helm.SMALL_CHART, reason="needs LAB_CHART")
def test_a_helm_upgrade_undoes_neither_a_value_nor_its_restart(run, hub):
    task = {"namespace": f"chart-{secrets.token_hex(4)}", "wait": False}
    helm.install(hub, task["namespace"])
    run.fails("cmd_params", "Helm release", "configs.params", params={"server.log.level": "warn"}, **task)
    task["params"] = {"application.namespaces": "team-*"}
    readers = ["prod-argocd-application-controller", "prod-argocd-notifications-controller", "prod-argocd-server"]
    assert run.converges(hub, "cmd_params", **task)["restarted"] == readers
    helm.install(hub, task["namespace"])
    assert not run("cmd_params", **task)["changed"]


def container(operated, kind, suffix):
    found = operated.cluster.get(kind, f"example-{suffix}", operated.namespace)
    assert found["status"]["observedGeneration"] == found["metadata"]["generation"]
    own = found["spec"]["template"]["spec"]["containers"][0]
    return " ".join(own["command"]), {entry["name"]: entry.get("value") for entry in own.get("env", [])}


def test_parameters_take_effect_under_an_operator(operated, operate):
    cluster, namespace = operated.cluster, operated.namespace
    operate("instance", spec={"repo": {"env": [{"name": "OWN", "value": "1"}]}, "applicationSet": {}})
    before = generations(cluster, namespace)
    params = {
        "controller.status.processors": 5,
        "controller.resource.health.persist": False,
        "reposerver.git.request.timeout": 30,
        "applicationsetcontroller.log.format": "json",
        "applicationsetcontroller.policy": "create-only",
        "server.profile.enabled": True,
        "server.log.level": "info",
    }
    restarted = ["example-application-controller", "example-applicationset-controller", "example-repo-server"]
    assert operate.converges(cluster, "cmd_params", params=params)["restarted"] == restarted
    assert (
        sorted(name for name, number in generations(cluster, namespace).items() if number != before[name]) == restarted
    )
    command, env = container(operated, "StatefulSet", "application-controller")
    assert "--status-processors 5" in command
    assert "--persist-resource-health" not in command
    command, env = container(operated, "Deployment", "applicationset-controller")
    assert "--logformat json" in command
    assert env["ARGOCD_APPLICATIONSET_CONTROLLER_POLICY"] == "create-only"
    command, env = container(operated, "Deployment", "repo-server")
    assert env.items() >= {"OWN": "1", "ARGOCD_GIT_REQUEST_TIMEOUT": "30s"}.items()
    assert stored(cluster, namespace)["server.profile.enabled"] == "true"

    assert operate.converges(cluster, "cmd_params", params=params, state="absent")["restarted"] == restarted
    command, env = container(operated, "StatefulSet", "application-controller")
    assert "--status-processors 20" in command
    assert "--persist-resource-health" in command
    assert operated.resource()["spec"]["repo"]["env"] == [{"name": "OWN", "value": "1"}]
    assert "server.profile.enabled" not in stored(cluster, namespace)


def test_what_an_operator_would_not_follow(operated, operate):
    spec = {"server": {"extraCommandArgs": ["--rootpath", "/cd"]}, "sourceNamespaces": ["a"]}
    operate("instance", spec=spec, wait=False)
    refused = [
        ("application.namespaces", "b", "spec.sourceNamespaces"),
        ("application.namespaces", None, "spec.sourceNamespaces"),
        ("redis.server", "cache:6379", "spec.redis.remote"),
        ("dexserver.log.level", "warn", "no workload reads"),
        ("notificationscontroller.log.level", "warn", "Enable spec.notifications"),
        ("server.rootpath", "/a", "spec.server.extraCommandArgs"),
        ("server.log.level", "trace", "would ignore"),
        ("server.glob.cache.size", 5, "ARGOCD_SERVER_GLOB_CACHE_SIZE"),
    ]
    with operated.cluster.audit() as log:
        for key, value, expected in refused:
            operate.fails("cmd_params", expected, params={key: value})
        operate.fails("cmd_params", "Drop 'restart: false'", params={"server.insecure": True}, restart=False)
        same = {"application.namespaces": "a", "server.insecure": False, "applicationsetcontroller.policy": None}
        assert not operate("cmd_params", params=same)["changed"]
    assert log.writes == []


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("server.insecrue", True, "Did you mean 'server.insecure'"),
        ("Controller.Status_Processors", 5, "Did you mean 'controller.status.processors'"),
        ("timeout.reconciliation", "60s", "gitops.argocd.extra_config"),
        ("policy.csv", "", "gitops.argocd.user_rbac"),
        ("server", {"insecure": True}, "with its dots"),
        ("server.insecure", "maybe", "true or false"),
        ("server.log.level", "verbose", "cannot be 'verbose'"),
        ("controller.status.processors", "ten", "whole number"),
        ("reposerver.git.request.timeout", "soon", "not a duration"),
        ("server.rootpath", ["a"], "must be text"),
        ("application.namespaces", ["a,kube-system"], "would split it"),
        ("a b", "c", "cannot be a key"),
    ],
)
def test_a_bad_value_fails_before_any_request(offline, key, value, expected):
    offline.fails("cmd_params", expected, params={key: value})
