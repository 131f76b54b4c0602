"""What other tests rely on in the operator, whether it is the real one or the stand-in."""

from lab import wait_until


def test_an_instance_has_its_settings_secrets_and_access(operated):
    cluster, namespace = operated.cluster, operated.namespace
    assert cluster.secret("example-cluster", namespace)["admin.password"]
    assert cluster.secret("argocd-secret", namespace)["admin.password"].startswith("$2")
    assert cluster.secret("example-default-cluster-config", namespace)["namespaces"] == namespace
    assert cluster.get("RoleBinding", "example-argocd-application-controller", namespace)
    assert cluster.get("ClusterRole", f"example-{namespace}-argocd-application-controller") is None
    assert cluster.get("AppProject", "default", namespace)


def test_only_some_direct_edits_last(operated):
    cluster, namespace = operated.cluster, operated.namespace
    for name in ("argocd-cm", "argocd-rbac-cm", "argocd-tls-certs-cm"):
        cluster.patch("ConfigMap", name, namespace, {"data": {"direct": "edit"}})
    operated.settle()
    assert "direct" not in cluster.get("ConfigMap", "argocd-cm", namespace)["data"]
    for name in ("argocd-rbac-cm", "argocd-tls-certs-cm"):
        assert cluster.get("ConfigMap", name, namespace)["data"]["direct"] == "edit"


def test_the_managed_by_label_grants_and_revokes(operated):
    cluster, tenant = operated.cluster, f"{operated.namespace}-tenant"
    label = "argocd.argoproj.io/managed-by"

    def state():
        listed = cluster.secret("example-default-cluster-config", operated.namespace)["namespaces"].split(",")
        return tenant in listed, bool(cluster.get("RoleBinding", "example-argocd-application-controller", tenant))

    metadata = {"name": tenant, "labels": {label: operated.namespace}}
    cluster.create({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata})
    wait_until(lambda: state() == (True, True))
    cluster.patch("Namespace", tenant, None, {"metadata": {"labels": {label: None}}})
    wait_until(lambda: state() == (False, False))
