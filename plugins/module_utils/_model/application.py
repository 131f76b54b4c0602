"""An Application as it was read, and the rules of its sources, operations and finalizers."""

from __future__ import annotations

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from sys import intern
from typing import Any, TypeVar

from .._base.errors import listing
from .._base.fields import Object, dig, maps_at, stated, text_at
from .._base.files import short_digest
from .._kube.objects import PREFIX, Ref, annotations_of, finalizers_of, is_deleting
from .kinds import APPLICATION, APPLICATION_SET, REFRESH, SYNC_OPTIONS, is_paused
from .normalisation import normal_application_spec, without_zero_values

TRACKING_ID = "argocd.argoproj.io/tracking-id"
DELETION_APPROVED = "argocd.argoproj.io/deletion-approved"
# Names in an operation's `info`.
INFO_ID, INFO_SPEC, INFO_ACTION = f"{PREFIX}id", f"{PREFIX}spec", f"{PREFIX}action"
# The leftovers that a sync accepts: digests of those that a way back has kept, or in that sync itself all.
INFO_KEPT, ALL_KEPT = f"{PREFIX}kept", "*"

# One for each source.
Commits = tuple[str, ...]
A = TypeVar("A", bound="Application")

_CHILD_KINDS = {kind.name: kind for kind in (APPLICATION, APPLICATION_SET)}
_COMMIT = re.compile(r"[0-9a-f]{7,64}")
# Only Git knows a tag from a branch, so a whole version number is taken for a tag.
_TAG = re.compile(r"sha256:[0-9a-f]{64}|refs/tags/.+|v?\d+\.\d+\.\d+([-+][\w.+-]+)?")
_MAX_LINES = 10
_MAX_ACCEPTED = 200
_MAX_TEXT = 1000
_SECRET_PATCH = re.compile(r'"(?:data|stringData)\\*":|\b(?:data|stringData):map\[')
_HEALTH_ORDER = ("Healthy", "Suspended", "Progressing", "Missing", "Degraded", "Unknown")

# Starts Helm values that an operation carries as text in place of `valuesObject`.
_FROM_OBJECT = "# valuesObject\n"

HYDRATE = "argocd.argoproj.io/hydrate"
_WATCHED_PATHS = "argocd.argoproj.io/manifest-generate-paths"

FINALIZER = "resources-finalizer.argocd.argoproj.io"
HOOK_FINALIZERS = ("post-delete-finalizer.argocd.argoproj.io", "pre-delete-finalizer.argocd.argoproj.io")


@dataclass(frozen=True, slots=True)
class Operation:
    """The running operation, or else the last one."""

    # Empty until the controller takes it up.
    phase: str = ""
    message: str = ""
    initiator: str = ""
    started_at: str = ""
    commits: Commits = ()
    sources_digest: str = ""
    prune: bool = False
    # False for a dry run, and for a sync of selected resources.
    whole: bool = True
    # It has applied or pruned something, or begun a hook.
    has_acted: bool = False
    failures: tuple[str, ...] = ()
    applied_children: tuple[Ref, ...] = ()
    # These three are set only on operations of this collection.
    id: str = ""
    spec_digest: str = ""
    action: str = ""

    @property
    def succeeded(self) -> bool:
        return self.phase == "Succeeded"

    @property
    def failed(self) -> bool:
        return self.phase in ("Failed", "Error")


@dataclass(frozen=True, slots=True)
class SyncedRevision:
    """What a successful sync deployed, with its hooks."""

    commits: Commits
    sources_digest: str


