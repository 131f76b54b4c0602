"""Many objects under one owner: what is written, what goes, and the limits on both."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from .._base.errors import Failure, Forbidden, InvalidInput, summary
from .._base.fields import Object, repeated
from .._base.problems import Problems
from .._instance.version import check_goals_apply, check_protections_apply
from .._kube.batch import ChangeSet, read_all, reconcile_all
from .._kube.goals import OWNER, OWNER_INSTANCE, Resource, owned, owner_of
from .._kube.kinds import LEASE
from .._kube.names import check_label_value
from .._kube.objects import Kind, Ref, annotations_of, is_deleting, labels_of
from .._kube.session import Session
from .._kube.waiting import Deadline
from .._model.application import set_cascade
from .._model.kinds import APPLICATION, APPLICATION_SET, PROJECT, ROLLOUT
from .._task.options import option
from .applicationsets import foresee_generated, with_set_conditions
from .deletion import Consent, Forecast, check_consent, check_limit, foreseen
from .freezes import keeping_freezes
from .removal import check_confirmations, plan_removal
from .sync_holds import end_outdated_holds
from .waits import WaitOptions, check_deployable, wait_applied

# Whoever copies an object copies its labels too, and this tells the copy from the original.
_OWNED_NAME = f"{OWNER}-of"
_DEFAULT_TIMEOUT = 600


@dataclass(frozen=True, kw_only=True, repr=False)
class OwnedSetOptions(WaitOptions):
    owner: str | None = option(
        "A name for this set of objects, stored in their label C(gitops.argocd/owner).",
        "An object of another owner is an error. One without an owner is taken over when the task writes it.",
    )
    exclusive: bool = option(
        "Delete what O(owner) wrote earlier for this instance and no longer names, in every namespace that the user "
        "may list. Empty input deletes nothing.",
        default=False,
    )
    adopt: bool = option("Take over, or delete, the named objects even if O(owner) did not write them.", default=False)
    max_deletions: int = option(
        "If the task would delete more objects than this, it fails before any write.",
        "The Applications that Argo CD would delete because of the task count too.",
        default=5,
    )
    cascade: bool | None = option(
        "Whether deleting an Application also deletes what it deployed. It sets or clears the resources finalizer, "
        "which stays as it is if this is omitted.",
        "Deleting an Application that has the finalizer or delete hooks needs it stated.",
        "An edit that makes an ApplicationSet drop such an Application needs V(true).",
    )
    wait: bool = option(
        "Wait until each Application is Synced and Healthy, each ApplicationSet has generated its Applications, and "
        "what was deleted is gone. It syncs no Application that lacks auto-sync.",
        default=False,
    )

    @property
    def consent(self) -> Consent:
        return Consent(self.cascade, self.max_deletions, confirm_deletion=self.confirm_deletion)


def check_owned_set(options: OwnedSetOptions) -> None:
    with Problems() as problems:
        if options.owner is not None and not check_label_value(options.owner, "owner"):
            problems.add("'owner' is empty. Give it a name, such as the playbook's.")
        if options.exclusive and options.owner is None:
            problems.add("'exclusive' removes only what its owner wrote earlier, so it needs 'owner'. Add one.")
        if options.max_deletions < 0:
            problems.add("'max_deletions' cannot be negative.")


def apply_owned_set(
    session: Session,
    namespace: str,
    stages: Sequence[Sequence[Resource]],
    options: OwnedSetOptions,
    *,
    remove: Collection[Ref] = (),
    cascades: Mapping[Ref, bool] | None = None,
    kinds: Sequence[Kind] = (APPLICATION,),
    deadline: Deadline | None = None,
    check_stale: Callable[[list[Ref]], None] | None = None,
) -> ChangeSet:
    """Writes the stages in order, then deletes. Every check comes before the first write.

    `namespace` is the instance's. `exclusive` looks for the owner's objects among `kinds`. `deadline` bounds the wait
    for Applications that must be gone before their project. Pass the result to `report`, which raises its errors.
    `cascades` overrides 'cascade' for some of `remove`. `check_stale` may refuse what `exclusive` found.
    """
    marked = [[_marked(session, resource, namespace, options) for resource in stage] for stage in stages]
    goals = [goal for stage in marked for goal in stage]
    named = [*(goal.ref for goal in goals), *remove]
    if twice := repeated(named):
        raise InvalidInput(f"{twice[0]} is named twice. Keep one, or give them different names.")
    stale = _no_longer_named(session, namespace, named, options, kinds)
    if stale and check_stale:
        check_stale(stale)
    if any(ref.kind == APPLICATION for ref in stale):
        _check_not_a_rollouts(session, namespace, options.owner)
    stored = read_all(session, [*named, *stale], with_set_conditions)

    unwanted = [ref for ref in (*remove, *stale) if ref in stored and _may_remove(session, ref, stored[ref], options)]
    consent = options.consent
    direct = [ref for ref in unwanted if not is_deleting(stored[ref])]
    check_limit(direct, namespace, consent)
    forecast = Forecast(session)
    dropped = forecast.of_writes(namespace, goals, stored)
    check_consent(dropped, namespace, consent)
    consents = {ref: replace(consent, cascade=(cascades or {}).get(ref, options.cascade)) for ref in unwanted}
    removal = plan_removal(forecast, consents, stored, goals, [ref for ref, loss in dropped.items() if loss.is_certain])
    # A set counts as its Applications.
    counted = [ref for ref in direct if ref.kind != APPLICATION_SET or not removal.taken_along[ref]]
    check_limit({*counted, *removal.losses, *dropped}, namespace, consent)
    check_goals_apply(session, namespace, goals)
    if options.wait:
        check_deployable(session, [goal for goal in goals if goal.ref.kind == APPLICATION], stored, namespace)
    cascading = {ref: True for ref in removal.of_kind(APPLICATION) if consents[ref].cascade}
    check_protections_apply(session, namespace, [stored[ref] for ref in cascading])
    if not options.confirm_deletion:
        check_confirmations(session, cascading, waits=options.wait)

    change_set = reconcile_all(session, *marked, known=stored, trim=with_set_conditions)
    if not change_set.errors:
        foresee_generated(session, namespace, list(change_set.changes.values()))
        change_set.changes.update(foreseen(session, dropped))
        deleted = removal.carry_out(deadline or Deadline(_DEFAULT_TIMEOUT))
        change_set.changes.update({ref: change for ref, change in deleted.changes.items() if change.changed})
        change_set.errors.update(deleted.errors)
    end_outdated_holds(session, change_set.changes.values(), namespace)
    return change_set


def wait_applications(
    session: Session,
    namespace: str,
    change_set: ChangeSet,
    options: OwnedSetOptions,
    deadline: Deadline,
    /,
    **result: Any,
) -> None:
    """Until those that the task wrote run as it stated them. A failure returns `result`."""
    changes = [change for ref, change in change_set.changes.items() if ref.kind == APPLICATION]
    plans = dict.fromkeys((change.ref for change in changes), options.wait_plan)
    wait_applied(session, changes, deadline, namespace or None, plans=plans, **result)


def report(change_set: ChangeSet) -> dict[str, Any]:
    """The task's return values. If any object failed, it raises them as a Failure."""
    result: dict[str, Any] = {action: change_set.names(action) for action in ("created", "updated", "deleted")}
    result["unchanged"] = len(change_set.names("unchanged"))
    result["errors"] = list(dict.fromkeys(str(error) for error in change_set.errors.values()))
    if change_set.errors:
        raise Failure(summary(result["errors"]), **result)
    return result


