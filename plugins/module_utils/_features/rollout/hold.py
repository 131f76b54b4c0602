"""The hold of a rollback: what was withdrawn, and whether a run brings anything else."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._apps.rollout_history import History, application_at, key_of, lease_of, read_parts
from ..._base.fields import Object, dig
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


def is_held(session: Session, layout: Layout, history: History) -> bool:
    """Whether a rollback holds, and this run has no new release to end that."""
    if history.hold is None:
        return False
    rollout = layout.rollout
    marks = read_parts(session, lease_of(rollout.name, layout.namespace), history.hold.parts)
    marked = {application_at(key): set(own) for key, own in marks.get("specs", {}).items()}
    targets = layout.all_targets()
    stored = {ref: one for ref, one in read_applications(session, targets).items() if ref in marked}
    wanted = {goal.ref: goal.wanted(stored.get(goal.ref))["spec"] for goal in goals_of(targets) if goal.ref in marked}
    forms = {ref: {exact_digest(spec), _deploying(spec)} for ref, spec in wanted.items()}
    forms.update({ref: {_ABSENT} for target in targets for ref in target.retired if ref in marked})
    tried = dig(marks, "waves", default={})
    # The withdrawn round may have had specs that no Application has any more, because a wave reverted them.
    same_waves = [tried[one.name] == wave_digest(layout.targets(one)) for one in rollout.waves if one.name in tried]
    if not (same_waves and all(same_waves)) and (not forms or any(marked[ref].isdisjoint(forms[ref]) for ref in forms)):
        return False
    commits = dig(marks, "commits", default={})
    keys = commits.keys() & {key for spec in wanted.values() for key in source_keys(spec)}
    found = resolve(session, stored, keys, Deadline(rollout.waves[0].wait_timeout))
    return all(found[key] in commits[key] for key in keys & found.keys())


def held_message(rollout: str, history: History) -> str:
    hold, live = history.hold, history.live
    release = f"release {live.number} ({', '.join(live.revisions)})" if live else "an earlier release"
    return (
        f"The rollout '{rollout}' is held at {release} by the rollback of {hold.since if hold else ''}, and there "
        "is no new release, so nothing was changed. A new commit or revision ends the hold, and so does "
        "argocd_rollout_restart=true."
    )
