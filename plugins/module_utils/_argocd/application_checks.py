"""What the Application CRD accepts but Argo CD would refuse or silently ignore."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._kube.errors import InvalidInput, suggestion
from .._kube.objects import Object, Ref, dig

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


def annotation_advice(options: Sequence[str]) -> str:
    return f"Put the annotation 'argocd.argoproj.io/sync-options: {','.join(options)}' on each resource instead."


FORCE_IS_IGNORED = (
    f"Argo CD would silently ignore the sync option '{FORCE}' of an Application. {annotation_advice([FORCE])} "
    "For one sync, use the 'force' of application_sync."
)


def sources_of(spec: Any) -> list[Object]:
    """Of a spec, a comparison, a sync's result or an entry of the history. `sources` hides `source`."""
    sources = dig(spec, "sources") or [dig(spec, "source")]
    return [source for source in sources if isinstance(source, dict)] if isinstance(sources, list) else []


def is_automated(sync_policy: Object | None) -> bool:
    automated = dig(sync_policy, "automated")
    return automated is not None and dig(automated, "enabled") is not False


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
