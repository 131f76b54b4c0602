"""The module `application_sync`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import zip_longest
from typing import Any, ClassVar, Literal

from ..._apps.applicationsets import wait_generated
from ..._apps.monitor import Monitor
from ..._apps.owners import generating_set
from ..._apps.preview import Intent, show_preview
from ..._apps.selection import SelectionOptions, check_selection
from ..._apps.tracker import Comparison, Stage, Tracker
from ..._apps.waits import WaitOptions, raise_failures
from ..._base.errors import Failure, InvalidInput, nearest
from ..._base.fields import Object, dig
from ..._base.threads import attempt_all
from ..._instance.discovery import instance_namespace
from ..._kube.batch import read_all
from ..._kube.objects import Ref, annotations_of, labels_of, without_status
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._model.application import TRACKING_ID, Application, commits_of, is_fixed
from ..._model.kinds import APPLICATION, LOCAL_NAME, LOCAL_SERVER
from ..._model.sync import Refusal, SyncPlan, SyncResult, rollback_entry
from ..._task.options import Guarded, Options, Waiting, option
from .held_syncs import HeldSyncs

_ACTIONS_OF = {
    "revision": ("sync", "wait", "rollback"),
    "revisions": ("sync", "wait", "rollback"),
    "prune": ("sync", "rollback"),
    "force": ("sync", "rollback"),
    "resources": ("sync", "wait"),
    "recursive": ("sync", "wait", "refresh"),
    "hard_refresh": ("sync", "wait", "refresh"),
    "history_id": ("rollback",),
    "end_hold": ("sync", "wait", "refresh"),
    "accept_suspended": ("sync", "wait", "rollback"),
    "confirm_deletion": ("sync", "wait", "rollback"),
}


@dataclass(frozen=True, kw_only=True, repr=False)
class ResourceOptions(Options):
    group: str = option("The API group, such as C(apps). Empty for the core group.", default="")
    kind: str = option("The kind.", required=True)
    name: str = option("The name.", required=True)
    namespace: str | None = option("The namespace. Any, if omitted.")


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplicationSyncOptions(Guarded, WaitOptions, Waiting, SelectionOptions):
    action: Literal["sync", "wait", "refresh", "rollback", "terminate"] = option(
        "What to do.",
        default="sync",
        meanings={
            "sync": "Compare afresh, sync if that is needed, and wait until Synced and Healthy.",
            "wait": "Wait until Synced and Healthy, and start no sync.",
            "refresh": "Compare afresh.",
            "rollback": "Deploy an entry of the history again, and wait until Healthy. The spec stays as it is. "
            "Auto-sync is held until there is a new release. It passes a freeze, unless O(wait=false).",
            "terminate": "Stop the running operation, if there is one.",
        },
    )
    revision: str | None = option(
        "The only revision that counts. A sync deploys it without changing the spec, which auto-sync does not allow.",
        "For V(wait), a commit or the spec's own revision. For V(rollback), a commit in the history.",
    )
    revisions: list[str] | None = option(
        "As O(revision), with one for each item of C(spec.sources). An empty string follows the spec."
    )
    history_id: int | None = option(
        "The entry of the history to roll back to.",
        "With neither this nor O(revision), it is the deployment before the last sync.",
    )
    end_hold: bool = option(
        "End the hold that a rollback placed, so that the release that was rolled back is deployed again.",
        "Without it, a held Application stays as it is, with a warning, until its spec or its commit is a new one.",
        default=False,
        added="2.0.0",
    )
    prune: bool = option(
        "Delete resources that left the source, also those with C(IgnoreExtraneous). One with C(Prune=false) stays.",
        "Without it, a sync that leaves the Application OutOfSync fails.",
        default=False,
    )
    force: bool = option("Delete and create again a resource that cannot be updated.", default=False)
    resources: list[ResourceOptions] | None = option(
        "Sync, or wait for, only these resources. Such a sync runs no hooks and is not added to the history."
    )
    when_synced: Literal["once", "skip", "sync"] = option(
        "What to do with an Application that is Synced already. Hooks do not count for that status, so a commit that "
        "changes only a hook is Synced before it has run.",
        default="once",
        meanings={
            "once": "Sync it if this commit was never synced with these sources, or if that sync failed.",
            "skip": "Start no operation, unless the last sync of this revision failed. A wait does not ask "
            "whether hooks ran.",
            "sync": "Sync it all the same, which runs its hooks.",
        },
    )
    hard_refresh: bool = option(
        "Render the manifests again instead of taking them from Argo CD's cache.", default=False
    )
    recursive: bool = option(
        "Do the same to the Applications that these deploy, down to the leaves, also to those that appear meanwhile.",
        "O(prune) and O(force) apply to them too. O(revision) and O(resources) do not.",
        default=False,
    )
    wait: bool = option(
        "Whether to wait for the outcome. With V(false), the task ends once the request is written.", default=True
    )

    constraints: ClassVar[Mapping[str, Any]] = {
        "mutually_exclusive": [("name", "selector"), ("revision", "revisions", "history_id")],
        "required_one_of": [("name", "selector")],
    }


def check_sync(options: ApplicationSyncOptions) -> None:
    check_selection(options)
    action = options.action
    for name, actions in _ACTIONS_OF.items():
        if (value := getattr(options, name)) is not None and value is not False and action not in actions:
            raise InvalidInput(f"'{name}' has no meaning with 'action: {action}'. Remove it.")
    # From an empty variable, these would widen the task without a word.
    for name in ("revision", "revisions", "resources"):
        if (value := getattr(options, name)) is not None and not any(value):
            raise InvalidInput(f"'{name}' is empty. Give it a value, or remove it.")
    if not options.wait and (action == "wait" or options.recursive):
        raise InvalidInput(f"'wait: false' contradicts '{'action: wait' if action == 'wait' else 'recursive'}'.")
    if options.history_id is not None and options.selector:
        raise InvalidInput("Each Application numbers its own history. Use 'history_id' with 'name'.")


def _plan(options: ApplicationSyncOptions) -> SyncPlan:
    return SyncPlan(
        action=options.action,
        revisions=(options.revision,) if options.revision else tuple(options.revisions or ()),
        prune=options.prune,
        force=options.force,
        resources=tuple(map(vars, options.resources or ())),
        skip_synced=options.when_synced != "sync",
        trust_synced=options.when_synced == "skip",
        accept_suspended=options.accept_suspended,
        confirm_deletion=options.confirm_deletion,
        wait=options.wait,
        hard_refresh=options.hard_refresh,
        history_id=options.history_id,
    )


def sync_applications(session: Session, options: ApplicationSyncOptions) -> Object:
    namespace = options.app_namespace or instance_namespace(session, options)
    plan, deadline = _plan(options), Deadline(options.wait_timeout)
    chosen: set[Ref] = set()

    def is_chosen(app: Object) -> bool:
        return not chosen or APPLICATION.ref_of(app) in chosen

    is_rollback = plan.action == "rollback"
    with Monitor(session, selected=plan.resources, selected_in=is_chosen, history=is_rollback) as monitor:
        monitor.view.open(namespace, name=options.name, selector=options.selector)
        refs = [state.ref for state in monitor.view.states(namespace)]
        if not refs:
            return _nothing_found(session, options, namespace)
        if options.recursive:
            chosen.update(refs)
            monitor.view.open(namespace)
        held = HeldSyncs(session, monitor, deadline, end_hold=options.end_hold)
        if options.recursive:
            ended = _Children(session, monitor, plan, deadline, held).run(refs)
        else:
            ended = held.run(dict.fromkeys(refs, plan))
    if session.check_mode and plan.action in ("sync", "rollback"):
        ended |= _previewed(session, {ref: monitor.trackers[ref] for ref in ended if ref in monitor.trackers})
    return _report(list(ended.values()), refs[0] if options.name else None)


def _previewed(session: Session, trackers: Mapping[Ref, Tracker]) -> dict[Ref, SyncResult]:
    """Those that change although their stored status does not say so, since their branch has moved."""
    settled = {
        ref: (one.state, one.result)
        for ref, one in trackers.items()
        if one.state and one.result and not one.result.failure and one.plan.action != "refresh"
        if one.result.changed or _may_move(one.state, one.plan)
    }
    intents: dict[str, list[Intent]] = defaultdict(list)
    for ref, application in read_all(session, settled, without_status).items():
        state = settled[ref][0]
        home = state.controller_namespace or str(ref.namespace)
        intents[home].append(_intent(state, trackers[ref].plan, application["spec"]))
    previews = [one for namespace, own in intents.items() for one in show_preview(session, namespace, own)]
    return {
        one.intent.ref: replace(settled[one.intent.ref][1], changed=True) for one in previews if one.changes_something
    }


def _may_move(state: Application, plan: SyncPlan) -> bool:
    asked = zip_longest(plan.revisions, state.targets, fillvalue="")
    return plan.action == "sync" and not all(is_fixed(revision or target) for revision, target in asked)


def _intent(state: Application, plan: SyncPlan, spec: Object) -> Intent:
    if plan.action == "rollback":
        with suppress(Refusal):
            entry = rollback_entry(state, plan)
            earlier = {**spec, "source": entry.get("source"), "sources": entry.get("sources")}
            return Intent(state.ref, earlier, commits_of(entry), plan.prune)
    prunes = plan.prune or (state.auto_sync and bool(dig(state.policy, "automated", "prune")))
    return Intent(state.ref, spec, plan.revisions, prunes, plan.resources)


def _nothing_found(session: Session, options: ApplicationSyncOptions, namespace: str) -> Object:
    if options.name is None:
        problem = f"No Application in the namespace '{namespace}' matches '{options.selector}'."
    else:
        problem = f"{APPLICATION.ref(options.name, namespace)} does not exist: it was deleted, or never created."
    if not session.check_mode:
        raise Failure(f"{problem} {_hint(session, options.name, namespace)}")
    session.warn(f"{problem} A real run needs an earlier step to create it.")
    return {"changed": options.action in ("sync", "rollback"), "applications": [], "gone": []}


def _hint(session: Session, name: str | None, namespace: str) -> str:
    if name is None:
        return "Check the selector and the namespace."
    others = session.client.list(APPLICATION, namespace, metadata_only=True)
    match = nearest(name, [app["metadata"]["name"] for app in others])
    return f"Did you mean '{match}'?" if match else "Check the name and the namespace."


def _report(ended: list[SyncResult], named: Ref | None) -> Object:
    result: Object = {
        "applications": [one.summary() for one in ended if not one.gone],
        "gone": [one.ref.name for one in ended if one.gone],
    }
    if named:
        summary = ended[0].summary()
        result.update({key: summary[key] for key in ("sync", "health", "revision", "revisions")})
    result["changed"] = any(one.changed for one in ended)
    failed = [one for one in ended if one.failure and (not one.gone or one.ref == named)]
    raise_failures(failed, len(ended), **result)
    return result


class _Children:
    """Follows an app of apps down to its leaves, as they appear. Each is started once, so a cycle ends."""

    def __init__(self, session: Session, monitor: Monitor, plan: SyncPlan, deadline: Deadline, held: HeldSyncs) -> None:
        self._held = held
        # Those under a hold. Whether it has ended takes a comparison, which cannot run inside another's step.
        self._postponed: dict[Ref, SyncPlan] = {}
        self._session = session
        self._monitor = monitor
        self._plan = plan
        self._deadline = deadline
        self._known: set[tuple[Ref, Ref]] = set()
        self._unopened_sets: list[Ref] = []

    def run(self, roots: Iterable[Ref]) -> dict[Ref, SyncResult]:
        self._monitor.on_change = self._follow
        ended = self._held.run(dict.fromkeys(roots, self._plan))
        while self._unopened_sets or self._postponed:
            sets, self._unopened_sets = self._unopened_sets, []
            for ref, error in zip(sets, attempt_all(self._await_set, sets), strict=True):
                if isinstance(error, Failure):
                    ended[ref] = SyncResult(ref, None, failure=str(error))
            for child in self._generated({ref for ref in sets if ref not in ended}):
                self._start(child)
            postponed, self._postponed = self._postponed, {}
            ended.update(self._held.run(postponed))
        return ended

    def _await_set(self, ref: Ref) -> None:
        wait_generated(self._session, self._deadline, [Change(ref, None, None, changed=False)])

    def _generated(self, sets: set[Ref]) -> list[Ref]:
        """A set's status lists at most 5,000, so its Applications are found by their owner."""
        return [
            APPLICATION.ref_of(app)
            for namespace in sorted({str(ref.namespace) for ref in sets})
            for app in self._session.client.list(APPLICATION, namespace, metadata_only=True, trim=_ownership)
            if generating_set(app) in sets
        ]

    def _follow(self, ref: Ref) -> None:
        tracker = self._monitor.trackers.get(ref)
        if tracker and tracker.state and tracker.plan.action == self._plan.action:
            for child in _settled_children(tracker, tracker.state):
                if (ref, child) not in self._known:
                    self._adopt(tracker.state, child)

    def _adopt(self, parent: Application, child: Ref) -> None:
        self._known.add((parent.ref, child))
        if not _deploys_here(parent) and not _is_tracked(self._session.client.get(child), parent):
            return
        if child.kind == APPLICATION:
            self._start(child)
        else:
            self._unopened_sets.append(child)

    def _start(self, ref: Ref) -> None:
        if ref not in self._monitor.trackers:
            # Revisions and resources mean something only in the root's source.
            plan = replace(self._plan, revisions=(), resources=())
            self._monitor.cover(ref)
            if self._held.is_held(ref):
                self._postponed[ref] = plan
            else:
                self._monitor.start(ref, plan, self._deadline)


