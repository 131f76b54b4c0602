"""What an Application syncs from, and how an operation names it. Pure."""

from __future__ import annotations

import json
from typing import Any

from ..._kube.objects import Object, dig
from ..application_checks import sources_of

# Starts Helm values that an operation carries as text in place of `valuesObject`.
_FROM_OBJECT = "# valuesObject\n"


def synced_sources(holder: Object) -> list[Object]:
    """As `sources_of`. Under a source hydrator it is the branch that the hydrator writes."""
    if hydrator := holder.get("sourceHydrator"):
        branch = hydrator.get("syncSource") or {}
        url = branch.get("repoURL") or dig(hydrator, "drySource", "repoURL")
        return [{"repoURL": url, "path": branch.get("path"), "targetRevision": branch.get("targetBranch")}]
    return sources_of(holder)


def operation_sources(spec: Object) -> tuple[Object, ...]:
    """Before 3.2, Argo CD takes a `ref` source from its branch, whatever the revisions, unless these are stated."""
    sources = [] if spec.get("sourceHydrator") else spec.get("sources") or []
    return tuple(map(_portable, sources)) if any(source.get("ref") for source in sources) else ()


def _portable(source: Object) -> Object:
    """An operation travels in merge patches, which drop a null. To Helm a null removes a default."""
    values = dig(source, "helm", "valuesObject")
    if not _holds_null(values):
        return source
    helm = {key: value for key, value in source["helm"].items() if key != "valuesObject"}
    return {**source, "helm": {**helm, "values": _FROM_OBJECT + json.dumps(values, ensure_ascii=False)}}


def plain_source(source: Object) -> Object:
    """The form in which a source of an operation equals the spec's."""
    helm = source.get("helm") or {}
    text = helm.get("values") or ""
    values = helm.get("valuesObject")
    if not values and text.startswith(_FROM_OBJECT):
        try:
            values = json.loads(text.removeprefix(_FROM_OBJECT))
        except ValueError:
            return source
    # `valuesObject` hides `values`.
    return {**source, "helm": {**helm, "values": None, "valuesObject": values}} if values else source


def _holds_null(value: Any) -> bool:
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return any(item is None or _holds_null(item) for item in items)
