from concurrent.futures import ThreadPoolExecutor

import pytest

from lab.operator.objects import new
from support.checks import assert_hidden
from support.manifests import CONTROLLER, workload

EXCLUSIONS = "# kept as it is\n-   apiGroups: [ 'a.example.com' ]\r\n    kinds: [Job]  "


def in_effect(cluster, namespace):
    return cluster.get("ConfigMap", "argocd-cm", namespace).get("data") or {}


def test_settings_last_under_an_operator(operated, operate):
    cluster, namespace = operated.cluster, operated.namespace
    settings = {"resource.exclusions": EXCLUSIONS, "accounts.ci": ["apiKey", "login"], "admin.enabled": True}
    assert operate.converges(cluster, "extra_config", settings=settings)["changed_keys"] == sorted(settings)
    stored = {"resource.exclusions": EXCLUSIONS, "accounts.ci": "apiKey,login", "admin.enabled": "true"}
    assert in_effect(cluster, namespace).items() >= stored.items()
    operated.settle()
    assert in_effect(cluster, namespace).items() >= stored.items()

    # admin.enabled falls back to the value that it had, which must not be waited out.
    operate.converges(cluster, "extra_config", settings=settings, state="absent")
    assert "accounts.ci" not in in_effect(cluster, namespace)
    assert not operated.resource()["spec"].get("extraConfig")


def test_ten_writers_lose_no_edit(operated, operate):
    with ThreadPoolExecutor(10) as pool:
        results = list(pool.map(lambda number: operate("extra_config", settings={f"k{number}": number}), range(10)))
    assert all(result["changed"] for result in results)
    expected = {f"k{number}": str(number) for number in range(10)}
    assert operated.resource()["spec"]["extraConfig"] == expected
    assert in_effect(operated.cluster, operated.namespace).items() >= expected.items()


def test_what_an_operator_would_not_follow(operated, operate):
    def warnings(settings):
        return " ".join(operate("extra_config", check=True, settings=settings).get("warnings", []))

    operate.fails("extra_config", "ARGOCD_RECONCILIATION_JITTER", settings={"timeout.reconciliation.jitter": 30})
    assert "has no effect" in warnings({"application.instanceLabelKey": "a/b"})
    assert warnings({"application.instanceLabelKey": "a/b", "application.resourceTrackingMethod": "label"}) == ""
    operate.fails("extra_config", "Did you mean 'example'", instance="exampel", settings={"a": "b"})
    operate("instance", spec={"sso": {"provider": "dex", "dex": {"openShiftOAuth": True}}}, wait=False)
    operate.fails("extra_config", "logs in through OpenShift", settings={"dex.config": {"connectors": []}})


def test_an_upstream_install_keeps_other_keys(run, hub, namespace):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"theirs": "1", "old": "2"}})
    options = {
        "settings": {"old": None, "oidc.config": {"clientSecret": "$argocd-sso:client"}},
        "sso_secrets": {"client": "s3cret-value"},
    }
    result = run.converges(hub, "extra_config", namespace=namespace, **options)
    assert in_effect(hub, namespace) == {"theirs": "1", "oidc.config": "clientSecret: $argocd-sso:client\n"}
    assert hub.secret("argocd-sso", namespace) == {"client": "s3cret-value"}
    assert_hidden(result, "s3cret-value")
    with hub.audit() as log:
        run.fails("extra_config", "'default' has no Argo CD instance", namespace="default", **options)
    assert log.writes == []


def test_a_restart_is_named_and_made_once(run, hub, namespace):
    labels = {"app.kubernetes.io/name": "argocd-application-controller", "app.kubernetes.io/part-of": "argocd"}
    pod = {"containers": [{"name": "controller", "image": "registry.example.com/argocd:v2.14.21"}]}
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    name = "argocd-application-controller"
    hub.create(new("apps/v1/StatefulSet", name, namespace, metadata={"labels": labels}, spec=spec))
    task = {"namespace": namespace, "settings": {"timeout.reconciliation": "2m", "application.instanceLabelKey": "a/b"}}

    result = run("extra_config", **task, restart=False)
    assert result["restart_needed"]
    assert [warning[:37] for warning in result["warnings"]] == ["Argo CD reads timeout.reconciliation "]
    assert run.converges(hub, "extra_config", **task, restart=True, wait=False)["restarted"] == [name]
    assert hub.get("StatefulSet", name, namespace)["metadata"]["generation"] == 2
    run.fails("extra_config", f"rollout of StatefulSet {namespace}/{name}", **task, restart=True, wait_timeout=0)


def test_a_changed_setting_is_brought_into_effect(run, hub, namespace):
    controller = workload("StatefulSet", CONTROLLER, "registry.example.com/argocd:v3.5.1")
    hub.create({**controller, "metadata": {**controller["metadata"], "namespace": namespace}})
    task = {"namespace": namespace, "settings": {"cluster.inClusterEnabled": False}, "wait": False}
    assert run.converges(hub, "extra_config", **task)["restarted"] == [CONTROLLER]
    assert hub.get("StatefulSet", CONTROLLER, namespace)["metadata"]["generation"] == 2

    legacy = {"repository.credentials": [{"url": "https://git.example.com"}]}
    run.fails("extra_config", "Argo CD 3 ignores", "template: true", namespace=namespace, settings=legacy)
    assert "repository.credentials" not in in_effect(hub, namespace)


