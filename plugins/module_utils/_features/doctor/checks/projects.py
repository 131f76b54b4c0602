"""AppProjects, and whether each permits what its Applications do."""

from __future__ import annotations

from collections import defaultdict
from itertools import filterfalse

from ...._apps.windows import closed_window
from ...._base.errors import listing
from ...._base.fields import Object, dig, grouped, maps_at, stated, text_at, texts_at
from ...._kube.objects import decoded, is_deleting
from ...._model.cluster import Cluster
from ...._model.findings import CATALOG, WARNING
from ...._model.freezes import FREEZE, HOLD, PASS, deny_windows, list_freezes, list_holds
from ...._model.kinds import PROJECT
from ...._model.patterns import glob_matches, normal_url
from ...._model.project import (
    SHORT_OPTIONS,
    global_entries,
    inherited_from,
    permits_destination,
    permits_source,
    project_problems,
    uses,
)
from ...._model.tokens import role_tokens
from ..application import Deployed, Examined
from ..findings import Findings
from ..fixes import Tasks, fix_without_task, operate, system_namespaces, task
from ..live_state import LiveState

_SPECIAL = "*?[]{}!\\"
_NAMESPACE = ("", "Namespace")
_EVERY_NAMESPACE = (
    "This Argo CD cannot permit one Namespace alone: with the kind, the project may change or delete every namespace. "
    "If that is too much, create the namespace yourself and keep it out of the Application."
)

_ENDINGS = {
    FREEZE: "When its reason is over, end it with gitops.argocd.freeze and 'state: absent'.",
    HOLD: "Release a fix through the rollout or with gitops.argocd.application_sync, which ends the hold.",
}

_INHERITED = (
    *("sourceRepos", "destinations", "syncWindows"),
    *(f"{scope}Resource{colour}list" for scope in ("cluster", "namespace") for colour in ("White", "Black")),
)


def check_projects(live: LiveState, found: Findings) -> None:
    if live.projects is None:
        return
    found.judged(live.applications, "project-missing")
    members = grouped(live.applications, lambda app: app.project)
    all_members = grouped(live.all_applications, lambda app: app.project)
    misplaced = {project["metadata"]["name"]: project["metadata"]["namespace"] for project in live.other_projects}
    for name in members.keys() - live.projects.keys():
        cause = "Applications use it, but it does not exist"
        if name in misplaced:
            cause += f". Argo CD does not see the one in the namespace {misplaced[name]}"
        found.add("project-missing", PROJECT.ref(name, live.namespace), cause, apps=members[name])
    rules = _rules_by_project(live, live.projects)
    for name, project in live.projects.items():
        with found.examining(PROJECT.ref_of(project)):
            _check_itself(live, found, project, all_members[name])
            _check_homes(live, found, project, members[name])
            _check_windows(live, found, rules[name], members[name])
            # Secrets and settings add to what a project permits.
            if live.secrets is not None and live.config_maps is not None:
                for check in (_check_sources, _check_destinations, _check_kinds):
                    check(live, found, rules[name], members[name])


def _check_itself(live: LiveState, found: Findings, project: Object, users: list[Examined]) -> None:
    ref, spec = PROJECT.ref_of(project), project.get("spec") or {}
    for problem in project_problems(ref.name, spec):
        found.add_advice("project-invalid", ref, problem)
    repos = texts_at(spec, "sourceRepos")
    vetoes = [entry for entry in repos if entry.startswith("!")]
    if vetoes and len(vetoes) < len(repos) and "*" not in repos:
        found.add("project-negation-permits-all", ref, f"'{vetoes[0]}' permits every other repository, listed or not")
    if is_deleting(project) and users:
        cause = f"It is being deleted, and waits until no Application uses it: {listing(app.ref.name for app in users)}"
        found.add("deletion-stuck", ref, cause, fix="Move them to another project, or delete them.")
    for role in maps_at(spec, "roles"):
        name = role.get("name", "")
        found.check_api_tokens(ref, f"the role {name}", role_tokens(project, name))


