"""How an AppProject merges, what Argo CD's server refuses in it, and what it permits."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress

from .._base.cron import parse_window_schedule
from .._base.documents import load_one
from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, clone, dig, maps_at, repeated, text_at, texts_at
from .._base.times import parse_duration
from .._kube.goals import Rules
from .._kube.names import label_selector
from .._kube.objects import labels_of
from .application import Application
from .normalisation import without_zero_values
from .patterns import glob_matches, matches_namespace, normal_url

SHORT_OPTIONS = {"description": "description", "source_repos": "sourceRepos", "destinations": "destinations"}
# The spec with which Argo CD creates the project `default`.
DEFAULT_PROJECT = {
    "sourceRepos": ["*"],
    "destinations": [{"server": "*", "namespace": "*"}],
    "clusterResourceWhitelist": [{"group": "*", "kind": "*"}],
}

_ROLE_NAME = re.compile(r"[a-zA-Z0-9]([-_a-zA-Z0-9]*[a-zA-Z0-9])?")
_RESOURCES = ("applications", "applicationsets", "repositories", "clusters", "logs", "exec")
_ACTIONS = ("get", "create", "update", "delete", "sync", "override", "*")
_ACTION_PATHS = ("action/", "update/", "delete/")
_WINDOW_SELECTORS = ("applications", "namespaces", "clusters")
_WINDOW_IDENTITY = ("kind", "schedule", "duration", "timeZone", "andOperator", *_WINDOW_SELECTORS)


def project_options(spec: Object) -> Object:
    """The options that state a stored spec. The short one for destinations takes only those that name a cluster."""
    short = {name: key for name, key in SHORT_OPTIONS.items() if key in spec}
    if not all(item.get("server") or item.get("name") for item in maps_at(spec, "destinations")):
        del short["destinations"]
    rest = {key: value for key, value in spec.items() if key not in short.values()}
    return {**{name: spec[key] for name, key in short.items()}, "spec": rest}


def normal_project_spec(spec: Object) -> Object:
    normal: Object = without_zero_values(spec)
    for role in maps_at(normal, "roles"):
        if isinstance(role.get("policies"), list):
            role["policies"] = [respaced(item) if isinstance(item, str) else item for item in role["policies"]]
    for window in maps_at(normal, "syncWindows"):
        if window.get("timeZone") == "UTC":
            del window["timeZone"]
        if not window.get("clusters"):
            window.pop("clusters", None)
    return normal


PROJECT_RULES = Rules(switches=frozenset({"orphanedResources"}), normal_spec=normal_project_spec)


def keep_role_tokens(current: Object | None, wanted: Object) -> None:
    """Tokens are issued at run time into a list that a write replaces whole. They stay as long as their role."""
    issued = {role.get("name"): maps_at(role, "jwtTokens") for role in maps_at(current, "spec", "roles")}
    for role in maps_at(wanted, "spec", "roles"):
        if tokens := issued.get(text_at(role, "name")):
            known = [token_id(token) for token in tokens]
            added = [token for token in maps_at(role, "jwtTokens") if token_id(token) not in known]
            role["jwtTokens"] = [*clone(tokens), *added]


def token_id(token: Object) -> str:
    return str(token.get("id") or token.get("iat"))


def project_problems(name: str, spec: Object) -> list[str]:
    """Each is a sentence or two that starts with the field."""
    return [*_scope(spec), *_roles(name, spec), *_windows(spec), *_service_accounts(spec)]


def _twice(field: str, items: list[str]) -> Iterator[str]:
    for item in repeated(items):
        yield f"{field} has {item!r} twice. Keep one."


def _scope(spec: Object) -> Iterator[str]:
    destinations = maps_at(spec, "destinations")
    if any("!*" in destination.values() for destination in destinations):
        yield "destinations cannot hold '!*'. To allow nothing, leave the entry out."
    if "!*" in texts_at(spec, "sourceRepos"):
        yield "sourceRepos cannot hold '!*'. To allow nothing, leave the list empty."
    places = [f"{item.get('server') or text_at(item, 'name')}/{text_at(item, 'namespace')}" for item in destinations]
    yield from _twice("destinations", places)
    yield from _twice("sourceRepos", texts_at(spec, "sourceRepos"))
    yield from _twice("sourceNamespaces", texts_at(spec, "sourceNamespaces"))


def _roles(project: str, spec: Object) -> Iterator[str]:
    roles = maps_at(spec, "roles")
    yield from _twice("roles", [text_at(role, "name") for role in roles])
    for role in roles:
        name = text_at(role, "name")
        if not _ROLE_NAME.fullmatch(name):
            yield f"roles: {name!r} is no role name. Use letters and digits, with '-' and '_' between them."
            continue
        policies, groups = texts_at(role, "policies"), texts_at(role, "groups")
        yield from _twice(f"roles[{name}].policies", [respaced(policy) for policy in policies])
        yield from _twice(f"roles[{name}].groups", groups)
        for policy in policies:
            if problem := _policy_problem(project, name, policy):
                yield f"roles[{name}].policies: {policy!r} {problem}"
        for group in groups:
            if problem := _group_problem(group):
                yield f"roles[{name}].groups: {group!r} {problem}"


def respaced(policy: str) -> str:
    """A policy as Argo CD's server stores it."""
    return ", ".join(field.strip(" ") for field in policy.split(","))


