"""The hold of a rollback: what was withdrawn, and whether a run brings anything else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._apps.rollout_history import History, application_at, key_of, lease_of, read_parts
from ..._base.errors import listing
from ..._base.fields import Object
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.application import commits_of, exact_digest, last_deployment, sources_of
from .layout import Layout, goals_of, source_keys, wave_digest
from .options import digest
from .round import Round, resolve
from .snapshots import read_applications

_ABSENT = "absent"


def withdrawn(
    session: Session,
    earlier: Object,
    last_round: Round | None,
    leaving: Mapping[Ref, Object | None],
    by_spec: set[Ref],
    deadline: Deadline,
) -> Object:
    """Adds to the `earlier` marks all that stands now for the Applications that a rollback changes.

    A change of any field is a new release for those in `by_spec`, and only one of the sources for the others: an
    unrelated edit must not bring the withdrawn commit back.
    """
    marks: dict[str, Any] = {key: dict(earlier.get(key, {})) for key in ("waves", "specs", "commits")}
    stored = {ref: one for ref, one in leaving.items() if one}
    if last_round:
        marks["waves"].update({name: one.digest for name, one in last_round.waves.items() if one.digest})
    for ref, one in leaving.items():
        mark = _ABSENT if one is None else exact_digest(one["spec"]) if ref in by_spec else _deploying(one["spec"])
        _add(marks["specs"], key_of(ref), mark)
    keys = {key for one in stored.values() for key in source_keys(one["spec"])}
    for found in (resolve(session, stored, keys, deadline), last_round.commits if last_round else {}):
        for key in keys & found.keys():
            _add(marks["commits"], key, found[key])
    for one in stored.values():
        last = last_deployment(one)
        for key, commit in zip(source_keys(last), commits_of(last), strict=False):
            _add(marks["commits"], key, commit)
    return marks


def _add(marks: dict[str, list[str]], key: str, value: str) -> None:
    marks[key] = sorted({*marks.get(key, ()), value})


def _deploying(spec: Object) -> str:
    return digest([exact_digest({"sources": sources_of(spec)}), spec.get("destination")])


def is_held(session: Session, layout: Layout, history: History, *, leads: bool) -> bool:
    """Whether a rollback holds, and this run would bring some cluster just what was withdrawn from it."""
    # A later wave alone goes on with the round that ended the hold.
    if (hold := history.hold or (history.lifted if leads else None)) is None:
        return False
    rollout, lease = layout.rollout, lease_of(layout.rollout.name, layout.namespace)
    marks = read_parts(session, lease, hold.parts)
    marked = {application_at(key): set(own) for key, own in marks.get("specs", {}).items()}
    targets = layout.all_targets()
    tried = _tried_before(layout, marks.get("waves", {}), read_parts(session, lease, history.plan))
    homes = {ref: one.cluster for one in targets for ref in (*one.refs, *one.retired) if ref in marked}
    if not homes:
        return bool(tried)
    stored = {ref: one for ref, one in read_applications(session, targets).items() if ref in marked}
    wanted = {goal.ref: goal.wanted(stored.get(goal.ref))["spec"] for goal in goals_of(targets) if goal.ref in marked}
    forms = {ref: {exact_digest(wanted[ref]), _deploying(wanted[ref])} if ref in wanted else {_ABSENT} for ref in homes}
    renewed = {homes[ref] for ref in homes if marked[ref].isdisjoint(forms[ref])} - tried
    sources = {ref: source_keys(spec) for ref, spec in wanted.items() if homes[ref] not in renewed}
    commits = marks.get("commits", {})
    keys = commits.keys() & {key for own in sources.values() for key in own}
    found = resolve(session, stored, keys, Deadline(rollout.waves[0].wait_timeout))
    moved = {key for key in keys & found.keys() if found[key] not in commits[key]}
    renewed.update(homes[ref] for ref, own in sources.items() if moved.intersection(own))
    unchanged = sorted(set(homes.values()) - renewed)
    # The waves after a reverted one differ from their marks without any edit.
    if unchanged and renewed and (moved or not tried or rollout.existing):
        session.warn(
            f"The rollout '{rollout.name}' has something new for {listing(sorted(renewed))}, but {listing(unchanged)} "
            "would get the withdrawn release again. The hold ends when those have a new one too."
        )
    return bool(unchanged)


def _tried_before(layout: Layout, digests: Mapping[str, str], plan: Object) -> set[str]:
    """The clusters whose waves are as in the withdrawn round. After a revert, no Application has those specs."""
    members = {wave["name"]: set(wave["clusters"]) for wave in plan.get("waves", ())}
    tried: set[str] = set()
    for wave in layout.rollout.waves:
        # A cluster that has joined since changes nothing for the others.
        earlier = [target for target in layout.targets(wave) if target.cluster in members.get(wave.name, ())]
        if digests.get(wave.name) == wave_digest(earlier):
            tried.update(target.cluster for target in earlier)
    return tried


def held_message(rollout: str, history: History) -> str:
    hold, live = history.hold or history.lifted, history.live
    release = f"release {live.number} ({', '.join(live.revisions)})" if live else "an earlier release"
    return (
        f"The rollout '{rollout}' is held at {release} by the rollback of {hold.since if hold else ''}, and there "
        "is no new release, so nothing was changed. A new commit or revision ends the hold, and so does "
        "argocd_rollout_restart=true."
    )
