"""What would this delete? The Applications that controllers remove because of a write, and the consent for that."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from .._base.errors import Failure, Forbidden, listing
from .._base.fields import Object, dig, maps_at, same, stated, text_at
from .._base.files import compact_json
from .._instance.api import Unavailable
from .._kube.goals import Goal
from .._kube.kinds import CONFIG_MAP, DEPLOYMENT, SECRET
from .._kube.objects import Ref, condition, is_deleting
from .._kube.session import Change, Session
from .._model.application import Application
from .._model.applicationset import APPLICATION_SET_RULES
from .._model.generators import Clusters, Regeneration, as_cluster, expand, reads_clusters
from .._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    LOCAL_SERVER,
    PARAMETERS_MAP,
    SECRET_TYPE,
    SETTINGS_MAP,
    SYNC_OPTIONS,
)
from .._task.options import Options, option
from .applicationsets import generate_applications

_KEEPING_POLICIES = ("create-only", "create-update")


@dataclass(frozen=True, kw_only=True, repr=False)
class ConsentOptions(Options):
    """For a task whose writes can make an ApplicationSet drop Applications."""

    max_deletions: int = option(
        "If ApplicationSets would delete more Applications than this, the task fails before any write.", default=5
    )
    cascade: bool | None = option(
        "V(true) accepts that an ApplicationSet deletes Applications with their workloads because of this task, as "
        "when a cluster is removed, or gets a new name, label or annotation."
    )


@dataclass(frozen=True)
class Consent:
    """What a task accepts as the consequence of its writes."""

    cascade: bool | None = None
    max_deletions: int | None = None
    allow_in_use: bool = False
    confirm_deletion: bool = False


@dataclass(frozen=True)
class Loss:
    application: Application
    # The set that deletes it, or that deletes its parent.
    cause: Ref
    # False where only Argo CD can tell what the set generates.
    is_certain: bool = True
    # The names of the cluster Secrets for which the set generated it.
    clusters: frozenset[str] = frozenset()
    # Why Argo CD's server did not tell.
    doubt: str = ""


Losses = dict[Ref, Loss]


class Forecast:
    """It reads what it needs once, and nothing for a write that changes no set and no cluster."""

    def __init__(self, session: Session) -> None:
        self.session = session
        self._applications: dict[str | None, dict[Ref, Application]] = {}
        self._generated: dict[Ref, list[Ref]] = defaultdict(list)
        self._secrets: dict[str, list[Object]] = {}
        self._sets: dict[str, list[Object]] = {}

    def applications(self, namespace: str | None) -> dict[Ref, Application]:
        """Those that are not being deleted."""
        if namespace not in self._applications:
            live = {one.ref: one for one in list_applications(self.session, namespace) if not one.deleting}
            for ref, one in live.items():
                for name in one.applicationsets:
                    self._generated[APPLICATION_SET.ref(name, namespace)].append(ref)
            self._applications[namespace] = live
        return self._applications[namespace]

    def generated_by(self, ref: Ref) -> dict[Ref, Application]:
        applications = self.applications(ref.namespace)
        return {one: applications[one] for one in self._generated[ref]}

    def of_deletion(self, ref: Ref, cascade: bool | None) -> Losses:
        """What goes with a set or an Application. Raises if a set's workloads would go and `cascade` is not stated."""
        if ref.kind == APPLICATION:
            return self._unless_frozen(self._children_of(ref)) if cascade else {}
        if cascade is False:
            return {}
        generated = self.generated_by(ref)
        if cascade is None and (at_risk := [one.name for one, obj in generated.items() if obj.takes_workloads]):
            raise Failure(
                f"Deleting {ref} would also delete its Applications and all that they deployed: {listing(at_risk)}. "
                "Set 'cascade: true' to accept that, or 'cascade: false' to keep the Applications and their workloads."
            )
        return self._unless_frozen(self._with_children({one: Loss(obj, ref) for one, obj in generated.items()}))

    def of_writes(self, namespace: str, goals: Iterable[Goal], stored: Mapping[Ref, Object]) -> Losses:
        """What sets drop because of the goals for sets and cluster Secrets. The Secrets must be written first."""
        sets, secrets = {}, {}
        for goal in goals:
            if goal.ref.kind == SECRET:
                secrets[goal.ref] = goal.wanted(stored.get(goal.ref))
            elif goal.ref.kind == APPLICATION_SET and goal.ref in stored:
                sets[goal.ref] = goal.wanted(stored[goal.ref])
        secrets = {ref: wanted for ref, wanted in secrets.items() if not is_same_cluster(stored.get(ref), wanted)}
        losses = self.of_clusters(namespace, secrets) if secrets else {}
        for ref, wanted in sets.items():
            if wanted and not same(wanted.get("spec"), stored[ref].get("spec")):
                self.session.check_veto(ref, stored[ref], wanted, APPLICATION_SET_RULES)
                losses |= self._unless_frozen(self._of_edit(namespace, stored[ref], wanted["spec"], secrets))
        return losses

    def of_clusters(
        self, namespace: str, changed: Mapping[Ref, Object | None], before: Sequence[Object] | None = None
    ) -> Losses:
        """`changed` holds what each cluster Secret becomes, and `before` all of them, where they are read already."""
        if before is not None:
            self._secrets[namespace] = list(before)
        sets = [obj for obj in self._all_sets(namespace) if reads_clusters(obj["spec"]) and not is_deleting(obj)]
        if not sets:
            return {}
        old, new = self._clusters(namespace, {}), self._clusters(namespace, changed)
        losses: Losses = {}
        for obj in sets:
            comparison = Regeneration(expand(obj["spec"], old), expand(obj["spec"], new), at_once=len(changed) == 1)
            losses |= self._dropped(namespace, obj, obj["spec"], comparison)
        return self._unless_frozen(
            {ref: loss for ref, loss in losses.items() if loss.application.belongs_to(namespace)}
        )

    def _unless_frozen(self, losses: Losses) -> Losses:
        """No window stops a deletion."""
        for ref, loss in losses.items():
            shown = _shown(loss.application)
            self.session.check_veto(
                ref, {**shown, "spec": {**shown["spec"], "project": loss.application.project}}, None
            )
        return losses

    def _of_edit(self, namespace: str, stored: Object, spec: Object, changed: Mapping[Ref, Object | None]) -> Losses:
        home = stored["metadata"]["namespace"]
        if home != namespace and self._is_instance(home):
            namespace = home
        clusters = None
        if namespace and (reads_clusters(spec) or reads_clusters(stored["spec"])):
            try:
                clusters = self._clusters(namespace, changed)
            except Forbidden:
                clusters = None
        comparison = Regeneration(expand(stored["spec"], clusters), expand(spec, clusters))
        losses = self._dropped(namespace or home, stored, spec, comparison)
        # The server expands with the clusters that are stored.
        if all(loss.is_certain for loss in losses.values()) or (changed and reads_clusters(spec)):
            return losses
        cause = APPLICATION_SET.ref_of(stored)
        try:
            staying = generate_applications(self.session, namespace or home, cause, spec)
        except Unavailable as reason:
            return {ref: replace(loss, doubt=str(reason)) for ref, loss in losses.items()}
        generated = self.generated_by(cause)
        return self._with_children({ref: Loss(obj, cause) for ref, obj in generated.items() if ref not in staying})

    def _dropped(self, namespace: str, stored: Object, spec: Object, comparison: Regeneration) -> Losses:
        # A set that is broken, or that may not delete, can hold Applications that it stopped generating long ago.
        holds_back = condition(stored, "ErrorOccurred") or _policy(stored["spec"]) in _KEEPING_POLICIES
        if not (comparison.loses_any or holds_back) or self._never_deletes(namespace, spec):
            return {}
        cause = APPLICATION_SET.ref_of(stored)
        losses = {}
        for ref, obj in self.generated_by(cause).items():
            destination = obj.server or obj.cluster_name
            if comparison.may_drop(ref.name, destination):
                clusters = comparison.clusters_behind(ref.name, destination)
                losses[ref] = Loss(obj, cause, comparison.surely_drops(ref.name), clusters)
        return self._with_children(losses)

    def _never_deletes(self, namespace: str, spec: Object) -> bool:
        """A set's own policy counts only while the controller has none, or lets sets override it."""
        if _policy(spec) not in _KEEPING_POLICIES:
            return False
        try:
            return self.session.once((_obeys_sets, namespace), lambda: _obeys_sets(self.session, namespace))
        except Forbidden:
            return False

    def _children_of(self, ref: Ref) -> Losses:
        try:
            parent = self.applications(ref.namespace).get(ref)
        except Forbidden:
            return {}
        if parent is None:
            return {}
        losses = self._with_children({ref: Loss(parent, ref)}, forced=ref)
        return {one: loss for one, loss in losses.items() if one != ref}

    def _with_children(self, losses: Losses, forced: Ref | None = None) -> Losses:
        """An app of apps takes along the Applications and sets that it deployed. `forced` is given the finalizer."""
        queue = list(losses)
        for ref in queue:
            parent = losses[ref]
            if ref != forced and not parent.application.cascades:
                continue
            for child, obj in self._children(parent.application):
                if child not in losses:
                    losses[child] = replace(parent, application=obj)
                    queue.append(child)
        return losses

    def _children(self, parent: Application) -> Iterable[tuple[Ref, Application]]:
        if parent.server.rstrip("/") not in ("", LOCAL_SERVER):
            return
        for ref in parent.dependents:
            try:
                applications = self.applications(ref.namespace)
            except Forbidden:
                applications = {ref: Application(ref)} if ref.kind == APPLICATION else {}
            if ref.kind == APPLICATION_SET and applications:
                yield from self.generated_by(ref).items()
            elif ref in applications and "Delete=false" not in applications[ref].options_as_child:
                yield ref, applications[ref]

    def _clusters(self, namespace: str, changed: Mapping[Ref, Object | None]) -> Clusters:
        if namespace not in self._secrets:
            self._secrets[namespace] = self.session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE}=cluster")
        secrets = {SECRET.ref_of(secret): secret for secret in self._secrets[namespace]} | dict(changed)
        return Clusters([secret for secret in secrets.values() if secret and as_cluster(secret)])

    def _all_sets(self, namespace: str) -> list[Object]:
        if namespace not in self._sets:
            try:
                self._sets[namespace] = list_applicationsets(self.session, namespace)
            except Forbidden:
                if any(one.applicationsets for one in self.applications(namespace).values()):
                    raise
                self._sets[namespace] = []
        return self._sets[namespace]

    def _is_instance(self, namespace: str) -> bool:
        try:
            return self.session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)) is not None
        except Forbidden:
            return False


