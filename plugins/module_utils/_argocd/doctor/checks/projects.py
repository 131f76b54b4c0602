"""AppProjects, and whether each permits what its Applications do."""

from __future__ import annotations

from collections import defaultdict
from itertools import filterfalse

from ...._kube.errors import listing
from ...._kube.objects import Object, dig, is_deleting, stated
from ...kinds import PROJECT
from ...projects.permissions import permits_source
from ...projects.spec import SHORT_OPTIONS
from ...projects.users import uses
from ...projects.validation import project_problems
from ...shapes import maps_at, texts_at
from ...sync.state import State
from ...sync.windows import closed_window
from ..applications import App, Deployed
from ..catalog.entry import WARNING
from ..catalog.index import CATALOG
from ..expiry import token_lifetime
from ..findings import Findings
from ..project_rules import ProjectRules, rules_by_project
from ..snapshot import Snapshot
from ..tasks import operate, task
from .lifetimes import check_token

_SPECIAL = "*?[]{}!\\"
_NAMESPACE = ("", "Namespace")
_EVERY_NAMESPACE = (
    "This Argo CD cannot permit one Namespace alone: with the kind, the project may change or delete every namespace. "
    "If that is too much, create the namespace yourself and keep it out of the Application."
)


def check_projects(snapshot: Snapshot, found: Findings) -> None:
    if snapshot.projects is None:
        return
    members, all_members = defaultdict(list), defaultdict(list)
    for app in snapshot.applications:
        members[app.project].append(app)
        found.judged(app, "project-missing")
    for app in snapshot.all_applications:
        all_members[app.project].append(app)
    misplaced = {project["metadata"]["name"]: project["metadata"]["namespace"] for project in snapshot.other_projects}
    for name in members.keys() - snapshot.projects.keys():
        cause = "Applications use it, but it does not exist"
        if name in misplaced:
            cause += f". Argo CD does not see the one in the namespace {misplaced[name]}"
        found.add("project-missing", PROJECT.ref(name, snapshot.namespace), cause, apps=members[name])
    rules = rules_by_project(snapshot, snapshot.projects)
    for name, project in snapshot.projects.items():
        with found.examining(PROJECT.ref_of(project)):
            _check_itself(snapshot, found, project, all_members[name])
            _check_homes(snapshot, found, project, members[name])
            _check_windows(snapshot, found, rules[name], members[name])
            # Secrets and settings add to what a project permits.
            if snapshot.secrets is not None and snapshot.config_maps is not None:
                for check in (_check_sources, _check_destinations, _check_kinds):
                    check(snapshot, found, rules[name], members[name])


def _check_itself(snapshot: Snapshot, found: Findings, project: Object, users: list[App]) -> None:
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
        # A role that has a newer token was rotated.
        lifetimes = [token_lifetime(token.get("iat"), token.get("exp")) for token in maps_at(role, "jwtTokens")]
        if lifetimes and all(lifetimes):
            last = max(filter(None, lifetimes), key=lambda lifetime: lifetime.end)
            fix = "Issue a new one in Argo CD, or delete the token if nothing uses it."
            check_token(snapshot, found, ref, f"The last token of the role {role.get('name')}", last, fix=fix)


def _addition(
    snapshot: Snapshot, project: Object, additions: Object, names: list[str], users: list[App]
) -> list[Object | None]:
    """The lists with their new entries. None is offered for a name that would act as a pattern."""
    ref, spec = PROJECT.ref_of(project), project["spec"]
    if any(character in name for name in names for character in _SPECIAL) or project_problems(ref.name, spec):
        return []
    lists = {field: [*(spec.get(field) or ()), *entries] for field, entries in additions.items()}
    title = f"Add to {' and '.join(lists)} of the project {ref.name}"
    # As users write them, so that the fix can be copied to their variables.
    options = {option: lists.pop(field) for option, field in SHORT_OPTIONS.items() if field in lists}
    place = {"namespace": snapshot.namespace, "name": ref.name}
    addition = task(title, "project", **place, strategy="merge", **options, spec=lists or None)
    # Argo CD would keep the refusal until its next comparison, minutes later.
    refused = [app for app in users if app.reports]
    return [addition, *operate("refresh", snapshot.namespace, refused, wait=False)]


def _check_homes(snapshot: Snapshot, found: Findings, project: Object, apps: list[App]) -> None:
    denied = []
    for app in apps:
        found.judged(app, "project-namespace-denied")
        if not uses({"metadata": {"namespace": app.ref.namespace}, "spec": {"project": app.project}}, project):
            denied.append(app)
    if homes := sorted({app.ref.namespace or "" for app in denied}):
        tasks = _addition(snapshot, project, {"sourceNamespaces": homes}, homes, denied)
        cause = f"It does not accept Applications from {listing(homes)}"
        found.add("project-namespace-denied", PROJECT.ref_of(project), cause, apps=denied, tasks=tasks)


