"""The Applications that use an AppProject, and those that a change to it would shut out."""

from __future__ import annotations

from collections.abc import Sequence

from .._base.errors import Forbidden, listing
from .._base.fields import Object, dig
from .._instance.registry import list_clusters
from .._kube.objects import Ref
from .._kube.session import Session
from .._model.application import Application
from .._model.cluster import IN_CLUSTER, Cluster
from .._model.project import permits_destination, permits_source, uses
from .deletion import list_applications


def applications_near(session: Session, projects: Sequence[Object]) -> dict[Ref, Application]:
    """All that might use one of `projects`."""
    if shared := [obj["metadata"]["name"] for obj in projects if dig(obj, "spec", "sourceNamespaces")]:
        try:
            return {one.ref: one for one in list_applications(session)}
        except Forbidden:
            session.warn(f"This user cannot see Applications in other namespaces that use {listing(shared)}.")
    namespaces = {obj["metadata"]["namespace"] for obj in projects}
    return {one.ref: one for name in namespaces for one in list_applications(session, name)}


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
        if uses(application, before) and not application.deleting
    }
    return [f"{name} ({reason})" for name, reason in reasons.items() if reason]


def _lost(session: Session, application: Application, before: Object, after: Object) -> str | None:
    if not uses(application, after):
        return f"its namespace {application.ref.namespace}"
    old, new = before["spec"], after["spec"]
    for url in application.urls:
        if permits_source(old, url) and not permits_source(new, url):
            return f"source {url}"
    if old.get("destinations") == new.get("destinations"):
        return None
    server, name, target = application.server.rstrip("/"), application.cluster_name, application.dest_namespace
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
