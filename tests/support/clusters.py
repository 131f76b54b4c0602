"""Reading back what `cluster` and `repository` stored, with the lab's own clients."""

import json

from lab.api import ApiError
from lab.reader import decoded

SECRET_TYPE = "argocd.argoproj.io/secret-type"
LOCAL = "https://kubernetes.default.svc"
RBAC_KINDS = ("ClusterRoleBinding", "ClusterRole", "RoleBinding", "Role", "ServiceAccount", "Secret")


def secrets_of(hub, namespace, kind="cluster"):
    return hub.list("Secret", namespace, f"{SECRET_TYPE}={kind}")


def registered(hub, namespace):
    """The only cluster Secret's data, with `config` parsed, and its metadata."""
    (secret,) = secrets_of(hub, namespace)
    data = decoded(secret)
    return {**data, "config": json.loads(data["config"]), "metadata": secret["metadata"]}


def token_of(hub, namespace):
    return registered(hub, namespace)["config"]["bearerToken"]


def store_secret(hub, namespace, name, data, kind="cluster", **metadata):
    labels = {SECRET_TYPE: kind, **metadata.pop("labels", {})}
    head = {"name": name, "namespace": namespace, "labels": labels, **metadata}
    return hub.create({"apiVersion": "v1", "kind": "Secret", "metadata": head, "stringData": data})


def status_with(cluster, token, path):
    api = cluster.api_for(token)
    try:
        api.request("GET", path)
    except ApiError as error:
        return error.status
    finally:
        api.close()
    return 200


def manager_objects(cluster):
    """Everything in a cluster that is named after Argo CD's account."""
    found = {
        (kind, obj["metadata"].get("namespace"), obj["metadata"]["name"])
        for kind in RBAC_KINDS
        for obj in cluster.api.list(kind)
    }
    return {entry for entry in found if entry[2].startswith("argocd-manager")}


def new_namespace(cluster, name):
    cluster.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})
    return name
