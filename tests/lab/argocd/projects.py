"""What an AppProject permits."""

from __future__ import annotations

import re
from fnmatch import fnmatchcase

from ..api import Json
from .objects import ConditionError, sources_of
from .settings import Settings, normal_url


def project_of(app: Json, settings: Settings) -> Json:
    """The project's spec, with the repositories and clusters that are scoped to it."""
    name, namespace = app["spec"].get("project") or "default", app["metadata"]["namespace"]
    if name not in settings.projects:
        raise ConditionError("InvalidSpecError", f"Application referencing project {name} which does not exist")
    spec = settings.projects[name]
    if namespace != settings.namespace and not any(fnmatchcase(namespace, p) for p in spec.get("sourceNamespaces", [])):
        who = f"application '{app['metadata']['name']}' in namespace '{namespace}'"
        raise ConditionError("UnknownError", f"{who} is not permitted to use project '{name}'")
    urls = [repository["url"] for repository in settings.repositories if repository.get("project") == name]
    clusters = [{"server": one["server"], "namespace": "*"} for one in settings.clusters if one.get("project") == name]
    return {
        **spec,
        "name": name,
        "syncWindows": [
            window for one in (spec, *settings.global_specs(name)) for window in one.get("syncWindows", [])
        ],
        "sourceRepos": spec.get("sourceRepos", []) + urls,
        "destinations": spec.get("destinations", []) + clusters,
    }


def validate(spec: Json, project: Json, settings: Settings) -> Json:
    """Return the destination cluster of a valid spec."""
    for source in sources_of(spec):
        url = source.get("repoURL")
        if not url or not (source.get("path") or source.get("chart") or (spec.get("sources") and source.get("ref"))):
            message = "spec.source.repoURL and either spec.source.path or spec.source.chart are required"
            raise ConditionError("InvalidSpecError", message)
        if not _permits_source(project, url):
            message = f"application repo {url} is not permitted in project '{project['name']}'"
            raise ConditionError("InvalidSpecError", message)
    cluster = settings.cluster(spec["destination"])
    namespace = spec["destination"].get("namespace", "")
    if not permits_destination(project, cluster, namespace):
        server = spec["destination"].get("server") or spec["destination"]["name"]
        where = f"application destination server '{server}' and namespace '{namespace}'"
        message = f"{where} do not match any of the allowed destinations in project '{project['name']}'"
        raise ConditionError("InvalidSpecError", message)
    return cluster


def permits_destination(project: Json, cluster: Json, namespace: str) -> bool:
    permitted = False
    for entry in project["destinations"]:
        name, server, namespaces = (entry.get(field, "") for field in ("name", "server", "namespace"))
        by_name = bool(cluster.get("name")) and _matches(name, cluster["name"])
        by_server = _matches(server, cluster["server"])
        by_namespace = _matches(namespaces, namespace)
        if (by_name or by_server) and by_namespace:
            permitted = True
        elif (
            (name.startswith("!") and not by_name)
            or (server.startswith("!") and not by_server and by_namespace)
            or (namespaces.startswith("!") and not by_namespace and by_server)
        ):
            return False
    return permitted


def permits_kind(project: Json, group: str, kind: str, namespaced: bool) -> bool:
    def among(entries: list[Json]) -> bool:
        return any(fnmatchcase(group, e.get("group", "")) and fnmatchcase(kind, e.get("kind", "")) for e in entries)

    scope = "namespace" if namespaced else "cluster"
    allowed = project.get(f"{scope}ResourceWhitelist", [{"group": "*", "kind": "*"}] if namespaced else [])
    return among(allowed) and not among(project.get(f"{scope}ResourceBlacklist", []))


def _matches(pattern: str, value: str) -> bool:
    return fnmatchcase(value, pattern.removeprefix("!")) != pattern.startswith("!")


def _permits_source(project: Json, url: str) -> bool:
    permitted = False
    for pattern in project["sourceRepos"]:
        expression = re.escape(normal_url(pattern.removeprefix("!"))).replace(r"\*\*", ".*").replace(r"\*", "[^/]*")
        matched = pattern == "*" or re.fullmatch(expression, normal_url(url)) is not None
        if matched and pattern.startswith("!"):
            return False
        permitted = permitted or matched or pattern.startswith("!")
    return permitted
