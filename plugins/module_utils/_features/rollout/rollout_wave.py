"""The module `rollout_wave`."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, Literal

from ..._base.errors import Failure
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._kube.objects import Params
from ..._kube.session import Session
from ..._task.options import Namespaced, Options, option
from .layout import Layout, single_wave_of
from .rollout_step import lock_for, open_run, standing_of, taken_run
from .round import Round, Run
from .waves import catch_up, check_follows, lead, predict_wave, run_wave


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutWaveApplicationOptions(Options):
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
class RolloutWaveOptions(Namespaced):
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
    applications: list[Annotated[Object, RolloutWaveApplicationOptions]] = option(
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
    clusters: list[str] | None = option("The wave's clusters, by name or server. State this or O(selector).")
    selector: str | None = option("A label selector that chooses the wave's clusters.")
    rollout: str = option("The rollout's name, which also owns its Applications. Required.", required=True)
    name: str | None = option("The wave's name. If omitted, it is made from O(selector) or O(clusters).")
    after: list[str] | None = option(
        "The waves that must have finished this round, with the same O(applications). V([]) makes this the first wave.",
        "If omitted, the first wave is the one that started the stored round, and any other needs that one finished.",
    )

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("clusters", "selector")]}


def run_single_wave(session: Session, params: Params) -> Object:
    rollout, namespace = single_wave_of(params), instance_namespace(session, params)
    layout, wave = Layout(session, namespace, rollout), rollout.waves[0]
    clusters = [target.cluster for target in layout.targets(wave)]
    lock = lock_for(session, namespace, rollout, None)
    with taken_run(session, lock, keep=False) as lease:
        run, earlier = open_run(session, layout, lock, lease)
        catch_up(run)
        _join_or_lead(run, earlier, params)
        try:
            result = predict_wave(run, wave) if session.check_mode else run_wave(run, wave)
        except Failure as failure:
            with suppress(Failure):
                failure.result.update(cluster_names=clusters, **standing_of(run))
            raise
        return {**result, "cluster_names": clusters, **standing_of(run)}


def _join_or_lead(run: Run, earlier: Round | None, params: Params) -> None:
    wave, after = run.rollout.waves[0], params["after"]
    if after:
        check_follows(run, earlier, wave, after)
    elif after is None and earlier and earlier.first != wave.name and not params["restart"]:
        check_follows(run, earlier, wave, [earlier.first], same_options=False)
    else:
        run.round = lead(run, earlier, restart=params["restart"])
