"""Small functions on Applications and other plain objects."""

from __future__ import annotations

import copy
import re
from typing import Any
from urllib.parse import urlsplit

from ..api import Json
from ..values import dig

API = "/apis/argoproj.io/v1alpha1"
REFRESH = "argocd.argoproj.io/refresh"
SECRET_TYPE = "argocd.argoproj.io/secret-type"
FINALIZER = "resources-finalizer.argocd.argoproj.io"
IN_CLUSTER = "https://kubernetes.default.svc"


class ConditionError(Exception):
    """Something that Argo CD reports as a condition of the Application."""

    def __init__(self, condition: str, message: str) -> None:
        super().__init__(message)
        self.condition = condition


def seconds(duration: str) -> float:
    """A Go duration, or a bare number of seconds."""
    units = {"ms": 0.001, "s": 1, "m": 60, "h": 3600, "": 1}
    return sum(float(number) * units[unit] for number, unit in re.findall(r"([\d.]+)(ms|s|m|h|)", duration))


def on_loopback(url: str) -> bool:
    """The stand-in connects to nothing else, whatever address a test stores."""
    return re.fullmatch(r"localhost|127(\.\d+){3}", urlsplit(url).hostname or "") is not None


def is_confirmed(app: Json, since: str) -> bool:
    return str(dig(app, "metadata", "annotations", "argocd.argoproj.io/deletion-approved") or "") >= since


def sources_of(spec: Json) -> list[Json]:
    return list(spec.get("sources") or [spec.get("source") or {}])


def per_source(spec: Json, field: str, values: list[Any]) -> Json:
    """`revision` for an Application with one source, `revisions` for one with a list of them."""
    return {f"{field}s": values} if spec.get("sources") else {field: values[0]}


def listed(obj: Json, field: str) -> list[Any]:
    """The reverse of `per_source`."""
    return list(obj.get(f"{field}s") or ([obj[field]] if obj.get(field) else []))


def typed(value: Any, key: str = "") -> Any:
    """What is left of a spec after it has passed through Argo CD's Go types."""
    if key in ("valuesObject", "labels", "annotations", "commonLabels", "commonAnnotations"):
        return copy.deepcopy(value)
    if isinstance(value, list):
        return [typed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if key == "automated":
        return dict(value)
    omitted = [name for name, item in value.items() if _zero(item) or (name, item) in (("limit", 0), ("jsonnet", {}))]
    return {name: typed(item, name) for name, item in value.items() if name not in omitted}


def _zero(value: Any) -> bool:
    return value is False or value in ("", [], None)


def normalisation(spec: Json) -> Json:
    """The merge patch with which the controller tidies a spec."""
    clean = typed(spec)
    patch: Json = {} if spec.get("project") else {"project": "default"}
    if clean.get("syncPolicy") == {}:
        patch["syncPolicy"] = None
    for tool in ("helm", "kustomize", "directory"):
        if dig(clean, "source", tool) == {}:
            patch.setdefault("source", {})[tool] = None
    return patch


def merge_patch(old: Any, new: Any) -> Any:
    """A patch that states all of `new` and removes what only `old` has."""
    if not (isinstance(old, dict) and isinstance(new, dict)):
        return new
    return {**dict.fromkeys(old), **{key: merge_patch(old.get(key), value) for key, value in new.items()}}


def satisfies(live: Any, patch: Any) -> bool:
    """Whether a merge patch would change nothing, allowing for defaults that the server fills in."""
    if isinstance(patch, dict):
        return all(satisfies(dig(live, key), value) for key, value in patch.items())
    if isinstance(patch, list) and isinstance(live, list):
        return len(live) == len(patch) and all(map(satisfies, live, patch))
    return bool(live == patch or (live is None and _zero(patch)))
