"""What would a sync change? Argo CD's server renders, and the manifests are compared with what is live."""

from __future__ import annotations

import re
import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from .._base.errors import Failure, Forbidden, listing, summary
from .._base.fields import Object, dig, grouped, maps_at, same, text_at, texts_at
from .._base.threads import run_all
from .._instance.api import Api, ServerRefusal, Unavailable, is_wanted, open_api
from .._instance.version import is_at_least
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import Ref
from .._kube.session import Session
from .._model.application import Commits, application_of, is_commit, is_fixed, plain_source, sources_of
from .._model.ignore_rules import InstanceRules
from .._model.kinds import APPLICATION, SETTINGS_MAP
from .._model.normalisation import normal_application_spec
from .._model.resource_changes import CERTAIN, SyncScope, key_of, resource_changes
from .._model.status import same_revisions
from .change_list import ChangeList, Listed

# The server passes on the repo server's words, often without saying whose they are.
_NOT_RENDERED = re.compile(
    r"error generating manifests|manifest generation error|app path does not exist|failed to unmarshal|`.*` failed|"
    r"failed to (evaluate|execute|parse)|error (fetching|pulling) chart|invalid revision|plugin sidecar failed",
    re.IGNORECASE,
)
# Without the quote, it is how the server starts any error of Git.
_NO_REVISION = re.compile(r"unable to resolve '|not our ref|reference is not a tree|unable to read tree|bad object")
_NO_CHART = re.compile(r"version .{0,80} not found|not found in index|constraint not found|oci://.*: not found")
# The source may be fine, and an earlier step of the same run may bring the login.
_NO_ACCESS = re.compile(
    r"failed to list refs|authentication required|authorization failed|unauthorized|could not read Username|"
    r"repository not found|permission denied \(|knownhosts|x509:|dial tcp",
    re.IGNORECASE,
)
_CLUSTER_DOWN = "error getting server version"

# Renders a spec that is not stored.
RenderCopy = Callable[[Api, Ref, Object], list[Object]]


@dataclass(frozen=True)
class Intent:
    """A sync that is to be previewed."""

    ref: Ref
    # As it will be by then.
    spec: Object
    # One for each source. With none, or "" for a source, it is the spec's.
    revisions: Commits = ()
    prune: bool = True
    # Only these resources, as options of `application_sync`.
    selected: Sequence[Object] = ()

    @property
    def cluster(self) -> str:
        return text_at(self.spec, "destination", "name") or text_at(self.spec, "destination", "server")

    @property
    def project(self) -> str:
        return text_at(self.spec, "project") or "default"

    @cached_property
    def sources(self) -> list[Object]:
        """With their revisions."""
        sources = sources_of(self.spec)
        asked = self.revisions if len(self.revisions) == len(sources) else ("",) * len(sources)
        return [
            {**source, "targetRevision": revision or source.get("targetRevision") or "HEAD"}
            for source, revision in zip(sources, asked, strict=True)
        ]

    @property
    def targets(self) -> Commits:
        return tuple(source["targetRevision"] for source in self.sources)

    @property
    def may_move(self) -> bool:
        return not all(map(is_fixed, self.targets))


@dataclass(frozen=True)
class Preview:
    intent: Intent
    resources: list[Listed] = field(default_factory=list)
    # It completes "Not rendered, because".
    skipped: str | None = None
    # Why the source does not render.
    error: str | None = None
    is_new: bool = False

    @property
    def changes_something(self) -> bool:
        return any(one.action in CERTAIN for one in self.resources)


class _Skip(Exception):
    pass


class _Unrenderable(Exception):
    pass