@dataclass(eq=False, slots=True)
class Application:
    """What is read of an Application. Its size does not grow with the number of its resources.

    `outline` fills the first group of fields, which is enough for guards and sync windows. It is cheap, and takes a
    field of the wrong type for absent. `application_of` fills the rest too, for syncs and waits. A feature that needs
    more, as the doctor does, adds fields in a subclass with `eq=False`, and fills them after that class's `outline`.

    An object that gets written stays a dict. `with_short_status` trims such a one.
    """

    ref: Ref
    finalizers: tuple[str, ...] = ()
    owners: tuple[Object, ...] = ()
    deletion_timestamp: str = ""
    deletion_approved: str = ""
    paused: bool = False
    # Its own sync-options annotation, which a parent obeys.
    options_as_child: str = ""
    project: str = "default"
    urls: tuple[str, ...] = ()
    destination: Object | None = None
    policy: Object | None = None
    controller_namespace: str | None = None
    sync: str = "Unknown"
    health: str = "Unknown"
    busy: bool = False
    # The Applications and sets among its resources, also those that left the source.
    dependents: tuple[Ref, ...] = ()
    # A listing of the resources whose deletion needs confirming.
    guarded: str = ""

    uid: str = ""
    version: int = 0
    # The value of the refresh annotation.
    refresh: str | None = None
    multi_source: bool = False
    # Each source's targetRevision.
    targets: Commits = ("HEAD",)
    spec_digest: str = ""
    sources_digest: str = ""
    # Unlike `spec_digest`, it tells a Helm value that is false, 0 or null from one that is absent.
    exact_digest: str = ""
    # What an operation must state for its revisions to hold.
    operation_sources: tuple[Object, ...] = ()
    hydration: Hydration | None = None

    # The status was computed from the present sources and destination, though perhaps long ago.
    compared: bool = False
    # What the last comparison resolved `targets` to, and what the last successful sync deployed.
    commits: Commits = ()
    deployed: Commits = ()
    errors: tuple[tuple[str, str], ...] = ()
    out_of_sync: tuple[str, ...] = ()
    only_pruning_left: bool = False
    # Resources that left the source: whether a prune may delete one, and those that the last prune had to keep.
    prunable: bool = False
    kept: tuple[str, ...] = ()
    # Digests of the leftovers that a revert or rollback kept, which count as those do until someone prunes.
    accepted: tuple[str, ...] = ()
    only_kept_left: bool = False
    released: SyncedRevision | None = None
    # The last sync ran hooks, or one is still in the cluster. Argo CD does not list those that only the source has.
    has_hooks: bool = False
    # An Argo Rollout is Suspended during each pause of a canary, and goes on by itself.
    may_resume: bool = False
    unhealthy: tuple[str, ...] = ()
    # The worst health among the resources that exist, where Argo CD records it.
    live_health: str | None = None
    # Selected resources that the Application does not have.
    unmatched: tuple[str, ...] = ()
    children: tuple[Ref, ...] = ()
    history: tuple[Object, ...] = ()
    operation: Operation | None = None

    @classmethod
    def outline(cls: type[A], app: Object) -> A:
        metadata, spec, status = app["metadata"], app.get("spec"), app.get("status")
        resources = maps_at(status, "resources")
        guarded = [item for item in resources if item.get("requiresDeletionConfirmation")]
        guarded = [item for item in guarded if _health(item) != "Missing"]
        return cls(
            APPLICATION.ref_of(app),
            finalizers=tuple(finalizers_of(app)),
            owners=tuple(maps_at(metadata, "ownerReferences")),
            deletion_timestamp=text_at(metadata, "deletionTimestamp"),
            deletion_approved=text_at(metadata, "annotations", DELETION_APPROVED),
            paused=is_paused(app),
            options_as_child=text_at(metadata, "annotations", SYNC_OPTIONS),
            project=intern(text_at(spec, "project") or "default"),
            urls=tuple(intern(url) for source in sources_of(spec) if (url := text_at(source, "repoURL"))),
            destination=dig(spec, "destination"),
            policy=dig(spec, "syncPolicy"),
            controller_namespace=intern(text_at(status, "controllerNamespace")) or None,
            sync=intern(text_at(status, "sync", "status") or "Unknown"),
            health=intern(text_at(status, "health", "status") or "Unknown"),
            busy=app.get("operation") is not None,
            dependents=_children(resources),
            guarded=listing(map(resource_name, guarded)) if guarded else "",
        )

    @property
    def server(self) -> str:
        return text_at(self.destination, "server")

    @property
    def cluster_name(self) -> str:
        return text_at(self.destination, "name")

    @property
    def dest_namespace(self) -> str:
        return text_at(self.destination, "namespace")

    @property
    def applicationsets(self) -> list[str]:
        """The names of those that own it."""
        return [owner["name"] for owner in self.owners if owner["kind"] == APPLICATION_SET.name]

    @property
    def deleting(self) -> bool:
        return bool(self.deletion_timestamp)

    @property
    def cascades(self) -> bool:
        return any(name.startswith(FINALIZER) for name in self.finalizers)

    @property
    def takes_workloads(self) -> bool:
        """Whether its deletion acts on the cluster that it deploys to."""
        return any(name.startswith((FINALIZER, *HOOK_FINALIZERS)) for name in self.finalizers)

    def belongs_to(self, namespace: str) -> bool:
        """To the instance there."""
        return namespace in (self.ref.namespace, self.controller_namespace)

    @property
    def auto_sync(self) -> bool:
        return is_automated(self.policy)

    @property
    def refreshing(self) -> bool:
        return self.refresh is not None

    @property
    def in_sync(self) -> bool:
        """Synced, or as near as it gets: a resource that is kept stays OutOfSync for good."""
        return self.sync == "Synced" or (self.sync == "OutOfSync" and self.only_kept_left)

    def error(self, *kinds: str) -> str | None:
        return "; ".join(f"{kind}: {text}" for kind, text in self.errors if kind in kinds) or None