def owned_in(resource: Resource, namespace: str, owner: str, *, adopt: bool) -> Resource:
    """Marked as the owner's, of the instance in `namespace`."""

    def mark(current: Object | None, wanted: Object) -> None:
        wanted["metadata"].setdefault("labels", {})[OWNER_INSTANCE] = namespace

    return owned(replace(resource, adjust=(*resource.adjust, mark)), owner, adopt=adopt)


def _marked(session: Session, resource: Resource, namespace: str, options: OwnedSetOptions) -> Resource:
    if resource.ref.kind == APPLICATION:
        # The task's cascade comes first, so that a resource's own choice wins.
        adjust = (lambda current, wanted: set_cascade(wanted, options.cascade), *resource.adjust)
        resource = replace(resource, adjust=adjust)
    elif resource.ref.kind == PROJECT:
        resource = keeping_freezes(session, resource)
    if not options.owner:
        return resource
    return owned_in(
        replace(resource, adjust=(*resource.adjust, _with_name)), namespace, options.owner, adopt=options.adopt
    )


def _with_name(current: Object | None, wanted: Object) -> None:
    """Only along with the owner's label, so that it is no reason for a write."""
    if owner_of(current) is None or _is_copy(wanted):
        wanted["metadata"].setdefault("annotations", {})[_OWNED_NAME] = wanted["metadata"]["name"]


