"""A rollout as its options state it, and all that can be wrong with it on any cluster."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..._kube.errors import InvalidInput, suggestion
from ..._kube.names import check_namespace
from ..._kube.objects import Object, Params, clone, dig, stated
from ..._kube.selectors import parse_selector
from ..._kube.text import compact_json, short_digest
from ..application_checks import sources_of
from ..application_spec import desired_application, in_long_form
from ..kinds import LOCAL_NAME
from ..placeholders import any_cluster, fill, placeholders_in
from .sources import check_held_by_waves, check_revisions_named

_LEAST = {"max_parallel": 1, "max_failures": 0, "soak": 0, "wait_timeout": 0, "gate_timeout": 1, "lock_timeout": 1}
_OWN_DESTINATION = (
    ("dest_name", "name", "${cluster.name}"),
    ("dest_server", "server", "${cluster.server}"),
)


@dataclass(frozen=True)
class Wave:
    name: str
    clusters: list[str] | None
    selector: str | None
    max_parallel: int | None
    max_failures: int
    soak: int
    on_failure: str
    prune: bool
    confirm_deletion: bool
    accept_suspended: bool
    wait_timeout: int
    gate: str | None
    gate_timeout: int | None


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


def rollout_of(params: Params) -> Rollout:
    """From the options of `rollout_plan`."""
    _check_numbers(params, "")
    waves: list[Wave] = []
    for position, own in enumerate(params["waves"]):
        where = f"waves[{position}]"
        if not own["name"]:
            raise InvalidInput(f"'{where}' has no 'name'. Add one.")
        if any(wave.name == own["name"] for wave in waves):
            raise InvalidInput(f"Two waves are called '{own['name']}'. Rename one.")
        _check_numbers(own, f"{where}.")
        waves.append(_wave({**params, **stated(**own)}, own["name"]))
    if not waves:
        raise InvalidInput("'waves' is empty. Add a wave with 'name', and 'selector' or 'clusters'.")
    rollout = _rollout(params["name"], params, waves, order=[wave.name for wave in waves])
    if params["only_wave"]:
        rollout.wave(params["only_wave"])
    return rollout


def single_wave_of(params: Params) -> Rollout:
    """From the options of `rollout_wave`."""
    _check_numbers(params, "")
    wave = _wave(params, wave_name(params))
    if wave.name in (params["after"] or ()):
        raise InvalidInput(f"The wave '{wave.name}' cannot come after itself. Remove it from 'after'.")
    return _rollout(params["rollout"], params, [wave], order=[])


def wave_name(params: Params) -> str:
    clusters = sorted(params["clusters"] or [""])
    return str(params["name"] or params["selector"] or clusters[0] + (f"+{digest(clusters)}" if clusters[1:] else ""))


def _check_numbers(params: Params, where: str) -> None:
    for key, least in _LEAST.items():
        if params.get(key) is not None and params[key] < least:
            raise InvalidInput(f"'{where}{key}' must be at least {least}.")


def _wave(params: Params, name: str) -> Wave:
    settings: Object = {key: params.get(key) for key in Wave.__dataclass_fields__ if key != "name"}
    wave = Wave(name=name, **settings)
    label = f"The wave '{name}'" if name else "The wave"
    if (wave.clusters is None) == (wave.selector is None):
        raise InvalidInput(f"{label} needs either 'selector' or 'clusters'. State exactly one of them.")
    if wave.selector is not None:
        parse_selector(wave.selector)
    elif not wave.clusters:
        raise InvalidInput(f"{label} has an empty list of 'clusters'. Name one, or remove the wave.")
    return wave


def _rollout(name: str, params: Params, waves: list[Wave], order: list[str]) -> Rollout:
    try:
        check_namespace(name)
    except InvalidInput:
        raise InvalidInput(
            f"{name!r} cannot be a rollout's name. Use at most 63 lower-case letters, digits and '-', "
            "with a letter or digit at each end."
        ) from None
    # Without the omitted options, so that a release that adds one does not change the digest.
    templates = [stated(**template) for template in params["applications"]]
    if not templates:
        raise InvalidInput("'applications' is empty. Add the Application that each cluster should get.")
    for position, template in enumerate(templates):
        try:
            _check_template(template)
        except InvalidInput as error:
            raise InvalidInput(f"applications[{position}]: {error}") from None
    return Rollout(name, templates, waves, params["adopt"], params["lock_timeout"], digest([templates, order]))


def states_destination(template: Object) -> bool:
    destination = dig(template, "spec", "destination")
    return any(template.get(option) or dig(destination, key) for option, key, own in _OWN_DESTINATION)


def _check_template(template: Object) -> None:
    if not template.get("name"):
        raise InvalidInput("It has no 'name'. Add one that differs for each cluster, such as '${cluster.name}-shop'.")
    for option, key, own in _OWN_DESTINATION:
        for value in (template.get(option), dig(template, "spec", "destination", key)):
            if value not in (None, own):
                raise InvalidInput(f"The destination is each cluster of the wave. Drop '{option}', or make it '{own}'.")
    sample = fill(_without_open_sync_options(template), any_cluster(template))
    if not states_destination(template):
        sample["dest_name"] = LOCAL_NAME
    resource = desired_application(sample, "")
    check_revisions_named(resource.content["spec"])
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
            options[:] = [option for option in options if not any(placeholders_in(option))]
    return copy
