"""Command parameters, written where they last and take effect."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from .._base.errors import Failure, deleted_meanwhile, listing
from .._base.fields import Object, dig
from .._kube.goals import Edit, Resource
from .._kube.kinds import CONFIG_MAP
from .._kube.objects import PREFIX, Ref, annotations_of, containers_of
from .._kube.reconcile import edit, reconcile
from .._kube.session import Session
from .._kube.waiting import Deadline
from .._kube.workloads import list_workloads, rollout_pending
from .._model.cmd_params import (
    HEADERS,
    PERSIST_HEALTH,
    Params,
    keys_mounted,
    keys_read_at_start,
    near_key,
    reads_the_same,
    secrets_in_headers,
)
from .._model.kinds import ARGOCD, PARAMETERS_MAP, PART_OF
from .._model.operator_params import (
    CONTAINERS,
    NEWER_PARAMS,
    READ_PARAMS,
    obstacle,
    running_slots,
    slots_of,
    variables_of,
    with_params,
)
from .installation import POD_ANNOTATIONS, Installation, Reader, read_data, split_patterns
from .operator.effects import read_workloads
from .operator.waiting import wait_for_operator

# On the ConfigMap: the keys that this collection has ever changed. It arrives in one write with their values, so a run
# that was cut short still owes its restart, while a value that was found there owes none.
CHANGED_KEYS = f"{PREFIX}changed-keys"


@dataclass(frozen=True)
class WrittenParams:
    changed: list[str]
    # Stored, but not in effect.
    unread: list[str] = field(default_factory=list)
    # The workloads that may owe a restart, and the values for which they do.
    readers: list[Reader] = field(default_factory=list)
    values: Params = field(default_factory=dict)
    # The names of those that an operator restarts by itself.
    restarted: list[str] = field(default_factory=list)


def write_params(
    session: Session, installation: Installation, params: Params, deadline: Deadline | None, *, may_restart: bool
) -> WrittenParams:
    """Fails before the write for a new value that no workload would read."""
    session.runtime.hide(*secrets_in_headers(params.get(HEADERS)))
    if installation.resource:
        return _write_to_resource(session, installation, installation.resource, params, deadline, may_restart)
    return _write_to_config_map(session, installation, params)


def _write_to_config_map(session: Session, installation: Installation, params: Params) -> WrittenParams:
    namespace = installation.namespace
    ref = CONFIG_MAP.ref(PARAMETERS_MAP, namespace)
    workloads = list_workloads(session, namespace, "")
    uses = {place: list(keys_read_at_start(workload, params)) for place, workload in workloads.items()}
    at_start = {place: tuple(key for key, counts in found if counts) for place, found in uses.items()}
    read = {key for place, workload in workloads.items() for key in (*at_start[place], *keys_mounted(workload))}
    unread = sorted(key for key, text in params.items() if text and key not in read)

    def overriding(key: str) -> str:
        return listing(place for place, found in uses.items() if (key, False) in found and key not in at_start[place])

    def why_unread(key: str) -> str:
        if others := overriding(key):
            return f"A flag or a variable of {others} wins over '{key}', so it has no effect there. Remove that one."
        advice = near_key(key, read) or " Check that this release of Argo CD has the key, and that its program runs."
        return f"No workload in '{namespace}' reads '{key}' from {PARAMETERS_MAP}, so it has no effect.{advice}"

    def with_values(current: Object | None) -> Object | None:
        data = dig(current, "data", default={})
        session.runtime.hide(*secrets_in_headers(data.get(HEADERS)))
        new = {key: text for key, text in params.items() if not reads_the_same(key, data.get(key), text)}
        if not new:
            return current
        # Without any workload, they may be still to come.
        if workloads and (refused := [key for key in unread if key in new]):
            raise Failure(why_unread(refused[0]))
        if current is None:
            installation.require(session)
        keys = {CHANGED_KEYS: ",".join(sorted({*_changed_keys(current), *new}))}
        return Resource(ref, {"data": new}, labels={} if current else PART_OF, annotations=keys).wanted(current)

    change = edit(session, ref, with_values)
    for key, text in params.items():
        if key in unread or (text and overriding(key)):
            session.warn(why_unread(key))
    before, after = (dig(side, "data", default={}) for side in (change.before, change.after))
    values = {key: after.get(key) for key in _changed_keys(change.after)}
    readers = [
        Reader(place, keys, workloads[place], place, POD_ANNOTATIONS)
        for place, keys in at_start.items()
        if any(key in params and key in values for key in keys)
    ]
    return WrittenParams(sorted(key for key in params if before.get(key) != after.get(key)), unread, readers, values)


def _changed_keys(config_map: Object | None) -> list[str]:
    return split_patterns(annotations_of(config_map).get(CHANGED_KEYS, ""))


def _write_to_resource(
    session: Session,
    installation: Installation,
    argocd: Object,
    params: Params,
    deadline: Deadline | None,
    may_restart: bool,
) -> WrittenParams:
    ref = ARGOCD.ref_of(argocd)
    spec = argocd.get("spec") or {}
    for text in (dig(spec, "cmdParams", HEADERS), *(slot.text_in(spec) for slot in slots_of(HEADERS))):
        session.runtime.hide(*secrets_in_headers(text))
    _check_resource(session, installation, ref, spec, params)
    changed = with_params(spec, params)[1]
    found = read_workloads(session, ref) if changed else {}
    lagging = _lagging(found, spec, {key: params[key] for key in changed})
    restarted = sorted({place.name for place, key in lagging if place and key})
    if restarted and not may_restart:
        raise Failure(
            f"The operator restarts {listing(restarted)} as soon as {listing(changed)} changes in {ref}. "
            "Drop 'restart: false', or run the task when a restart suits you."
        )

    def with_values(current: Object | None) -> Object:
        if current is None:
            raise deleted_meanwhile(ref)
        new, keys = with_params(current.get("spec") or {}, params)
        return {**current, "spec": new} if keys else current

    def pending(current: Object) -> str | None:
        workloads = read_workloads(session, ref)
        for place, key in _lagging(workloads, current.get("spec") or {}, params):
            if key or place is None:
                return f"the operator to bring '{key}' from {ref} to {place or 'a new workload'}"
            if reason := rollout_pending(session, place, workloads[place]):
                return reason
        copied = [key for key in params if key in READ_PARAMS]
        data = read_data(session, PARAMETERS_MAP, installation.namespace) if copied else {}
        late = [key for key in copied if (data.get(key) == "true") != _is_on(key, params[key])]
        return f"the operator to bring {listing(late)} from {ref} to {PARAMETERS_MAP}" if late else None

    change = reconcile(session, Edit(ref, with_values), {ref: argocd})
    if deadline:
        wait_for_operator(session, deadline, change, pending)
    return WrittenParams(changed if change.changed else [], restarted=restarted)


def _is_on(key: str, text: str | None) -> bool:
    """The operator persists health unless it is told otherwise."""
    return text == "true" if text else key == PERSIST_HEALTH


def _check_resource(session: Session, installation: Installation, ref: Ref, spec: Object, params: Params) -> None:
    for key, text in params.items():
        if reason := obstacle(spec, key, text):
            raise Failure(f"Under {ref}, {reason}")
        if text and key in NEWER_PARAMS and (installation.release(session) or ()) < (3, 5):
            section, variable = variables_of(key)[0]
            raise Failure(
                f"The Argo CD of {ref} may be too old to read '{key}', which 3.3 lacks. If it is not, set {variable} "
                f"in spec.{section}.env with gitops.argocd.instance."
            )


def _lagging(workloads: dict[Ref, Object], spec: Object, params: Params) -> Iterator[tuple[Ref | None, str | None]]:
    """For each program that reads a key: its workload if it has one yet, and the key unless it is started with it."""
    programs = {one["name"]: (place, one) for place, item in workloads.items() for one in containers_of(item)[:1]}
    for key, text in params.items():
        for slot in running_slots(spec, key):
            place, container = programs.get(CONTAINERS[slot.section], (None, {}))
            # A flag of the user's own may outlast a removal.
            is_shown = slot.is_shown(container, text) or slot.overriding_field(spec)
            yield place, None if place and is_shown else key
