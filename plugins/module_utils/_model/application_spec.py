"""The options that describe an Application, and what Argo CD would refuse or ignore in its spec."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, clone, dig, same
from .._base.problems import Problems
from .._kube.goals import Adjust, Resource, Rules
from .._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from .._kube.objects import Ref
from .._task.options import Labelled, Merged, option
from .application import is_automated, set_cascade, sources_of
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
_AUTOMATED = ("syncPolicy", "automated")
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


@dataclass(frozen=True, kw_only=True, repr=False)
class SpecOptions(Labelled, Merged):
    """What Applications, ApplicationSets and AppProjects share."""

    spec: Object | None = option("Any fields of its spec, under Argo CD's own names. V(null) removes one.")

    def resource(self, ref: Ref, spec: Object, rules: Rules, adjust: Adjust) -> Resource:
        with Problems() as problems:
            labels = problems.check(clean_labels, self.labels) or {}
            annotations = clean_annotations(self.annotations)
        return Resource(ref, {"spec": spec}, labels, annotations, strategy=self.strategy, rules=rules, adjust=(adjust,))


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationFields(SpecOptions):
    """A template of these stays a map until its placeholders are filled, and then goes through `build`."""

    name: str | None = option("The Application's name.")
    project: str | None = option("The AppProject. A new Application starts in C(default).")
    repo: str | None = option("The URL of the Git, Helm or OCI repository.")
    path: str | None = option("The folder in the repository.")
    chart: str | None = option("The chart in a Helm repository. It needs C(revision).")
    revision: str | None = option("A branch, tag, commit or chart version. Quote one that looks like a number.")
    dest_server: str | None = option("The API server URL of the cluster to deploy to.")
    dest_name: str | None = option("The name of the cluster to deploy to. V(in-cluster) is Argo CD's own.")
    dest_namespace: str | None = option("The namespace for resources that name none.")
    auto_sync: bool | None = option(
        "Whether Argo CD syncs by itself when the source changes.",
        "With C(strategy=merge), V(false) keeps C(auto_prune) and C(self_heal) for later, from Argo CD 3.1.",
    )
    auto_prune: bool | None = option("Whether auto-sync deletes resources that left the source.")
    self_heal: bool | None = option("Whether auto-sync undoes changes made in the cluster.")
    sync_options: list[str] | None = option(
        "Sync options such as C(CreateNamespace=true). One that the running Argo CD would ignore is an error."
    )
    helm: Object | None = option("The fields of C(spec.source.helm). Inside C(valuesObject), V(null) is a value.")
    kustomize: Object | None = option("The fields of C(spec.source.kustomize).")
    app_namespace: str | None = option("The namespace of the Application itself, where that is not the instance's.")
    cascade: bool | None = option(
        "Whether deleting the Application also deletes what it deployed. It sets or clears the resources finalizer, "
        "which stays as it is if this is omitted.",
        "Deleting an Application that has the finalizer, or delete hooks, needs it stated.",
        "V(false) runs no delete hooks, and releases one that is stuck deleting.",
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("dest_server", "dest_name")]}


def application_ref(options: ApplicationFields, namespace: str) -> Ref:
    if options.app_namespace is not None:
        namespace = check_namespace(options.app_namespace, "app_namespace")
    return APPLICATION.ref(check_name(options.name or ""), namespace)


def desired_application(options: ApplicationFields, namespace: str, has_switch: Callable[[], bool] = bool) -> Resource:
    """Raises InvalidInput for options that are wrong whatever the cluster holds.

    `has_switch` says whether Argo CD knows `automated.enabled`. It is asked only when auto-sync is turned off.
    """
    with Problems() as problems:
        ref = problems.check(application_ref, options, namespace) or APPLICATION.ref(options.name or "", namespace)
        spec = problems.check(_stated_spec, options, ref) or {}
        return options.resource(ref, spec, APPLICATION_RULES, partial(_finish, options, ref, spec, has_switch))


def in_long_form(template: Mapping[str, Any]) -> Object:
    """The same options, with the short ones for project, source, destination and sync options moved into `spec`."""
    spec: Object = clone(template.get("spec") or {})
    for name, path in _SHORT_OPTIONS.items():
        if template.get(name) is not None:
            _state(spec, path, clone(template[name]), name)
    return {**{key: value for key, value in template.items() if key not in _SHORT_OPTIONS}, "spec": spec}


def in_short_form(spec: Object) -> Object:
    """The options that state a stored spec: the short ones where they say the same, and `spec` for the rest."""
    rest: Object = clone(spec)
    options = {name: _take(rest, path) for name, path in _SHORT_OPTIONS.items() if dig(rest, *path)}
    if is_automated(rest.get("syncPolicy")):
        options["auto_sync"] = True
        for name, key in _AUTOMATED_OPTIONS.items():
            if key in dig(rest, *_AUTOMATED, default={}):
                options[name] = _take(rest, (*_AUTOMATED, key))
        if dig(rest, *_AUTOMATED) == {}:
            _take(rest, _AUTOMATED)
    return {**options, "spec": {key: value for key, value in rest.items() if value != {}}}


def _take(fields: Object, path: tuple[str, ...]) -> Any:
    """Removes a value, and the maps that held nothing else."""
    if len(path) == 1:
        return fields.pop(path[0])
    value = _take(fields[path[0]], path[1:])
    if not fields[path[0]]:
        del fields[path[0]]
    return value


def _stated_spec(options: ApplicationFields, ref: Ref) -> Object:
    with Problems() as problems:
        # Not `spec`, which may be pasted from a cluster.
        problems.check(check_named, {"project": options.project, "source": {"targetRevision": options.revision}})
        spec: Object = in_long_form(vars(options))["spec"]
        problems.check(_state_auto_sync, spec, options)
        if spec.get("source") and spec.get("sources"):
            problems.add(
                f"{ref} has 'spec.sources' beside a single source, which Argo CD would ignore. "
                "Put repo, path, chart, revision, helm and kustomize into the items of 'spec.sources'."
            )
        if dig(spec, "destination", "server") and dig(spec, "destination", "name"):
            problems.add(f"{ref} names its destination by server and by name. Argo CD takes only one: drop the other.")
        problems.check(check_revisions, spec)
        problems.check(check_sync_options, spec)
        return spec


def _state(spec: Object, path: tuple[str, ...], value: Any, name: str) -> None:
    """Adds a short option's value to what `spec` states."""
    parent = spec
    for depth, key in enumerate(path[:-1], start=1):
        parent = parent.setdefault(key, {})
        if not isinstance(parent, dict):
            raise _contradiction(name, path[:depth])
    key = path[-1]
    if isinstance(parent.get(key), dict) and isinstance(value, dict):
        for inner, item in value.items():
            _state(spec, (*path, inner), item, name)
    elif not same(parent.setdefault(key, value), value):
        raise _contradiction(name, path)