def check_consent(losses: Losses, namespace: str, consent: Consent, change: str = "This change") -> None:
    """Argo CD decides about the workloads by the finalizers, so 'cascade: false' cannot keep them here."""
    harmful = [loss for loss in losses.values() if loss.application.takes_workloads]
    if harmful and not consent.cascade:
        names = sorted(ref.name_from(namespace) for ref in losses)
        sets = listing(sorted({loss.cause.name for loss in harmful}))
        is_certain = any(loss.is_certain for loss in harmful)
        doubt = "" if is_certain else " Only Argo CD can tell what it would generate, so they all count as at risk."
        if not is_certain and harmful[0].doubt:
            doubt += f" Its server did not, because {harmful[0].doubt}."
        raise Failure(
            f"{change} {'would' if is_certain else 'might'} make the ApplicationSet {sets} delete these Applications "
            f"with their workloads: {listing(names, 20)}.{doubt} Nothing was changed. Check it for a typo, or set "
            "'cascade: true' to accept that. To keep the workloads, first give the set "
            "'syncPolicy.preserveResourcesOnDeletion: true' in a run of its own.",
            would_delete=names,
        )
    check_limit(losses, namespace, consent)


def check_limit(refs: Collection[Ref], namespace: str, consent: Consent) -> None:
    if consent.max_deletions is not None and len(refs) > max(consent.max_deletions, 0):
        ordered = sorted(refs, key=str)
        raise Failure(
            f"This task would delete {len(refs)} objects, and 'max_deletions' is {consent.max_deletions}: "
            f"{listing(ordered)}. Nothing was changed. Check that the input is complete, or raise 'max_deletions'.",
            would_delete=[ref.name for ref in ordered],
        )


