"""The lab itself. The Argo CD tests pass on the stand-in and, with LAB_ARGOCD, on the real controller."""

import base64
import json
import secrets
import subprocess
import sys

import pytest
import yaml

from lab import ApiError, manifests, wait_until
from lab.argocd.objects import FINALIZER, IN_CLUSTER, REFRESH, SECRET_TYPE
from lab.programs import ROOT, isolated, listening, real_program
from lab.values import dig
from lab.workloads import deployment

ARGO = "argoproj.io/v1alpha1"
READ_ALL = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


def new(kind, name, namespace=None, api_version="v1", metadata=None, **fields):
    metadata = {"name": name, "namespace": namespace, **(metadata or {})}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **fields}


class Apps:
    """Drives Applications as a bare client would. They deploy to a new namespace on hub."""

    def __init__(self, argocd, git):
        self.hub, self.namespace, self.url = argocd.hub, argocd.namespace, git.url
        self.target = f"target-{secrets.token_hex(4)}"
        self.hub.create(new("Namespace", self.target))

    def spec(self, path="web", revision="main", **fields):
        source = {"repoURL": self.url, "path": path, "targetRevision": revision}
        destination = {"server": IN_CLUSTER, "namespace": self.target}
        return {"project": "default", "source": source, "destination": destination, **fields}

    def create(self, name="web", metadata=None, **fields):
        self.hub.create(new("Application", name, self.namespace, ARGO, metadata, spec=self.spec(**fields)))

    def add(self, kind, name, **spec):
        self.hub.create(new(kind, name, self.namespace, ARGO, spec=spec))

    def secret(self, secret_type, **data):
        metadata = {"labels": {SECRET_TYPE: secret_type}}
        self.hub.create(new("Secret", secrets.token_hex(4), self.namespace, metadata=metadata, stringData=data))

    def cluster(self, token, **data):
        tls = {"caData": base64.b64encode(self.hub.ca_pem.encode()).decode()}
        config = json.dumps({"bearerToken": token, "tlsClientConfig": tls})
        self.secret("cluster", name="remote", server=self.hub.server, config=config, **data)
        return {"name": "remote", "namespace": self.target}

    def get(self, name="web"):
        return self.hub.get("Application", name, self.namespace)

    def patch(self, patch, name="web"):
        self.hub.patch("Application", name, self.namespace, patch)

    def wait(self, reached, what, name):
        try:
            return wait_until(lambda: reached(app := self.get(name)) and app)
        except TimeoutError:
            pytest.fail(f"{name} did not reach {what}:\n{yaml.safe_dump(dig(self.get(name), 'status'))}")

    def until(self, path, value, name="web"):
        """Wait until a dotted path is absent (None), or holds this text."""

        def reached(app):
            found = dig(app, *path.split("."))
            return found is None if value is None else value.lower() in str(found).lower()

        return self.wait(reached, f"{path}: {value}", name)

    def status(self, sync, health, name="web"):
        def reached(app):
            return [dig(app, "status", field, "status") for field in ("sync", "health")] == [sync, health]

        return self.wait(reached, f"{sync} and {health}", name)["status"]

    def refresh(self, name="web"):
        self.patch({"metadata": {"annotations": {REFRESH: "normal"}}}, name)
        wait_until(lambda: REFRESH not in self.get(name)["metadata"].get("annotations", {}), "the refresh")
        return self.get(name)["status"]

    def start_sync(self, retry=None, **sync):
        self.patch({"operation": {"sync": sync, "retry": retry}, "status": {"operationState": None}})

    def sync(self, **sync):
        self.start_sync(**sync)
        return self.finished()

    def finished(self):
        return self.until("operation", None)["status"]["operationState"]

    def version(self, name="web"):
        return dig(self.hub.get("ConfigMap", name, self.target), "data", "version")


@pytest.fixture
def apps(argocd, git):
    return Apps(argocd, git)