def _addition(live: LiveState, project: Object, additions: Object, names: list[str], users: list[Examined]) -> Tasks:
    """The lists with their new entries. None is offered for a name that would act as a pattern."""
    ref, spec = PROJECT.ref_of(project), project["spec"]
    if any(character in name for name in names for character in _SPECIAL) or project_problems(ref.name, spec):
        return []
    lists = {field: [*(spec.get(field) or ()), *entries] for field, entries in additions.items()}
    title = f"Add to {' and '.join(lists)} of the project {ref.name}"
    # As users write them, so that the fix can be copied to their variables.
    options = {option: lists.pop(field) for option, field in SHORT_OPTIONS.items() if field in lists}
    place = {"namespace": live.namespace, "name": ref.name}
    addition = task(title, "project", **place, strategy="merge", **options, spec=lists or None)
    # Argo CD would keep the refusal until its next comparison, minutes later.
    refused = [app for app in users if app.reports]
    return [addition, *operate("refresh", live.namespace, refused, wait=False)]


def _check_homes(live: LiveState, found: Findings, project: Object, apps: list[Examined]) -> None:
    found.judged(apps, "project-namespace-denied")
    denied = [app for app in apps if not uses(app, project)]
    if homes := sorted({app.ref.namespace or "" for app in denied}):
        tasks = _addition(live, project, {"sourceNamespaces": homes}, homes, denied)
        cause = f"It does not accept Applications from {listing(homes)}"
        found.add("project-namespace-denied", PROJECT.ref_of(project), cause, apps=denied, tasks=tasks)


def _check_sources(live: LiveState, found: Findings, rules: ProjectRules, apps: list[Examined]) -> None:
    urls = sorted(url for url in {url for app in apps for url in app.urls} if not rules.permits_source(url))
    found.judged(apps, "project-source-denied")
    if urls:
        # A veto is someone's decision, and outranks any entry.
        vetoes = [entry for entry in texts_at(rules.spec, "sourceRepos") if entry.startswith("!")]
        addable = [url for url in urls if permits_source({"sourceRepos": [*vetoes, "*"]}, url)]
        denied = set(urls)
        users = [app for app in apps if denied.intersection(app.urls)]
        tasks = _addition(live, rules.project, {"sourceRepos": urls}, urls, users) if addable == urls else []
        cause = f"It {'does not permit' if addable == urls else 'excludes'} {listing(urls, 5)}"
        found.add("project-source-denied", rules.ref, cause, apps=users, tasks=tasks)


def _check_destinations(live: LiveState, found: Findings, rules: ProjectRules, apps: list[Examined]) -> None:
    denied, labels, is_addable = defaultdict(list), [], True
    for app in apps:
        if (cluster := live.destination(app)) is None:
            continue
        found.judged([app], "project-destination-denied")
        named = [symptom.namespace for symptom in app.symptoms("project-destination-denied") if symptom.namespace]
        for namespace in dict.fromkeys([app.dest_namespace, *app.namespaces(), *named]):
            if rules.permits_destination(cluster, namespace):
                continue
            if (cluster.server, namespace) not in denied:
                labels.append(f"the namespace '{namespace}' on {cluster.title}")
                is_addable = is_addable and rules.could_permit_destination(cluster, namespace)
            denied[cluster.server, namespace].append(app)
    if denied:
        entries = [_destination(server, namespace, group) for (server, namespace), group in denied.items()]
        names = [name for entry in entries for name in entry.values()]
        users = [app for group in denied.values() for app in group]
        # In Argo CD's own namespace, a team could write itself a project.
        homes = [
            name
            for server, name in denied
            if name == live.namespace and any(map(live.is_hub, live.by_server.get(server, ())))
        ]
        closed = sorted({*homes, *system_namespaces(name for server, name in denied)})
        is_offered = is_addable and not closed
        tasks = _addition(live, rules.project, {"destinations": entries}, names, users) if is_offered else []
        fix = fix_without_task("project-destination-denied", closed)
        cause = f"It {'does not permit' if is_addable else 'excludes'} {listing(labels, 5)}"
        found.add("project-destination-denied", rules.ref, cause, fix=fix, apps=users, tasks=tasks)


def _destination(server: str, namespace: str, apps: list[Examined]) -> Object:
    """By the cluster's name, where its Applications go by that."""
    name = apps[0].cluster_name
    is_named = name and all(app.cluster_name == name for app in apps) and set(name).isdisjoint(_SPECIAL)
    return {**({"name": name} if is_named else {"server": server}), "namespace": namespace}


