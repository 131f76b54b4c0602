"""A restore under an operator ends with an instance that works."""

import base64
import hmac
import json

import pytest
import yaml

from lab import wait_until
from lab.argocd import serve
from lab.programs import real_program
from support.backups import accepts, application, resource, saved
from support.manifests import labelled

DEX = "connectors:\n  - {type: mockCallback, id: mock, name: Mock}\n"
OPENSHIFT = "connectors:\n  - {type: openshift, id: openshift, config: {clientSecret: $oidc.dex.clientSecret}}\n"


@pytest.fixture
def cluster(operated):
    operated.cluster.load_crds("argocd")
    return operated.cluster


def export(folder, settings, *objects):
    documents = [labelled("v1", "ConfigMap", "argocd-cm", data=settings), *objects]
    (folder / "export.yaml").write_text("".join(f"{yaml.safe_dump(document)}---\n" for document in documents))
    return {"src": str(folder / "export.yaml"), "plaintext": True}


def test_an_instance_with_its_own_certificate(run, operated, cluster, tmp_path):
    certificate, key = cluster.client_certificate("argocd.example.com", [])
    route = {"enabled": True, "tls": {"termination": "reencrypt", "externalCertificate": {"name": "public-tls"}}}
    tls = [{"name": "public-tls", "certificate": certificate, "key": key}]
    run("instance", **operated.options, spec={"server": {"route": route}}, tls_secrets=tls)
    rebuilt = f"{operated.namespace}-b"
    run("restore", **saved(run, tmp_path, **operated.options), context=cluster.name, namespace=rebuilt)
    assert cluster.get("Secret", "public-tls", rebuilt)["type"] == "kubernetes.io/tls"
    assert cluster.get("ArgoCD", operated.name, rebuilt)["status"]["phase"] == "Available"


def test_an_instance_that_cannot_start_fails_the_restore(run, operated, cluster, tmp_path):
    spec = {"server": {"host": "argocd.invalid", "route": {"enabled": True}}}
    argocd = {**resource("ArgoCD", operated.name, None, spec), "apiVersion": "argoproj.io/v1beta1"}
    backup = export(tmp_path, {}, argocd, application("shop", None))
    run.fails("restore", "Another route has this host", **backup, **operated.options, wait_timeout=60)
    assert cluster.get("Application", "shop", operated.namespace)


def verifies(cluster, namespace, token):
    data = cluster.secret("argocd-secret", namespace)
    content, _dot, signature = token.rpartition(".")
    expected = hmac.digest(data["server.secretkey"].encode(), content.encode(), "sha256")
    claims = json.loads(base64.urlsafe_b64decode(content.split(".")[1] + "=="))
    listed = [entry["id"] for entry in json.loads(data["accounts.ci.tokens"])]
    return base64.urlsafe_b64decode(signature + "==") == expected and claims["jti"] in listed


def test_the_tokens_of_local_users_work(run, operated, cluster, tmp_path):
    namespace, rebuilt = operated.namespace, f"{operated.namespace}-b"
    run("instance", **operated.options, spec={"localUsers": [{"name": "ci"}]})
    cluster.create(application("shop", namespace))
    wait_until(lambda: "accounts.ci.tokens" in cluster.secret("argocd-secret", namespace), "the token")
    task = {**saved(run, tmp_path, **operated.options), "context": cluster.name, "namespace": rebuilt}
    run.converges(cluster, "restore", **task)
    tokens = [cluster.secret("ci-local-user", name)["apiToken"] for name in (rebuilt, namespace)]
    assert [verifies(cluster, rebuilt, token) for token in tokens] == [True, True]

    if real_program("LAB_ARGOCD"):
        service = serve(cluster, rebuilt)
        service.update(rebuilt)
        address = service.controller.instances[rebuilt].start_server("server")
        assert [accepts(address, token) for token in (*tokens, tokens[0][:-8])] == [True, True, False]
        service.controller.stop(rebuilt)


def test_an_upstream_export_with_dex(run, operated, cluster, tmp_path):
    run("instance", **operated.options, spec={"oidcConfig": "name: old\nissuer: https://login.example.com\n"})
    backup = export(tmp_path, {"dex.config": DEX, "admin.enabled": "false", "url": "https://argocd.example.com"})
    run.converges(cluster, "restore", **backup, **operated.options)
    assert cluster.get("Deployment", f"{operated.name}-dex-server", operated.namespace)
    operated.settle()
    settings = cluster.get("ConfigMap", "argocd-cm", operated.namespace)["data"]
    assert (settings["dex.config"], settings["admin.enabled"], settings["oidc.config"]) == (DEX, "false", "")


@pytest.mark.parametrize(
    ("settings", "message"),
    [({"dex.config": OPENSHIFT}, "through OpenShift"), ({"oidc.config": "clientSecret: $sso:key"}, "'key' of Secret")],
)
def test_a_restore_that_locks_everybody_out_fails_first(run, hub, namespace, tmp_path, settings, message):
    backup = export(tmp_path, {**settings, "admin.enabled": "false"})
    with hub.audit() as log:
        run.fails("restore", "Nobody could log in", message, **backup, namespace=namespace)
    assert log.writes == []
    assert message in run("restore", **export(tmp_path, settings), namespace=namespace)["warnings"][0]


def test_upstream_parameters_and_controllers_come_into_effect(run, operated, cluster, tmp_path):
    parameters = {"applicationsetcontroller.policy": "create-update", "server.insecure": "true", "redis.server": "x:1"}
    template = {"metadata": {}, "spec": application("shop", None)["spec"]}
    objects = [
        labelled("v1", "ConfigMap", "argocd-cmd-params-cm", data=parameters),
        labelled("v1", "ConfigMap", "argocd-notifications-cm", data={"service.slack": "token: $slack"}),
        resource("ApplicationSet", "fleet", None, {"generators": [], "template": template}),
    ]
    run.converges(cluster, "restore", **export(tmp_path, {}, *objects), **operated.options)

    def container(suffix):
        workload = cluster.get("Deployment", f"{operated.name}-{suffix}", operated.namespace)
        return workload["spec"]["template"]["spec"]["containers"][0]

    policy = {"name": "ARGOCD_APPLICATIONSET_CONTROLLER_POLICY", "value": "create-update"}
    assert policy in container("applicationset-controller")["env"]
    assert "--insecure" in container("server")["command"]
    assert container("notifications-controller")
    (configuration,) = cluster.list("NotificationsConfiguration", operated.namespace)
    assert configuration["spec"]["services"] == {"service.slack": "token: $slack"}