def test_tokens_are_restricted_and_only_real_writes_count(hub, namespace):
    api = hub.api_for(hub.token_for([{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["*"]}], namespace))
    api._headers["User-Agent"] = "gitops.argocd/test"
    path = hub.api.path("ConfigMap", None, namespace)
    with hub.audit() as log:
        api.request("POST", f"{path}?dryRun=All", new("ConfigMap", "dry"))
        api.request("POST", path, new("ConfigMap", "wet"))
        hub.create(new("ConfigMap", "not-ours", namespace))
        with pytest.raises(ApiError, match="forbidden"):
            api.request("GET", hub.api.path("Secret", None, namespace))
    assert [request.verb for request in log.requests] == ["create", "create", "list"]
    assert [(write.resource, write.dry_run) for write in log.writes] == [("configmaps", False)]


def test_a_misspelt_field_is_refused(hub, namespace):
    spec = {"project": "default", "destination": {}, "source": {"repoURL": "x", "targetRevison": "main"}}
    path = hub.api.path("Application", None, namespace)
    with pytest.raises(ApiError, match="targetRevison"):
        hub.api.request("POST", f"{path}?fieldValidation=Strict", new("Application", "a", None, ARGO, spec=spec))


@pytest.mark.full
def test_controllers_work_across_a_restart(blank):
    blank.create(new("Namespace", "doomed"))
    account = blank.create(new("ServiceAccount", "robot", "doomed"))
    blank.restart()
    annotations = {"annotations": {"kubernetes.io/service-account.name": "robot"}}
    blank.create(new("Secret", "token", "doomed", metadata=annotations, type="kubernetes.io/service-account-token"))
    wait_until(lambda: blank.secret("token", "doomed").get("token"), "the token")
    owner = {"apiVersion": "v1", "kind": "ServiceAccount", "name": "robot", "uid": account["metadata"]["uid"]}
    blank.create(new("ConfigMap", "owned", "doomed", metadata={"ownerReferences": [owner]}))
    blank.delete("ServiceAccount", "robot", "doomed")
    wait_until(lambda: blank.get("ConfigMap", "owned", "doomed") is None, "garbage collection")
    blank.delete("Namespace", "doomed")
    wait_until(lambda: blank.get("Namespace", "doomed") is None, "the namespace to go")


def test_a_killed_lab_leaves_nothing():
    script = "import lab, time; it = lab.Lab(); print(it.etcd_port, it.folder, flush=True); time.sleep(600)"
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=ROOT / "tests", stdout=subprocess.PIPE, text=True
    ) as child:
        try:
            port, folder = child.stdout.readline().split()
            assert listening(int(port))
        finally:
            child.kill()
    wait_until(lambda: not listening(int(port)) and not (ROOT / folder).exists(), "the lab to vanish")


def test_real_programs_need_a_network_namespace(monkeypatch):
    if isolated():
        pytest.skip("already isolated")
    monkeypatch.setenv("LAB_ARGOCD", sys.executable)
    with pytest.raises(RuntimeError, match="tools/isolate"):
        real_program("LAB_ARGOCD")


def test_sync_health_history_and_prune(apps, git):
    first = git.commit(manifests("web") | manifests("web", name="extra"))
    apps.create()
    status = apps.status("OutOfSync", "Missing")
    assert status["sync"]["comparedTo"]["source"] == apps.spec()["source"]
    assert apps.sync()["syncResult"]["revision"] == first
    apps.status("Synced", "Healthy")

    second = git.commit(manifests("web", "Degraded", "2") | dict.fromkeys(manifests("web", name="extra")))
    assert apps.refresh()["sync"]["revision"] == second
    assert apps.sync(resources=[{"kind": "ConfigMap", "name": "web"}])["phase"] == "Succeeded"
    assert (apps.version(), apps.version("extra")) == ("2", "1")
    assert apps.sync(prune=True)["phase"] == "Succeeded"
    status = apps.status("Synced", "Degraded")
    assert apps.version("extra") is None
    assert [(entry["id"], entry["revision"]) for entry in status["history"]] == [(0, first), (1, second)]

    apps.sync(revision=first)
    apps.status("OutOfSync", "Healthy")
    assert apps.version() == "1"


