import base64
import ssl

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._features.install import sources as download

from lab import pki
from lab.operator import pods
from support.checks import assert_hidden
from support.manifests import CONTROLLER, SETTINGS, Mirror, as_yaml, labelled, release, workload

MODULE = "upstream_install"


@pytest.fixture
def cluster(shared_olm):
    return shared_olm.cluster


@pytest.fixture
def stored(cluster, upstream):
    return lambda kind, name: cluster.get(kind, name, upstream["namespace"])


@pytest.fixture
def from_file(upstream, tmp_path):
    def write(text, encoding="utf-8"):
        (tmp_path / "install.yaml").write_bytes(text.encode(encoding))
        return {**upstream, "version": None, "src": str(tmp_path / "install.yaml"), "wait": False}

    return write


def pod_of(found):
    return found["spec"]["template"]["spec"]


def bound_namespaces(cluster):
    return [subject["namespace"] for subject in cluster.get("ClusterRoleBinding", CONTROLLER)["subjects"]]


def test_from_a_blank_cluster(run, blank, mirror, tmp_path):
    pods.start(blank)
    options = {"context": blank.name, "base_url": mirror.url, "version": "1.0.0"}
    run.fails(MODULE, "no Routes", "'ingress'", **options, route={})
    run.fails(MODULE, "no Argo CD CRDs", **options, crds=False)

    with blank.audit() as log:
        result = run.converges(blank, MODULE, **options, variant="namespaced")
    assert result["namespace"] == "argocd"
    order = list(dict.fromkeys(request.resource for request in log.writes))
    assert order[:2] == ["namespaces", "customresourcedefinitions"]
    assert set(order[-2:]) == {"deployments", "statefulsets"}
    assert blank.get("CustomResourceDefinition", "applicationsets.argoproj.io")
    assert blank.get("ClusterRoleBinding", CONTROLLER) is None
    server = blank.get("Deployment", "argocd-server", "argocd")
    assert server["status"]["availableReplicas"] == 1
    assert pod_of(server)["securityContext"]["runAsUser"] == 999

    assert not run(MODULE, **options)["changed"], "an omitted variant must stay namespaced"


@pytest.mark.full
def test_the_real_manifests_in_another_namespace(run, blank, shared):
    pods.start(blank)
    where = {"context": blank.name, "namespace": "gitops"}
    options = {**where, "src": str(shared / "manifests/argo-cd-v3.5.1/install.yaml")}
    assert run(MODULE, **options)["changed"]
    for name in (CONTROLLER, "argocd-server", "argocd-applicationset-controller"):
        assert [subject["namespace"] for subject in blank.get("ClusterRoleBinding", name)["subjects"]] == ["gitops"]
    assert len(blank.list("Deployment", "gitops")) == 6

    blank.patch("ConfigMap", "argocd-cm", "gitops", {"data": {"resource.exclusions": "[]"}})
    with blank.audit() as log:
        assert not run(MODULE, **options)["changed"]
    assert log.writes == []


def test_an_upgrade_undoes_no_setting(run, cluster, upstream, mirror, stored):
    namespace = upstream["namespace"]
    mirror.publish("v1.0.0", settings={"changed": "1", "removed": "1", "untouched": "1", "dropped": "1"})
    run(MODULE, **upstream, wait=False)
    mine = {
        "argocd-cm": {"changed": "mine", "removed": None, "added": "mine", "new-too": "mine"},
        "argocd-rbac-cm": {"policy.csv": "g, admins, role:admin"},
        "argocd-ssh-known-hosts-cm": {"ssh_known_hosts": "mine.example.com key\n"},
    }
    for name, data in mine.items():
        cluster.patch("ConfigMap", name, namespace, {"data": data})
    cluster.patch("Secret", "argocd-secret", namespace, {"stringData": {"admin.password": "a-hash"}})
    cluster.patch("Deployment", "argocd-server", namespace, {"spec": {"replicas": 3}})
    assert not run(MODULE, **upstream, wait=False)["changed"]

    newer = dict.fromkeys(("changed", "removed", "untouched", "new", "new-too"), "2")
    mirror.publish("v2.0.0", settings=newer, hosts="git.example.com key-2\n")
    run.converges(cluster, MODULE, **{**upstream, "version": "v2.0.0"})
    expected = {"changed": "mine", "added": "mine", "new-too": "mine", "untouched": "2", "new": "2"}
    assert stored("ConfigMap", "argocd-cm")["data"] == expected
    for name in ("argocd-rbac-cm", "argocd-ssh-known-hosts-cm"):
        assert stored("ConfigMap", name)["data"] == mine[name]
    assert cluster.secret("argocd-secret", namespace) == {"admin.password": "a-hash"}
    server = stored("Deployment", "argocd-server")
    assert pod_of(server)["containers"][0]["image"].endswith(":v2.0.0")
    assert server["status"]["observedGeneration"] == server["metadata"]["generation"]
    assert server["status"]["updatedReplicas"] == 3


