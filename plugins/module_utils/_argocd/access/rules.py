"""Kubernetes RBAC rules. The API server stores a misspelt one without a word, and it then grants nothing."""

from __future__ import annotations

import difflib
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

from ..._kube.errors import ApiError, InvalidInput, NotFound, nearest
from ..._kube.names import is_name
from ..._kube.objects import Object, dig
from ..._kube.session import Session

_VERBS = (
    *("get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"),
    *("use", "bind", "escalate", "impersonate", "approve", "sign", "attest", "*"),
)


def clean_rules(rules: Sequence[Mapping[str, Any]], *, is_namespaced: bool) -> list[Object]:
    """As the API server stores them."""
    cleaned = [{key: value for key, value in rule.items() if value} for rule in rules]
    for index, rule in enumerate(cleaned):
        if problem := _problem(rule, is_namespaced):
            raise InvalidInput(f"rules[{index}] {problem}")
    return cleaned


def _problem(rule: Object, is_namespaced: bool) -> str | None:
    if "verbs" not in rule:
        return "has no 'verbs'. Argo CD needs get, list, watch, create, update, patch and delete to manage a kind."
    for verb in rule["verbs"]:
        # Operators define verbs of their own, so only a near miss is a typo.
        if verb not in _VERBS and (close := difflib.get_close_matches(verb.lower(), _VERBS, n=1, cutoff=0.65)):
            return f"has the unknown verb '{verb}'. Did you mean '{close[0]}'?"
    if "nonResourceURLs" in rule:
        if is_namespaced or len(rule) > 2:
            return "has 'nonResourceURLs', which go only with 'verbs', and not with 'namespaces'."
        return None
    if "apiGroups" not in rule or "resources" not in rule:
        return "needs 'apiGroups' and 'resources'. The core group is \"\"."
    for group in rule["apiGroups"]:
        if "/" in group or group in ("v1", "core"):
            name = group.partition("/")[0] if "/" in group else ""
            return f"has the API group '{group}', which matches nothing. Write \"{name}\"."
        if group not in ("", "*") and not is_name(group):
            return f"has the API group {group!r}, which matches nothing. Give one name in lower case, or '*' alone."
    for resource in rule["resources"]:
        if resource != resource.lower() or "," in resource:
            return f"has the resource '{resource}'. Give a list of plurals in lower case, such as [deployments]."
    if not is_namespaced and all("*" in rule[key] for key in ("apiGroups", "resources", "verbs")):
        return "grants everything, everywhere. Narrow it, or ask for that by name with 'cluster_admin: true'."
    return None


def unknown_names(session: Session, rules: Sequence[Object]) -> Iterator[str]:
    """Warnings, not errors: the CRD may be what Argo CD is about to install."""
    for rule in rules:
        for verb in sorted(set(rule["verbs"]) - set(_VERBS)):
            yield f"Kubernetes has no verb '{verb}', so it has an effect only if some operator asks for it."
        groups = rule.get("apiGroups", ["*"])
        if "*" in groups:
            continue
        try:
            served = {name for group in groups for name in _served(session, group)}
        except ApiError:
            continue
        for resource in (name.partition("/")[0] for name in rule["resources"]):
            if resource != "*" and resource not in served:
                hint = f"Did you mean '{match}'?" if (match := nearest(resource, served)) else "Check both names."
                yield f"The cluster has no resource '{resource}' in the API groups {groups} so far. {hint}"


def _served(session: Session, group: str) -> set[str]:
    return session.once((_plurals, group), partial(_plurals, session, group))


def _plurals(session: Session, group: str) -> set[str]:
    versions = ["v1"]
    if group:
        try:
            found = session.client.call("GET", f"/apis/{group}", f"look up {group}")
        except NotFound:
            return set()
        versions = [dig(version, "groupVersion") for version in found.get("versions") or ()]
    return {kind.plural for version in versions for kind in session.client.served(version)}