def foreseen(session: Session, losses: Losses) -> dict[Ref, Change]:
    """Counts the certain losses as the task's own changes, so that the diff and later predictions have them."""
    if doubtful := [ref.name for ref, loss in losses.items() if not loss.is_certain]:
        session.warn(f"Only Argo CD can tell whether it deletes these Applications: {listing(sorted(doubtful), 20)}.")
    return {
        ref: session.record(Change(ref, _shown(loss.application), None, changed=True))
        for ref, loss in losses.items()
        if loss.is_certain
    }


def _shown(application: Application) -> Object:
    """What decides how it goes."""
    blank = application.ref.blank()
    blank["metadata"].update(
        finalizers=list(application.finalizers),
        ownerReferences=list(application.owners),
        annotations=stated(**{SYNC_OPTIONS: application.options_as_child or None}),
    )
    return {**blank, "spec": {"destination": application.destination or {}}}


def list_applications(session: Session, namespace: str | None = None) -> list[Application]:
    """Their outlines."""
    return [item["outline"] for item in session.client.list(APPLICATION, namespace, trim=outlined)]


def outlined(application: Object) -> Object:
    """A trim."""
    metadata = {key: application["metadata"][key] for key in ("name", "namespace")}
    return {"metadata": metadata, "outline": Application.outline(application)}


def instance_applications(session: Session, namespace: str) -> list[Application]:
    """In the whole cluster, or in the namespace for a user who may not."""
    try:
        return [one for one in list_applications(session) if one.belongs_to(namespace)]
    except Forbidden:
        return list_applications(session, namespace)


def list_applicationsets(session: Session, namespace: str) -> list[Object]:
    """In the whole cluster, or in the namespace for a user who may not."""
    try:
        return session.client.list(APPLICATION_SET)
    except Forbidden:
        return session.client.list(APPLICATION_SET, namespace)


def is_same_cluster(before: Object | None, after: Object | None) -> bool:
    return as_cluster(before) == as_cluster(after)


def _policy(spec: Object) -> str:
    return text_at(spec, "syncPolicy", "applicationsSync")


def _obeys_sets(session: Session, namespace: str) -> bool:
    parameters = dig(session.client.get(CONFIG_MAP.ref(PARAMETERS_MAP, namespace)), "data", default={})
    override = parameters.get("applicationsetcontroller.enable.policy.override")
    if override != "true" and (override or parameters.get("applicationsetcontroller.policy")):
        return False
    for deployment in session.client.list(DEPLOYMENT, namespace):
        for container in maps_at(deployment, "spec", "template", "spec", "containers"):
            stated_here = [entry["name"] for entry in maps_at(container, "env") if entry.get("value")]
            text = compact_json([container.get("command"), container.get("args"), stated_here]).lower()
            if "applicationset" in text and "policy" in text:
                return False
    return True
