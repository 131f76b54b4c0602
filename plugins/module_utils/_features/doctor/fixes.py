"""The tasks that a finding offers, for a person to read and run."""

from __future__ import annotations

import hashlib
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

from ..._base.errors import listing
from ..._base.fields import Object, grouped, stated
from ..._model.cluster import Cluster
from ..._model.findings import CATALOG
from .application import Examined
from .live_state import LiveState
from .reviews import Need, uses_controller

# None is a task that cannot be offered.
Tasks: TypeAlias = "list[Object | None]"

# Ansible would evaluate the first three. The last is a login in a URL, which the result masks.
_UNSAFE = re.compile(r"\{\{|\{%|\{#|://[^/\s]*:[^/\s]*@|https?://[^/\s]*@")
_PLAIN_NAME = re.compile(r"[-\w.:/@~ \[\]]+", re.ASCII)

CONTEXTS, CREDENTIALS, HOST_KEYS = "cluster_contexts", "repository_credentials", "ssh_host_keys"
_MAPS = {
    CONTEXTS: "each cluster's name to an admin's kubeconfig context",
    CREDENTIALS: "each URL to its 'credentials'",
    HOST_KEYS: "each host to its lines of known_hosts",
}


class Variable(str):
    """A template of our own, for a value that only the user has."""


def variable(name: str) -> Variable:
    return Variable(f"{{{{ {name} }}}}")


def entry_of(mapping: str, key: str) -> Variable | None:
    """An entry of a map that the user defines."""
    return variable(f"{mapping}['{key}']") if _PLAIN_NAME.fullmatch(key) and not _UNSAFE.search(key) else None


def task(title: str, module: str, /, **options: Any) -> Object | None:
    """None if text from the cluster would not survive being pasted."""
    whole = {"name": title, f"gitops.argocd.{module}": stated(**options)}
    is_unsafe = any(_UNSAFE.search(text) for text in _texts(whole) if not isinstance(text, Variable))
    return None if is_unsafe else whole


def variables_note(tasks: list[Object]) -> str:
    """What to add to a fix whose tasks need a variable."""
    templates = [text for text in _texts(tasks) if isinstance(text, Variable)]
    used = [name for name in _MAPS if any(text.startswith(f"{{{{ {name}[") for text in templates)]
    return "".join(f" The tasks need the variable {name}, a map from {_MAPS[name]}." for name in used)


def _texts(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, (dict, list, tuple)):
        for item in value.items() if isinstance(value, dict) else value:
            yield from _texts(item)


def system_namespaces(names: Iterable[str]) -> list[str]:
    """Who deploys to one of these can take the cluster over, so no ready-made task opens it."""
    return sorted({name for name in names if name == "openshift" or name.startswith(("kube-", "openshift-"))})


def closed_to_grants(live: LiveState, names: Iterable[str]) -> list[str]:
    """Argo CD has rights in its own namespace anyway."""
    return system_namespaces(name for name in names if name != live.namespace)


def withheld_note(namespaces: list[str]) -> str:
    return (
        f"No task is offered, since whoever deploys to {listing(namespaces)} can take over the cluster or Argo CD. "
        "Move the Application elsewhere, or allow it by hand if it is the platform team's own."
    )


def fix_without_task(finding_id: str, closed: list[str]) -> str:
    """Empty, for the catalog's own fix, if no namespace is closed."""
    return f"{CATALOG[finding_id].fix} {withheld_note(closed)}" if closed else ""


def name_for(content: Any) -> str:
    """Another content gives another name, so a later grant never replaces an earlier one."""
    return f"doctor-{hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:10]}"


def edit_application(title: str, namespace: str, app: Examined, **options: Any) -> Object | None:
    """None for an Application whose edit would be reverted."""
    if app.manager:
        return None
    place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, app.ref.namespace)}
    return task(title, "application", **place, name=app.ref.name, strategy="merge", **options)


def operate(action: str, namespace: str, apps: Iterable[Examined], **options: Any) -> Tasks:
    tasks = []
    for home, group in grouped(dict.fromkeys(apps), lambda app: app.ref.namespace).items():
        place = {"namespace": namespace, "app_namespace": _elsewhere(namespace, home)}
        if len(group) == 1:
            title = f"{action.capitalize()} {group[0].ref.name}"
            tasks.append(task(title, "application_sync", **place, name=group[0].ref.name, action=action, **options))
        else:
            title = f"{action.capitalize()} {len(group)} Applications"
            looped = task(title, "application_sync", **place, name=variable("item"), action=action, **options)
            tasks.append(looped and {**looped, "loop": [app.ref.name for app in group]})
    return tasks


def _elsewhere(namespace: str, home: str | None) -> str | None:
    return None if home == namespace else home


def register_again(title: str, live: LiveState, cluster: Cluster, **options: object) -> Object | None:
    """A task of `cluster` that reaches the cluster itself."""
    context = entry_of(CONTEXTS, cluster.name)
    return edit_cluster(title, live, cluster, target={"context": context}, **options) if context else None


def edit_cluster(title: str, live: LiveState, cluster: Cluster, **options: object) -> Object | None:
    if len(live.by_server.get(cluster.server, ())) != 1:
        return None
    return task(title, "cluster", namespace=live.namespace, server=cluster.server, **options)


def grant_tasks(live: LiveState, cluster: Cluster, needs: Iterable[Need]) -> Tasks:
    """One task for all namespaces that lack the same rules."""
    lacking = grouped(needs, lambda need: need.namespace)
    places = grouped(sorted(lacking), lambda namespace: (json.dumps(_rules(lacking[namespace])), bool(namespace)))
    grantee = _grantee(live, cluster)
    tasks = []
    for (text, is_namespaced), namespaces in places.items():
        grant = {"rules": json.loads(text), "namespaces": namespaces if is_namespaced else None}
        where = f"in {listing(namespaces, 3)}" if is_namespaced else "cluster-wide"
        title = f"Grant Argo CD what it lacks on {cluster.title}, {where}"
        options = {"name": name_for(grant), **grant}
        if is_namespaced and _lacks_namespace(live, cluster, namespaces):
            # A Role cannot wait for the sync that would create its namespace.
            options["create_namespaces"] = True
        is_closed = bool(closed_to_grants(live, namespaces))
        tasks.append(task(title, "controller_rbac", **grantee, **options) if grantee and not is_closed else None)
    return tasks


def _lacks_namespace(live: LiveState, cluster: Cluster, namespaces: list[str]) -> bool:
    if (missing := live.missing_namespaces(cluster, namespaces)) is not None:
        return bool(missing)
    symptoms = (symptom for app in live.applications_on(cluster) for symptom in app.symptoms("namespace-missing"))
    return any(symptom.namespace in namespaces for symptom in symptoms)


def _grantee(live: LiveState, cluster: Cluster) -> Object | None:
    if uses_controller(cluster):
        return {"namespace": live.namespace}
    claims = live.claims_on(cluster)
    if not claims.account:
        return None
    account = {"service_account": {"name": claims.account, "namespace": claims.namespace}}
    if live.is_hub(cluster):
        return account
    context = entry_of(CONTEXTS, cluster.name)
    return {"target": {"context": context}, **account} if context else None


def _rules(needs: list[Need]) -> list[Object]:
    verbs = defaultdict(set)
    for need in needs:
        verbs[need.group, need.resource].add(need.verb)
    resources = defaultdict(list)
    for group, resource in sorted(verbs):
        resources[group, tuple(sorted(verbs[group, resource]))].append(resource)
    return [
        {"apiGroups": [group], "resources": names, "verbs": list(shared)}
        for (group, shared), names in resources.items()
    ]
