from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import olm as lab_olm
from lab import wait_until
from lab.olm.catalog import COMMUNITY, OTHER, RED_HAT
from lab.operator.objects import new
from lab.values import at
from support.calls import Runner
from support.checks import assert_hidden
from support.operators import HOME, SHARED, approved, csvs, refused, running_env
from support.recipes import call_of, recipes

NAMESPACES = "ARGOCD_CLUSTER_CONFIG_NAMESPACES"
GROUP = "operators.coreos.com/v1/OperatorGroup"
DISABLE = {"DISABLE_DEFAULT_ARGOCD_INSTANCE": True}


def stored_env(cluster):
    return at(cluster.get("Subscription", COMMUNITY.name, SHARED), "spec.config.env")


def test_from_a_blank_cluster_to_an_instance(blank):
    run = Runner({"KUBECONFIG": str(blank.kubeconfig), "K8S_AUTH_CONTEXT": blank.name})
    tasks = {
        "subscription": {"cluster_scoped": True},
        "subscription_env": {"env": {"LOG_LEVEL": "info"}},
        "instance": {"spec": {"server": {"route": {"enabled": True}}}},
        "extra_config": {"settings": {"exec.enabled": True}},
    }
    with blank.audit() as log:
        for module, options in tasks.items():
            predicted = run(module, check=True, **options)
            assert predicted["changed"] and predicted["warnings"]
            assert not run(module, state="absent", **options)["changed"]
        assert run("instance_info")["instances"] == []
        run.fails("subscription", "has no Operator Lifecycle Manager", "upstream")
        run.fails("subscription_env", "has no Subscription", **tasks["subscription_env"])
        run.fails("instance", "has no Argo CD operator")
    assert log.writes == []

    lab_olm.start(blank, platform="kubernetes")
    expected = {"flavor": "community", "operator_namespace": "operators", "default_namespace": "argocd"}
    assert run("subscription", check=True).items() >= {**expected, "version": "0.18.0"}.items()
    assert run("subscription", cluster_scoped=True, wait=False).items() >= expected.items()
    run("instance")
    assert blank.get("ArgoCD", "argocd", "argocd")["status"]["phase"] == "Available"
    assert blank.get("ClusterRoleBinding", "argocd-argocd-argocd-application-controller")
    run.fails("instance", "has no Routes", "spec.server.ingress", **tasks["instance"])
    run.fails("instance", "not OpenShift", spec={"sso": {"provider": "dex", "dex": {"openShiftOAuth": True}}})


@pytest.mark.full
def test_every_recipe_in_order(olm, operate):
    cluster, steps = olm.cluster, recipes("guides/manage-the-operator.md")

    def follow(heading):
        calls = [call_of(task) for task in steps.pop(heading)]
        first = operate.converges(cluster, calls[0][0], **calls[0][1])
        return [first, *(operate(module, **options) for module, options in calls[1:])]

    installed, instance = follow("Install and pin")
    assert (installed["flavor"], installed["operator_namespace"]) == ("openshift-gitops", HOME)
    assert (installed["version"], installed["default_namespace"]) == ("1.19.0", "openshift-gitops")
    assert csvs(cluster) == {f"{RED_HAT.name}.v1.19.0": "Succeeded"}
    assert len(cluster.list("OperatorGroup", HOME)) == 1
    assert (instance["name"], instance["changed"]) == ("openshift-gitops", False)
    assert instance["resource"]["spec"]["sso"]["provider"] == "dex"

    assert follow("Upgrade")[0]["pending_version"] == "1.20.7"
    assert csvs(cluster) == {f"{RED_HAT.name}.v1.20.0": "Succeeded"}
    assert approved(cluster) == ["1.19.0", "1.20.0"]

    assert follow("Follow the channel again")[0]["version"] == "1.20.7"
    assert csvs(cluster) == {f"{RED_HAT.name}.v1.20.7": "Succeeded"}

    follow("Install from a mirror")
    assert cluster.get("CatalogSource", "mirror", "openshift-marketplace")["spec"]["image"].endswith(":v4.20")
    spec = cluster.get("Subscription", RED_HAT.name, HOME)["spec"]
    assert (spec["source"], spec["channel"], spec["installPlanApproval"]) == ("mirror", "gitops-1.20", "Automatic")

    added, removed = follow("Environment")
    assert added["cluster_config_namespaces"] == ["openshift-gitops", "platform-gitops"]
    assert removed["cluster_config_namespaces"] == ["openshift-gitops"]
    assert running_env(cluster, RED_HAT, HOME)[NAMESPACES] == "openshift-gitops"

    follow("Remove")
    assert cluster.list("ArgoCD") == cluster.list("Subscription") == []
    assert csvs(cluster) == {}
    assert steps == {}


