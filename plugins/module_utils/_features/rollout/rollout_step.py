"""The modules that hold the lock: `rollout_step` for the role, and `rollout_wave` for a wave by itself."""

from __future__ import annotations

import secrets
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.objects import Params
from ..._kube.session import Session
from ..._task.options import Namespaced, Options, option
from .layout import Layout, Rollout, Wave, rollout_of
from .lock import Lock, is_held
from .rollout_plan import layout_of, read_applications, rows_of, status_table
from .round import FINISHED, SOAKED, Round, Run, new_round
from .waves import (
    catch_up,
    check_follows,
    check_round,
    check_windows_ahead,
    fail_wave,
    finish_wave,
    lead,
    predict_wave,
    run_wave,
    stored_round,
)

STEPS = ("start", "wave", "gate_passed", "gate_failed", "end")


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutStepApplicationOptions(Options):
    name: str | None = option("The Application's name. It must differ for each cluster. Required.")
    project: str | None = option("The AppProject.")
    repo: str | None = option("The URL of the Git, Helm or OCI repository.")
    path: str | None = option("The folder in the repository.")
    chart: str | None = option("The chart in a Helm repository.")
    revision: str | None = option("A branch, tag, commit or chart version. Empty text is refused.")
    dest_server: str | None = option("Omit it, or write V(${cluster.server}) to address each cluster by its URL.")
    dest_name: str | None = option("Omit it. It is each cluster's name.")
    dest_namespace: str | None = option("The namespace for resources that name none.")
    auto_sync: bool | None = option("Whether Argo CD syncs by itself. It needs a commit or a version tag as revision.")
    auto_prune: bool | None = option("Whether auto-sync deletes resources that left the source.")
    self_heal: bool | None = option("Whether auto-sync undoes changes made in the cluster.")
    sync_options: list[str] | None = option("Sync options such as C(CreateNamespace=true).")
    helm: Object | None = option("The fields of C(spec.source.helm).")
    kustomize: Object | None = option("The fields of C(spec.source.kustomize).")
    spec: Object | None = option("Any fields of the Application's spec.")
    app_namespace: str | None = option("The namespace of the Application itself.")
    cascade: bool | None = option("Whether deleting the Application also deletes what it deployed.")
    labels: Object | None = option("Labels to set.")
    annotations: Object | None = option("Annotations to set.")
    strategy: Literal["apply", "merge", "replace"] = option(
        "How the stated fields combine with the stored ones.", default="apply"
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("dest_server", "dest_name")]}


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutStepWaveOptions(Options):
    name: str | None = option("The wave's name. Required.")
    clusters: list[str] | None = option("Its clusters, by name or server. State this or O(waves[].selector).")
    selector: str | None = option("A label selector that chooses its clusters.")
    max_parallel: int | None = option("See O(max_parallel).")
    max_failures: int | None = option("See O(max_failures).")
    soak: int | None = option("See O(soak).")
    on_failure: Literal["stop", "revert"] | None = option("See O(on_failure).")
    prune: bool | None = option("See O(prune).")
    confirm_deletion: bool | None = option("See O(confirm_deletion).")
    accept_suspended: bool | None = option("See O(accept_suspended).")
    wait_timeout: int | None = option("See O(wait_timeout).")
    gate: str | None = option("A task file that the role runs after this wave. If it fails, the wave has failed.")
    gate_timeout: int | None = option("See O(gate_timeout).")


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutStepOptions(Namespaced):
    max_parallel: int | None = option("How many clusters of a wave change at a time. All of them if omitted.")
    max_failures: int = option(
        "How many clusters of a wave may fail without failing it. They stay as they are, and the next run tries again.",
        "A wave in which every cluster fails has always failed.",
        default=0,
    )
    soak: int = option("Seconds for which a synced wave must stay Healthy.", default=0)
    on_failure: Literal["stop", "revert"] = option(
        "What happens to a wave that fails. Either way the task fails.",
        default="stop",
        meanings={
            "stop": "No further cluster starts, and the wave stays as it is.",
            "revert": "Its Applications go back to their earlier specs and commits, and resources that it "
            "created are deleted, unless they hold data. Applications that did not exist before stay.",
        },
    )
    prune: bool = option("Whether a sync deletes resources that are not in the commit.", default=False)
    confirm_deletion: bool = option(
        "Confirm a prune that C(Prune=confirm) holds. Otherwise the wave fails at once, and is not reverted.",
        default=False,
    )
    accept_suspended: bool = option(
        "Take the health Suspended, as of a paused Deployment, for a success.",
        "Otherwise the wave fails at once, and is not reverted.",
        default=False,
    )
    wait_timeout: int = option(
        "Seconds that each cluster has to become synced and Healthy, from when its turn comes.", default=600
    )
    applications: list[Annotated[Object, RolloutStepApplicationOptions]] = option(
        "What each cluster gets, as options of M(gitops.argocd.application). The cluster is the destination. Required.",
        "Text may hold C(${cluster.name}), C(${cluster.server}), C(${cluster.labels.KEY}), "
        "C(${cluster.annotations.KEY}) and recorded facts such as C(${cluster.infra_id}).",
        required=True,
    )
    adopt: bool = option(
        "Take over Applications that another owner wrote. The rollout's name is the owner.", default=False
    )
    lock_timeout: int = option(
        "Seconds after which the lock of a run that has died expires. A live run renews it.", default=60
    )
    restart: bool = option(
        "Give up the stored round, and start a new one with the newest commits. Only the first wave does so.",
        default=False,
    )
    gate: str | None = option("A task file that the role runs after each wave that names no other.")
    gate_timeout: int = option("Seconds for which the lock is held while a gate runs.", default=600)
    name: str = option("The rollout's name, which also owns its Applications. Required.", required=True)
    waves: list[Annotated[Object, RolloutStepWaveOptions]] = option(
        "The waves in order. A setting that a wave omits is the rollout's. Required.", required=True
    )
    only_wave: str | None = option("Run this wave alone. All earlier waves must have finished the stored round.")
    round: str | None = option(
        "With O(only_wave) naming a later wave, refuse to run if the stored round has another id than this."
    )
    planned_clusters: list[Object] | None = option(
        "Options of M(gitops.argocd.cluster). In check mode these clusters count as registered."
    )
    step: Literal["start", "wave", "gate_passed", "gate_failed", "end"] = option(
        "The step. Required.",
        required=True,
        meanings={
            "start": "Take the lock, and resume the stored round or start a new one.",
            "wave": "Write, sync and soak one wave.",
            "gate_passed": "Finish a wave whose gate has passed.",
            "gate_failed": "Fail a wave whose gate has failed, and revert it if O(on_failure) says so.",
            "end": "Release the lock, if O(run) holds it, and report.",
        },
    )
    run: str | None = option("The holder of the lock, as the step V(start) returned it.")
    position: int | None = option("The wave's index in O(waves), from 0.")