def application_of(app: Object, selected: Sequence[Object] = (), *, history: bool = False) -> Application:
    """With `selected`, what is said of resources, and `sync`, are about those alone."""
    one = Application.outline(app)
    metadata, spec, status = app["metadata"], app.get("spec") or {}, app.get("status") or {}
    one.uid, one.version = metadata.get("uid", ""), int(metadata.get("resourceVersion", 0))
    one.refresh = dig(metadata, "annotations", REFRESH)
    one.hydration = hydration_of(app)
    one.multi_source = bool(spec.get("sources")) and not one.hydration
    one.targets = tuple(source.get("targetRevision") or "HEAD" for source in synced_sources(spec) or [{}])
    normal = normal_application_spec(spec)
    one.spec_digest, one.exact_digest = _digest(normal), _exact_digest(normal)
    one.sources_digest = sources_digest(spec)
    one.operation_sources = operation_sources(spec)
    one.compared = is_compared(spec, dig(status, "sync", "comparedTo", default={}))
    one.commits = commits_of(status.get("sync"))
    one.deployed = commits_of((status.get("history") or [None])[-1])
    one.errors = _errors(status)
    one.released = _released(status)
    one.history = tuple(status.get("history") or ()) if history else ()
    one.operation = operation_of(app)
    _read_resources(one, status, selected)
    return one


def _read_resources(one: Application, status: Object, selected: Sequence[Object]) -> None:
    listed = status.get("resources") or ()
    results = dig(status, "operationState", "syncResult", "resources", default=[])
    resources = [item for item in listed if not item.get("hook")]
    if selected:
        unmatched = [want for want in selected if not any(_is_selected(item, want) for item in resources)]
        one.unmatched = tuple(map(resource_name, unmatched))
        resources = [item for item in resources if any(_is_selected(item, want) for want in selected)]
    differing = [item for item in resources if item.get("status") == "OutOfSync"]
    if selected and one.sync == "OutOfSync" and not differing:
        one.sync = "Synced"
    spared = {_identity(item) for item in results if _was_spared(item)}
    to_prune = [item for item in differing if item.get("requiresPruning")]
    kept = [item for item in to_prune if _identity(item) in spared]
    one.out_of_sync = first_lines([resource_name(item) for item in differing])
    one.only_pruning_left = bool(differing) and len(to_prune) == len(differing)
    one.prunable = len(kept) < len(to_prune)
    one.kept = first_lines([resource_name(item) for item in kept])
    accepted = _accepted(status, [item for item in to_prune if _identity(item) not in spared])
    one.accepted = tuple(accepted.values())[:_MAX_ACCEPTED]
    one.only_kept_left = bool(differing) and len(kept) + len(accepted) == len(differing)
    one.has_hooks = any(item.get("hookType") or item.get("hook") for item in (*results, *listed))
    one.may_resume = _may_resume(resources)
    # A claim that stays, and that no pod uses any more, may be Pending for good.
    unhealthy = [
        item for item in resources if _health(item) not in (None, "Healthy") and _identity(item) not in accepted
    ]
    one.unhealthy = first_lines([health_line(item) for item in unhealthy])
    one.live_health = _live_health(status, unhealthy)
    if one.dependents:
        one.children = _children(item for item in resources if not item.get("requiresPruning"))