def _contradiction(name: str, path: tuple[str, ...]) -> InvalidInput:
    return InvalidInput(f"'{name}' contradicts 'spec.{'.'.join(path)}'. State it in one place.")


def _state_auto_sync(spec: Object, options: ApplicationFields) -> None:
    path, auto_sync = _AUTOMATED, options.auto_sync
    if auto_sync and dig(spec, *path, "enabled") is False:
        raise _contradiction("auto_sync", (*path, "enabled"))
    if auto_sync is not None and dig(spec, *path, "enabled") is not False:
        # Off is the absence of `automated`: Argo CD before 3.1 does not know `enabled`.
        _state(spec, path, {} if auto_sync else None, "auto_sync")
    for name, key, value in _automated_settings(options):
        if dig(spec, *path) is not None:
            _state(spec, (*path, key), value, name)
        elif value and (auto_sync is False or options.strategy != "merge"):
            raise _needs_auto_sync(name)


def _automated_settings(options: ApplicationFields) -> list[tuple[str, str, bool]]:
    """The stated ones: each option, its key in `automated`, and its value."""
    settings = ((name, key, getattr(options, name)) for name, key in _AUTOMATED_OPTIONS.items())
    return [(name, key, value) for name, key, value in settings if value is not None]


def _needs_auto_sync(name: str) -> InvalidInput:
    return InvalidInput(f"'{name}' has an effect only with auto-sync. Add 'auto_sync: true', or drop it.")


