"""What a change of release would break, found before any write."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from ..._base.errors import Failure, Forbidden, InvalidInput, listing, suggestion
from ..._base.fields import Object, dig
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Kind, containers_of
from ..._kube.session import Change, Session
from ..._kube.workloads import WORKLOADS, list_workloads
from ..._model.kinds import APPLICATION, APPLICATION_SET, PARAMETERS_MAP, PART_OF_SELECTOR, PROJECT, SECRET_TYPE
from ..._model.releases import CONTROLLER, Release, release_name, release_of, runs
from ..._model.upgrade_notes import NEWEST, NOTES, Installed, Trait, impacts, use_of

_UNCHECKED, _AUTO_SYNC = "unchecked", "auto-sync-resumes"
_IDS = (*(note.id for note in NOTES), _UNCHECKED, _AUTO_SYNC)
# The first release with `automated.enabled`.
_CAN_SWITCH_OFF = (3, 1)


def check_accepted(accepted: Collection[str]) -> None:
    for name in accepted:
        if name not in _IDS:
            raise InvalidInput(f"'accept_changes': no change has the id '{name}'. {suggestion(name, _IDS)}")


def check_upgrade(session: Session, namespace: str, changes: list[Change], accepted: Collection[str]) -> list[Object]:
    """What the new release changes for this instance. Raises for what breaks, unless it is accepted."""
    controller = next((one for one in changes if one.ref.kind in WORKLOADS and _is_controller(one)), None)
    if controller is None or controller.before is None:
        return []
    current, target = release_of(controller.before), release_of(controller.after)
    if current is None or target is None:
        if _image(controller.before) != _image(controller.after):
            session.warn("The controller's image names no release, so Argo CD's upgrade notes were not checked.")
        return []
    if target[:2] > max(NEWEST, current[:2]):
        session.warn(f"Argo CD's upgrade notes were checked up to {release_name(NEWEST)}. Read the later ones.")
    found = _findings(session, namespace, current, target)
    pending = [one for one in found if one["id"] not in accepted]
    step = f"Going from Argo CD {release_name(current)} to {release_name(target)} in '{namespace}'"
    if breaking := [one for one in pending if one["breaks"]]:
        lines = [f"{step} would break something, so nothing was changed.", *map(_line, pending)]
        ids = ", ".join(one["id"] for one in breaking)
        lines.append(f"Fix these and run again. To go on with any of them, name it in 'accept_changes': [{ids}].")
        raise Failure("\n".join(lines), upgrade_findings=found)
    for one in pending:
        session.progress(_line(one))
        session.warn(_line(one).removeprefix("- "))
    return found


def _is_controller(change: Change) -> bool:
    return change.after is not None and runs(change.after, CONTROLLER)


def _findings(session: Session, namespace: str, current: Release, target: Release) -> list[Object]:
    loses_switch = target < _CAN_SWITCH_OFF <= current
    if not loses_switch and not any(current < note.since <= target for note in NOTES):
        return []
    try:
        installed = _read(session, namespace)
    except Forbidden as error:
        cause = f"The instance cannot be checked against the upgrade notes. {str(error).rstrip('.')}"
        return [_finding(_UNCHECKED, True, cause, "docs/reference/rights.md lists the rights.")]
    found = [
        _finding(one.note.id, one.note.breaks, one.cause, one.note.fix) for one in impacts(installed, current, target)
    ]
    if loses_switch and (resuming := installed.having(Trait.SWITCHED_OFF)):
        cause = f"This release has no 'automated.enabled', so auto-sync starts again: {listing(resuming, 5)}"
        found.append(_finding(_AUTO_SYNC, True, cause, "Remove 'automated' from them whole."))
    return found


def _finding(name: str, breaks: bool, cause: str, fix: str) -> Object:
    return {"id": name, "breaks": breaks, "cause": f"{cause}.", "fix": fix}


def _line(finding: Object) -> str:
    return f"- {finding['id']}: {finding['cause']} {finding['fix']}"


def _image(workload: Object | None) -> list[str]:
    return [container.get("image", "") for container in containers_of(workload)[:1]]


def _read(session: Session, namespace: str) -> Installed:
    found = session.client.list(CONFIG_MAP, namespace, selector=PART_OF_SELECTOR)
    config_maps = {obj["metadata"]["name"]: obj for obj in found}

    def served(kind: Kind, parameter: str, **filters: Any) -> list[Object]:
        return session.client.list(
            kind, None if dig(config_maps, PARAMETERS_MAP, "data", parameter) else namespace, **filters
        )

    def cut_down(app: Object) -> Object:
        is_ours = namespace in (app["metadata"]["namespace"], dig(app, "status", "controllerNamespace"))
        return {"use": use_of(app)} if is_ours else {}

    return Installed(
        config_maps,
        [item["use"] for item in served(APPLICATION, "application.namespaces", trim=cut_down) if item],
        served(APPLICATION_SET, "applicationsetcontroller.namespaces"),
        session.client.list(PROJECT, namespace),
        session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE} in (repository,repo-creds)"),
        list(list_workloads(session, namespace, PART_OF_SELECTOR).values()),
    )
