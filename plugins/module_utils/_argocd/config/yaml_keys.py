"""The keys of argocd-cm that hold YAML. One that Argo CD cannot parse turns every Application Unknown."""

from __future__ import annotations

import json
from typing import Any, TypeAlias

from ..._kube.documents import load_one
from ..._kube.errors import InvalidInput, suggestion
from ..._kube.objects import same

try:
    import yaml

    HAS_YAML = True
except ImportError:
    HAS_YAML = False

# A shape is `str`, `bool`, `object` for anything, a list of one shape, or a map of fields. "*" is any other field.
_FILTERS = [{"apiGroups": [str], "kinds": [str], "clusters": [str]}]
_IGNORED = {"jsonPointers": [str], "jqPathExpressions": [str], "managedFieldsManagers": [str]}
_LINKS = [{"url": str, "title": str, "description": str, "icon.class": str, "if": str}]
_OPEN = {"*": object}
_OVERRIDE = {"health.lua": str, "actions": str, "ignoreDifferences": str, "ignoreResourceUpdates": str, **_OPEN}
SHAPES: dict[str, Any] = {
    "resource.exclusions": _FILTERS,
    "resource.inclusions": _FILTERS,
    "resource.compareoptions": {"ignoreAggregatedRoles": bool, "ignoreDifferencesOnResourceUpdates": bool, **_OPEN},
    "resource.customizations": {"*": _OVERRIDE},
    "resource.links": _LINKS,
    "application.links": _LINKS,
    "project.links": _LINKS,
    "additionalUrls": [str],
    "globalProjects": [{"projectName": str, "labelSelector": _OPEN}],
    "oidc.config": {"issuer": str, "clientID": str, "clientSecret": str, "requestedScopes": [str], **_OPEN},
    "dex.config": {"connectors": [_OPEN], **_OPEN},
    "extension.config": {"extensions": [_OPEN]},
    "repositories": [_OPEN],
    "repository.credentials": [_OPEN],
}
CUSTOMIZATION_SHAPES: dict[str, Any] = {
    "ignoreDifferences": _IGNORED,
    "ignoreResourceUpdates": _IGNORED,
    "knownTypeFields": [{"field": str, "type": str}],
    "actions": {"discovery.lua": str, "definitions": [_OPEN], **_OPEN},
}

_Path: TypeAlias = "tuple[str | int, ...]"


def shape_of(key: str) -> Any:
    """None for a key that is plain text."""
    parts = key.split(".", 3)
    if len(parts) == 4 and key.startswith("resource.customizations."):
        return CUSTOMIZATION_SHAPES.get(parts[2])
    return SHAPES.get(key)


def as_yaml(value: Any) -> str:
    text = str(yaml.safe_dump(value, allow_unicode=True, width=2**20))
    # Go reads a few plain words, such as `y` and `1e3`, as other types. JSON is YAML that leaves no doubt.
    return text if same(load_one(text, "a setting"), value) else json.dumps(value, indent=2, sort_keys=True)


def check_yaml(text: str, shape: Any, what: str) -> None:
    if misfit := _misfit(load_one(text, what), shape, ()):
        path, problem = misfit
        raise InvalidInput(f"{what}, line {_line(text, path)}: {problem}")


def _misfit(value: Any, shape: Any, path: _Path) -> tuple[_Path, str] | None:
    if value is None or shape is object:
        return None
    name = "the value" if not path else f"'{path[-1]}'" if isinstance(path[-1], str) else "each item"
    if isinstance(shape, list):
        if not isinstance(value, list):
            return path, f"{name} must be a list. Start each item with '- '."
        misfits = (_misfit(item, shape[0], (*path, index)) for index, item in enumerate(value))
        return next(filter(None, misfits), None)
    if isinstance(shape, dict):
        return _misfit_in_map(value, shape, path) if isinstance(value, dict) else (path, f"{name} must be a map.")
    if shape is bool and not isinstance(value, bool):
        return path, f"{name} must be true or false."
    return (path, f"{name} must be text.") if isinstance(value, (list, dict)) else None


def _misfit_in_map(value: dict[str, Any], shape: dict[str, Any], path: _Path) -> tuple[_Path, str] | None:
    # Go matches field names in any case.
    fields = {name.lower(): inner for name, inner in shape.items()}
    for name, item in value.items():
        inner = fields.get(name.lower(), fields.get("*"))
        if inner is None:
            return (*path, name), f"Argo CD would ignore the field '{name}'. {suggestion(name, shape)}"
        if misfit := _misfit(item, inner, (*path, name)):
            return misfit
    return None


def _line(text: str, path: _Path) -> int:
    try:
        node = mark = next(yaml.compose_all(text, Loader=yaml.SafeLoader))
    except yaml.YAMLError:
        return 1
    for step in path:
        if isinstance(step, int):
            node = mark = node.value[step]
        elif pairs := [pair for pair in node.value if pair[0].value == step]:
            mark, node = pairs[-1]
        else:
            break
    return int(mark.start_mark.line) + 1
