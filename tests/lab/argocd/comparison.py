"""Comparing an Application's sources with its destination."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ..api import NETWORK_ERRORS, ApiError, Json, UnknownKindError
from ..values import dig, now
from .destinations import Destination, LiveStateError
from .objects import ConditionError, per_source, sources_of, typed
from .rendering import Renderer, RenderError
from .resources import Ref, Resource, as_target
from .settings import Settings


@dataclass
class Comparison:
    revisions: list[str]
    resources: list[Resource] = field(default_factory=list)
    error: str = ""
    unreachable: bool = False


@dataclass
class Subject:
    """An Application, and all that is needed to compare it."""

    app: Json
    settings: Settings
    renderer: Renderer
    connect: Callable[[Json], Destination]
    # Told of each resource before it is read, so that no later change is missed.
    follow: Callable[[Destination, Ref], None]
    # Everything that the Application has wanted, which is where to look for what to prune.
    known: set[Ref]

    @property
    def owner(self) -> str:
        namespace, name = self.app["metadata"]["namespace"], self.app["metadata"]["name"]
        return str(name if namespace == self.settings.namespace else f"{namespace}_{name}")

    def destination(self) -> Destination:
        return self.connect(self.settings.cluster(self.app["spec"]["destination"]))

    def compare(self, sources: list[Json], revisions: list[str]) -> Comparison:
        if len(revisions) != len(sources):
            revisions = [""] * len(sources)
        wanted = [one or source.get("targetRevision", "") for one, source in zip(revisions, sources, strict=True)]
        result = Comparison(list(wanted))
        try:
            self.destination()
        except (LiveStateError, ConditionError) as error:
            return Comparison(wanted, error=f"Failed to load live state: {error}", unreachable=True)
        manifests: list[Json] = []
        for index, source in enumerate(sources):
            credentials = self.settings.credentials(source["repoURL"], self.app["spec"]["project"])
            try:
                result.revisions[index] = self.renderer.resolve(source["repoURL"], wanted[index], credentials)
                manifests += self.renderer.render(source, result.revisions[index], credentials)
            except RenderError as error:
                step = f"failed to generate manifest for source {index + 1} of {len(sources)}"
                message = f"Failed to load target state: {step}: rpc error: code = Unknown desc = {error}"
                result = Comparison(wanted, error=message)
                manifests = []
                break
        try:
            result.resources = self.read(manifests)
        except (LiveStateError, ApiError, *NETWORK_ERRORS) as error:
            result.error = result.error or f"Failed to load live state: {error}"
        return result

    def read(self, manifests: list[Json]) -> list[Resource]:
        """Pair the manifests with live objects, and add what the Application still owns besides."""
        destination = self.destination()
        targets = dict(self._target(destination, manifest) for manifest in manifests)
        self.known.update(targets)
        resources = []
        for ref in sorted(self.known, key=lambda ref: (ref.group, ref.kind, ref.namespace, ref.name)):
            resource = Resource(ref, targets.get(ref), None)
            try:
                self.follow(destination, ref)
                resource.live = destination.api.get(ref.full_kind, ref.name, ref.namespace)
            except UnknownKindError:
                resource.served = False
            except ApiError as error:
                if resource.target or error.status != 403:
                    raise
            if resource.target or resource.owner == self.owner:
                resources.append(resource)
            else:
                self.known.discard(ref)
        return resources

    def _target(self, destination: Destination, manifest: Json) -> tuple[Ref, Json]:
        namespace = manifest["metadata"].get("namespace") or self.app["spec"]["destination"].get("namespace", "")
        try:
            namespaced = destination.api.kind(f"{manifest['apiVersion']}/{manifest['kind']}").namespaced
        except UnknownKindError:
            namespaced = True
        ref, target = as_target(manifest, namespace if namespaced else "", self.owner)
        destination.check_scope(ref.kind, ref.namespace, ref.name)
        return ref, target


def status_after(subject: Subject, comparison: Comparison) -> Json:
    """The fields of `status` that a comparison sets."""
    spec = typed(subject.app["spec"])
    inline = subject.settings.parameters.get("controller.resource.health.persist") == "true"
    compared = {key: spec[key] for key in ("destination", "ignoreDifferences") if key in spec}
    compared |= {"source": {"repoURL": ""}, **per_source(spec, "source", sources_of(spec))}
    in_sync = all(resource.synced for resource in comparison.resources if resource.counts)
    listed = [resource for resource in comparison.resources if resource.live or not resource.hook]
    sync = {"status": "Unknown" if comparison.error else "Synced" if in_sync else "OutOfSync", "comparedTo": compared}
    return {
        "sync": {**sync, **per_source(spec, "revision", comparison.revisions)},
        "health": health_status(subject.app, _health([one for one in listed if not one.hook])),
        "resources": [_resource_status(resource, inline, comparison) for resource in listed] or None,
        "resourceHealthSource": None if inline else "appTree",
        "controllerNamespace": subject.settings.namespace,
    }


def conditions_after(subject: Subject, comparison: Comparison) -> list[tuple[str, str]]:
    app = f"{subject.app['metadata']['namespace']}/{subject.app['metadata']['name']}"
    conditions = [("ComparisonError", comparison.error)] if comparison.error else []
    if comparison.unreachable:
        cause = comparison.error.partition(": ")[2]
        conditions += [("ComparisonError", f"Failed to load target state: {cause}"), ("UnknownError", cause)]
    for resource in comparison.resources:
        if resource.owner not in ("", subject.owner):
            message = f"{resource.ref.kind}/{resource.ref.name} is part of applications {app} and {resource.owner}"
            conditions.append(("SharedResourceWarning", message))
    return conditions


def health_status(app: Json, health: str) -> Json:
    before = dig(app, "status", "health") or {}
    return before if before.get("status") == health else {"status": health, "lastTransitionTime": now()}


def _health(resources: list[Resource]) -> str:
    live = [dig(resource.health(), "status") for resource in resources if resource.live]
    if resources and not live:
        return "Missing"
    return next((health for health in ("Degraded", "Progressing", "Suspended") if health in live), "Healthy")


def _resource_status(resource: Resource, inline_health: bool, comparison: Comparison) -> Json:
    status = {
        **resource.ref.fields(),
        "status": "Unknown" if comparison.error else "Synced" if resource.synced else "OutOfSync",
        "requiresPruning": resource.target is None,
        "requiresDeletionConfirmation": resource.has_option("Delete=confirm"),
        "hook": bool(resource.hook),
        "syncWave": resource.wave,
        "health": resource.health() if inline_health else None,
    }
    return {key: value for key, value in status.items() if value}
