"""The engine's question before each write: would this change an Application that is frozen?"""

from __future__ import annotations

from contextlib import suppress

from .._base.errors import Failure, Forbidden, listing
from .._base.fields import Object, text_at, texts_at
from .._instance.discovery import find_namespace
from .._instance.registry import cluster_secrets
from .._kube.goals import Rules
from .._kube.objects import PREFIX, Ref, is_deleting, labels_of
from .._kube.session import Session
from .._model.application import DELETION_APPROVED, Application
from .._model.freezes import DenyWindow, list_freezes
from .._model.generators import Clusters, expand, reads_clusters
from .._model.kinds import APPLICATION, APPLICATION_SET, PREVIEW, REQUESTS
from .._model.ownership import changed_paths
from .._model.templates import may_equal
from .deletion import list_applications
from .freezes import readable_projects, recent_project
from .windows import THAW_ADVICE, own_windows


class FreezeGuard:
    """It reads nothing until a write has a meaning, and lets a user who may not read projects go on."""

    def __init__(self, namespace: str | None) -> None:
        self._namespace = namespace

    def __call__(self, session: Session, ref: Ref, current: Object | None, wanted: Object | None, rules: Rules) -> None:
        if ref.kind not in (APPLICATION, APPLICATION_SET) or ref in own_windows(session).passing:
            return
        if not _has_meaning(ref, current, wanted, rules):
            return
        if ref.kind == APPLICATION_SET:
            self._check_set(session, ref, current, wanted)
            return
        # It may move into a freeze, or out of one.
        for state in (Application.outline(one) for one in (current, wanted) if one):
            project = recent_project(session, ref, state.project, lambda: self._instance(session))
            for freeze in list_freezes([project]):
                if freeze.covers(state):
                    verb = "create" if current is None else "change" if wanted else "delete"
                    raise Failure(f"Cannot {verb} {ref} during {freeze}. {THAW_ADVICE}")

    def _instance(self, session: Session) -> str | None:
        with suppress(Failure):
            return find_namespace(session, self._namespace)
        return None

    def _check_set(self, session: Session, ref: Ref, current: Object | None, wanted: Object | None) -> None:
        """No window stops the set's controller, so any edit counts for all that the set has, or may come to have."""
        namespace, projects = self._projects(session, ref, wanted or current)
        if not (freezes := list_freezes(projects)):
            return
        generated: list[Application] = []
        with suppress(Forbidden):
            near = session.once((list_applications, ref.namespace), lambda: list_applications(session, ref.namespace))
            generated = [one for one in near if ref.name in one.applicationsets]
        places = _destinations(session, namespace, wanted["spec"]) if wanted else set()
        template = text_at(wanted, "spec", "template", "spec", "project") or "default"
        for freeze in freezes:
            names = [one.ref.name for one in generated if one.project == freeze.project and freeze.covers(one)]
            is_in_project = template == freeze.project or "{{" in template
            if names or (is_in_project and _may_cover(freeze, places)):
                whose = f"its Applications {listing(names)}" if names else "Applications that it may generate"
                verb = "create" if current is None else "change" if wanted else "delete"
                raise Failure(f"Cannot {verb} {ref} during {freeze}, which covers {whose}. {THAW_ADVICE}")

    def _projects(self, session: Session, ref: Ref, applicationset: Object | None) -> tuple[str, list[Object]]:
        """Of the instance that serves the set."""
        for namespace in filter(None, (ref.namespace, self._instance(session))):
            if projects := readable_projects(session, namespace):
                return namespace, projects
        name = text_at(applicationset, "spec", "template", "spec", "project") or "default"
        project = recent_project(session, ref, name, lambda: self._instance(session))
        return text_at(project, "metadata", "namespace"), [project] if project else []


def _has_meaning(ref: Ref, current: Object | None, wanted: Object | None, rules: Rules) -> bool:
    """Our own notes, refresh requests and a preview's paused copy deploy nothing."""
    if is_deleting(current) or PREVIEW in labels_of(current or wanted):
        return False
    if current is None or wanted is None:
        return current is not wanted
    paths = changed_paths(current, wanted, rules)
    # A set hands none of its own metadata on.
    keys = [path[-1] for path in paths if path[0] == "metadata" and ref.kind == APPLICATION]
    keys = [key for key in keys if not key.startswith(PREFIX) and key not in (*REQUESTS, DELETION_APPROVED)]
    return bool(keys) or any(path[0] == "spec" for path in paths)


def _destinations(session: Session, namespace: str, spec: Object) -> set[str]:
    clusters = None
    if reads_clusters(spec):
        with suppress(Forbidden):
            clusters = Clusters(cluster_secrets(session, namespace))
    return {one.destination for one in expand(spec, clusters)}


def _may_cover(freeze: DenyWindow, destinations: set[str]) -> bool:
    clusters = [entry.replace("\\", "") for entry in texts_at(freeze.window, "clusters")]
    if not clusters:
        return bool(destinations)
    return any(may_equal(destination, cluster) for destination in destinations for cluster in clusters)