def check_step(params: Params) -> None:
    rollout = rollout_of(params)
    if params["step"] not in ("start", "end"):
        if not params["run"]:
            raise InvalidInput(f"The step '{params['step']}' needs 'run', as the step 'start' returned it.")
        if params["position"] not in range(len(rollout.waves)):
            raise InvalidInput(f"'position' must be a wave's index, from 0 to {len(rollout.waves) - 1}.")


def take_step(session: Session, params: Params) -> Object:
    rollout = rollout_of(params)
    lock = lock_for(session, instance_namespace(session, params), rollout, params["run"])
    if params["step"] == "start":
        return _start(session, params, lock)
    if params["step"] == "end":
        return _end(session, params, lock)

    wave = rollout.waves[params["position"]]
    if session.check_mode:
        run, earlier = open_run(session, layout_of(session, params), lock, session.client.get(lock.ref))
        _choose_round(run, earlier, params)
        return {**predict_wave(run, wave), "gate_due": False} if params["step"] == "wave" else {}
    lease = lock.renew()
    with lock.kept_alive():
        run, earlier = open_run(session, layout_of(session, params), lock, lease)
        if before := rollout.waves[: params["position"]]:
            check_follows(run, earlier, wave, [other.name for other in before])
        result = _wave_step(run, wave, params["step"])
    if result.get("gate_due"):
        # Nothing renews the lock while the gate's tasks run.
        lock.renew(wave.gate_timeout)
    return result


