import pytest
import yaml

from lab import pki, wait_until
from lab.instance import settings as upstream_settings
from lab.operator.objects import new
from lab.values import at
from support.checks import assert_hidden
from support.recipes import call_of, recipes

RECIPES = recipes("guides/configure-argo-cd.md")
CERTIFICATE, KEY = pki.Authority("docs").issue("argocd.apps.example.com")
VARIABLES = {"argocd_public_certificate": CERTIFICATE, "vault_public_key": KEY, "vault_keycloak_secret": "kc-s3cret-9"}


class Effects:
    """What the operator made of the instance, read with the independent client."""

    def __init__(self, operated):
        self.operated = operated

    def get(self, kind, name):
        return self.operated.cluster.get(kind, name, self.operated.namespace)

    def setting(self, key):
        return self.get("ConfigMap", "argocd-cm")["data"].get(key)

    def workload(self, suffix):
        kind = "StatefulSet" if suffix in ("application-controller", "redis-ha-server") else "Deployment"
        workload = self.get(kind, f"example-{suffix}")
        assert workload["status"]["observedGeneration"] == workload["metadata"]["generation"]
        assert workload["status"]["updatedReplicas"] == workload["spec"]["replicas"]
        return workload

    def container(self, suffix):
        return self.workload(suffix)["spec"]["template"]["spec"]["containers"][0]

    def ingress(self, suffix):
        return self.get("networking.k8s.io/v1/Ingress", f"example-{suffix}")


@pytest.fixture
def effects(operated):
    return Effects(operated)


def route(effects, result):
    spec = effects.get("Route", "example-server")["spec"]
    assert (spec["host"], spec["tls"]["termination"]) == ("argocd.apps.example.com", "reencrypt")
    assert effects.setting("url") == result["url"] == "https://argocd.apps.example.com"
    assert effects.operated.cluster.secret("argocd-public", effects.operated.namespace)["tls.key"] == KEY


def ingress(effects, result):
    server = effects.ingress("server")
    assert server["spec"]["ingressClassName"] == "nginx"
    assert server["metadata"]["annotations"]["cert-manager.io/cluster-issuer"] == "letsencrypt"
    assert effects.ingress("grpc")["spec"]["rules"][0]["host"] == "grpc.argocd.example.com"


def scaling(effects, result):
    counts = {"application-controller": 3, "repo-server": 2, "redis-ha-server": 3}
    assert {suffix: effects.workload(suffix)["spec"]["replicas"] for suffix in counts} == counts
    assert effects.get("Deployment", "example-redis") is None
    assert effects.get("HorizontalPodAutoscaler", "example-server")["spec"]["maxReplicas"] == 3


def resources(effects, result):
    assert effects.container("application-controller")["resources"]["requests"] == {"cpu": "500m", "memory": "2Gi"}
    assert {"name": "ARGOCD_GIT_ATTEMPTS_COUNT", "value": "3"} in effects.container("repo-server")["env"]


def image(effects, result):
    stated = call_of(RECIPES["Images by digest"][0])[1]["spec"]["image"]
    assert {effects.container(suffix)["image"] for suffix in ("server", "application-controller")} == {stated}


def metrics(effects, result):
    assert effects.operated.resource()["spec"]["prometheus"]["enabled"]
    assert "no Prometheus operator" in result["warnings"][0]


def openshift_login(effects, result):
    host = effects.get("Route", "example-server")["spec"]["host"]
    connector = yaml.safe_load(effects.setting("dex.config"))["connectors"][0]
    assert connector["config"]["redirectURI"] == result["redirect_uri"] == f"https://{host}/api/dex/callback"
    assert effects.workload("dex-server")


def oidc_login(effects, result):
    assert yaml.safe_load(effects.setting("oidc.config"))["clientSecret"] == "$argocd-sso:keycloak"
    assert effects.get("Secret", "argocd-sso")["metadata"]["labels"] == {"app.kubernetes.io/part-of": "argocd"}
    assert effects.operated.cluster.secret("argocd-sso", effects.operated.namespace) == {"keycloak": "kc-s3cret-9"}
    assert result["redirect_uri"] == "https://argocd.apps.example.com/auth/callback"
    assert "warnings" not in result


def customizations(effects, result):
    assert effects.setting("application.resourceTrackingMethod") == "annotation+label"
    assert "obj.status.ready" in effects.setting("resource.customizations.health.example.com_Database")
    assert "/spec/replicas" in effects.setting("resource.customizations.ignoreDifferences.apps_Deployment")
    assert yaml.safe_load(effects.setting("resource.exclusions"))[0]["kinds"] == ["TaskRun", "PipelineRun"]


def settings(effects, result):
    assert (effects.setting("exec.enabled"), effects.setting("timeout.reconciliation")) == ("true", "300s")
    assert result["restarted"] == ["example-application-controller"]
    template = effects.workload("application-controller")["spec"]["template"]
    assert "gitops.argocd/restarted-for" in template["metadata"]["annotations"]