def test_values_are_stored_as_argo_cd_reads_them(run, hub, namespace):
    forms = {
        "application.sync.impersonation.enabled": ("True", "true"),
        "application.sync.impersonation.enforced": ("False", "false"),
        "helm.enable": ("1", "true"),
        "exec.enabled": ("true\n", "true"),
        "exec.shells": ("bash, sh", "bash,sh"),
        "users.session.duration": ("1h30m", "90m"),
        "webhook.refresh.jitter": (30, "30s"),
        "timeout.reconciliation": ("1m30s", "1m30s"),
        "timeout.hard.reconciliation": ("1d12h", "36h"),
        "ui.bannercontent": ("True ", "True "),
    }
    run.converges(hub, "extra_config", namespace=namespace, settings={key: pair[0] for key, pair in forms.items()})
    assert in_effect(hub, namespace) == {key: pair[1] for key, pair in forms.items()}


def test_a_misplaced_key_can_be_removed(run, hub, namespace):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"application.namespaces": "team-*"}})
    run.converges(hub, "extra_config", namespace=namespace, settings={"application.namespaces": None})
    assert in_effect(hub, namespace) == {}


def test_dex_settings_need_an_operator_that_runs_dex(operated, operate):
    dex = {"connectors": [{"type": "github", "id": "github", "name": "GitHub"}]}
    operate.fails("extra_config", "runs no Dex", "spec.sso", settings={"dex.config": dex, "admin.enabled": False})
    assert not operated.resource()["spec"].get("extraConfig")

    operate("instance", spec={"sso": {"provider": "dex", "dex": {"config": {"connectors": []}}}})
    operate("extra_config", settings={"dex.config": dex})
    assert "github" in in_effect(operated.cluster, operated.namespace)["dex.config"]
    assert operated.cluster.get("Deployment", "example-dex-server", operated.namespace)


@pytest.mark.parametrize(("module", "holder"), [("extra_config", "settings"), ("cmd_params", "params")])
def test_an_option_among_the_keys_is_refused(offline, module, holder):
    offline.fails(module, f"Put the keys under '{holder}:'", **{holder: {"ignore_owner": True}})


def test_a_login_that_could_not_work_is_refused(run, hub, namespace):
    oidc = {"oidc.config": {"issuer": "https://sso.example.com", "clientSecret": "$argocd-sso:clinet"}}
    run.fails(
        "extra_config", "Did you mean 'client'", namespace=namespace, settings=oidc, sso_secrets={"client": "s3cr"}
    )
    assert in_effect(hub, namespace) == {}

    run("extra_config", namespace=namespace, settings=oidc, sso_secrets={"clinet": "s3cr"})
    dex = {"dex.config": {"connectors": []}}
    run.fails("extra_config", "in place of 'dex.config'", namespace=namespace, settings=dex)
    run("extra_config", namespace=namespace, settings={**dex, "oidc.config": None})
    assert list(in_effect(hub, namespace)) == ["dex.config"]


@pytest.mark.parametrize(
    ("key", "value", "expected"),
    [
        ("resource.exclusions", "- apiGroups: [a.example.com]\n    kinds: [Job]", "line 2: invalid YAML"),
        ("resource.exclusions", "apiGroups: [a]", "line 1: the value must be a list"),
        ("resource.inclusions", "- apiGroups: [a]\n  kinds: Job", "line 2: 'kinds' must be a list"),
        ("resource.exclusions", "- apiGroups: [a]\n\n  kind: [Job]", "line 3: Argo CD would ignore the field 'kind'"),
        ("resource.customizations.ignoreDifferences.all", "- /spec", "must be a map"),
        ("resource.customizations.helth.Pod", "return {}", "Did you mean 'health'"),
        ("resource.customizations.health.*.io_Pod", "return {}", "wildcards"),
        ("resource.customizations.health.Pod", {"a": "b"}, "must be text"),
        ("dex.config", "connectors:\n  type: github", "line 1: 'connectors' must be a list"),
        ("application.resourceTrackingMethod", "annotations", "Did you mean 'annotation'"),
        ("application.instancelabelkey", "a", "Did you mean 'application.instanceLabelKey'"),
        ("accounts.ci.enabled", "yes", "true or false"),
        ("timeout.reconciliation", "180", "not a duration"),
        ("users.session.duration", "1500ms", "fraction of a second"),
        ("users.session.duration", "9" * 20 + "h", "not a duration"),
        ("resource.respectRBAC", "true", "normal, strict"),
        ("server.maxPodLogsToRender", "ten", "whole number"),
        ("accounts.ci", "apikey", "Did you mean 'apiKey'"),
        ("url", "argocd.example.com", "https://"),
        ("application.namespaces", "team-*", "spec.sourceNamespaces"),
        ("server.insecure", True, "argocd-cmd-params-cm"),
        ("reposerver.parallelism.limit", 4, "argocd-cmd-params-cm"),
        ("policy.csv", "g, a, role:admin", "user_rbac"),
        ("webhook.github.secret", "s3cret", "argocd-secret"),
        ("installationID", 1.10, "Quote it"),
    ],
)
def test_a_bad_value_fails_before_any_request(offline, key, value, expected):
    offline.fails("extra_config", key, expected, settings={key: value})
    offline.fails("instance", key, expected, spec={"extraConfig": {key: value}})