def _finish(
    options: ApplicationFields,
    ref: Ref,
    stated: Object,
    has_switch: Callable[[], bool],
    current: Object | None,
    wanted: Object,
) -> None:
    spec = wanted.setdefault("spec", {})
    _keep_sources_apart(ref, stated, current)
    _keep_one_form(stated, spec)
    _pause_auto_sync(options, dig(current, "spec", "syncPolicy", "automated"), spec, has_switch)
    _finish_auto_sync(options, spec)
    spec.setdefault("project", "default")
    check_complete(ref, spec)
    set_cascade(wanted, options.cascade)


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


def _pause_auto_sync(
    options: ApplicationFields, earlier: Object | None, spec: Object, has_switch: Callable[[], bool]
) -> None:
    """A merge changes only what it names, so turning auto-sync off must not lose `prune` and `selfHeal`."""
    policy = dig(options.spec, "syncPolicy")
    is_stated = isinstance(policy, dict) and "automated" in policy
    if options.auto_sync is not False or options.strategy != "merge" or is_stated or not earlier:
        return
    has_settings = any(value for key, value in earlier.items() if key != "enabled")
    if earlier.get("enabled") is False or (has_settings and has_switch()):
        spec.setdefault("syncPolicy", {})["automated"] = {**earlier, "enabled": False}


def _finish_auto_sync(options: ApplicationFields, spec: Object) -> None:
    automated = dig(spec, "syncPolicy", "automated")
    if options.auto_sync and dig(automated, "enabled") is False:
        del automated["enabled"]
    # Stated alone, these must not create `automated`, which would switch auto-sync on.
    for name, key, value in _automated_settings(options):
        if automated is not None:
            automated[key] = value
        elif value:
            raise _needs_auto_sync(name)


def annotation_advice(options: Sequence[str]) -> str:
    return f"Put the annotation 'argocd.argoproj.io/sync-options: {','.join(options)}' on each resource instead."


FORCE_IS_IGNORED = (
    f"Argo CD would silently ignore the sync option '{FORCE}' of an Application. {annotation_advice([FORCE])} "
    "For one sync, use the 'force' of application_sync."
)


def check_named(spec: Object) -> None:
    """Argo CD takes empty text for its default, but it comes from a variable or a survey answer that was left empty."""
    with Problems() as problems:
        texts = [("revision", source.get("targetRevision"), "HEAD") for source in sources_of(spec)]
        for name, text, default in (*texts, ("project", spec.get("project"), "default")):
            if isinstance(text, str) and not text.strip():
                problems.add(f"'{name}' is empty. Give it a value. If you mean Argo CD's default, write '{default}'.")


def check_revisions(spec: Object) -> None:
    for source in sources_of(spec):
        revision = source.get("targetRevision")
        if revision is not None and not isinstance(revision, str):
            raise InvalidInput(f"'targetRevision' must be text, but YAML read it as {revision!r}. Quote it.")


def check_sync_options(spec: Object) -> None:
    with Problems() as problems:
        options = dig(spec, "syncPolicy", "syncOptions", default=[])
        for name in options if isinstance(options, list) else ():
            key, value = str(name).partition("=")[::2]
            if name == FORCE:
                problems.add(FORCE_IS_IGNORED)
            elif value not in SYNC_OPTIONS.get(key, ()):
                valid = [f"{name}={choice}" for name, choices in SYNC_OPTIONS.items() for choice in choices]
                problems.add(f"Argo CD would silently ignore the sync option '{name}'. {suggestion(str(name), valid)}")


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