def _accepted(status: Object, leftovers: list[Object]) -> dict[tuple[str, ...], str]:
    info = maps_at(status, "operationState", "operation", "info") if leftovers else []
    noted = {word for item in info if item.get("name") == INFO_KEPT for word in text_at(item, "value").split()}
    results = maps_at(status, "operationState", "syncResult", "resources") if noted else []
    skipped = {_identity(item) for item in results if item.get("status") == "PruneSkipped"}
    digests = {one: short_digest("/".join(one)) for one in map(_identity, leftovers) if one in skipped}
    return {one: digest for one, digest in digests.items() if ALL_KEPT in noted or digest in noted}


def with_short_status(app: Object) -> Object:
    """A trim for one that gets written. It keeps sync, health, commits, `last_deployment` and who last began a sync."""
    if status := app.get("status"):
        progress, sync = status.get("operationState") or {}, status.get("sync") or {}
        app["status"] = {
            "history": [last_deployment(app)],
            "health": {"status": dig(status, "health", "status")},
            "sync": {key: sync.get(key) for key in ("status", "revision", "revisions")},
            "operationState": stated(
                startedAt=progress.get("startedAt"),
                operation={"initiatedBy": dig(progress, "operation", "initiatedBy")},
            ),
        }
    return app


def as_deployment(holder: Object, commits: Sequence[str]) -> Object:
    """The sources of a spec or the like at these commits, in the form of an entry of the history."""
    sources = sources_of(holder)
    if holder.get("sources"):
        return {"sources": sources, "revisions": list(commits)}
    return stated(source=next(iter(sources), None), revision=next(iter(commits), None))


def last_deployment(app: Object) -> Object:
    """Its sources and commits. With 'revisionHistoryLimit: 0', only the last operation has them."""
    if history := dig(app, "status", "history"):
        return dict(history[-1])
    operation = operation_of(app)
    result = dig(app, "status", "operationState", "syncResult", default={})
    is_deployed = operation is not None and operation.succeeded and operation.whole
    return {key: result[key] for key in ("source", "sources", "revision", "revisions") if is_deployed and key in result}


def operation_of(app: Object) -> Operation | None:
    progress = dig(app, "status", "operationState", default={})
    if app.get("operation") is not None and progress.get("phase") not in ("Running", "Terminating"):
        # The state, if any, is left from an earlier operation.
        progress = {"operation": app["operation"]}
    if not progress:
        return None
    request, result = progress.get("operation") or {}, progress.get("syncResult") or {}
    info = {item.get("name"): item.get("value", "") for item in request.get("info") or ()}
    resources = result.get("resources") or ()
    by_itself = dig(request, "initiatedBy", "automated")
    return Operation(
        phase=progress.get("phase", ""),
        message=short_message(progress.get("message", "")),
        initiator="auto-sync" if by_itself else dig(request, "initiatedBy", "username") or "an unnamed user",
        started_at=progress.get("startedAt", ""),
        commits=commits_of(result) or commits_of(request.get("sync")),
        sources_digest=sources_digest(result),
        prune=bool(dig(request, "sync", "prune")),
        whole=not dig(request, "sync", "dryRun") and not dig(request, "sync", "resources"),
        has_acted=bool(resources),
        failures=first_lines(
            [f"{resource_name(item)}: {item.get('message', '')}" for item in resources if _failed(item)]
        ),
        applied_children=_children(item for item in resources if item.get("status") == "Synced"),
        id=info.get(INFO_ID, ""),
        spec_digest=info.get(INFO_SPEC, ""),
        action=info.get(INFO_ACTION, ""),
    )


def commits_of(holder: Object | None) -> Commits:
    revisions = dig(holder, "revisions") or [dig(holder, "revision")]
    return tuple(revision or "" for revision in revisions) if any(revisions) else ()


def is_commit(revision: str) -> bool:
    return bool(_COMMIT.fullmatch(revision))