def test_an_upgrade_removes_only_what_is_safe(run, cluster, upstream, mirror, stored):
    old = [workload("Deployment", "argocd-old", "old:1"), labelled("v1", "Secret", "argocd-old")]
    mirror.publish("v0.9.0", extra=old)
    upstream["wait"] = False
    run(MODULE, **{**upstream, "version": "v0.9.0"}, variant="ha")
    foreign = labelled("v1", "ServiceAccount", "foreign")
    cluster.create({**foreign, "metadata": {**foreign["metadata"], "namespace": upstream["namespace"]}})

    run(MODULE, **upstream, prune=False)
    assert stored("Deployment", "argocd-old")
    result = run.converges(cluster, MODULE, **upstream)
    assert stored("Deployment", "argocd-old") is None
    assert stored("Secret", "argocd-old") and "argocd-old" in result["warnings"][0]
    assert stored("ServiceAccount", "foreign")
    assert stored("StatefulSet", "argocd-redis-ha-server"), "an omitted variant must keep HA"

    run(MODULE, **upstream, variant="namespaced")
    assert stored("StatefulSet", "argocd-redis-ha-server") is None
    assert cluster.get("ClusterRoleBinding", CONTROLLER) is None
    assert cluster.get("ClusterRole", CONTROLLER) is None


def test_two_instances_share_the_bindings(run, cluster, upstream):
    first = {**upstream, "wait": False}
    second = {**first, "namespace": f"{upstream['namespace']}-b"}
    run(MODULE, **first)
    assert bound_namespaces(cluster) == [first["namespace"]]
    run(MODULE, **second)
    assert bound_namespaces(cluster) == [first["namespace"], second["namespace"]]
    assert not run(MODULE, **first)["changed"]

    run(MODULE, **second, variant="namespaced")
    assert bound_namespaces(cluster) == [first["namespace"]]
    assert cluster.get("ClusterRole", CONTROLLER)


def test_images_and_openshift_users(run, upstream, stored):
    digest = "sha256:" + "a" * 64
    images = {
        "registry.example.com": "unused.example.com",
        "registry.example.com/argoproj/argocd": f"mirror.example.com/argocd@{digest}",
        "cache.example.com:5000": "mirror.example.com:8443",
    }
    run.fails(MODULE, "Did you mean", **upstream, images={"registry.example.com/argoproj/argcd": "a.example.com/b"})
    run.fails(MODULE, "only a prefix", **upstream, images={"registry.example.com": "mirror.example.com/all:v1"})
    run(MODULE, **upstream, images=images, wait=False)
    pod = pod_of(stored("Deployment", "argocd-server"))
    assert {item["image"] for item in pod["containers"] + pod["initContainers"]} == {
        f"mirror.example.com/argocd@{digest}"
    }
    assert pod_of(stored("Deployment", "argocd-redis"))["containers"][0]["image"] == "mirror.example.com:8443/redis:7"
    assert pod["securityContext"] == {"runAsNonRoot": True}


def test_pods_that_cannot_start_fail_the_task(run, upstream):
    images = {"cache.example.com:5000/redis": "missing/redis"}
    run.fails(MODULE, "argocd-redis do not start", **upstream, images=images)


def test_route_and_ingress(run, cluster, upstream, stored):
    result = run.converges(cluster, MODULE, **upstream, route={})
    assert result["host"] == stored("Route", "argocd-server")["status"]["ingress"][0]["host"]
    assert stored("Route", "argocd-server")["spec"]["tls"]["termination"] == "passthrough"
    assert not run(MODULE, **upstream)["changed"]
    run.fails(MODULE, "Another route has this host", **upstream, route={"host": "taken.invalid"})

    ingress = {"host": "cd.example.com", "class_name": "nginx", "tls_secret": "cd", "annotations": {"pass": True}}
    assert run(MODULE, **upstream, route={"enabled": False}, ingress=ingress)["host"] == "cd.example.com"
    assert stored("Route", "argocd-server") is None
    found = stored("networking.k8s.io/v1/Ingress", "argocd-server")
    assert found["metadata"]["annotations"] == {"pass": "true"}
    assert found["spec"]["tls"] == [{"hosts": ["cd.example.com"], "secretName": "cd"}]
    assert found["spec"]["rules"][0]["http"]["paths"][0]["backend"]["service"]["port"] == {"name": "https"}


