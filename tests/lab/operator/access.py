"""Service accounts, roles and the local cluster's Secret: what an instance may manage."""

from __future__ import annotations

from ..api import Json
from ..reader import decoded
from .instance import MANAGED_BY, Instance
from .objects import create_once, new, put
from .settings import encoded

_RBAC = "rbac.authorization.k8s.io/v1"
_LOCAL_SERVER = "https://kubernetes.default.svc"
_SECRET_TYPE = "argocd.argoproj.io/secret-type"
_CONTROLLER, _SERVER = "argocd-application-controller", "argocd-server"
_OPENSHIFT_GROUPS = ("operator", "user", "config", "console", "machine", "machineconfiguration")


def _rule(verbs: list[str], groups: tuple[str, ...] = ("*",), resources: tuple[str, ...] = ("*",)) -> Json:
    return {"apiGroups": list(groups), "resources": list(resources), "verbs": verbs}


_EVERYTHING = [_rule(["*"])]
_RED_HAT_CONTROLLER = [
    _rule(["get", "list", "watch"]),
    _rule(["*"], ("operators.coreos.com", "rbac.authorization.k8s.io", "storage.k8s.io")),
    _rule(["*"], tuple(f"{group}.openshift.io" for group in _OPENSHIFT_GROUPS)),
    _rule(["*"], ("",), ("namespaces", "persistentvolumes", "persistentvolumeclaims", "configmaps")),
]


def reconcile_access(instance: Instance) -> None:
    labelled = instance.api.list("Namespace", selector=f"{MANAGED_BY}={instance.namespace}")
    active = [item["metadata"]["name"] for item in labelled if "deletionTimestamp" not in item["metadata"]]
    managed = sorted({instance.namespace, *active})
    for account in (_CONTROLLER, _SERVER, "argocd-dex-server", "argocd-redis"):
        create_once(instance.api, instance.child("v1/ServiceAccount", f"{instance.name}-{account}"))

    cluster_wide = instance.cluster_scoped and not instance.spec("defaultClusterScopedRoleDisabled")
    controller_rules = _RED_HAT_CONTROLLER if instance.red_hat else _EVERYTHING
    for account, rules in ((_CONTROLLER, controller_rules), (_SERVER, [_rule(["get", "patch", "delete"])])):
        for obj in _grant(instance, account, rules, None):
            instance.keep(obj, cluster_wide)
        for namespace in managed:
            for obj in _grant(instance, account, _EVERYTHING, namespace):
                put(instance.api, obj)
    released = _release(instance, managed)
    _reconcile_local_cluster(instance, managed, released)


def remove_access(instance: Instance) -> None:
    """As in the real operator, the label alone decides, whichever namespace the instance is in."""
    for kind in ("ClusterRoleBinding", "ClusterRole"):
        for obj in instance.api.list(kind, selector=f"app.kubernetes.io/managed-by={instance.name}"):
            instance.api.delete(kind, obj["metadata"]["name"])
    _release(instance, [])


def _grant(instance: Instance, account: str, rules: list[Json], namespace: str | None) -> list[Json]:
    kind = "Role" if namespace else "ClusterRole"
    name = f"{instance.name}-{account}" if namespace else f"{instance.name}-{instance.namespace}-{account}"
    metadata = {"labels": {**instance.labels(instance.name), "lab/instance": instance.namespace}}
    subject = {"kind": "ServiceAccount", "name": f"{instance.name}-{account}", "namespace": instance.namespace}
    binding: Json = {"roleRef": {"kind": kind, "name": name}, "subjects": [subject]}
    return [
        new(f"{_RBAC}/{kind}", name, namespace, metadata=metadata, rules=rules),
        new(f"{_RBAC}/{kind}Binding", name, namespace, metadata=metadata, **binding),
    ]


def _release(instance: Instance, managed: list[str]) -> set[str]:
    """Deletes the roles in namespaces that lost their label, and returns those namespaces."""
    released = set()
    for kind in ("RoleBinding", "Role"):
        for obj in instance.api.list(kind, selector=f"lab/instance={instance.namespace}"):
            if obj["metadata"]["namespace"] not in managed:
                instance.api.delete(kind, obj["metadata"]["name"], obj["metadata"]["namespace"])
                released.add(obj["metadata"]["namespace"])
    return released


def _reconcile_local_cluster(instance: Instance, managed: list[str], released: set[str]) -> None:
    clusters = instance.api.list("Secret", instance.namespace, f"{_SECRET_TYPE}=cluster")
    secret = next((item for item in clusters if decoded(item).get("server") == _LOCAL_SERVER), None)
    if secret is None:
        if not instance.cluster_scoped:
            config = '{"tlsClientConfig":{"insecure":false}}'
            data = {"name": "in-cluster", "server": _LOCAL_SERVER, "namespaces": ",".join(managed), "config": config}
            secret = instance.child("v1/Secret", f"{instance.name}-default-cluster-config", data=encoded(data))
            secret["metadata"]["labels"][_SECRET_TYPE] = "cluster"
            instance.api.create(secret)
        return
    listed = decoded(secret).get("namespaces")
    kept = set((listed or "").split(",")) - released - {""}
    wanted = None if instance.cluster_scoped else ",".join(sorted({*kept, *managed}))
    if listed != wanted:
        value = wanted and encoded({"namespaces": wanted})["namespaces"]
        patch = {"metadata": {"resourceVersion": secret["metadata"]["resourceVersion"]}, "data": {"namespaces": value}}
        instance.api.patch("Secret", secret["metadata"]["name"], instance.namespace, patch)