def is_fixed(revision: str) -> bool:
    """Whether it will name the same commit tomorrow."""
    return is_commit(revision) or bool(_TAG.fullmatch(revision))


def sources_digest(holder: Object) -> str:
    return _digest([plain_source(source) for source in synced_sources(holder)])


def exact_digest(spec: Object) -> str:
    return _exact_digest(normal_application_spec(spec))


def _released(status: Object) -> SyncedRevision | None:
    progress = status.get("operationState") or {}
    request, history = dig(progress, "operation", "sync", default={}), status.get("history") or []
    # Auto-sync syncs only some resources when it heals a commit that it has synced.
    is_healing = not history and dig(progress, "operation", "initiatedBy", "automated")
    is_whole = not request.get("dryRun") and (not request.get("resources") or is_healing)
    is_last = progress.get("phase") == "Succeeded" and is_whole and progress.get("syncResult")
    if is_last and dig(request, "syncStrategy", "apply") is not None:
        # That ran no hooks. A rollback returns to an entry that did.
        release = _release_of(progress["syncResult"])
        return release if release in map(_release_of, history[:-1]) else None
    return _release_of(progress["syncResult"]) if is_last else _release_of(history[-1]) if history else None


def _release_of(holder: Object) -> SyncedRevision:
    return SyncedRevision(commits_of(holder), sources_digest(holder))


def is_compared(spec: Object, compared_to: Object) -> bool:
    sources = synced_sources(spec)
    if not compared_to or (sources and _essence(sources) != _essence(synced_sources(compared_to))):
        return False
    destination = spec.get("destination") or {}
    # Some releases fill in the server of a destination that is given by name.
    keys = ("name" if destination.get("name") else "server", "namespace")
    if any((destination.get(key) or "") != dig(compared_to, "destination", key, default="") for key in keys):
        return False
    return bool(_essence(spec.get("ignoreDifferences") or []) == _essence(compared_to.get("ignoreDifferences") or []))


def resource_name(item: Object) -> str:
    place = f"{item['namespace']}/" if item.get("namespace") else ""
    return f"{item.get('kind')} {place}{item.get('name')}"


def without_secret_data(message: str) -> str:
    """kubectl may quote a Secret's data, between the start of its message and the reason."""
    quoted = _SECRET_PATCH.search(message)
    if not quoted:
        return message
    rest = message[quoted.end() :]
    reason = rest.rpartition('": ')[2] if 'for: "' in rest else ""
    return f"{message[: quoted.start()]} … {reason}"


def _essence(value: Any) -> Any:
    """Argo CD copies a spec into the status through typed merge patches, which lose nulls and empty values."""
    if isinstance(value, list):
        return [_essence(item) for item in value]
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := _essence(item))}
    return value


def _digest(value: Any) -> str:
    return _exact_digest(_essence(value))


def _exact_digest(value: Any) -> str:
    return short_digest(json.dumps(value, sort_keys=True))


def _errors(status: Object) -> tuple[tuple[str, str], ...]:
    conditions = [item for item in status.get("conditions") or () if item.get("type", "").endswith("Error")]
    return tuple((item["type"], short_message(item.get("message", ""))) for item in conditions[:_MAX_LINES])


def _children(resources: Iterable[Object]) -> tuple[Ref, ...]:
    return tuple(
        kind.ref(text_at(item, "name"), item["namespace"])
        for item in resources
        if item.get("group") == APPLICATION.group
        and (kind := _CHILD_KINDS.get(text_at(item, "kind")))
        and item.get("namespace")
    )


def _is_selected(item: Object, want: Object) -> bool:
    return all(item.get(key, "") == value for key, value in stated(**want).items())


def _identity(item: Object) -> tuple[str, ...]:
    return tuple(item.get(key) or "" for key in ("group", "kind", "namespace", "name"))


def _was_spared(result: Object) -> bool:
    return result.get("status") == "PruneSkipped" and "no prune" in result.get("message", "")


def _may_resume(resources: list[Object]) -> bool:
    rollouts = [item for item in resources if item.get("kind") == "Rollout" and item.get("group") == "argoproj.io"]
    return bool(rollouts) and all(item in rollouts for item in resources if _health(item) == "Suspended")


