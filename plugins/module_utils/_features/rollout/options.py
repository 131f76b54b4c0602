"""The options that the rollout's modules share, and all that can be wrong with them on any cluster."""

from __future__ import annotations

from dataclasses import dataclass
from graphlib import CycleError, TopologicalSorter
from typing import Annotated, Any, Literal

from ..._base.errors import InvalidInput, suggestion
from ..._base.fields import Object, clone, dig, stated
from ..._base.files import compact_json, short_digest
from ..._base.problems import Problems
from ..._kube.names import check_namespace, parse_selector
from ..._model.application import is_automated, is_fixed, sources_of
from ..._model.application_spec import (
    ApplicationFields,
    application_ref,
    check_named,
    desired_application,
    in_long_form,
)
from ..._model.kinds import LOCAL_NAME
from ..._model.placeholders import any_cluster, fill, placeholders_in
from ..._task.options import ApiUser, Guarded, Namespaced, Options, build, option
from .analysis import AnalysisOptions, check_analysis

_LEAST = {"max_parallel": 1, "max_failures": 0, "soak": 0, "wait_timeout": 0, "gate_timeout": 1, "lock_timeout": 1}
_OWN_DESTINATION = (
    ("dest_name", "name", "${cluster.name}"),
    ("dest_server", "server", "${cluster.server}"),
)