def test_errors_have_argo_cds_words(apps, git, lab):
    git.commit(manifests("web"))
    private = lab.git.repository()
    private.commit(manifests("web"))
    private.require_auth("bot", "s3cret")
    apps.add("AppProject", "no-repos", destinations=[{"server": "*", "namespace": "*"}])
    apps.add("AppProject", "nowhere", sourceRepos=["*"])
    cases = {
        "which does not exist": {"project": "absent"},
        "is not permitted in project 'no-repos'": {"project": "no-repos"},
        "do not match any of the allowed destinations": {"project": "nowhere"},
        "there are no clusters with this name: x": {"destination": {"name": "x"}},
        "app path does not exist": {"path": "absent"},
        "unable to resolve 'absent' to a commit SHA": {"revision": "absent"},
        "authentication required": {"source": {"repoURL": private.url, "path": "web"}},
    }
    for number, spec in enumerate(cases.values()):
        apps.create(f"case{number}", **spec)
    for number, message in enumerate(cases):
        kind, health = ("InvalidSpecError", "Unknown") if number < 4 else ("ComparisonError", "Healthy")
        apps.until("status.conditions", message, f"case{number}")
        # The real controller can write a condition before the rest of the status.
        status = apps.status("Unknown", health, f"case{number}")
        assert (status["conditions"][0]["type"], "reconciledAt" in status) == (kind, kind == "ComparisonError")

    apps.secret("repo-creds", url=private.url.removesuffix(".git"), username="bot", password="s3cret")
    wait_until(lambda: apps.refresh("case6")["sync"]["status"] == "OutOfSync", "the credentials to be used")


def test_the_cluster_secret_decides_what_is_allowed(apps, git, hub):
    git.commit(manifests("web") | {"wide/namespace.yaml": json.dumps(new("Namespace", "wide"))})
    destination = apps.cluster(hub.token_for(READ_ALL, apps.target), namespaces=apps.target)
    apps.create("wide", path="wide", destination=destination)
    apps.create(destination=destination)
    apps.until("status.conditions", "can not be managed when in namespaced mode", "wide")
    apps.status("OutOfSync", "Missing")
    state = apps.sync(retry={"limit": 1, "backoff": {"duration": "100ms"}})
    assert (state["phase"], state["retryCount"]) == ("Failed", 1)
    assert "one or more objects failed to apply" in state["message"]
    assert 'cannot create resource "configmaps"' in state["message"]


def test_auto_sync_heals_normalises_and_cascades(apps, git, hub):
    kustomization = "resources: [web-config.yaml, web-deployment.yaml]\nnameSuffix: -a\n"
    git.commit(manifests("web") | {"web/kustomization.yaml": kustomization})
    apps.target += "-new"
    policy = {"automated": {"selfHeal": True}, "syncOptions": ["CreateNamespace=true"]}
    source = {**apps.spec()["source"], "kustomize": {}}
    apps.create(metadata={"finalizers": [FINALIZER]}, syncPolicy=policy, source=source)
    apps.status("Synced", "Healthy")
    assert "kustomize" not in apps.get()["spec"]["source"]
    hub.patch("ConfigMap", "web-a", apps.target, {"data": {"version": "drift"}})
    wait_until(lambda: apps.version("web-a") == "1", "self-healing")
    hub.delete("Application", "web", apps.namespace)
    wait_until(lambda: apps.get() is None, "the Application to go")
    assert apps.version("web-a") is None


def test_waves_wait_and_can_be_terminated(apps, git):
    slow = deployment("slow", "Progressing")
    slow["metadata"]["annotations"] = {"argocd.argoproj.io/sync-wave": "-1"}
    git.commit(manifests("web") | {"web/slow.yaml": json.dumps(slow)})
    apps.create()
    apps.start_sync()
    apps.until("status.operationState.message", "waiting for healthy state of apps/Deployment/slow")
    apps.patch({"status": {"operationState": {"phase": "Terminating"}}})
    state = apps.finished()
    assert (state["phase"], state["message"], apps.version()) == ("Failed", "Operation terminated", None)