def parameters(effects, result):
    controller = effects.container("application-controller")
    command = controller["command"]
    assert command[command.index("--status-processors") + 1] == "50"
    assert {"name": "ARGOCD_APPLICATION_CONTROLLER_SERVER_SIDE_DIFF", "value": "true"} in controller["env"]


OUTCOMES = {
    "Route": route,
    "Ingress and gRPC": ingress,
    "High availability, autoscaling and sharding": scaling,
    "Resources, proxy and other env": resources,
    "Images by digest": image,
    "Metrics": metrics,
    "Login with OpenShift": openshift_login,
    "Login with OIDC": oidc_login,
    "Health checks, ignored differences, exclusions and tracking": customizations,
    "Settings": settings,
    "Command parameters": parameters,
}


@pytest.mark.parametrize("heading", RECIPES)
def test_recipe(heading, operated, operate, effects):
    (task,) = RECIPES[heading]
    module, options = call_of(task, VARIABLES)
    result = operate.converges(operated.cluster, module, **options)
    OUTCOMES[heading](effects, result)
    assert_hidden(result, "kc-s3cret-9", KEY.splitlines()[1])
    if operated.real:
        operated.settle()
        assert not operate(module, **options)["changed"]
        OUTCOMES[heading](effects, result)


@pytest.mark.parametrize("strategy", ["merge", "replace"])
def test_the_operators_rewrite_of_a_new_spec_is_no_change(community, operate, strategy):
    controller = {"appSync": "5m", "resources": {"limits": {"cpu": 2, "memory": "2048Mi"}}}
    spec = {"disableAdmin": False, "server": {"insecure": False}, "controller": controller, "applicationSet": {}}
    namespace = f"new-{strategy}"
    result = operate.converges(community.cluster, "instance", namespace=namespace, spec=spec, strategy=strategy)
    assert (result["name"], result["resource"]["status"]["phase"]) == ("argocd", "Available")
    assert community.cluster.get("Deployment", "argocd-applicationset-controller", namespace)


def test_an_old_phase_ends_no_wait(operated, operate):
    spec = {"server": {"env": [{"name": "A", "value": "b"}]}}
    with operated.olm.pods.paused():
        operate.fails("instance", "Gave up", "example-server", spec=spec, wait_timeout=1)
        assert operated.resource()["status"]["phase"] == "Available"
    assert not operate("instance", spec=spec)["changed"]
    assert {"name": "A", "value": "b"} in Effects(operated).container("server")["env"]


def test_removed_fields_are_gone_when_the_task_ends(operated, operate, effects):
    spec = {
        "server": {"route": {"enabled": True}, "env": [{"name": "A", "value": "b"}]},
        "sso": {"provider": "dex", "dex": {"openShiftOAuth": True}},
        "resourceHealthChecks": [{"kind": "Pod", "check": "return {}"}],
        "notifications": {"enabled": True, "logLevel": "debug"},
        "applicationSet": {},
    }
    operate("instance", spec=spec, strategy="apply")
    operate("extra_config", settings={"exec.enabled": True})
    operate("instance", spec={"oidcConfig": {"issuer": "https://sso.example.com"}}, strategy="apply")
    assert effects.get("Route", "example-server") is None
    for suffix in ("dex-server", "applicationset-controller"):
        assert effects.get("Deployment", f"example-{suffix}") is None
    assert effects.setting("resource.customizations.health.Pod") is None
    assert "A" not in [entry["name"] for entry in effects.container("server").get("env", [])]
    assert effects.setting("exec.enabled") == "true"


def test_the_grpc_ingress_follows_a_change(operated, operate, effects):
    for host in ("one.example.com", "two.example.com"):
        operate("instance", spec={"server": {"grpc": {"host": host, "ingress": {"enabled": True}}}})
        assert effects.ingress("grpc")["spec"]["rules"][0]["host"] == host


def test_a_known_outcome_ends_the_wait_and_an_old_one_does_not(operated, operate, impatient):
    operate.fails("instance", "do not start", spec={"repo": {"image": "registry.example.com/missing:1"}})
    operate("instance", spec={"repo": {"image": None, "version": None}})
    operate.fails("instance", "router refuses", spec={"server": {"host": "a.invalid", "route": {"enabled": True}}})
    operate("instance", spec={"server": {"host": "a.example.com"}})


def test_the_operators_error_is_reported(operated, operate, monkeypatch):
    monkeypatch.setattr("ansible_collections.gitops.argocd.plugins.module_utils._kube.waiting.NEW_ERROR_SECONDS", 1)
    tls = {"termination": "edge", "externalCertificate": {"name": "absent"}}
    spec = {"server": {"route": {"enabled": True, "tls": tls}}}
    operate.fails("instance", "cannot reconcile", '"absent" not found', spec=spec)
    assert '"absent" not found' in operate("instance_info")["instances"][0]["error"]
    monkeypatch.undo()
    operate("instance", spec={"server": {"route": {"tls": None}}})