def test_files_that_kubectl_accepts(run, from_file, stored):
    values = (
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: values}\ndata:\n  op: =\n  since: 2024-01-31\n  at: 12:30\n"
    )
    text = f"# Only a comment.\n---\n{as_yaml(release())}---\n{values}---\n"
    run(MODULE, **from_file(text))
    assert stored("ConfigMap", "values")["data"] == {"op": "=", "since": "2024-01-31", "at": "12:30"}
    assert not run(MODULE, **from_file(text.replace("\n", "\r\n"), "utf-16"))["changed"]


def test_bad_manifests_change_nothing(run, cluster, upstream, from_file, stored):
    run(MODULE, **from_file(as_yaml(release())))
    misspelt = release("v2.0.0", settings={})
    pod_of(misspelt[1])["containerz"] = []
    with cluster.audit() as log:
        run.fails(MODULE, "containerz", **from_file(as_yaml(misspelt)))
        run.fails(MODULE, "not a whole Argo CD", **from_file(as_yaml(release()[:3])))
        run.fails(MODULE, "line 1", "not a Kubernetes object", **from_file("<html>Sign in</html>"))
        run.fails(MODULE, "holds the variant 'cluster'", **from_file(as_yaml(release())), variant="ha")
        run.fails(MODULE, "given twice", **from_file(as_yaml(release() * 2)))
    assert log.writes == []
    assert stored("ConfigMap", "argocd-cm")["data"] == SETTINGS


def test_downloads(run, upstream, mirror):
    options = {**upstream, "version": None, "check": True}
    mirror.files["/stable"] = (302, {"Location": f"{mirror.url}/v1.0.0/manifests/install.yaml"})
    mirror.files["/cut"] = (200, {"Content-Length": 100})
    private = mirror.url.replace("//", "//bot:mirror-password@")
    assert run(MODULE, **options, src=f"{private}/stable")["changed"]
    login = "Basic " + base64.b64encode(b"bot:mirror-password").decode()
    assert [header for path, header in mirror.requests] == [login, None]

    result = run.fails(MODULE, "404", **options, src=f"{private}/absent?token=query-secret")
    assert_hidden(result, "mirror-password", "query-secret")
    run.fails(MODULE, "the connection broke", **options, src=f"{mirror.url}/cut")
    run.fails(MODULE, "/v9.9.9/manifests/install.yaml", "404", **{**upstream, "version": "v9.9.9"})


def test_a_download_has_a_limit(run, upstream, mirror, monkeypatch):
    monkeypatch.setattr(download, "MAX_FILE_BYTES", 2**20)
    mirror.files["/huge"] = "#" * (2**20 + 1)
    run.fails(MODULE, "larger than the limit of 1 MiB", **{**upstream, "version": None}, src=f"{mirror.url}/huge")


def test_a_mirror_with_its_own_ca(run, upstream, tmp_path):
    authority = pki.Authority("mirror")
    (tmp_path / "server.pem").write_text("".join(authority.issue("mirror")))
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(tmp_path / "server.pem")
    with Mirror(tls) as secure:
        secure.publish("v1.0.0")
        options = {**upstream, "base_url": secure.url, "check": True}
        run.fails(MODULE, "'download_ca_cert'", **options)
        assert run(MODULE, **options, download_ca_cert=authority.pem)["changed"]


def test_an_operators_namespace_is_refused(run, operated, mirror):
    run.fails(MODULE, "from an operator", "example", **operated.options, base_url=mirror.url, version="v1.0.0")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "set 'version', or 'src'"),
        ({"version": "stable"}, "all three numbers"),
        ({"version": "v1.0.0/../x"}, "not a release"),
        ({"version": 3.5}, "Quote it"),
        ({"version": "v1.0.0", "src": "install.yaml"}, "mutually exclusive"),
        ({"src": "file:///install.yaml"}, "not a web address"),
        ({"src": "install.yaml", "ingress": {}}, "'ingress.host' is missing"),
        ({"src": "install.yaml", "images": {"quay.io/argoproj/argocd:v1": "a/b"}}, "Leave out its tag"),
        ({"src": "install.yaml", "images": {"quay.io": "https://mirror"}}, "Write it like"),
    ],
)
def test_bad_options(offline, mirror, options, message):
    offline.fails(MODULE, message, base_url=mirror.url, **options)
