"""What the other modules make of a release that the user installed with helm."""

import json

import pytest

from lab.operator.objects import new
from lab.programs import SEARCH_PATH
from support import helm
from support.calls import Runner
from support.manifests import labelled, workload

PARAMETERS = "argocd-cmd-params-cm"


def names(charted, *kinds):
    found = {one["metadata"]["name"] for kind in kinds for one in charted.cluster.list(kind, charted.namespace)}
    return found - {"default", "kube-root-ca.crt"}


def test_a_release_of_any_name_is_recognised(charted, mirror):
    run, cluster, namespace = charted.run, charted.cluster, charted.namespace
    charted.helm({"controller": {"serviceAccount": {"name": "deployer"}}}, release="blue")
    (instance,) = run("instance_info")["instances"]
    assert (instance["method"], instance["release"]) == ("helm", "blue")
    assert instance["chart"].startswith("argo-cd-")

    restarted = run("extra_config", settings={"timeout.hard.reconciliation": "1h"}, ignore_owner=True)["restarted"]
    assert restarted == ["blue-argocd-application-controller", "blue-argocd-repo-server"]
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    run("controller_rbac", name="pods", namespaces=[namespace], rules=rules)
    (binding,) = cluster.list("RoleBinding", namespace, "gitops.argocd/grant")
    assert binding["subjects"][0]["name"] == "deployer"

    there = f"the Helm release {namespace}/blue"
    with cluster.audit() as log:
        run.fails("upstream_install", there, "helm_install", base_url=mirror.url, version="v1.0.0")
        run.fails("instance", there, "helm_install")
    assert log.writes == []


def test_no_operator_is_installed_for_a_namespace_that_has_a_release(olm, charted):
    charted.helm()
    with charted.cluster.audit() as log:
        charted.run.fails("subscription", "the Helm release", "'method: helm'")
    assert log.writes == []


def test_a_chart_that_something_else_applied_is_no_release(charted, mirror):
    run, cluster, namespace = charted.run, charted.cluster, charted.namespace
    cluster.create(new("v1/Namespace", namespace))
    controller = workload("StatefulSet", "blue-argocd-application-controller", "registry.example.com/argocd:v3.4.0")
    for obj in (controller, labelled("v1", "ConfigMap", "argocd-cm")):
        obj["metadata"]["labels"] |= {"app.kubernetes.io/managed-by": "Helm", "helm.sh/chart": "argo-cd-10.1.1"}
        cluster.create({**obj, "metadata": {**obj["metadata"], "namespace": namespace}})
    assert [(one["method"], one["release"]) for one in run("instance_info")["instances"]] == [("upstream", None)]
    with cluster.audit() as log:
        run.fails("helm_install", "no Helm release or operator manages", **charted.options())
        run.fails("upstream_install", "the chart argo-cd-10.1.1", "existing", base_url=mirror.url, version="v1.0.0")
    assert log.writes == []


def test_uninstall_leaves_nothing_of_the_release_and_needs_no_helm(charted):
    run, cluster, namespace = charted.run, charted.cluster, charted.namespace
    extra = [{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}} for name in ("extra", "kept")]
    extra[1]["metadata"]["annotations"] = {"helm.sh/resource-policy": "keep"}
    other = workload("Deployment", "shop", "registry.example.com/shop:1")
    del other["metadata"]["labels"]
    options = {"confirm": namespace, "keep_operator": True, "environment": {"PATH": "/nonexistent"}}

    charted.helm({"extraObjects": [*extra, other], "createClusterRoles": True}, release=namespace)
    run.fails("uninstall", "runs shop", "nothing was removed", **options)
    charted.helm({"extraObjects": extra, "createClusterRoles": True}, release=namespace)
    predicted = [entry["before_header"] for entry in run("uninstall", check=True, **options)["diff"]]
    assert len(predicted) == len(set(predicted))
    run.converges(cluster, "uninstall", **options)
    kinds = ("ConfigMap", "Secret", "Deployment", "StatefulSet", "Service", "ServiceAccount", "Role", "RoleBinding")
    assert names(charted, *kinds) == {"kept"}
    assert cluster.list("ClusterRole", selector=f"app.kubernetes.io/instance={namespace}") == []
    assert json.loads(helm.helm(cluster, namespace, "list", "--output", "json")) == []


@pytest.mark.full
def test_an_install_that_failed_in_its_hook_is_found_and_removed(charted):
    pod = {"restartPolicy": "Never", "containers": [{"name": "main", "image": "registry.example.com/hook:1"}]}
    metadata = {"name": "hook", "annotations": {"helm.sh/hook": "pre-install"}}
    hook = {"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata, "spec": {"template": {"spec": pod}}}
    options = charted.options({"extraObjects": [hook]}, release="blue", wait_timeout=1)
    assert charted.run.fails("helm_install", "pre-install", **options)["changed"]
    charted.run.fails("helm_install", "/blue", **charted.options(release="green"))
    charted.run("uninstall", confirm=charted.namespace, keep_operator=True)
    assert names(charted, "Secret", "Job") == set()


@pytest.mark.full
def test_a_backup_fits_a_release_of_another_name(charted, tmp_path):
    run, cluster, namespace = charted.run, charted.cluster, charted.namespace
    file = str(tmp_path / "backup.txt")
    script = labelled("v1", "ConfigMap", "blue-scripts")
    charted.helm({"extraObjects": [script], "configs": {"cm": {"exec.enabled": True}}}, release="blue")
    charted.edit({"accounts.alice": "login"})
    run("backup", dest=file, plaintext=True)
    run("uninstall", confirm=namespace, keep_operator=True)

    charted.helm(release="green")
    run.fails("restore", "'exec.enabled'", "configs.cm", src=file, plaintext=True)
    run("restore", src=file, plaintext=True, ignore_owner=True)
    assert charted.data(PARAMETERS)["repo.server"] == "green-argocd-repo-server:8081"
    assert "blue" not in json.dumps([cluster.list(kind, namespace) for kind in ("ConfigMap", "Secret")])
    run("helm_install", **charted.options({"server": {"replicas": 2}}))
    assert (charted.data()["exec.enabled"], charted.data()["accounts.alice"]) == ("true", "login")
    assert charted.revisions("green") == ["superseded", "deployed"]


@pytest.mark.full
def test_instances_in_other_namespaces_leave_a_releases_crds_alone(blank, mirror):
    run = Runner({"KUBECONFIG": str(blank.kubeconfig), "K8S_AUTH_CONTEXT": blank.name, "PATH": SEARCH_PATH})
    helm.install(blank, "gitops", values={"crds": {"install": True}})
    upstream = {"namespace": "second", "base_url": mirror.url, "version": "v1.0.0", "wait": False}
    with blank.audit() as log:
        run.fails("upstream_install", "applications.argoproj.io", "gitops/prod", "'crds: false'", **upstream)
        run.fails("helm_install", "'crds.install'", namespace="second", chart=helm.CHART)
    assert log.writes == []
    run("uninstall", namespace="gitops", confirm="gitops")
    assert blank.get("CustomResourceDefinition", "applications.argoproj.io")
    assert run("upstream_install", **upstream)["changed"]