def _ownership(app: Object) -> Object:
    return {"metadata": {key: app["metadata"].get(key) for key in ("name", "namespace", "ownerReferences")}}


def _settled_children(tracker: Tracker, state: Application) -> tuple[Ref, ...]:
    """Those whose spec the parent is done with. An earlier look would judge a child by its previous spec."""
    if tracker.result:
        return () if tracker.result.failure else state.children
    if tracker.stage is Stage.OPERATING and state.operation and state.operation.id == tracker.operation_id:
        # A later sync wave may be waiting for their health.
        return state.operation.applied_children
    is_synced = tracker.stage is Stage.OBSERVING and tracker.comparison is Comparison.FRESH and state.in_sync
    return state.children if is_synced and not state.busy else ()


def _deploys_here(parent: Application) -> bool:
    return parent.cluster_name == LOCAL_NAME or parent.server.rstrip("/") == LOCAL_SERVER


def _is_tracked(child: Object | None, parent: Application) -> bool:
    """A parent may deploy to another Argo CD's cluster, where a child has the name of an unrelated one here."""
    marks = {annotations_of(child).get(TRACKING_ID, "").partition(":")[0], *labels_of(child).values()}
    return not marks.isdisjoint((parent.ref.name, f"{parent.ref.namespace}_{parent.ref.name}"))
