"""The options of `application`, turned into the Application that they describe."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from .._kube.errors import InvalidInput
from .._kube.goals import Resource
from .._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from .._kube.objects import Object, Params, Ref, clone, dig, same
from .application_checks import check_complete, check_revisions, check_sync_options
from .cascade import set_cascade
from .kinds import APPLICATION
from .normalisation import APPLICATION_RULES

_SHORT_OPTIONS = {
    "project": ("project",),
    "repo": ("source", "repoURL"),
    "path": ("source", "path"),
    "chart": ("source", "chart"),
    "revision": ("source", "targetRevision"),
    "helm": ("source", "helm"),
    "kustomize": ("source", "kustomize"),
    "dest_server": ("destination", "server"),
    "dest_name": ("destination", "name"),
    "dest_namespace": ("destination", "namespace"),
    "sync_options": ("syncPolicy", "syncOptions"),
}
_AUTOMATED_OPTIONS = {"auto_prune": "prune", "self_heal": "selfHeal"}


def application_ref(params: Params, namespace: str) -> Ref:
    if params.get("app_namespace") is not None:
        namespace = check_namespace(params["app_namespace"], "app_namespace")
    return APPLICATION.ref(check_name(params["name"]), namespace)


def desired_application(params: Params, namespace: str, has_switch: Callable[[], bool] = bool) -> Resource:
    """Raises InvalidInput for options that are wrong whatever the cluster holds.

    `has_switch` says whether Argo CD knows `automated.enabled`. It is asked only when auto-sync is turned off.
    """
    ref = application_ref(params, namespace)
    spec = _stated_spec(params, ref)
    return Resource(
        ref,
        content={"spec": spec},
        labels=clean_labels(params.get("labels")),
        annotations=clean_annotations(params.get("annotations")),
        strategy=params.get("strategy") or "apply",
        rules=APPLICATION_RULES,
        adjust=(partial(_finish, params, ref, spec, has_switch),),
    )


def check_application(params: Params) -> None:
    if params.get("state") == "absent":
        application_ref(params, "")
    else:
        desired_application(params, "")


def in_long_form(params: Params) -> Object:
    """The same options, with the short ones for project, source, destination and sync options moved into `spec`."""
    spec: Object = clone(params.get("spec") or {})
    for option, path in _SHORT_OPTIONS.items():
        if params.get(option) is not None:
            _state(spec, path, clone(params[option]), option)
    return {**{key: value for key, value in params.items() if key not in _SHORT_OPTIONS}, "spec": spec}


def _stated_spec(params: Params, ref: Ref) -> Object:
    spec: Object = in_long_form(params)["spec"]
    _state_auto_sync(spec, params)
    if spec.get("source") and spec.get("sources"):
        raise InvalidInput(
            f"{ref} has 'spec.sources' beside a single source, which Argo CD would ignore. "
            "Put repo, path, chart, revision, helm and kustomize into the items of 'spec.sources'."
        )
    if dig(spec, "destination", "server") and dig(spec, "destination", "name"):
        raise InvalidInput(
            f"{ref} names its destination by server and by name. Argo CD takes only one: drop the other."
        )
    check_revisions(spec)
    check_sync_options(spec)
    return spec


def _state(spec: Object, path: tuple[str, ...], value: Any, option: str) -> None:
    """Adds a short option's value to what `spec` states."""
    parent = spec
    for depth, key in enumerate(path[:-1], start=1):
        parent = parent.setdefault(key, {})
        if not isinstance(parent, dict):
            raise _contradiction(option, path[:depth])
    key = path[-1]
    if isinstance(parent.get(key), dict) and isinstance(value, dict):
        for inner, item in value.items():
            _state(spec, (*path, inner), item, option)
    elif not same(parent.setdefault(key, value), value):
        raise _contradiction(option, path)


def _contradiction(option: str, path: tuple[str, ...]) -> InvalidInput:
    return InvalidInput(f"'{option}' contradicts 'spec.{'.'.join(path)}'. State it in one place.")


def _state_auto_sync(spec: Object, params: Params) -> None:
    path = ("syncPolicy", "automated")
    auto_sync = params.get("auto_sync")
    if auto_sync and dig(spec, *path, "enabled") is False:
        raise _contradiction("auto_sync", (*path, "enabled"))
    if auto_sync is not None and dig(spec, *path, "enabled") is not False:
        # Off is the absence of `automated`: Argo CD before 3.1 does not know `enabled`.
        _state(spec, path, {} if auto_sync else None, "auto_sync")
    for option, key in _AUTOMATED_OPTIONS.items():
        if params.get(option) is not None and dig(spec, *path) is not None:
            _state(spec, (*path, key), params[option], option)
        elif params.get(option) and (auto_sync is False or params.get("strategy") != "merge"):
            raise _needs_auto_sync(option)


def _needs_auto_sync(option: str) -> InvalidInput:
    return InvalidInput(f"'{option}' has an effect only with auto-sync. Add 'auto_sync: true', or drop it.")


def _finish(
    params: Params, ref: Ref, stated: Object, has_switch: Callable[[], bool], current: Object | None, wanted: Object
) -> None:
    spec = wanted.setdefault("spec", {})
    _keep_sources_apart(ref, stated, current)
    _keep_one_form(stated, spec)
    _pause_auto_sync(params, dig(current, "spec", "syncPolicy", "automated"), spec, has_switch)
    _finish_auto_sync(params, spec)
    spec.setdefault("project", "default")
    check_complete(ref, spec)
    set_cascade(wanted, params.get("cascade"))


def _keep_sources_apart(ref: Ref, stated: Object, current: Object | None) -> None:
    sources = dig(current, "spec", "sources")
    source = stated.get("source")
    if sources and source and not (source.get("repoURL") and (source.get("path") or source.get("chart"))):
        shown = "; ".join(
            f"{item.get('repoURL')} {item.get('path') or item.get('chart') or ''}".strip() for item in sources
        )
        raise InvalidInput(
            f"{ref} has several sources ({shown}), so it is not clear which one the task means. "
            "Use 'spec.sources', or state a whole source with 'repo' and 'path' or 'chart'."
        )


def _keep_one_form(stated: Object, spec: Object) -> None:
    """A source is a folder or a chart, so stating one clears the other."""
    for chosen, other in (("path", "chart"), ("chart", "path")):
        if dig(stated, "source", chosen) and not dig(stated, "source", other):
            spec["source"].pop(other, None)


def _pause_auto_sync(params: Params, earlier: Object | None, spec: Object, has_switch: Callable[[], bool]) -> None:
    """A merge changes only what it names, so turning auto-sync off must not lose `prune` and `selfHeal`."""
    is_stated = "automated" in dig(params.get("spec"), "syncPolicy", default={})
    if params.get("auto_sync") is not False or params.get("strategy") != "merge" or is_stated or not earlier:
        return
    has_settings = any(value for key, value in earlier.items() if key != "enabled")
    if earlier.get("enabled") is False or (has_settings and has_switch()):
        spec.setdefault("syncPolicy", {})["automated"] = {**earlier, "enabled": False}


def _finish_auto_sync(params: Params, spec: Object) -> None:
    automated = dig(spec, "syncPolicy", "automated")
    if params.get("auto_sync") and dig(automated, "enabled") is False:
        del automated["enabled"]
    # Stated alone, these must not create `automated`, which would switch auto-sync on.
    for option, key in _AUTOMATED_OPTIONS.items():
        if params.get(option) is not None and automated is not None:
            automated[key] = params[option]
        elif params.get(option):
            raise _needs_auto_sync(option)