def test_wrong_requests_fail_before_any_write(olm, operate):
    cluster = olm.cluster
    refused(operate, cluster, "subscription", "no channel 'stable'", "gitops-1.20", channel="stable")
    refused(operate, cluster, "subscription", "gitops-1.19 or latest", channel="gitops-1.20", version="1.19.1")
    refused(operate, cluster, "subscription", "1.20.1, 1.20.0", version="1.20.9")
    refused(operate, cluster, "subscription", "Did you mean 'redhat-operators'", source="redhat-operator")
    refused(operate, cluster, "subscription", "does not offer", source="community-operators")

    cluster.create(new(GROUP, "second", SHARED))
    refused(operate, cluster, "subscription", "global-operators, second", operator_namespace=SHARED)
    cluster.create(new(GROUP, "narrow", "default", spec={"targetNamespaces": ["default"]}))
    refused(operate, cluster, "subscription", "OperatorGroup default/narrow", operator_namespace="default")


def test_a_plan_with_other_operators_needs_consent(olm, operate):
    cluster = olm.cluster
    olm.subscribe(OTHER, installPlanApproval="Manual")
    operate.fails("subscription", "other-operator.v1.1.0", "approve_shared", flavor="community")
    refused(operate, cluster, "subscription", "other-operator.v1.1.0")
    assert csvs(cluster) == {}
    assert operate("subscription", approve_shared=True)["changed"]
    assert set(csvs(cluster)) == {"argocd-operator.v0.18.0", "other-operator.v1.1.0"}
    assert "holds back the upgrades of other-operator" in operate("subscription", approval="manual")["warnings"][0]


def test_a_leftover_csv_is_named_and_can_be_removed(olm, operate):
    cluster = olm.cluster
    operate("subscription", flavor="community")
    cluster.delete("Subscription", COMMUNITY.name, SHARED)
    refused(operate, cluster, "subscription", f"{SHARED}/argocd-operator.v0.18.0", "Delete it", flavor="community")
    operate.converges(cluster, "subscription", state="absent")
    assert csvs(cluster) == {}


def test_a_catalog_that_does_not_start_is_named(olm, operate):
    options = {"source": "mirror", "catalog_image": "registry.example.com/missing:1", "wait_timeout": 0}
    operate.fails("subscription", "CatalogSource openshift-marketplace/mirror", "image can be pulled", **options)
    assert olm.cluster.list("Subscription") == []


def test_a_resolution_error_ends_the_wait(olm, operate, impatient):
    """A user who may not read the catalog's packages gets no check of the version."""
    groups = ["", "apps", "argoproj.io", "operators.coreos.com", "rbac.authorization.k8s.io"]
    user = {"api_key": olm.cluster.token_for([{"apiGroups": groups, "resources": ["*"], "verbs": ["*"]}])}
    expected = ("cannot install the operator", "no operators found with name")
    operate.fails("subscription", *expected, flavor="community", version="0.17.7", **user)
    assert operate("subscription", version="0.17.0")["version"] == "0.17.0"


def test_a_lasting_resolution_error_fails_no_operator_that_runs(olm, operate, impatient):
    cluster = olm.cluster
    operate("subscription", flavor="community", source="mirror", catalog_image="registry.example.com/index:1")
    cluster.delete("CatalogSource", "mirror", olm.catalog_namespace)
    operate("subscription_env", env={"LOG_LEVEL": "info"})
    wait_until(lambda: "ResolutionFailed" in str(cluster.get("Subscription", COMMUNITY.name, SHARED)["status"]))

    result = operate("subscription", channel="alpha")
    assert not result["changed"]
    assert "reports ResolutionFailed" in result["warnings"][0]
    for module, level in (("subscription_env", "warn"), ("subscription", "debug")):
        assert "reports ResolutionFailed" in operate(module, env={"LOG_LEVEL": level})["warnings"][0]
        assert running_env(cluster)["LOG_LEVEL"] == level


def test_entries_without_a_value(community, operate):
    cluster = community.cluster
    cluster.api.apply(new("v1/ConfigMap", "operator", SHARED, data={"value": "team"}))
    source = {"configMapKeyRef": {"name": "operator", "key": "value"}}
    entries = [
        {"name": "A", "valueFrom": source},
        {"name": "B", "value": "1"},
        {"name": NAMESPACES, "valueFrom": source},
    ]
    cluster.patch("Subscription", COMMUNITY.name, SHARED, {"spec": {"config": {"env": entries}}})

    operate.converges(cluster, "subscription_env", env={"B": 2})
    assert stored_env(cluster) == [entries[0], {"name": "B", "value": "2"}, entries[2]]
    operate("subscription_env", env={"A": "text"})
    assert stored_env(cluster)[0] == {"name": "A", "value": "text"}
    for module in ("subscription", "subscription_env"):
        refused(operate, cluster, module, "kept elsewhere", cluster_config_namespaces=["team"])

    operate.converges(cluster, "subscription_env", env={"A": "any", "B": None}, state="absent")
    assert list(running_env(cluster)) == [NAMESPACES]