def test_faults_fail_before_any_write(operated, operate):
    cluster, secrets = operated.cluster, {"client": "s3cret-value"}
    with cluster.audit() as log:
        for namespace in (operated.namespace, "not-created"):
            typo = {"namespace": namespace, "spec": {"server": {"hots": "a"}}, "sso_secrets": secrets}
            assert_hidden(operate.fails("instance", "spec.server.hots", "'host'", **typo), "s3cret-value")
        operate.fails("instance", "'provider: dex'", spec={"sso": {"dex": {"openShiftOAuth": True}}})
        operate.fails("instance", "cannot share its namespace", name="second")
        operate.fails("instance", "too long", namespace="not-created", name="a" * 38)
    assert log.writes == []


def test_warnings(operated, operate):
    def warnings(spec):
        return " ".join(operate("instance", check=True, spec=spec).get("warnings", []))

    assert "has no effect" in warnings({"applicationInstanceLabelKey": "a/b"})
    assert warnings({"applicationInstanceLabelKey": "a/b", "resourceTrackingMethod": "annotation+label"}) == ""
    assert "until ArgoCD" in warnings({"sourceNamespaces": ["team-*"]})
    assert "gitops.argocd.trust" in warnings({"initialSSHKnownHosts": {"keys": "host key"}})
    assert "logins will fail" in warnings({"oidcConfig": {"clientSecret": "$absent:key"}})
    inline = operate("instance", check=True, spec={"oidcConfig": {"clientSecret": "inline-s3cret"}})
    assert "sso_secrets" in inline["warnings"][0] and "no public address" in inline["warnings"][1]
    assert_hidden(inline, "inline-s3cret")


def test_a_removed_policy_ends(operated, operate):
    operate("instance", spec={"rbac": {"policy": "g, former-admins, role:admin", "defaultPolicy": "role:admin"}})
    operate.converges(operated.cluster, "instance", spec={"rbac": {"policy": None, "defaultPolicy": None}})
    rbac = operated.cluster.get("ConfigMap", "argocd-rbac-cm", operated.namespace)["data"]
    assert (rbac["policy.csv"], rbac["policy.default"]) == ("", "")


def test_a_dex_config_that_no_dex_reads_is_refused(operated, operate):
    settings = {"dex.config": {"connectors": [{"type": "mockCallback", "id": "mock", "name": "Mock"}]}}
    operate.fails("instance", "spec.sso.dex.config", spec={"extraConfig": settings})
    assert not operated.resource()["spec"].get("extraConfig")


def test_deleting_strands_no_application(operated, operate):
    cluster = operated.cluster
    application = {"name": "shop", "repo": "https://git.example.com/a.git", "path": "a", "dest_name": "in-cluster"}
    operate("application", **application, cascade=True)
    operate.fails("instance", f"{operated.namespace}/shop", "cascade: false", state="absent")
    operate("application", **application, cascade=False)
    assert not operate("instance", name="other", state="absent")["changed"]
    operate.converges(cluster, "instance", namespace=operated.namespace, state="absent")
    assert operated.resource() is None
    wait_until(lambda: cluster.get("Deployment", "example-server", operated.namespace) is None)


def test_info_and_an_upstream_install_beside_it(operated, operate):
    cluster, upstream = operated.cluster, f"upstream-{operated.namespace}"
    cluster.create(new("v1/Namespace", upstream))
    for obj in upstream_settings(upstream):
        cluster.create(obj)
    try:
        ours, theirs = operate("instance_info")["instances"]
        assert (ours["name"], ours["method"], ours["phase"]) == ("example", "operator", "Available")
        assert (at(ours, "operator.version"), ours["cluster_scoped"]) == ("0.18.0", False)
        assert ours["workloads"]["example-server"] and ours["tracking_method"] == "annotation"
        assert (theirs["namespace"], theirs["method"], theirs["resource"]) == (upstream, "upstream", None)
        assert operate("instance_info", name="example")["instances"] == [ours]
        assert operate("instance_info", selector="app.kubernetes.io/name=argocd-cm")["instances"] == [theirs]
        operate.fails("instance", "no operator manages", namespace=upstream)
        operate.fails("subscription", "several namespaces", cluster_scoped=True)
    finally:
        cluster.delete("ConfigMap", "argocd-cm", upstream)


def test_a_policy_that_argo_cd_could_not_load_fails_before_any_request(offline):
    offline.fails("instance", "ine 2", namespace="argocd", spec={"rbac": {"policy": "g, ops, role:admin\np, a, b"}})


def test_a_damaged_tls_key_fails_before_any_request(offline, operated):
    certificate, key = operated.cluster.client_certificate("argocd.example.com", [])
    lines = key.splitlines()
    secret = {"name": "public", "certificate": certificate, "key": "\n".join([lines[0], *lines[2:]])}
    offline.fails("instance", "The key of public is damaged", namespace="argocd", tls_secrets=[secret])