class Previewer:
    def __init__(self, session: Session, namespace: str, render_copy: RenderCopy | None = None) -> None:
        self.changes = ChangeList()
        self._session, self._namespace, self._render_copy = session, namespace, render_copy
        self._lock = threading.Lock()
        self._lookups: dict[tuple[str, ...], threading.Lock] = {}
        self._looked_up: dict[tuple[str, ...], str] = {}
        self._down: dict[str, str] = {}

    def run(self, intents: Sequence[Intent], *, compare: bool = True) -> list[Preview]:
        """Without `compare`, it only finds out whether they render."""
        if not intents:
            return []
        try:
            api = open_api(self._session, self._namespace)
        except Unavailable as error:
            return [Preview(intent, skipped=str(error)) for intent in intents]

        def attempt(intent: Intent) -> Preview:
            try:
                return self._preview(api, intent, compare)
            except (_Skip, Unavailable) as reason:
                return Preview(intent, skipped=str(reason))
            except _Unrenderable as error:
                return Preview(intent, error=str(error))
            except ServerRefusal as refusal:
                return self._refused(intent, refusal)

        return run_all(attempt, intents, api.max_parallel)

    def _preview(self, api: Api, intent: Intent, compare: bool) -> Preview:
        if intent.spec.get("sourceHydrator"):
            raise _Skip("a source hydrator renders them")
        if intent.cluster in self._down:
            raise _Skip(self._down[intent.cluster])
        stored = self._session.client.get_stored(intent.ref)
        project = text_at(stored, "spec", "project") or intent.project
        self._read_refs(api, intent)
        if stored and renders_alike(stored["spec"], intent.spec):
            manifests = api.manifests(
                intent.ref, project, intent.targets, multi_source=bool(intent.spec.get("sources"))
            )
        elif self._render_copy:
            sources = {"sources": intent.sources} if intent.spec.get("sources") else {"source": intent.sources[0]}
            manifests = self._render_copy(api, intent.ref, {**intent.spec, **sources})
        else:
            for source in intent.sources:
                self._check_revision(api, source, intent.project)
            if stored and _charts(intent.spec) and _charts(stored["spec"]) == _charts(intent.spec):
                _check_chart_versions(api, intent, project)
            raise _Skip(
                "they are new, or change more than their revision. The playbook gitops.argocd.preview renders them"
            )
        if not compare:
            return Preview(intent)

        scope, managed = SyncScope(intent.spec, self._rules, intent.prune, self._default_prune(intent.spec)), []
        if stored and _same_cluster(stored["spec"], intent.spec):
            scope = self._scope_of(stored, intent, scope)
            managed = api.managed_resources(intent.ref, project)
        changes = resource_changes(manifests, managed, scope)
        chosen = [
            one for one in changes if not intent.selected or any(_is_chosen(one.ref, want) for want in intent.selected)
        ]
        name = intent.ref.name_from(self._namespace)
        return Preview(intent, [self.changes.add(one, name, intent.cluster) for one in chosen], is_new=stored is None)

    def _scope_of(self, stored: Object, intent: Intent, scope: SyncScope) -> SyncScope:
        state = application_of(stored)
        if state.paused or not dig(stored, "status", "reconciledAt"):
            raise _Skip("Argo CD's controller has not compared them, so what is live is unknown")
        blind = state.error("InvalidSpecError") or state.error("ComparisonError") or ""
        if "InvalidSpecError" in blind or "live state" in blind:
            raise _Skip(f"Argo CD does not know what is live ({blind.rstrip('.')})")
        is_same = [
            same_revisions((wanted,), (commit,)) or (wanted == target and is_fixed(wanted))
            for wanted, target, commit in zip(intent.targets, state.targets, state.commits, strict=False)
        ]
        is_stored = renders_alike(stored["spec"], intent.spec)
        listed = maps_at(stored, "status", "resources")
        return replace(
            scope,
            is_compared=is_stored and state.compared and not blind and bool(is_same) and all(is_same),
            namespace_metadata=dig(stored, "status", "operationState", "syncResult", "managedNamespaceMetadata"),
            foreign=frozenset(key_of(one) for one in listed if not one.get("status") and not one.get("hook")),
        )

    def _default_prune(self, spec: Object) -> str:
        """Before 3.4, only a resource's own annotation counts."""
        stated = next((one for one in texts_at(spec, "syncPolicy", "syncOptions") if one.startswith("Prune=")), "")
        return stated if stated and is_at_least(self._session, self._namespace, (3, 4)) else ""

    @cached_property
    def _rules(self) -> InstanceRules:
        with suppress(Forbidden):
            settings = self._session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, self._namespace))
            return InstanceRules(dig(settings, "data", default={}))
        return InstanceRules({})

    def _read_refs(self, api: Api, intent: Intent) -> None:
        """The repo server would answer from its list of refs, which lacks a tag or a push of the last minutes."""
        for source in intent.sources:
            if _is_git(source) and not is_commit(source["targetRevision"]):
                url = text_at(source, "repoURL")
                if "permission denied" in self._look_up(api, url, "HEAD", intent.project):
                    self._session.warn(
                        "The preview may miss a push of the last 3 minutes. Name a commit, or grant the right to "
                        "expand ApplicationSets, with which the task makes Argo CD read Git anew."
                    )

    def _check_revision(self, api: Api, source: Object, project: str) -> None:
        if _is_git(source):
            error = self._look_up(api, text_at(source, "repoURL"), source["targetRevision"], project)
            if _NO_REVISION.search(error):
                raise _Unrenderable(f"{source['repoURL']} has no such revision")

    def _look_up(self, api: Api, url: str, revision: str, project: str) -> str:
        """The server's error, or "". Each is asked once, and the other threads wait for that."""
        key = (url, revision)
        with self._lock:
            lock = self._lookups.setdefault(key, threading.Lock())
        with lock:
            if key not in self._looked_up:
                try:
                    api.resolve(url, revision, project)
                    self._looked_up[key] = ""
                except ServerRefusal as refusal:
                    self._looked_up[key] = "permission denied" if refusal.status == 403 else str(refusal)
        return self._looked_up[key]

    def _refused(self, intent: Intent, refusal: ServerRefusal) -> Preview:
        message = str(refusal)
        if refusal.status == 403:
            return Preview(intent, skipped="Argo CD's RBAC does not let this account get them")
        if _CLUSTER_DOWN in message:
            # Each further Application there would wait for the same answer.
            self._down[intent.cluster] = f"Argo CD cannot reach the cluster {intent.cluster} ({message})"
            return Preview(intent, skipped=self._down[intent.cluster])
        is_broken = _NOT_RENDERED.search(message) and not (_NO_ACCESS.search(message) or self._settings_change())
        if is_broken or _NO_REVISION.search(message) or _NO_CHART.search(message):
            return Preview(intent, error=message)
        return Preview(intent, skipped=f"Argo CD says: {message}")

    def _settings_change(self) -> bool:
        """An earlier task in check mode would have changed how sources render."""
        view = self._session.client.predicted(CONFIG_MAP)
        return bool(view and view.covers(CONFIG_MAP.ref(SETTINGS_MAP, self._namespace)))


