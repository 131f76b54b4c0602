"""What the running Argo CD understands."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping
from contextlib import suppress

from .._base.errors import Failure, Forbidden, listing, summary
from .._base.fields import Object, dig, texts_at
from .._kube.client import fields_at
from .._kube.goals import Resource
from .._kube.objects import Kind, containers_of
from .._kube.session import Session
from .._kube.workloads import list_workloads
from .._model.application_spec import FORCE, FORCE_IS_IGNORED, annotation_advice
from .._model.kinds import APPLICATION, APPLICATION_SET, PART_OF_SELECTOR

Version = tuple[int, int]

_TAG = re.compile(r":v?([23])\.(\d+)\.\d+[^/:]*(?:@|$)")
# A field that each of these versions added to a CRD.
_MARKS: dict[Version, tuple[Kind, tuple[str, ...], str]] = {
    (3, 1): (APPLICATION, ("spec", "syncPolicy", "automated"), "enabled"),
    (3, 4): (APPLICATION_SET, ("status",), "health"),
}
# Before 3.4, these count only as a resource's annotation.
_PROTECTIONS = ("Delete=false", "Delete=confirm", "Prune=false", "Prune=confirm")


def check_sync_options_apply(session: Session, namespace: str, specs: Mapping[object, Object]) -> None:
    """Raises for sync options that this instance would ignore. Without such options it sends no request.

    `specs` are those of Applications or of a set's template, each under what a message calls it.
    """
    errors = []
    for subject, spec in specs.items():
        options = texts_at(spec, "syncPolicy", "syncOptions")
        if FORCE in options:
            errors.append(f"{subject}: {FORCE_IS_IGNORED}")
        protections = [option for option in options if option in _PROTECTIONS]
        is_read = is_at_least(session, namespace, (3, 4)) if protections else True
        if is_read is False:
            errors.append(
                f"{subject}: the Argo CD in '{namespace}' is older than 3.4, and would silently ignore the sync option "
                f"{listing(protections)} and delete those resources. {annotation_advice(protections)}"
            )
        elif is_read is None:
            session.warn(
                f"The version of the Argo CD in '{namespace}' is not known. Before 3.4 it ignores the sync option "
                f"{listing(protections)}. {annotation_advice(protections)}"
            )
    if errors:
        raise Failure(summary(errors), errors=errors)


def check_goals_apply(session: Session, namespace: str, goals: Iterable[Resource]) -> None:
    """The same for those of the goals that are Applications or sets."""
    paths = {APPLICATION: ("spec",), APPLICATION_SET: ("spec", "template", "spec")}
    specs = {goal.ref: dig(goal.content, *paths[goal.ref.kind]) for goal in goals if goal.ref.kind in paths}
    for home in {namespace or ref.namespace or "" for ref in specs}:
        here: dict[object, Object] = {ref: spec for ref, spec in specs.items() if home in (namespace, ref.namespace)}
        check_sync_options_apply(session, home, here)


def check_protections_apply(session: Session, namespace: str, applications: Iterable[Object]) -> None:
    """Before these are deleted with their workloads. Raises if an ignored option was meant to keep those."""
    specs: dict[object, Object] = {}
    for application in applications:
        options = [one for one in texts_at(application, "spec", "syncPolicy", "syncOptions") if "Delete=" in one]
        specs[APPLICATION.ref_of(application)] = {"syncPolicy": {"syncOptions": options}}
    check_sync_options_apply(session, namespace, specs)


def has_auto_sync_switch(session: Session, namespace: str) -> bool:
    """Whether `automated.enabled: false` turns auto-sync off. An older controller would go on syncing."""
    return bool(is_at_least(session, namespace, (3, 1)) and _crds_are_at_least(session, (3, 1)))


def is_at_least(session: Session, namespace: str, version: Version) -> bool | None:
    """By the controller's image, or by the CRDs where that has no tag or may not be read. None if neither tells."""
    running = controller_version(session, namespace)
    return running >= version if running else _crds_are_at_least(session, version)


def controller_version(session: Session, namespace: str) -> Version | None:
    return session.once((_read_version, namespace), lambda: _read_version(session, namespace))


def _read_version(session: Session, namespace: str) -> Version | None:
    with suppress(Forbidden):
        for ref, workload in list_workloads(session, namespace, PART_OF_SELECTOR).items():
            for container in containers_of(workload)[:1] if ref.name.endswith("application-controller") else ():
                if tag := _TAG.search(container.get("image", "")):
                    return int(tag[1]), int(tag[2])
    return None


def _crds_are_at_least(session: Session, version: Version) -> bool | None:
    def read() -> dict[Version, bool | None]:
        schemas = session.client.openapi(APPLICATION)
        found = {mark: (fields_at(kind, path, schemas), field) for mark, (kind, path, field) in _MARKS.items()}
        return {mark: field in fields if fields else None for mark, (fields, field) in found.items()}

    marks = session.once(_crds_are_at_least, read)
    return False if any(known is False for mark, known in marks.items() if mark <= version) else marks[version]
