"""ApplicationSets with list and clusters generators, and plain `{{ name }}` or `{{ .name }}` parameters."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

from ..api import Api, Json
from ..values import dig, now
from .objects import FINALIZER, merge_patch, normalisation, satisfies, typed
from .settings import Settings

SET_REFRESH = "argocd.argoproj.io/application-set-refresh"
PARAMETER = re.compile(r"{{\s*\.?([\w./-]+)\s*}}")


class GeneratorError(Exception):
    pass


def reconcile(api: Api, appset: Json, settings: Settings) -> None:
    if appset["metadata"].get("deletionTimestamp"):
        return
    try:
        parameters = [one for generator in appset["spec"]["generators"] for one in _generate(generator, settings)]
    except GeneratorError as error:
        _report(api, appset, [], ("ApplicationGenerationFromParamsError", str(error)))
        return
    apps = [_application(appset, one) for one in parameters]
    names = [app["metadata"]["name"] for app in apps]
    problem = None
    for index, app in enumerate(apps):
        if names[index] in names[:index]:
            problem = (
                f"ApplicationSet {appset['metadata']['name']} contains applications with duplicate name: {names[index]}"
            )
        elif app["spec"]["project"] not in settings.projects:
            problem = f"application references project {app['spec']['project']} which does not exist"
    if problem is None:
        _write_applications(api, appset, apps)
    if SET_REFRESH in appset["metadata"].get("annotations", {}):
        answered = {"metadata": {"annotations": {SET_REFRESH: None}}}
        api.patch("ApplicationSet", appset["metadata"]["name"], appset["metadata"]["namespace"], answered)
    _report(api, appset, [] if problem else names, ("ApplicationValidationError", problem) if problem else None)


def expand(appset: Json, settings: Settings, folders: Callable[[Json], list[str]]) -> list[Json]:
    """For the server, which also has the generator for Git's directories."""
    parameters: list[Json] = []
    for generator in appset["spec"]["generators"]:
        found = folders(generator["git"]) if "git" in generator else None
        paths = [{"path": path, "path.basename": path.rpartition("/")[2]} for path in found or ()]
        parameters += _generate(generator, settings) if found is None else paths
    return [_application(appset, one) for one in parameters]


def _generate(generator: Json, settings: Settings) -> list[Json]:
    if "list" in generator:
        return [_flatten(element) for element in generator["list"].get("elements", [])]
    if "clusters" not in generator:
        raise GeneratorError("the lab's stand-in has only the generators list and clusters")
    selector = generator["clusters"].get("selector") or {}
    # The built-in cluster has no Secret, so no selector matches it.
    clusters = [one for one in settings.clusters if one["metadata"] or not selector]
    chosen = [one for one in clusters if _selects(selector, one["metadata"].get("labels", {}))]
    facts = [_flatten({key: one.get(key, "") for key in ("name", "server", "project", "metadata")}) for one in chosen]
    values = generator["clusters"].get("values", {})
    return [{**one, "nameNormalized": one["name"].lower(), **_flatten({"values": _fill(values, one)})} for one in facts]


def _selects(selector: Json, labels: Json) -> bool:
    def holds(rule: Json) -> bool:
        found = labels.get(rule["key"]) in rule["values"] if rule.get("values") else rule["key"] in labels
        return found == (rule["operator"] in ("In", "Exists"))

    return satisfies(labels, selector.get("matchLabels", {})) and all(map(holds, selector.get("matchExpressions", [])))


def _flatten(values: Json, prefix: str = "") -> Json:
    flat: Json = {}
    for key, value in values.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _fill(value: Any, parameters: Json) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, parameters) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, parameters) for item in value]
    if isinstance(value, str):
        return PARAMETER.sub(lambda match: str(parameters.get(match[1], match[0])), value)
    return value


def _application(appset: Json, parameters: Json) -> Json:
    template = _fill(appset["spec"]["template"], parameters)
    owner = {
        "apiVersion": appset["apiVersion"],
        "kind": "ApplicationSet",
        "controller": True,
        "blockOwnerDeletion": True,
    }
    owner |= {"name": appset["metadata"]["name"], "uid": appset["metadata"]["uid"]}
    metadata = {**template["metadata"], "namespace": appset["metadata"]["namespace"], "ownerReferences": [owner]}
    if not dig(appset, "spec", "syncPolicy", "preserveResourcesOnDeletion"):
        metadata.setdefault("finalizers", [FINALIZER])
    spec = _patched(typed(template["spec"]), normalisation(template["spec"]))
    return {"apiVersion": appset["apiVersion"], "kind": "Application", "metadata": metadata, "spec": spec}


def _patched(spec: Json, patch: Json) -> Json:
    merged = {key: _patched(spec[key], value) if isinstance(value, dict) else value for key, value in patch.items()}
    return {key: value for key, value in {**spec, **merged}.items() if value is not None}


def _write_applications(api: Api, appset: Json, apps: list[Json]) -> None:
    namespace = appset["metadata"]["namespace"]
    existing = {app["metadata"]["name"]: app for app in api.list("Application", namespace)}
    for app in apps:
        name = app["metadata"]["name"]
        live = existing.pop(name, None)
        if live is None:
            api.create(app)
            continue
        metadata = {"finalizers": None, **app["metadata"]}
        patch = {"metadata": metadata, "spec": merge_patch(live["spec"], app["spec"])}
        if not satisfies(live, patch) and not live["metadata"].get("deletionTimestamp"):
            api.patch("Application", name, namespace, patch)
    for name, live in existing.items():
        if any(owner["uid"] == appset["metadata"]["uid"] for owner in live["metadata"].get("ownerReferences", [])):
            api.delete("Application", name, namespace)


def _report(api: Api, appset: Json, names: list[str], error: tuple[str, str] | None) -> None:
    reason, message = error or ("ApplicationSetUpToDate", "All applications have been generated successfully")
    generated = reason != "ApplicationGenerationFromParamsError"
    states = {"ErrorOccurred": bool(error), "ParametersGenerated": generated, "ResourcesUpToDate": not error}
    conditions = [
        {"type": kind, "status": str(on), "reason": reason, "message": message} for kind, on in states.items()
    ]
    namespace = appset["metadata"]["namespace"]
    kind = {"group": "argoproj.io", "version": "v1alpha1", "kind": "Application", "namespace": namespace}
    status: Json = {"conditions": conditions, "resources": [{**kind, "name": name} for name in sorted(names)]}
    if not satisfies(appset.get("status"), status):
        status["conditions"] = [{**condition, "lastTransitionTime": now()} for condition in conditions]
        api.patch("ApplicationSet", appset["metadata"]["name"], namespace, {"status": status}, "status")