def _is_copy(obj: Object) -> bool:
    return annotations_of(obj).get(_OWNED_NAME) not in (None, obj["metadata"]["name"])


def _no_longer_named(
    session: Session, namespace: str, named: list[Ref], options: OwnedSetOptions, kinds: Sequence[Kind]
) -> list[Ref]:
    if not options.exclusive:
        return []
    if not named:
        session.warn(f"The input is empty, so nothing of the owner '{options.owner}' was removed.")
        return []
    kept = set(named)
    nearby = sorted({namespace, *(ref.namespace for ref in named if ref.namespace)})
    return [
        ref
        for kind in kinds
        for obj in _owned_objects(session, kind, f"{OWNER}={options.owner}", nearby)
        if (ref := kind.ref_of(obj)) not in kept and labels_of(obj).get(OWNER_INSTANCE, ref.namespace) == namespace
        if not _is_copy(obj)
    ]


def _check_not_a_rollouts(session: Session, namespace: str, owner: str | None) -> None:
    """A rollout marks its Applications with its name as the owner, and may run from another playbook."""
    with suppress(Forbidden):
        for lease in session.client.list(LEASE, namespace, selector=f"{ROLLOUT}={owner}", metadata_only=True):
            raise Failure(
                f"The owner '{owner}' is also the name of a rollout, whose Applications 'exclusive' would delete. "
                f"Nothing was changed. Choose another owner. If that rollout is retired, delete {LEASE.ref_of(lease)}."
            )


def _owned_objects(session: Session, kind: Kind, selector: str, nearby: list[str]) -> list[Object]:
    """In the whole cluster, else in those of the `nearby` namespaces that this user may list."""
    try:
        return session.client.list(kind, selector=selector, metadata_only=True)
    except Forbidden:
        found: list[Object] = []
    for namespace in nearby:
        try:
            found += session.client.list(kind, namespace, selector=selector, metadata_only=True)
        except Forbidden:
            session.warn(f"This user may not list {kind.plural} in {namespace}, so 'exclusive' removes none there.")
    return found


def _may_remove(session: Session, ref: Ref, obj: Object, options: OwnedSetOptions) -> bool:
    if ref.kind == PROJECT and ref.name == "default":
        session.warn(f"{ref} stays, because Argo CD needs it. To stop this warning, remove its label {OWNER}.")
        return False
    owner = owner_of(obj)
    if options.adopt or owner == options.owner:
        return True
    if owner is None:
        session.warn(f"{ref} stays, because the owner '{options.owner}' did not write it. 'adopt: true' removes it.")
        return False
    raise Failure(f"{ref} belongs to the owner '{owner}', so this task may not delete it. To do so, set 'adopt: true'.")