def _is_git(source: Object) -> bool:
    return not source.get("chart") and not text_at(source, "repoURL").startswith("oci://")


def _charts(spec: Object) -> list[tuple[str, str]]:
    """Empty unless one of the sources is a chart."""
    found = [(text_at(source, "repoURL"), text_at(source, "chart")) for source in sources_of(spec)]
    return found if any(chart for url, chart in found) else []


def _check_chart_versions(api: Api, intent: Intent, project: str) -> None:
    """With the stored values, which may not fit. So only a missing version counts."""
    try:
        api.manifests(intent.ref, project, intent.targets, multi_source=bool(intent.spec.get("sources")))
    except ServerRefusal as refusal:
        if _NO_CHART.search(str(refusal)):
            raise _Unrenderable(str(refusal)) from None


def renders_alike(stored: Object, wanted: Object) -> bool:
    """Whether the server can render the wanted spec from the stored one."""
    return same(_render_inputs(stored), _render_inputs(wanted))


def _render_inputs(spec: Object) -> list[object]:
    """All that decides a render, except the revisions."""
    normal = normal_application_spec(spec)
    sources = [{**plain_source(source), "targetRevision": None} for source in sources_of(normal)]
    return [sources, bool(normal.get("sources")), normal.get("destination")]


def _same_cluster(stored: Object, wanted: Object) -> bool:
    """One that is named in another way may be the same."""
    pairs = [(text_at(stored, "destination", key), text_at(wanted, "destination", key)) for key in ("name", "server")]
    return not any(old and new and old != new for old, new in pairs)


def _is_chosen(ref: Ref, want: Object) -> bool:
    is_named = (ref.kind.group, ref.kind.name, ref.name) == (want.get("group") or "", want["kind"], want["name"])
    return is_named and want.get("namespace") in (None, ref.namespace)


def render_errors(previews: Sequence[Preview]) -> list[str]:
    """One for each cause."""
    causes = grouped((one for one in previews if one.error), lambda one: (one.error, one.intent.targets))
    return [
        f"{APPLICATION.name} {_names(alike)} does not render at {', '.join(targets)}: {error}. "
        "Correct the revision or the source."
        for (error, targets), alike in causes.items()
    ]


def skip_lines(previews: Sequence[Preview]) -> list[str]:
    """One for each cause."""
    causes = grouped((one for one in previews if one.skipped), lambda one: one.skipped)
    return [f"The resources of {_names(alike)} were not rendered, because {why}." for why, alike in causes.items()]


def _names(previews: Sequence[Preview]) -> str:
    return listing([one.intent.ref.name for one in previews], 3)


def check_renders(previews: Sequence[Preview]) -> None:
    if errors := render_errors(previews):
        raise Failure(summary(errors), errors=errors)


def show_preview(session: Session, namespace: str, intents: Sequence[Intent]) -> list[Preview]:
    """For check mode: adds the resources to the task's diff, and raises for a source that does not render."""
    if not is_wanted(session):
        return []
    previewer = Previewer(session, namespace)
    previews = previewer.run(intents)
    check_renders(previews)
    for line in skip_lines(previews)[:3]:
        session.warn(line)
    session.runtime.diffs.extend(one.as_diff() for one in previewer.changes.shown(session.runtime.secrets))
    return previews