def test_ten_writers_lose_no_edit(community, operate):
    def write(number):
        return operate("subscription_env", env={f"V{number}": number}, cluster_config_namespaces=[f"team-{number}"])

    with ThreadPoolExecutor(10) as pool:
        assert all(result["changed"] for result in pool.map(write, range(10)))
    env = {entry["name"]: entry["value"] for entry in stored_env(community.cluster)}
    assert sorted(env.pop(NAMESPACES).split(",")) == [f"team-{number}" for number in range(10)]
    assert env == {f"V{number}": str(number) for number in range(10)}


def test_cluster_scope_is_in_effect_when_the_task_ends(operated, operate):
    cluster, role = operated.cluster, f"example-{operated.namespace}-argocd-application-controller"
    with operated.olm.pods.paused():
        operate.fails("subscription", "Gave up", "Deployment", cluster_scoped=True, wait_timeout=0)
    operate("subscription_env", cluster_config_namespaces=[operated.namespace], state="absent")
    assert operate("subscription", cluster_scoped=True)["default_namespace"] == operated.namespace
    assert cluster.get("ClusterRole", role)
    operate("subscription_env", cluster_config_namespaces=[operated.namespace], state="absent")
    assert cluster.get("ClusterRole", role) is None


def test_a_proxy_password_is_not_shown(community, operate):
    result = operate("subscription_env", check=True, env={"HTTPS_PROXY": "http://bot:pr0xy-secret@127.0.0.1:9"})
    assert result["changed"] and "Set HTTP_PROXY, NO_PROXY too" in result["warnings"][0]
    assert_hidden(result, "pr0xy-secret")


def test_red_hats_default_instance_is_guarded(olm, operate):
    cluster, disable = olm.cluster, {"DISABLE_DEFAULT_ARGOCD_INSTANCE": "TRUE"}
    with olm.operator.loop.paused():
        operate("subscription", namespace="team", cluster_scoped=True)
        assert running_env(cluster, RED_HAT, HOME)[NAMESPACES] == "openshift-gitops,team"
        operate.fails("instance", "Red Hat's operator to create", wait=False, wait_timeout=0)
        assert cluster.list("ArgoCD") == []
    adopted = operate("instance", spec={"resourceTrackingMethod": "label"})["resource"]["spec"]
    assert adopted["server"]["route"]["enabled"] and adopted["resourceTrackingMethod"] == "label"

    refused(operate, cluster, "instance", "cannot share its namespace", name="mine")
    refused(operate, cluster, "instance", "GitopsService", spec={"nodePlacement": {"nodeSelector": {"a": "b"}}})
    refused(operate, cluster, "instance", "would create", "DISABLE_DEFAULT_ARGOCD_INSTANCE", state="absent")
    for module in ("subscription", "subscription_env"):
        refused(operate, cluster, module, "confirm: openshift-gitops", env=disable)
    application = {"name": "shop", "repo": "https://git.example.com/a.git", "path": "a", "dest_name": "in-cluster"}
    operate("application", **application, cascade=True)
    refused(operate, cluster, "subscription_env", "openshift-gitops/shop", env=disable, confirm="openshift-gitops")

    operate("application", **application, cascade=False)
    operate("subscription_env", env=disable, confirm="openshift-gitops")
    assert cluster.list("ArgoCD") == []
    assert not operate("subscription_env", env=disable)["changed"]
    operate.fails("instance", "whoever creates it", namespace="openshift-gitops", name="openshift-gitops")


@pytest.mark.full
def test_a_new_subscription_waits_for_the_default_instance_to_go(olm, operate):
    cluster = olm.cluster
    operate("subscription")
    operate("instance")
    operate("subscription", state="absent")
    with olm.operator.loop.paused():
        operate.fails(
            "subscription", "to delete ArgoCD", env=DISABLE, confirm="openshift-gitops", wait_timeout=olm.seconds
        )
    operate("subscription", state="absent")
    operate("subscription", env=DISABLE, confirm="openshift-gitops")
    assert cluster.list("ArgoCD") == []