def _policy_problem(project: str, role: str, policy: str) -> str | None:
    fields = [field.strip(" ") for field in policy.split(",")]
    own = f"proj:{project}:{role}"
    if len(fields) != 6 or fields[0] != "p" or not policy.isprintable() or '"' in policy:
        return f"must be one line of the form 'p, {own}, RESOURCE, ACTION, {project}/NAME, allow'."
    subject, resource, action, target, effect = fields[1:]
    if subject != own:
        return f"must have the subject '{own}'."
    if resource not in _RESOURCES:
        return f"has the unknown resource '{resource}'. {suggestion(resource, _RESOURCES)}"
    if action not in _ACTIONS and not any(path in action for path in _ACTION_PATHS):
        return f"has the unknown action '{action}'. {suggestion(action, _ACTIONS)}"
    if not re.fullmatch(rf"{re.escape(project)}(/[-*\w.]+){{1,2}}", target, re.ASCII):
        return f"must name its object as '{project}/NAME' or '{project}/NAMESPACE/NAME'."
    if effect not in ("allow", "deny"):
        return "must end in 'allow' or 'deny'."
    return None


def _group_problem(group: str) -> str | None:
    """Argo CD pastes a group into a policy line as it is."""
    is_quoted = len(group) > 1 and group[0] == group[-1] == '"'
    name = group[1:-1] if is_quoted else group
    if not name or group != group.strip():
        return "is empty, or has a space at one end."
    if any(character in name for character in '"\n\r\t'):
        return "holds a quote, a tab or a line break, which Argo CD refuses."
    if "," in name and not is_quoted:
        return f"holds a comma, so it needs double quotes of its own: '\"{name}\"'."
    return None


def _windows(spec: Object) -> Iterator[str]:
    windows = maps_at(spec, "syncWindows")
    if repeated(json.dumps([window.get(key) or None for key in _WINDOW_IDENTITY]) for window in windows):
        yield "syncWindows has the same window twice. Keep one."
    for index, window in enumerate(windows):
        field = f"syncWindows[{index}]"
        if window.get("kind") not in ("allow", "deny"):
            yield f"{field}.kind must be 'allow' or 'deny'."
        if not _parses(parse_window_schedule, schedule := text_at(window, "schedule")):
            yield (
                f"{field}.schedule {schedule!r} must be five cron fields, such as '0 22 * * 1-5'. Sunday is 0. "
                "A known zone may come first, as in 'CRON_TZ=Europe/Berlin 0 22 * * *'."
            )
        if not _parses(parse_duration, duration := text_at(window, "duration")):
            yield f"{field}.duration {duration!r} must be hours, minutes or seconds, such as '1h30m'."
        if not any(window.get(key) for key in _WINDOW_SELECTORS):
            yield f"{field} applies to nothing. Add 'applications', 'namespaces' or 'clusters'; ['*'] means all."
        if len(text_at(window, "description").encode()) > 255:
            yield f"{field}.description is longer than 255 bytes. Shorten it."