def test_a_closed_window_holds_an_operation(apps, git):
    git.commit(manifests("web"))
    window = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["*"]}
    anywhere = [{"server": "*", "namespace": "*"}]
    apps.add("AppProject", "frozen", sourceRepos=["*"], destinations=anywhere, syncWindows=[window])
    apps.create(project="frozen")
    wait_until(lambda: apps.refresh()["sync"]["status"] == "OutOfSync", "the project to be seen")
    apps.start_sync()
    app = apps.until("status.operationState.message", "Sync operation blocked by sync window")
    assert (app["status"]["operationState"]["phase"], apps.version()) == ("Running", None)


def test_an_app_of_apps_with_two_sources(apps, git):
    sources = [apps.spec(path)["source"] for path in ("one", "two")]
    spec = apps.spec(sources=sources, syncPolicy={"automated": {}})
    del spec["source"]
    child = new("Application", "child", apps.namespace, ARGO, spec=spec)
    files = manifests("one", name="one") | manifests("two", name="two")
    commit = git.commit(files | {"web/child.yaml": json.dumps(child)})
    apps.create()
    assert apps.sync()["phase"] == "Succeeded"
    assert apps.status("Synced", "Healthy", "child")["sync"]["revisions"] == [commit, commit]
    assert [(one["kind"], one["name"]) for one in apps.status("Synced", "Healthy")["resources"]] == [
        ("Application", "child")
    ]


def test_applications_in_other_namespaces(apps, argocd, git, hub):
    git.commit(manifests("web"))
    argocd.set_parameters({"application.namespaces": "target-*"})
    apps.namespace = apps.target
    apps.create()
    apps.until("status.conditions", "is not permitted to use project 'default'")
    hub.patch("AppProject", "default", argocd.namespace, {"spec": {"sourceNamespaces": [apps.target]}})
    wait_until(lambda: apps.refresh()["sync"]["status"] == "OutOfSync", "the project to be seen")


def test_an_applicationset_generates_applications(apps, git, hub):
    git.commit(manifests("web"))
    generators = [{"list": {"elements": [{"name": "listed"}]}}, {"clusters": {}}]
    template = {"metadata": {"name": "web-{{name}}"}, "spec": apps.spec()}
    apps.add("ApplicationSet", "web", generators=generators, template=template)

    def conditions():
        found = dig(hub.get("ApplicationSet", "web", apps.namespace), "status", "conditions") or []
        return {condition["type"]: condition["status"] for condition in found}

    wait_until(lambda: conditions().get("ResourcesUpToDate") == "True", "the ApplicationSet")
    assert apps.get("web-listed")["metadata"]["finalizers"] == [FINALIZER]
    assert apps.get("web-in-cluster")["metadata"]["ownerReferences"][0]["name"] == "web"
    hub.patch("ApplicationSet", "web", apps.namespace, {"spec": {"generators": generators[:1]}})
    wait_until(lambda: apps.get("web-in-cluster") is None, "the Application to go")


def test_the_real_cli_and_server_see_an_application(real_argocd, apps, git):
    git.commit(manifests("web"))
    apps.create()
    assert real_argocd.cli("app", "list", "-o", "name").split() == [f"{apps.namespace}/web"]
    real_argocd.cli("repo", "add", git.url, "--username=bot", "--password=s3cret")
    real_argocd.cli("cluster", "add", "hub", "--yes")
    assert git.url in real_argocd.cli("repo", "list", "-o", "url")
    assert real_argocd.hub.server in real_argocd.cli("cluster", "list", "-o", "server")
    assert real_argocd.api_server().cli("app", "list", "-o", "name").split() == [f"{apps.namespace}/web"]