def _check_sources(snapshot: Snapshot, found: Findings, rules: ProjectRules, apps: list[App]) -> None:
    urls = sorted(url for url in {url for app in apps for url in app.urls} if not rules.permits_source(url))
    for app in apps:
        found.judged(app, "project-source-denied")
    if urls:
        # A veto is someone's decision, and outranks any entry.
        vetoes = [entry for entry in texts_at(rules.spec, "sourceRepos") if entry.startswith("!")]
        addable = [url for url in urls if permits_source({"sourceRepos": [*vetoes, "*"]}, url)]
        denied = set(urls)
        users = [app for app in apps if denied.intersection(app.urls)]
        tasks = _addition(snapshot, rules.project, {"sourceRepos": urls}, urls, users) if addable == urls else []
        cause = f"It {'does not permit' if addable == urls else 'excludes'} {listing(urls, 5)}"
        found.add("project-source-denied", rules.ref, cause, apps=users, tasks=tasks)


def _check_destinations(snapshot: Snapshot, found: Findings, rules: ProjectRules, apps: list[App]) -> None:
    denied, labels, is_addable = defaultdict(list), [], True
    for app in apps:
        if (cluster := snapshot.destination(app)) is None:
            continue
        found.judged(app, "project-destination-denied")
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
        tasks = _addition(snapshot, rules.project, {"destinations": entries}, names, users) if is_addable else []
        cause = f"It {'does not permit' if is_addable else 'excludes'} {listing(labels, 5)}"
        found.add("project-destination-denied", rules.ref, cause, apps=users, tasks=tasks)


def _destination(server: str, namespace: str, apps: list[App]) -> Object:
    """By the cluster's name, where its Applications go by that."""
    name = apps[0].cluster_name
    is_named = name and all(app.cluster_name == name for app in apps) and set(name).isdisjoint(_SPECIAL)
    return {**({"name": name} if is_named else {"server": server}), "namespace": namespace}


def _check_kinds(snapshot: Snapshot, found: Findings, rules: ProjectRules, apps: list[App]) -> None:
    denied: dict[tuple[str, str, str, str], list[App]] = defaultdict(list)
    is_addable, fix = True, ""
    for app in apps:
        resources = _with_created_namespace(snapshot, app)
        listed = {(resource.group, resource.kind) for resource in resources}
        # A hook is not among the resources, and nothing tells its scope.
        if all((symptom.group, symptom.kind) in listed for symptom in app.symptoms("project-resource-denied")):
            found.judged(app, "project-resource-denied")
        for resource in filterfalse(rules.permits_kind, resources):
            field = "namespaceResourceWhitelist" if resource.namespace else "clusterResourceWhitelist"
            is_namespace = (resource.group, resource.kind) == _NAMESPACE
            name = resource.name if is_namespace and snapshot.permits_by_name else ""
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
        tasks = _addition(snapshot, rules.project, additions, kinds, users) if is_addable else []
        cause = f"It {'does not permit' if is_addable else 'excludes'} {listing(kinds)}"
        found.add("project-resource-denied", rules.ref, cause, fix=fix, apps=users, tasks=tasks)


def _with_created_namespace(snapshot: Snapshot, app: App) -> tuple[Deployed, ...]:
    """CreateNamespace=true needs the project's leave too, though only while the namespace is missing."""
    if "CreateNamespace=true" not in app.sync_options or not app.dest_namespace:
        return app.resources
    refused = {(symptom.group, symptom.kind) for symptom in app.symptoms("project-resource-denied")}
    if _NAMESPACE in refused or _lacks_its_namespace(snapshot, app):
        return (*app.resources, Deployed("", "v1", "Namespace", "", app.dest_namespace, differs=True, to_prune=False))
    return app.resources


def _lacks_its_namespace(snapshot: Snapshot, app: App) -> bool:
    """Only the hub's namespaces are known."""
    cluster, known = snapshot.destination(app), snapshot.namespaces
    return cluster is not None and snapshot.is_hub(cluster) and known is not None and app.dest_namespace not in known


def _check_windows(snapshot: Snapshot, found: Findings, rules: ProjectRules, apps: list[App]) -> None:
    windows, closed = maps_at(rules.spec, "syncWindows"), defaultdict(list)
    for app in apps if windows else ():
        destination = {"server": app.server, "name": app.cluster_name, "namespace": app.dest_namespace}
        state = State(app.ref, project=dig(rules.project, "metadata", "name"), destination=destination)
        if reason := closed_window(windows, state, snapshot.now, manual=not app.auto_sync):
            closed[reason].append(app)
    for reason, held in closed.items():
        severity = WARNING if any(app.busy for app in held) else ""
        found.add("sync-window-closed", rules.ref, f"A{reason[1:]}", apps=held, severity=severity)