def _failed(item: Object) -> bool:
    return item.get("status") == "SyncFailed" or item.get("hookPhase") in ("Failed", "Error")


def _health(item: Object) -> str | None:
    return dig(item, "health", "status") or None


def health_line(item: Object) -> str:
    message = dig(item, "health", "message")
    return f"{resource_name(item)} is {_health(item)}" + (f": {message}" if message else "")


def _live_health(status: Object, unhealthy: list[Object]) -> str | None:
    if status.get("resourceHealthSource") == "appTree":
        return None
    found = {_health(item) for item in unhealthy} - {"Missing"}
    return next((health for health in reversed(_HEALTH_ORDER) if health in found), "Healthy")


def short_message(text: str) -> str:
    """Tools put the cause at the end of a long message."""
    text = " ".join(without_secret_data(text).split())
    return text if len(text) <= _MAX_TEXT else f"{text[: _MAX_TEXT // 2]} … {text[-_MAX_TEXT // 2 :]}"


def first_lines(lines: list[str]) -> tuple[str, ...]:
    rest = [f"and {len(lines) - _MAX_LINES} more"] if len(lines) > _MAX_LINES else []
    return (*(short_message(line) for line in lines[:_MAX_LINES]), *rest)


def sources_of(spec: Any) -> list[Object]:
    """Of a spec, a comparison, a sync's result or an entry of the history. `sources` hides `source`."""
    sources = dig(spec, "sources") or [dig(spec, "source")]
    return [source for source in sources if isinstance(source, dict)] if isinstance(sources, list) else []


def is_automated(sync_policy: Object | None) -> bool:
    automated = dig(sync_policy, "automated")
    return automated is not None and dig(automated, "enabled") is not False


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
    return tuple(map(portable_source, sources)) if any(source.get("ref") for source in sources) else ()


def portable_source(source: Object) -> Object:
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


@dataclass(frozen=True, slots=True)
class Hydration:
    # Empty while the present spec, or a newer commit, waits for its turn.
    phase: str = ""
    message: str = ""
    dry_commit: str = ""
    requested: bool = False
    # It writes to another branch than the synced one, and something else carries that over.
    staged: bool = False


def hydration_of(app: Object) -> Hydration | None:
    hydrator = dig(app, "spec", "sourceHydrator")
    if not hydrator:
        return None
    annotations, status = annotations_of(app), dig(app, "status", "sourceHydrator", default={})
    operation = status.get("currentOperation") or {}
    phase, commit = operation.get("phase", ""), operation.get("drySHA", "")
    is_outdated = without_zero_values(operation.get("sourceHydrator") or hydrator) != without_zero_values(hydrator)
    # With watched paths, a commit that touches none of them is never hydrated.
    is_behind = (status.get("lastComparedDryRevision") or commit) != commit and _WATCHED_PATHS not in annotations
    return Hydration(
        phase="" if is_outdated or (is_behind and phase == "Hydrated") else phase,
        message=short_message(operation.get("message", "")),
        dry_commit=commit,
        requested=HYDRATE in annotations,
        staged=bool(hydrator.get("hydrateTo")),
    )


def cascades(application: Object | None) -> bool:
    return any(name.startswith(FINALIZER) for name in finalizers_of(application))


def has_delete_hooks(application: Object | None) -> bool:
    return any(name.startswith(HOOK_FINALIZERS) for name in finalizers_of(application))


def takes_workloads(application: Object | None) -> bool:
    """Whether its deletion acts on the cluster that it deploys to."""
    return cascades(application) or has_delete_hooks(application)


def set_cascade(application: Object, cascade: bool | None) -> None:
    """None leaves the finalizer as it is."""
    if cascade and not cascades(application) and not is_deleting(application):
        application["metadata"]["finalizers"] = [*finalizers_of(application), FINALIZER]
    elif cascade is False:
        drop_finalizers(application, (FINALIZER,))


def drop_finalizers(application: Object, prefixes: tuple[str, ...]) -> None:
    if finalizers := finalizers_of(application):
        application["metadata"]["finalizers"] = [name for name in finalizers if not name.startswith(prefixes)]