def test_the_default_instance_does_not_come_beside_another(olm, operate):
    cluster = olm.cluster
    operate("subscription", env=DISABLE)
    operate("instance", namespace="openshift-gitops", name="mine")
    for module in ("subscription", "subscription_env"):
        for value in (None, False):
            env = dict.fromkeys(DISABLE, value)
            refused(operate, cluster, module, "beside ArgoCD openshift-gitops/mine", env=env)
    operate("subscription", state="absent")
    refused(operate, cluster, "subscription", "beside ArgoCD openshift-gitops/mine")


def test_the_default_instance_keeps_its_resources(olm, operate):
    cluster = olm.cluster
    operate("subscription")
    before = operate("instance")["resource"]["spec"]
    for spec in ({"repo": {"resources": None}}, {"controller": None}, {"sso": {"dex": {"resources": None}}}):
        refused(operate, cluster, "instance", "resources back", spec=spec)

    options = {"spec": {"server": {"route": {"enabled": True}}, "applicationSet": {}}, "strategy": "replace"}
    operate.converges(cluster, "instance", **options)
    operate("extra_config", settings={"exec.enabled": True})
    operate("instance", **options)
    assert not operate("instance", **options)["changed"]
    after = cluster.get("ArgoCD", "openshift-gitops", "openshift-gitops")["spec"]
    assert "sso" not in after
    for section in ("applicationSet", "controller", "grafana", "ha", "redis", "repo", "server"):
        assert after[section]["resources"] == before[section]["resources"]


def test_a_removed_proxy_variable_that_olm_injects_again(community, operate):
    cluster, proxy = community.cluster, "http://127.0.0.1:9"
    operate("subscription_env", env={"HTTP_PROXY": proxy, "NO_PROXY": "127.0.0.1"})
    cluster.create(new("config.openshift.io/v1/Proxy", "cluster"))
    try:
        cluster.api.patch("Proxy", "cluster", None, {"status": {"httpProxy": proxy}}, "status")
        operate.converges(cluster, "subscription_env", env={"HTTP_PROXY": None, "NO_PROXY": None}, wait_timeout=90)
        assert running_env(cluster).items() & {("HTTP_PROXY", proxy), ("NO_PROXY", "127.0.0.1")} == {
            ("HTTP_PROXY", proxy)
        }
    finally:
        cluster.delete("Proxy", "cluster")


def test_a_variable_from_what_is_absent_fails_before_the_write(community, operate):
    cluster = community.cluster
    cluster.api.apply(new("v1/Secret", "present", SHARED, stringData={"token": "t0ken-value"}))
    for name, key, lack in (("absent", "token", "does not exist"), ("present", "other", "has no key 'other'")):
        env = {"TOKEN": {"valueFrom": {"secretKeyRef": {"name": name, "key": key}}}}
        for module in ("subscription", "subscription_env"):
            with cluster.audit() as log:
                assert lack in operate(module, check=True, env=env)["warnings"][0]
                operate.fails(module, f"Secret {SHARED}/{name}", lack, env=env)
            assert log.writes == []
    env = {
        "TOKEN": {"valueFrom": {"secretKeyRef": {"name": "present", "key": "token"}}},
        "OTHER": {"valueFrom": {"secretKeyRef": {"name": "absent", "key": "token", "optional": True}}},
    }
    assert_hidden(operate.converges(cluster, "subscription_env", env=env), "t0ken-value")


def test_a_stuck_pods_own_reason_is_named(community, operate, impatient):
    cluster = community.cluster
    entry = {"name": "TOKEN", "valueFrom": {"secretKeyRef": {"name": "absent", "key": "token"}}}
    cluster.patch("Subscription", COMMUNITY.name, SHARED, {"spec": {"config": {"env": [entry]}}})
    wait_until(lambda: cluster.list("Pod", SHARED), "the stuck pod")
    failed = operate.fails("subscription", "CreateContainerConfigError", 'secret "absent" not found', wait_timeout=90)
    assert "Gave up" not in failed["msg"]
    operate.fails("subscription_env", "five minutes", '"absent" not found', env={"TOKEN": None}, wait_timeout=0)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"version": 1.2}, "Quote it"),
        ({"version": "1.20"}, "not a whole version"),
        ({"version": "1.20.0", "approval": "automatic"}, "needs manual approval"),
        ({"catalog_image": "registry.example.com/index:1"}, "needs 'source'"),
        ({"env": {"A B": "c"}}, "not a variable's name"),
        ({"env": {"A": {"value": "b"}}}, "only 'valueFrom'"),
        ({"cluster_config_namespaces": ["a,b"]}, "not a namespace name"),
        ({"env": {NAMESPACES: "a"}, "cluster_scoped": True}, "Keep one"),
    ],
)
def test_bad_options_need_no_cluster(offline, options, expected):
    offline.fails("subscription", expected, **options)