def _check_kinds(live: LiveState, found: Findings, rules: ProjectRules, apps: list[Examined]) -> None:
    denied: dict[tuple[str, str, str, str], list[Examined]] = defaultdict(list)
    is_addable, fix = True, ""
    for app in apps:
        resources = _with_created_namespace(live, app)
        listed = {(resource.group, resource.kind) for resource in resources}
        # A hook is not among the resources, and nothing tells its scope.
        if all((symptom.group, symptom.kind) in listed for symptom in app.symptoms("project-resource-denied")):
            found.judged([app], "project-resource-denied")
        for resource in filterfalse(rules.permits_kind, resources):
            field = "namespaceResourceWhitelist" if resource.namespace else "clusterResourceWhitelist"
            is_namespace = (resource.group, resource.kind) == _NAMESPACE
            name = resource.name if is_namespace and live.permits_by_name else ""
            if is_namespace and not name:
                fix = f"{CATALOG['project-resource-denied'].fix} {_EVERY_NAMESPACE}"
            denied[field, resource.group, resource.kind, name].append(app)
            is_addable = is_addable and not rules.forbids_kind(resource)
    if denied:
        additions, kinds = defaultdict(list), []
        for field, group, kind, name in sorted(denied):
            additions[field].append(stated(group=group, kind=kind, name=name or None))
            kinds.append(f"{kind}.{group}" if group else f"{kind} {name}".rstrip())
        users = [app for group in denied.values() for app in group]
        closed = system_namespaces(name for field, group, kind, name in denied)
        tasks = _addition(live, rules.project, additions, kinds, users) if is_addable and not closed else []
        fix = fix_without_task("project-resource-denied", closed) or fix
        cause = f"It {'does not permit' if is_addable else 'excludes'} {listing(kinds)}"
        found.add("project-resource-denied", rules.ref, cause, fix=fix, apps=users, tasks=tasks)


def _with_created_namespace(live: LiveState, app: Examined) -> tuple[Deployed, ...]:
    """CreateNamespace=true needs the project's permission too, though only while the namespace is missing."""
    if "CreateNamespace=true" not in app.sync_options or not app.dest_namespace:
        return app.resources
    refused = {(symptom.group, symptom.kind) for symptom in app.symptoms("project-resource-denied")}
    if _NAMESPACE in refused or live.missing_namespaces(live.destination(app), [app.dest_namespace]):
        return (*app.resources, Deployed("", "v1", "Namespace", "", app.dest_namespace, differs=True, to_prune=False))
    return app.resources


def _check_windows(live: LiveState, found: Findings, rules: ProjectRules, apps: list[Examined]) -> None:
    for own in (*list_freezes([rules.project], live.now), *list_holds([rules.project])):
        if covered := list(filter(own.covers, apps)):
            cause = f"Because of {own}, {'nothing syncs' if own.kind == FREEZE else 'auto-sync is stopped'}"
            found.add("sync-window-closed", rules.ref, cause, fix=_ENDINGS[own.kind], apps=covered, severity=WARNING)
    own_windows = [one.window for one in deny_windows(rules.project, FREEZE, HOLD, PASS)]
    windows, closed = [one for one in maps_at(rules.spec, "syncWindows") if one not in own_windows], defaultdict(list)
    for app in apps if windows else ():
        if reason := closed_window(windows, app, live.now, manual=not app.auto_sync):
            closed[reason].append(app)
    for reason, held in closed.items():
        severity = WARNING if any(app.busy for app in held) else ""
        found.add("sync-window-closed", rules.ref, f"A{reason[1:]}", apps=held, severity=severity)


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


def _rules_by_project(live: LiveState, projects: dict[str, Object]) -> dict[str, ProjectRules]:
    scoped: dict[str, Object] = defaultdict(lambda: {"sourceRepos": [], "destinations": []})
    for data in map(decoded, live.secrets_of_type("repository")):
        scoped[data.get("project", "")]["sourceRepos"].append(data.get("url", ""))
    for cluster in live.clusters or ():
        for namespace in cluster.namespaces or ["*"]:
            scoped[cluster.project or ""]["destinations"].append({"server": cluster.server, "namespace": namespace})
    entries = global_entries(live.settings)
    rules = {}
    for name, project in projects.items():
        spec = dict(project.get("spec") or {})
        inherited = [dig(projects, other, "spec", default={}) for other in inherited_from(entries, project)]
        for other in (scoped[name], *inherited):
            spec.update({key: [*(spec.get(key) or ()), *other[key]] for key in _INHERITED if other.get(key)})
        rules[name] = ProjectRules(project, spec)
    return rules
