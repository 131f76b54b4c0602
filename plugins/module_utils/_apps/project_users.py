"""The Applications that use an AppProject, and those that a change to it would shut out."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.errors import Forbidden, listing
from .._base.fields import Object, dig, text_at
from .._instance.registry import list_clusters
from .._kube.objects import Ref, is_deleting
from .._kube.session import Session
from .._model.application import sources_of
from .._model.cluster import IN_CLUSTER, Cluster
from .._model.kinds import APPLICATION
from .._model.project import permits_destination, permits_source, uses


def applications_near(session: Session, projects: Sequence[Object]) -> dict[Ref, Object]:
    """All that might use one of `projects`, cut down to their project, sources and destination."""
    found: list[Object] | None = None
    if shared := [obj["metadata"]["name"] for obj in projects if dig(obj, "spec", "sourceNamespaces")]:
        try:
            found = session.client.list(APPLICATION, trim=_trim)
        except Forbidden:
            session.warn(f"This user cannot see Applications in other namespaces that use {listing(shared)}.")
    if found is None:
        namespaces = {obj["metadata"]["namespace"] for obj in projects}
        found = [obj for name in namespaces for obj in session.client.list(APPLICATION, name, trim=_trim)]
    return {APPLICATION.ref_of(obj): obj for obj in found}


def _trim(application: Object) -> Object:
    spec = application.get("spec") or {}
    sources = [{"repoURL": source.get("repoURL")} for source in sources_of(spec)]
    kept = {"project": spec.get("project"), "destination": spec.get("destination"), "sources": sources}
    return {"metadata": application["metadata"], "spec": kept}


def shut_out(session: Session, before: Object, after: Object) -> list[str]:
    """Each Application that the project permitted and no longer would, with the reason."""
    fields = ("sourceRepos", "destinations", "sourceNamespaces")
    if all(dig(before, "spec", key) == dig(after, "spec", key) for key in fields):
        return []
    namespace = before["metadata"]["namespace"]
    scope = (applications_near, namespace, bool(dig(before, "spec", "sourceNamespaces")))
    applications = session.once(scope, lambda: applications_near(session, [before]))
    reasons = {
        ref.name: _lost(session, application, before, after)
        for ref, application in applications.items()
        if uses(application, before) and not is_deleting(application)
    }
    return [f"{name} ({reason})" for name, reason in reasons.items() if reason]


def _lost(session: Session, application: Object, before: Object, after: Object) -> str | None:
    if not uses(application, after):
        return f"its namespace {application['metadata']['namespace']}"
    old, new = before["spec"], after["spec"]
    for source in sources_of(application["spec"]):
        url = text_at(source, "repoURL")
        if permits_source(old, url) and not permits_source(new, url):
            return f"source {url}"
    if old.get("destinations") == new.get("destinations"):
        return None
    destination = application["spec"]["destination"]
    server, name = text_at(destination, "server").rstrip("/"), text_at(destination, "name")
    target = text_at(destination, "namespace")
    namespace = before["metadata"]["namespace"]
    for cluster in session.once((_clusters, namespace), lambda: _clusters(session, namespace)):
        if cluster.server == server or (name and cluster.name == name):
            place = (cluster.server, cluster.name, target)
            is_lost = permits_destination(old, *place) and not permits_destination(new, *place)
            return f"destination {name or server}, namespace '{target}'" if is_lost else None
    return None


def _clusters(session: Session, namespace: str) -> list[Cluster]:
    try:
        return list_clusters(session, namespace)
    except Forbidden:
        session.warn("This user may not list cluster Secrets, so only destinations on in-cluster were checked.")
        return [IN_CLUSTER]
