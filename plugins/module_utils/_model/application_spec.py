"""The options that describe an Application, and what Argo CD would refuse or ignore in its spec."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, clone, dig, same
from .._kube.goals import Resource
from .._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from .._kube.objects import Params, Ref
from .application import set_cascade, sources_of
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

_SWITCH = ("true", "false")
SYNC_OPTIONS = {
    "Validate": _SWITCH,
    "CreateNamespace": _SWITCH,
    "PruneLast": _SWITCH,
    "Replace": _SWITCH,
    "Force": ("false",),
    "ServerSideApply": _SWITCH,
    "ApplyOutOfSyncOnly": _SWITCH,
    "RespectIgnoreDifferences": _SWITCH,
    "FailOnSharedResource": _SWITCH,
    "SkipDryRunOnMissingResource": _SWITCH,
    "ClientSideApplyMigration": _SWITCH,
    "PrunePropagationPolicy": ("foreground", "background", "orphan"),
    "Prune": (*_SWITCH, "confirm"),
    "Delete": (*_SWITCH, "confirm"),
}
FORCE = "Force=true"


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


def annotation_advice(options: Sequence[str]) -> str:
    return f"Put the annotation 'argocd.argoproj.io/sync-options: {','.join(options)}' on each resource instead."


FORCE_IS_IGNORED = (
    f"Argo CD would silently ignore the sync option '{FORCE}' of an Application. {annotation_advice([FORCE])} "
    "For one sync, use the 'force' of application_sync."
)


def check_revisions(spec: Object) -> None:
    for source in sources_of(spec):
        revision = source.get("targetRevision")
        if revision is not None and not isinstance(revision, str):
            raise InvalidInput(f"'targetRevision' must be text, but YAML read it as {revision!r}. Quote it.")


def check_sync_options(spec: Object) -> None:
    options = dig(spec, "syncPolicy", "syncOptions", default=[])
    for option in options if isinstance(options, list) else ():
        key, value = str(option).partition("=")[::2]
        if option == FORCE:
            raise InvalidInput(FORCE_IS_IGNORED)
        if value not in SYNC_OPTIONS.get(key, ()):
            valid = [f"{name}={choice}" for name, choices in SYNC_OPTIONS.items() for choice in choices]
            raise InvalidInput(
                f"Argo CD would silently ignore the sync option '{option}'. {suggestion(str(option), valid)}"
            )


def check_complete(ref: Ref, spec: Object) -> None:
    if not dig(spec, "destination", "server") and not dig(spec, "destination", "name"):
        raise InvalidInput(
            f"{ref} has no destination. Set 'dest_name' or 'dest_server' ('dest_name: in-cluster' is Argo CD's own "
            "cluster). To change only some fields of an existing Application, set 'strategy: merge'."
        )
    sources = sources_of(spec)
    if not sources and not spec.get("sourceHydrator"):
        raise InvalidInput(f"{ref} has no source. Set 'repo', and 'path' or 'chart'.")
    for source in sources:
        if not source.get("repoURL"):
            raise InvalidInput(f"A source of {ref} has no repository. Set 'repo', or 'repoURL' in 'spec'.")
        if not (source.get("path") or source.get("chart") or (spec.get("sources") and source.get("ref"))):
            raise InvalidInput(f"A source of {ref} has no 'path' or 'chart'. For a repository's root, set 'path: .'.")
        if source.get("chart") and not source.get("targetRevision"):
            raise InvalidInput(f"The chart '{source['chart']}' of {ref} has no version. Set 'revision'.")
