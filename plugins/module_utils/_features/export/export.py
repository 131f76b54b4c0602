"""The module `export`: a live instance as a fleet.yml with which `site` changes nothing."""

from __future__ import annotations

import os
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass

from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, stated
from ..._base.files import read_bytes
from ..._instance.discovery import instance_namespace
from ..._instance.installation import Installation, find_installation
from ..._instance.registry import cluster_secrets, repository_secrets
from ..._instance.source_namespaces import list_managed
from ..._kube.goals import owner_of
from ..._kube.kinds import SECRET
from ..._kube.objects import Ref, without_status
from ..._kube.session import Session
from ..._model.kinds import APPLICATION, APPLICATION_SET, PROJECT
from ..._task.options import Namespaced, option
from .fleet_file import FleetVariable, is_from, is_unedited, render
from .items import Items
from .settings import SettingsExport, read_holders
from .survey import Survey

_CONNECTION = "The cluster that was exported, so that this file acts on no other by mistake."
_STRATEGY = (
    "With 'merge', a run changes only what this file names, and a line that you delete stays in the cluster.",
    "To make the file the whole truth, first add the fields that a comment on an item names.",
    "Then replace this variable with 'argocd_owner: NAME' and 'argocd_exclusive: true'.",
)


@dataclass(frozen=True, kw_only=True, repr=False)
class ExportOptions(Namespaced):
    dest: str = option(
        "The file to write. Its folder must exist. Required, here or in each item of O(each).", required=True
    )
    force: bool = option("Replace the file even if it was edited, or is not an export of this instance.", default=False)


def check_export(options: ExportOptions) -> None:
    if not os.path.basename(options.dest):
        raise InvalidInput("'dest' must name a file, such as fleet.yml.")


def export_instance(session: Session, options: ExportOptions) -> Object:
    path = _destination(session, options.dest)
    earlier = read_bytes(path).decode(errors="replace").replace("\r\n", "\n") if os.path.exists(path) else ""
    is_edited = bool(earlier) and not is_unedited(earlier)
    if is_edited and not options.force:
        raise _kept(path, "was edited, or is not an export")
    namespace = instance_namespace(session, options)
    origin = f"the namespace {namespace} on {session.client.endpoint.server}"
    if earlier and not is_from(earlier, origin) and not options.force:
        raise _kept(path, "is the export of another instance")
    installation = find_installation(session, namespace)
    if not installation.require(session):
        return {"changed": True, "dest": path, "namespace": namespace, "counts": {}, "left_out": []}

    objects = _read(session, installation)
    survey = Survey(session, namespace, objects)
    variables = [
        FleetVariable("argocd_connection", _connection(session), [_CONNECTION]),
        FleetVariable("argocd_namespace", namespace),
        FleetVariable("argocd_install", {"method": "existing"}),
        FleetVariable("argocd_strategy", "merge", [*_STRATEGY, *_taken_names(objects)]),
        *SettingsExport(session, installation, objects, survey).variables(),
        *Items(session, namespace, objects, survey).variables(),
    ]
    left_out = []
    for variable in variables:
        for note in survey.notes(variable.name):
            variable.comments.append(f"Left out of {variable.name}: {note}")
            left_out.append(f"{variable.name}: {note}")
    text = render(origin, variables)

    lists = {one.name.removeprefix("argocd_"): one.value for one in variables if isinstance(one.value, list)}
    counts = {name: len(items) for name, items in lists.items()}
    result = {"changed": text != earlier, "dest": path, "namespace": namespace, "counts": counts, "left_out": left_out}
    if text == earlier:
        return result
    if not session.check_mode:
        _write(path, text)
    before = survey.masked(earlier) if is_edited else earlier
    return {**result, "diff": [{"before_header": path, "after_header": path, "before": before, "after": text}]}


def _taken_names(objects: Mapping[Ref, Object]) -> list[str]:
    owners = sorted({f"'{owner}'" for obj in objects.values() if (owner := owner_of(obj))})
    warning = f"NAME must not be {listing(owners)}: this file lacks that owner's objects, so a run could delete them."
    return [warning] if owners else []


def _kept(path: str, reason: str) -> Failure:
    return Failure(f"{path} {reason}, so it was left alone. Set another 'dest', or 'force: true' to replace it.")


def _destination(session: Session, dest: str) -> str:
    path = os.path.realpath(session.runtime.path(dest))
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"{path} is not an ordinary file. Set 'dest' to a file, such as fleet.yml.")
    if not os.path.isdir(folder := os.path.dirname(path)):
        session.lacks(f"The folder {folder} does not exist", "Create it, or check 'dest'.", "to create it")
    return path


def _read(session: Session, installation: Installation) -> dict[Ref, Object]:
    namespace = installation.namespace
    listed = {
        SECRET: [*repository_secrets(session, namespace), *cluster_secrets(session, namespace)],
        PROJECT: session.client.list(PROJECT, namespace),
        **{kind: list_managed(session, kind, installation, without_status) for kind in (APPLICATION, APPLICATION_SET)},
    }
    objects = {kind.ref_of(obj): obj for kind, found in listed.items() for obj in found}
    return {**read_holders(session, installation), **objects}


def _connection(session: Session) -> Object:
    """With the address too, since contexts such as `default` are in many kubeconfigs."""
    if session.options.get("in_cluster"):
        return {"in_cluster": True}
    endpoint, kubeconfig = session.client.endpoint, session.options.get("kubeconfig")
    # A kubeconfig that is given as text holds credentials.
    is_path = isinstance(kubeconfig, str) and not any(character in kubeconfig for character in "{\n")
    return stated(kubeconfig=kubeconfig if is_path else None, context=endpoint.context, host=endpoint.server)


def _write(path: str, text: str) -> None:
    """Whole or not at all."""
    try:
        with tempfile.TemporaryDirectory(prefix=".export.", dir=os.path.dirname(path)) as folder:
            partial = os.path.join(folder, "partial")
            with open(partial, "w", encoding="utf-8") as file:
                file.write(text)
            if os.path.exists(path):
                shutil.copymode(path, partial)
            os.replace(partial, path)
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. Check the folder's permissions and free space."
        ) from None
