"""The options that the rollout's modules share, and all that can be wrong with them on any cluster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Annotated, Any, Literal

from ..._base.errors import InvalidInput, suggestion
from ..._base.fields import Object, clone, dig, stated
from ..._base.files import compact_json, short_digest
from ..._kube.names import check_namespace, parse_selector
from ..._model.application import is_automated, is_fixed, sources_of
from ..._model.application_spec import ApplicationFields, check_named, desired_application, in_long_form
from ..._model.kinds import LOCAL_NAME
from ..._model.placeholders import any_cluster, fill, placeholders_in
from ..._task.options import ApiUser, Guarded, Namespaced, Options, build, option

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


@dataclass(frozen=True, kw_only=True, repr=False)
class GatedSettings(WaveSettings):
    gate: str | None = option("A task file that the role runs after a wave. If it fails, the wave has failed.")
    gate_timeout: int = option("Seconds for which the lock is held while a gate runs.", default=600)


@dataclass(frozen=True, kw_only=True, repr=False)
class ClusterChoice(Options):
    clusters: list[str] | None = option("The wave's clusters, by name or server. State this or C(selector).")
    selector: str | None = option("A label selector that chooses the wave's clusters.")


@dataclass(frozen=True, kw_only=True, repr=False)
class RolloutOptions(ApiUser, Guarded, WaveSettings, Namespaced):
    applications: list[Annotated[Object, ApplicationFields]] = option(
        "What each cluster gets, as options of M(gitops.argocd.application). Required.",
        "Each needs a C(name) that differs for each cluster. The cluster is the destination, by its name, or by its "
        "URL if C(dest_server) is C(${cluster.server}).",
        "An empty C(revision) is refused, and C(auto_sync) needs a commit or a version tag as revision.",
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


@dataclass(frozen=True, kw_only=True, repr=False)
class Wave(GatedSettings, ClusterChoice):
    """With the rollout's settings in place of those that it omits."""

    name: str


@dataclass(frozen=True)
class Rollout:
    name: str
    templates: list[Object]
    waves: list[Wave]
    adopt: bool
    lock_timeout: int
    # A change of this starts a new round.
    digest: str

    def wave(self, name: str) -> Wave:
        for wave in self.waves:
            if wave.name == name:
                return wave
        names = [wave.name for wave in self.waves]
        raise InvalidInput(f"The rollout '{self.name}' has no wave '{name}'. {suggestion(name, names)}")


def digest(value: Any) -> str:
    return short_digest(compact_json(value))


def check_numbers(options: Options, where: str = "") -> None:
    for key, least in _LEAST.items():
        if (number := getattr(options, key, None)) is not None and number < least:
            raise InvalidInput(f"'{where}{key}' must be at least {least}.")


def wave_of(options: RolloutOptions, **own: Any) -> Wave:
    wave = build(Wave, vars(options) | stated(**own))
    label = f"The wave '{wave.name}'" if wave.name else "The wave"
    if (wave.clusters is None) == (wave.selector is None):
        raise InvalidInput(f"{label} needs either 'selector' or 'clusters'. State exactly one of them.")
    if wave.selector is not None:
        parse_selector(wave.selector)
    elif not wave.clusters:
        raise InvalidInput(f"{label} has an empty list of 'clusters'. Name one, or remove the wave.")
    return wave


def rollout_of(name: str, options: RolloutOptions, waves: list[Wave], order: list[str]) -> Rollout:
    try:
        check_namespace(name)
    except InvalidInput:
        raise InvalidInput(
            f"{name!r} cannot be a rollout's name. Use at most 63 lower-case letters, digits and '-', "
            "with a letter or digit at each end."
        ) from None
    # Without the omitted options, so that a release that adds one does not change the digest.
    templates = [stated(**template) for template in options.applications]
    if not templates:
        raise InvalidInput("'applications' is empty. Add the Application that each cluster should get.")
    for position, template in enumerate(templates):
        try:
            _check_template(template)
        except InvalidInput as error:
            raise InvalidInput(f"applications[{position}]: {error}") from None
    return Rollout(name, templates, waves, options.adopt, options.lock_timeout, digest([templates, order]))


def states_destination(template: Object) -> bool:
    destination = dig(template, "spec", "destination")
    return any(template.get(short) or dig(destination, key) for short, key, own in _OWN_DESTINATION)


def _check_template(template: Object) -> None:
    if not template.get("name"):
        raise InvalidInput("It has no 'name'. Add one that differs for each cluster, such as '${cluster.name}-shop'.")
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