def _parses(parse: Callable[[str], object], text: str) -> bool:
    try:
        parse(text)
    except (ValueError, OverflowError):
        return False
    return True


def _service_accounts(spec: Object) -> Iterator[str]:
    field = "destinationServiceAccounts"
    entries = maps_at(spec, field)
    yield from _twice(field, [f"{text_at(item, 'server')}/{text_at(item, 'namespace')}" for item in entries])
    for index, entry in enumerate(entries):
        for key in ("server", "namespace"):
            pattern = text_at(entry, key)
            if "!" in pattern or pattern.count("[") > pattern.count("]"):
                yield f"{field}[{index}].{key}: {pattern!r} must be a name or a glob, without '!'."
        account = text_at(entry, "defaultServiceAccount")
        if not account.strip(" ") or any(character in account for character in "!*[]{}\\/"):
            yield f"{field}[{index}].defaultServiceAccount must be 'NAME' or 'NAMESPACE:NAME', not {account!r}."


def permits_source(spec: Object, url: str) -> bool:
    permitted = False
    for entry in texts_at(spec, "sourceRepos"):
        is_veto = entry.startswith("!")
        pattern = normal_url(entry.removeprefix("!"))
        matches = pattern == "*" or glob_matches(pattern, normal_url(url), "/")
        if is_veto and matches:
            return False
        permitted = permitted or is_veto or matches
    return permitted


def permits_destination(spec: Object, server: str, name: str, namespace: str) -> bool:
    """`server` and `name` are those of the resolved cluster."""
    permitted = False
    for entry in maps_at(spec, "destinations"):
        names, servers, namespaces = (text_at(entry, key) for key in ("name", "server", "namespace"))
        by_name = bool(name) and _allows(names, name)
        by_server = bool(server) and _allows(servers, server)
        by_namespace = _allows(namespaces, namespace)
        if (by_name or by_server) and by_namespace:
            permitted = True
        elif (
            (names.startswith("!") and not by_name)
            or (servers.startswith("!") and not by_server and by_namespace)
            or (namespaces.startswith("!") and not by_namespace and by_server)
        ):
            return False
    return permitted


def _allows(pattern: str, text: str) -> bool:
    return not glob_matches(pattern[1:], text) if pattern.startswith("!") else glob_matches(pattern, text)


def global_entries(settings: Object) -> list[Object]:
    """Argo CD takes a setting that it cannot read for none."""
    with suppress(InvalidInput):
        return maps_at({"entries": load_one(settings.get("globalProjects", ""), "globalProjects")}, "entries")
    return []


def inherited_from(entries: list[Object], project: Object) -> list[str]:
    names = []
    for entry in entries:
        with suppress(AttributeError, TypeError):
            if label_selector(entry.get("labelSelector")).matches(labels_of(project)):
                names.append(text_at(entry, "projectName"))
    return [name for name in dict.fromkeys(names) if name not in ("", dig(project, "metadata", "name"))]


def uses(application: Application, project: Object) -> bool:
    if application.project != project["metadata"]["name"]:
        return False
    namespace = application.ref.namespace or ""
    patterns = texts_at(project, "spec", "sourceNamespaces")
    return namespace == project["metadata"]["namespace"] or any(
        matches_namespace(item, namespace, in_doubt=True) for item in patterns
    )