@dataclass(frozen=True, kw_only=True, repr=False)
class WaveSettings(Options):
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
    analysis: AnalysisOptions | None = option(
        "A Prometheus query that each cluster must pass during the soak, which must be set too.", added="2.0.0"
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class GatedSettings(WaveSettings):
    gate: str | None = option("A task file that the role runs after a wave. If it fails, the wave has failed.")
    gate_timeout: int = option("Seconds for which the lock is held while a gate runs.", default=600)


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterChoice(Options):
    clusters: list[str] | None = option("The wave's clusters, by name or server. State this or C(selector).")
    selector: str | None = option("A label selector that chooses the wave's clusters.")


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutApplication(ApplicationFields):
    depends_on: list[str] | None = option(
        "Other items, by C(name) as it is written there. In each cluster, this one starts when those are Healthy.",
        added="2.0.0",
    )
    state: Literal["present", "absent"] | None = option(
        "V(absent) retires it: each wave deletes it before the soak, once the cluster's other Applications are "
        "Healthy, and before the retired ones that it depends on. C(cascade) says whether its workloads go too.",
        added="2.0.0",
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutOptions(ApiUser, Guarded, WaveSettings, Namespaced):
    applications: list[Annotated[Object, RolloutApplication]] | None = option(
        "What each cluster gets, as options of M(gitops.argocd.application). State this or O(existing).",
        "Each needs a C(name) that differs for each cluster. The cluster is the destination, by its name, or by its "
        "URL if C(dest_server) is C(${cluster.server}).",
        "An empty C(revision) is refused, and C(auto_sync) needs a commit or a version tag as revision.",
        "Text may hold C(${cluster.name}), C(${cluster.server}), C(${cluster.labels.KEY}), "
        "C(${cluster.annotations.KEY}) and recorded facts such as C(${cluster.infra_id}).",
    )
    existing: str | None = option(
        "A label selector for Applications that an ApplicationSet, a parent or a person made. Each is in the wave of "
        "its destination. The rollout syncs them and never writes their specs.",
        "They must have neither auto-sync nor a set with C(RollingSync).",
        added="2.0.0",
    )
    app_namespace: str | None = option(
        "Where the Applications of O(existing) are, if that is not the instance's namespace.", added="2.0.0"
    )
    adopt: bool = option(
        "Take over Applications that another owner wrote. The rollout's name is the owner.", default=False
    )
    lock_timeout: int = option(
        "Seconds after which the lock of a run that has died expires. A live run renews it.", default=60
    )
    restart: bool = option(
        "Give up the stored round, and start a new one with the newest commits. Only the first wave does so.",
        "It also ends the hold of a rollback.",
        default=False,
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Wave(GatedSettings, ClusterChoice):
    """With the rollout's settings in place of those that it omits."""

    name: str
    percent: int | None = None


@dataclass(frozen=True)
class Rollout:
    name: str
    # One of these two is empty.
    templates: list[Object]
    existing: str | None
    app_namespace: str | None
    waves: list[Wave]
    adopt: bool
    lock_timeout: int
    # A change of this starts a new round.
    digest: str
    # False for one wave by itself, which cannot know when a release has passed.
    is_whole: bool

    def wave(self, name: str) -> Wave:
        for wave in self.waves:
            if wave.name == name:
                return wave
        names = [wave.name for wave in self.waves]
        raise InvalidInput(f"The rollout '{self.name}' has no wave '{name}'. {suggestion(name, names)}")


def digest(value: Any) -> str:
    return short_digest(compact_json(value))


def check_numbers(options: Options, where: str = "") -> None:
    with Problems() as problems:
        for key, least in _LEAST.items():
            if (number := getattr(options, key, None)) is not None and number < least:
                problems.add(f"'{where}{key}' must be at least {least}.")


def wave_of(options: RolloutOptions, **own: Any) -> Wave:
    with Problems() as problems:
        wave = build(Wave, vars(options) | stated(**own))
        label = f"The wave '{wave.name}'" if wave.name else "The wave"
        if (wave.clusters is None) == (wave.selector is None):
            problems.add(f"{label} needs either 'selector' or 'clusters'. State exactly one of them.")
        if wave.selector is not None:
            problems.check(parse_selector, wave.selector)
        elif wave.clusters == []:
            problems.add(f"{label} has an empty list of 'clusters'. Name one, or remove the wave.")
        if wave.percent is not None and not (wave.selector and 0 < wave.percent <= 100):
            problems.add(f"{label} needs a 'percent' from 1 to 100, and a 'selector' for the clusters to share out.")
        if wave.analysis:
            problems.check(_check_analysed, wave, wave.analysis, label)
        return wave


def _check_analysed(wave: Wave, analysis: AnalysisOptions, label: str) -> None:
    with Problems() as problems:
        with problems.about(label):
            check_analysis(analysis, "analysis.")
        if not wave.soak:
            problems.add(f"{label} has an 'analysis', which runs during the soak. Set 'soak' to some seconds.")


def check_rollout_name(name: str) -> None:
    try:
        check_namespace(name)
    except InvalidInput:
        raise InvalidInput(
            f"{name!r} cannot be a rollout's name. Use at most 63 lower-case letters, digits and '-', "
            "with a letter or digit at each end."
        ) from None


def rollout_of(name: str, options: RolloutOptions, waves: list[Wave], order: list[str]) -> Rollout:
    with Problems() as problems:
        problems.check(check_rollout_name, name)
        if (options.applications is None) == (options.existing is None):
            problems.add(
                "State exactly one of 'applications', which the rollout writes, and 'existing', a label selector for "
                "Applications that something else writes."
            )
        if options.app_namespace is not None:
            if options.existing is None:
                problems.add("'app_namespace' goes with 'existing'. Move it into each item of 'applications'.")
            problems.check(check_namespace, options.app_namespace, "app_namespace")
        if options.existing is not None:
            problems.check(parse_selector, options.existing)
        templates = [] if options.applications is None else _templates(options.applications)
        return Rollout(
            name=name,
            templates=templates,
            existing=options.existing,
            app_namespace=options.app_namespace,
            waves=waves,
            adopt=options.adopt,
            lock_timeout=options.lock_timeout,
            digest=digest([templates or [options.existing, options.app_namespace], order]),
            is_whole=bool(order),
        )


def _templates(applications: list[Object]) -> list[Object]:
    # Without the omitted options, so that a release that adds one does not change the digest.
    templates = [stated(**template) for template in applications]
    if not templates:
        raise InvalidInput("'applications' is empty. Add the Application that each cluster should get.")
    with Problems() as problems:
        for position, template in enumerate(templates):
            with problems.about(f"applications[{position}]"):
                _check_template(template)
                _check_needs(template, templates)
    try:
        TopologicalSorter({one["name"]: one.get("depends_on", ()) for one in templates}).prepare()
    except CycleError as error:
        cycle = " depends on ".join(f"'{name}'" for name in reversed(error.args[1]))
        raise InvalidInput(f"'depends_on' has a cycle: {cycle}. Remove one of these.") from None
    return templates


def is_retired(template: Object) -> bool:
    return template.get("state") == "absent"


def _check_needs(template: Object, templates: list[Object]) -> None:
    for name in template.get("depends_on", ()):
        named = [one for one in templates if one.get("name") == name]
        if not named:
            others = [one["name"] for one in templates if one.get("name") and one is not template]
            raise InvalidInput(f"'depends_on' names '{name}', which is no item's name. {suggestion(name, others)}")
        if any(map(is_retired, named)) and not is_retired(template):
            raise InvalidInput(f"It depends on '{name}', which is to be absent. Take that out of 'depends_on'.")


def states_destination(template: Object) -> bool:
    destination = dig(template, "spec", "destination")
    return any(template.get(short) or dig(destination, key) for short, key, own in _OWN_DESTINATION)


def _check_template(template: Object) -> None:
    if not template.get("name"):
        raise InvalidInput("It has no 'name'. Add one that differs for each cluster, such as '${cluster.name}-shop'.")
    if is_retired(template):
        application_ref(build(ApplicationFields, fill(template, any_cluster(template))), "")
        return
    for short, key, own in _OWN_DESTINATION:
        for value in (template.get(short), dig(template, "spec", "destination", key)):
            if value not in (None, own):
                raise InvalidInput(f"The destination is each cluster of the wave. Drop '{short}', or make it '{own}'.")
    sample = fill(_without_open_sync_options(template), any_cluster(template))
    if not states_destination(template):
        sample["dest_name"] = LOCAL_NAME
    resource = desired_application(build(ApplicationFields, sample), "")
    check_named(resource.content["spec"])
    if resource.strategy != "merge":
        spec = resource.wanted(None)["spec"]
        if not any(placeholders_in(_revisions(template))):
            check_held_by_waves(spec)


def _revisions(template: Object) -> list[Any]:
    return [source.get("targetRevision") for source in sources_of(in_long_form(template)["spec"])]


def _without_open_sync_options(template: Object) -> Object:
    """A sync option with a placeholder can be judged only once its value is known."""
    copy: Object = clone(template)
    for options in (copy.get("sync_options"), dig(copy, "spec", "syncPolicy", "syncOptions")):
        if isinstance(options, list):
            options[:] = [one for one in options if not any(placeholders_in(one))]
    return copy


def check_held_by_waves(spec: Object) -> None:
    """The message lacks the Application's name."""
    if spec.get("sourceHydrator"):
        raise InvalidInput(
            "A source hydrator renders each new commit for all clusters at once, so a rollout cannot pin it. "
            "Name the hydrated branch and folder with 'repo', 'revision' and 'path', in place of 'sourceHydrator'."
        )
    moving = [revision_of(source) for source in sources_of(spec) if not is_fixed(revision_of(source))]
    if moving and is_automated(spec.get("syncPolicy")):
        raise InvalidInput(
            f"Auto-sync follows '{moving[0]}', which may move. A new commit there would reach all clusters at once, "
            "past the waves. Set 'auto_sync: false', or name a commit, a version such as 'v1.4.0', or 'refs/tags/NAME'."
        )


def revision_of(source: Object) -> str:
    return str(source.get("targetRevision") or "HEAD")