def lock_for(session: Session, namespace: str, rollout: Rollout, run: str | None) -> Lock:
    return Lock(session, namespace, rollout.name, run or secrets.token_hex(8), rollout.lock_timeout)


@contextmanager
def taken_run(session: Session, lock: Lock, *, keep: bool) -> Iterator[Object | None]:
    """Gives the Lease. With `keep`, it stays held for later tasks, unless this one fails."""
    if session.check_mode:
        lease = session.client.get(lock.ref)
        if lease and is_held(lease):
            session.warn(f"Another run holds {lock.ref}. A real run cannot start until that has ended.")
        yield lease
        return
    lease, is_kept = lock.acquire(), False
    try:
        with lock.kept_alive():
            yield lease
        is_kept = keep
    finally:
        if not is_kept:
            lock.release()


def open_run(session: Session, layout: Layout, lock: Lock, lease: Object | None) -> tuple[Run, Round | None]:
    earlier = stored_round(session, layout, lease)
    return Run(session, layout, lock, earlier or new_round(layout.rollout)), earlier


def _start(session: Session, params: Params, lock: Lock) -> Object:
    with taken_run(session, lock, keep=True) as lease:
        run, earlier = open_run(session, layout_of(session, params), lock, lease)
        catch_up(run)
        _choose_round(run, earlier, params)
        check_windows_ahead(run, _chosen(run.rollout, params))
        run.save()
    return {"run": lock.run, "round": run.round.id, "new_round": run.round is not earlier}


def _chosen(rollout: Rollout, params: Params) -> list[Wave]:
    return [rollout.wave(params["only_wave"])] if params["only_wave"] else rollout.waves


def _choose_round(run: Run, earlier: Round | None, params: Params) -> None:
    waves, chosen = run.rollout.waves, _chosen(run.rollout, params)
    if before := waves[: waves.index(chosen[0])]:
        check_follows(run, earlier, chosen[0], [wave.name for wave in before])
        check_round(run, chosen[0], params["round"])
    else:
        run.round = lead(run, earlier, restart=params["restart"])


def _wave_step(run: Run, wave: Wave, step: str) -> Object:
    if step == "wave":
        result = run_wave(run, wave)
        if run.round.record(wave.name).state != SOAKED:
            return {**result, "gate_due": False}
        clusters = [target.cluster for target in run.layout.targets(wave)]
        rows = rows_of(run.session, run.layout, run.round, [wave])
        return {"gate_due": True, "wave": {"name": wave.name, "clusters": clusters, "applications": rows, **result}}
    if run.round.record(wave.name).state != SOAKED:
        raise Failure(f"The wave '{wave.name}' is not waiting for its gate. Take the step 'wave' first.")
    if step == "gate_failed":
        fail_wave(run, wave, f"The gate '{wave.gate}' of the wave '{wave.name}' failed. Its error is shown above.")
    finish_wave(run, wave, read_applications(run.session, run.layout.targets(wave)))
    return {}


def _end(session: Session, params: Params, lock: Lock) -> Object:
    if params["run"] and not session.check_mode:
        lock.release()
    run, earlier = open_run(session, layout_of(session, params), lock, session.client.get(lock.ref))
    if earlier and earlier.digest != run.rollout.digest:
        run.round, earlier = new_round(run.rollout), None
    waves = [{"name": wave.name, "state": run.round.record(wave.name).state} for wave in run.rollout.waves]
    is_finished = all(wave["state"] == FINISHED for wave in waves)
    return {**standing_of(run), "round": earlier and earlier.id, "waves": waves, "finished": is_finished}


def standing_of(run: Run) -> Object:
    rows = rows_of(run.session, run.layout, run.round, run.rollout.waves)
    return {
        "round": None if run.session.check_mode else run.round.id,
        "applications": rows,
        "table": status_table(rows),
    }
