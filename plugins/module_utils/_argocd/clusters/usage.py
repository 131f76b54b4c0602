"""The Applications that an edit or a removal of a cluster would break, redirect or delete."""

from __future__ import annotations

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..._kube.client import Trim
from ..._kube.errors import Failure, Forbidden, listing
from ..._kube.objects import Kind, Object, dig
from ..._kube.selectors import label_selector
from ..._kube.session import Session
from ..kinds import APPLICATION, APPLICATION_SET, SECRET_TYPE
from .registry import Cluster

_TEMPLATED = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_NAME_PARAMETER = re.compile(r"(?<![\w/-])name(Normalized)?(?![\w/-])")


@dataclass(frozen=True)
class _Application:
    name: str
    namespace: str
    dest_server: str
    dest_name: str | None

    def goes_to(self, cluster: Cluster) -> bool:
        return self.dest_server == cluster.server or self.dest_name == cluster.name


class _Usage:
    def __init__(self, session: Session, namespace: str) -> None:
        self.by_server: dict[str, list[_Application]] = defaultdict(list)
        self.by_name: dict[str | None, list[_Application]] = defaultdict(list)
        self.by_set: dict[tuple[str, str], list[_Application]] = defaultdict(list)
        for obj in _everywhere(session, APPLICATION, namespace, _trim_application):
            if namespace not in (obj["namespace"], obj["controller"]):
                continue
            server = (obj["destination"].get("server") or "").rstrip("/")
            application = _Application(obj["name"], obj["namespace"], server, obj["destination"].get("name"))
            self.by_server[server].append(application)
            self.by_name[application.dest_name].append(application)
            for owner in obj["sets"]:
                self.by_set[obj["namespace"], owner].append(application)
        self.sets = _everywhere(session, APPLICATION_SET, namespace, None) if self.by_set else []


def _trim_application(obj: Object) -> Object:
    owners = dig(obj, "metadata", "ownerReferences", default=[])
    return {
        "name": obj["metadata"]["name"],
        "namespace": obj["metadata"]["namespace"],
        "controller": dig(obj, "status", "controllerNamespace"),
        "destination": dig(obj, "spec", "destination", default={}),
        "sets": [owner["name"] for owner in owners if owner["kind"] == APPLICATION_SET.name],
    }


def _everywhere(session: Session, kind: Kind, namespace: str, trim: Trim | None) -> list[Object]:
    try:
        return session.client.list(kind, trim=trim)
    except Forbidden:
        pass
    try:
        return session.client.list(kind, namespace, trim=trim)
    except Forbidden as error:
        raise Forbidden(
            f"{error} It is needed to see what uses the cluster; 'allow_in_use: true' skips that."
        ) from None


def check_unused(session: Session, namespace: str, before: Cluster, after: Cluster | None) -> None:
    """`after` is None for a removal."""
    if after and not _changed_parameters(before, after):
        return
    usage = session.once((_Usage, namespace), lambda: _Usage(session, namespace))
    affected = list(usage.by_name.get(before.name, []))
    if after is None or after.server != before.server:
        affected += usage.by_server.get(before.server, []) if before.server else []
    elif after.name == before.name:
        affected = []
    deleting = [one for one in usage.sets if _drops_applications(one, before, after)]
    generated = [application for one in deleting for application in _generated_for(usage, one, before)]
    if not affected and not generated:
        return
    names = sorted({APPLICATION.ref(one.name, one.namespace).name_from(namespace) for one in affected + generated})
    action = "Removing" if after is None else f"Changing {listing(_changed_parameters(before, after))} of"
    effect = "Their destination would be gone or another"
    if generated:
        sets = listing(one["metadata"]["name"] for one in deleting)
        effect = f"The ApplicationSet {sets} would delete what it generated, and with that the workloads"
    raise Failure(
        f"{action} the cluster '{before.name}' puts these Applications at risk: {listing(names, 20)}. {effect}. "
        "Move or delete them first, or set 'allow_in_use: true'.",
        applications=names,
    )


def _changed_parameters(before: Cluster, after: Cluster) -> list[str]:
    changed = [key for key in ("name", "server", "project") if getattr(before, key) != getattr(after, key)]
    for old, new in ((before.labels, after.labels), (before.annotations, after.annotations)):
        changed += sorted(key for key in {*old, *new} if old.get(key) != new.get(key))
    return changed


def _drops_applications(application_set: Object, before: Cluster, after: Cluster | None) -> bool:
    """Whether the set would no longer generate the same names for this cluster."""
    spec = dig(application_set, "spec", default={})
    for generator in _cluster_generators(spec.get("generators")):
        if not _selects(generator, before):
            continue
        if after is None or not _selects(generator, after):
            return True
        name = dig(generator, "template", "metadata", "name") or dig(spec, "template", "metadata", "name", default="")
        text = name + (json.dumps(generator.get("values")) if "values" in name else "")
        expressions = " ".join(_TEMPLATED.findall(text))
        for parameter in _changed_parameters(before, after):
            if _NAME_PARAMETER.search(expressions) if parameter == "name" else _mentions(expressions, parameter):
                return True
    return False


def _cluster_generators(generators: Any) -> Iterator[Object]:
    for generator in generators if isinstance(generators, list) else ():
        if isinstance(dig(generator, "clusters"), dict):
            yield generator["clusters"]
        for combination in ("matrix", "merge"):
            yield from _cluster_generators(dig(generator, combination, "generators"))


def _selects(generator: Object, cluster: Cluster) -> bool:
    return label_selector(generator.get("selector")).matches({**cluster.labels, SECRET_TYPE: "cluster"})


def _generated_for(usage: _Usage, application_set: Object, cluster: Cluster) -> list[_Application]:
    """Those that deploy to the cluster, and those that only carry its name, such as an app of apps on the hub."""
    owned = usage.by_set.get((application_set["metadata"]["namespace"], application_set["metadata"]["name"]), [])
    normalised = re.sub(r"[^a-z0-9.-]", "-", cluster.name.lower())
    return [one for one in owned if one.goes_to(cluster) or _mentions(one.name, normalised)]


def _mentions(text: str, word: str) -> bool:
    return bool(re.search(rf"(?<![A-Za-z0-9]){re.escape(word)}(?![A-Za-z0-9])", text))
