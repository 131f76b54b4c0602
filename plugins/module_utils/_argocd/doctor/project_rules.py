"""What a project permits, together with its global projects and the Secrets that are scoped to it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress

from ..._kube.documents import load_one
from ..._kube.errors import InvalidInput
from ..._kube.objects import Object, dig, labels_of
from ..._kube.secrets import decoded
from ..._kube.selectors import label_selector
from ..clusters.registry import Cluster
from ..kinds import PROJECT
from ..patterns import glob_matches
from ..projects.permissions import permits_destination, permits_source
from ..repositories.urls import normal_url
from ..shapes import maps_at, text_at, texts_at
from .applications import Deployed
from .snapshot import Snapshot

_INHERITED = (
    *("sourceRepos", "destinations", "syncWindows"),
    *(f"{scope}Resource{colour}list" for scope in ("cluster", "namespace") for colour in ("White", "Black")),
)


class ProjectRules:
    """Answers are remembered, since thousands of Applications ask the same of one long list."""

    def __init__(self, project: Object, spec: Object) -> None:
        self.project, self.spec = project, spec
        self.ref = PROJECT.ref_of(project)
        repos = texts_at(spec, "sourceRepos")
        self._urls = {normal_url(entry) for entry in repos}
        self._url_patterns = [entry for entry in repos if _is_pattern(entry)]
        # By the cluster that each one names, and under "*" those that could concern any.
        self._destinations: dict[str, list[Object]] = defaultdict(list)
        for entry in maps_at(spec, "destinations"):
            keys = {text_at(entry, "server"), text_at(entry, "name")} - {""}
            for key in ["*"] if any(map(_is_pattern, keys)) else keys:
                self._destinations[key].append(entry)
        self._places: dict[tuple[str, str], bool] = {}

    def permits_source(self, url: str) -> bool:
        exact = [url] if normal_url(url) in self._urls else []
        return permits_source({"sourceRepos": [*self._url_patterns, *exact]}, url)

    def permits_destination(self, cluster: Cluster, namespace: str) -> bool:
        if (cluster.server, namespace) not in self._places:
            self._places[cluster.server, namespace] = self._permits(cluster, namespace, [])
        return self._places[cluster.server, namespace]

    def could_permit_destination(self, cluster: Cluster, namespace: str) -> bool:
        """Whether one more entry would be enough."""
        return self._permits(cluster, namespace, [{"server": "*", "namespace": "*"}])

    def _permits(self, cluster: Cluster, namespace: str, more: list[Object]) -> bool:
        if self.spec.get("permitOnlyProjectScopedClusters") and cluster.project != self.ref.name:
            return False
        entries = [entry for key in (cluster.server, cluster.name, "*") for entry in self._destinations.get(key, ())]
        return permits_destination({"destinations": entries + more}, cluster.server, cluster.name, namespace)

    def permits_kind(self, resource: Deployed) -> bool:
        field = f"{_scope(resource)}ResourceWhitelist"
        is_open = bool(resource.namespace) and self.spec.get(field) is None
        return (is_open or self._lists(field, resource)) and not self.forbids_kind(resource)

    def forbids_kind(self, resource: Deployed) -> bool:
        return self._lists(f"{_scope(resource)}ResourceBlacklist", resource)

    def _lists(self, field: str, resource: Deployed) -> bool:
        return any(
            glob_matches(text_at(entry, "kind"), resource.kind)
            and glob_matches(text_at(entry, "group"), resource.group)
            and glob_matches(text_at(entry, "name") or "*", resource.name)
            for entry in maps_at(self.spec, field)
        )


def _scope(resource: Deployed) -> str:
    return "namespace" if resource.namespace else "cluster"


def _is_pattern(text: str) -> bool:
    return not set(text).isdisjoint("*?[{!\\")


def rules_by_project(snapshot: Snapshot, projects: dict[str, Object]) -> dict[str, ProjectRules]:
    scoped: dict[str, Object] = defaultdict(lambda: {"sourceRepos": [], "destinations": []})
    for data in map(decoded, snapshot.secrets_of_type("repository")):
        scoped[data.get("project", "")]["sourceRepos"].append(data.get("url", ""))
    for cluster in snapshot.clusters or ():
        for namespace in cluster.namespaces or ["*"]:
            scoped[cluster.project or ""]["destinations"].append({"server": cluster.server, "namespace": namespace})
    entries = _global_entries(snapshot)
    rules = {}
    for name, project in projects.items():
        spec = dict(project.get("spec") or {})
        for other in (scoped[name], *_global_specs(entries, projects, project)):
            spec.update({key: [*(spec.get(key) or ()), *other[key]] for key in _INHERITED if other.get(key)})
        rules[name] = ProjectRules(project, spec)
    return rules


def _global_entries(snapshot: Snapshot) -> list[Object]:
    # A broken setting is a finding of its own.
    with suppress(InvalidInput):
        return maps_at({"entries": load_one(snapshot.settings.get("globalProjects", ""), "globalProjects")}, "entries")
    return []


def _global_specs(entries: list[Object], projects: dict[str, Object], project: Object) -> Iterator[Object]:
    for entry in entries:
        other = projects.get(text_at(entry, "projectName"))
        with suppress(AttributeError, TypeError):
            applies = label_selector(entry.get("labelSelector")).matches(labels_of(project))
            if other and other is not project and applies:
                yield dig(other, "spec", default={})
