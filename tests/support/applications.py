"""Applications that deploy the lab's workload, written and read with the independent client."""

import secrets

import yaml

from lab.waiting import wait_until
from lab.workloads import deployment, manifests

# Argo CD skips a file that does not parse, unless it looks like a manifest.
UNREADABLE = "apiVersion: v1\nkind: ConfigMap\nmetadata: [unclosed"
DENY = {"kind": "deny", "schedule": "* * * * *", "duration": "1h", "applications": ["sh*"]}


class Shop:
    """A repository, a namespace to deploy to, and Applications of one instance. Each has a folder of its name."""

    def __init__(self, hub, namespace, git):
        self.hub, self.namespace, self.git = hub, namespace, git
        self.target = f"shop-{secrets.token_hex(4)}"
        hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.target}})

    def commit(self, version, health="Healthy", name="shop", branch="main"):
        return self.git.commit(manifests(name, health, version, name), branch)

    def commit_object(self, obj, name="shop"):
        return self.git.commit({f"{name}/{obj['metadata']['name']}.yaml": yaml.safe_dump(obj)})

    def commit_hook(self, version):
        return self.commit_object(annotated("hook", {"hook": "PostSync"}, version))

    def source(self, name="shop"):
        return {"repoURL": self.git.url, "path": name, "targetRevision": "main"}

    def definition(self, name="shop", labels=None, namespace=None, **spec):
        source = {} if "sources" in spec else {"source": self.source(name)}
        destination = {"name": "in-cluster", "namespace": self.target}
        return {
            "apiVersion": "argoproj.io/v1alpha1",
            "kind": "Application",
            "metadata": {
                "name": name,
                "namespace": namespace or self.namespace,
                **({"labels": labels} if labels else {}),
            },
            "spec": {"project": "default", "destination": destination, **source, **spec},
        }

    def create(self, name="shop", **keywords):
        return self.hub.create(self.definition(name, **keywords))

    def options(self, name="shop"):
        """For the module `application`."""
        place = {"dest_name": "in-cluster", "dest_namespace": self.target}
        return {"namespace": self.namespace, "name": name, "repo": self.git.url, "path": name, **place}

    def stored(self, name="shop"):
        return self.hub.get("Application", name, self.namespace)

    def patch(self, patch, name="shop"):
        return self.hub.patch("Application", name, self.namespace, patch)

    def operation(self, name="shop"):
        return self.stored(name).get("status", {}).get("operationState") or {}

    def history(self, name="shop"):
        return [entry.get("revision") for entry in self.stored(name)["status"].get("history", [])]

    def version(self, name="shop"):
        """What is deployed."""
        config = self.hub.get("ConfigMap", name, self.target)
        return config and config["data"]["version"]

    def wait_for_refresh_request(self, name="shop"):
        def is_requested():
            return "argocd.argoproj.io/refresh" in (self.stored(name)["metadata"].get("annotations") or {})

        wait_until(is_requested, "a refresh request")


def annotated(name, annotations, version="1"):
    """A ConfigMap with some of Argo CD's annotations."""
    metadata = {"name": name, "annotations": {f"argocd.argoproj.io/{key}": text for key, text in annotations.items()}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": {"version": version}}


def paused():
    obj = deployment("shop")
    return {**obj, "spec": {**obj["spec"], "paused": True}}


def refused_object(name="refused"):
    """It renders, and the API server refuses it."""
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": {"not a key": "x"}}
