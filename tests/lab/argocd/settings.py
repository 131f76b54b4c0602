"""An instance's ConfigMaps, projects, clusters and repositories at one moment."""

from __future__ import annotations

import re
import time
from fnmatch import fnmatchcase

import yaml

from ..api import Api, Json
from ..reader import decoded
from .objects import IN_CLUSTER, SECRET_TYPE, ConditionError

PART_OF = "app.kubernetes.io/part-of=argocd"


def normal_url(url: str) -> str:
    url = re.sub(r"^([^/@]+@[^/:]+):", r"\1/", url.strip().lower())
    return url.removeprefix("ssh://").removesuffix(".git")


def allows_namespace(parameters: Json, namespace: str) -> bool:
    patterns = parameters.get("application.namespaces", "").split(",")
    return any(fnmatchcase(namespace, pattern.strip()) for pattern in patterns)


class Settings:
    def __init__(self, api: Api, namespace: str) -> None:
        self.read_at = time.monotonic()
        self.namespace = namespace
        maps = {item["metadata"]["name"]: item.get("data", {}) for item in api.list("ConfigMap", namespace, PART_OF)}
        self.config: Json = maps.get("argocd-cm", {})
        self.parameters: Json = maps.get("argocd-cmd-params-cm", {})
        projects = api.list("AppProject", namespace)
        self.projects = {item["metadata"]["name"]: item.get("spec", {}) for item in projects}
        self._project_labels = {item["metadata"]["name"]: item["metadata"].get("labels", {}) for item in projects}
        self._secrets = api.list("Secret", namespace, SECRET_TYPE)
        self.repositories = self._of_type("repository")
        self.templates = self._of_type("repo-creds")
        self.clusters = [{**one, "server": one.get("server", "").rstrip("/")} for one in self._of_type("cluster")]
        if not any(cluster["server"] == IN_CLUSTER for cluster in self.clusters):
            self.clusters.append({"name": "in-cluster", "server": IN_CLUSTER, "metadata": {}})

    def cluster(self, destination: Json) -> Json:
        server, name = destination.get("server", "").rstrip("/"), destination.get("name")
        if server and name:
            raise _invalid(f"application destination can't have both name and server defined: {name} {server}")
        if not server and not name:
            raise _invalid("Destination server missing from app spec")
        field, value = ("server", server) if server else ("name", name)
        found = [cluster for cluster in self.clusters if cluster.get(field) == value]
        missing = f'error getting cluster by server "{server}": rpc error: code = NotFound desc = cluster "{server}"'
        if not found:
            raise _invalid(f"{missing} not found" if server else f"there are no clusters with this name: {name}")
        if name and len(found) > 1:
            servers = " ".join(cluster["server"] for cluster in found)
            raise _invalid(f"there are {len(found)} clusters with the same name: [{servers}]")
        if found[0]["server"] == IN_CLUSTER and self.config.get("cluster.inClusterEnabled") == "false":
            raise _invalid(f"{missing} is disabled")
        return found[0]

    def global_specs(self, project: str) -> list[Json]:
        """Of the global projects that choose this one by `matchLabels`."""
        labels = self._project_labels[project].items()
        return [
            self.projects.get(entry["projectName"], {})
            for entry in yaml.safe_load(self.config.get("globalProjects", "")) or []
            if entry["projectName"] != project and entry["labelSelector"].get("matchLabels", {}).items() <= labels
        ]

    def credentials(self, url: str, project: str) -> Json:
        """The project's repository Secret, else the unscoped one, else the template with the longest prefix."""
        url = normal_url(url)
        same = [repository for repository in self.repositories if normal_url(repository.get("url", "")) == url]
        scoped = [
            repository for scope in (project, "") for repository in same if repository.get("project", "") == scope
        ]
        if scoped and (scoped[0].get("username") or scoped[0].get("password")):
            return scoped[0]
        templates = [one for one in self.templates if one.get("url") and url.startswith(normal_url(one["url"]))]
        return max(templates, key=lambda template: len(template["url"]), default={})

    def _of_type(self, secret_type: str) -> list[Json]:
        secrets = [secret for secret in self._secrets if secret["metadata"]["labels"][SECRET_TYPE] == secret_type]
        return [{**decoded(secret), "metadata": secret["metadata"]} for secret in secrets]


def _invalid(message: str) -> ConditionError:
    return ConditionError("InvalidSpecError", message)
