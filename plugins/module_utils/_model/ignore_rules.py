"""Argo CD's rules for fields that it overlooks, and for kinds that it does not manage."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from .._base.fields import Object, maps_at, text_at, texts_at
from .._kube.objects import Ref
from .notifications import content_of
from .patterns import glob_matches

Path = tuple[str, ...]

_JQ_STEP = re.compile(r'\.([A-Za-z_]\w*)|\.?\["([^"\\]*)"\]|\."([^"\\]*)"')
_CUSTOMISED = "resource.customizations.ignoreDifferences."


def is_about(rule: Object, ref: Ref) -> bool:
    """For an item of an Application's `ignoreDifferences`."""
    group, kind = text_at(rule, "group"), text_at(rule, "kind")
    is_kind = glob_matches(group, ref.kind.group) and glob_matches(kind, ref.kind.name)
    return is_kind and text_at(rule, "name") in ("", ref.name) and text_at(rule, "namespace") in ("", ref.namespace)


def ignored_paths(rules: list[Object]) -> tuple[tuple[Path, ...], bool]:
    """Also whether some rule is more than a path."""
    paths: list[Path] = []
    is_unsure = any(rule.get("managedFieldsManagers") for rule in rules)
    for rule in rules:
        for pointer in texts_at(rule, "jsonPointers"):
            paths.append(tuple(step.replace("~1", "/").replace("~0", "~") for step in pointer.split("/")[1:]))
        for expression in map(str.strip, texts_at(rule, "jqPathExpressions")):
            if _JQ_STEP.sub("", expression):
                is_unsure = True
            else:
                paths.append(tuple("".join(step) for step in _JQ_STEP.findall(expression)))
    # A path into a list frees a part of it, and a list is compared whole.
    is_unsure = is_unsure or any(step.isdigit() for path in paths for step in path)
    return tuple(path for path in paths if path), is_unsure


class InstanceRules:
    """Those of argocd-cm."""

    def __init__(self, settings: Mapping[str, str]) -> None:
        self.ignored = [
            {**rule, **_subject(key.removeprefix(_CUSTOMISED))}
            for key, text in settings.items()
            if key.startswith(_CUSTOMISED) and isinstance(rule := content_of(text), dict)
        ]
        self._excluded, self._included = (
            maps_at({"items": content_of(settings.get(f"resource.{name}", ""))}, "items")
            for name in ("exclusions", "inclusions")
        )

    def excludes(self, ref: Ref, server: str) -> bool:
        """Where only the cluster's name is known, a rule for some clusters is taken not to exclude."""

        def covers(rule: Object) -> bool:
            return _any_of(rule, "apiGroups", ref.kind.group) and _any_of(rule, "kinds", ref.kind.name)

        def holds_here(rule: Object) -> bool:
            return _any_of(rule, "clusters", server)

        if any(covers(rule) and holds_here(rule) for rule in self._excluded):
            return True
        return any(map(holds_here, self._included)) and not any(
            covers(rule) and (holds_here(rule) or not server) for rule in self._included
        )


def _subject(suffix: str) -> Object:
    group, kind = ("*", "*") if suffix == "all" else suffix.rpartition("_")[::2]
    return {"group": group, "kind": kind}


def _any_of(rule: Any, key: str, value: str) -> bool:
    patterns = texts_at(rule, key)
    return not patterns or any(glob_matches(pattern, value) for pattern in patterns)
