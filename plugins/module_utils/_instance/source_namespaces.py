"""An instance's Applications and ApplicationSets, also those that live in other namespaces."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import TypeVar

from .._base.errors import Forbidden
from .._base.fields import Object, dig
from .._kube.kinds import CONFIG_MAP, SECRET
from .._kube.objects import Kind, Ref, decoded
from .._kube.session import Session
from .._model.kinds import APPLICATION, APPLICATION_SET, PARAMETERS_MAP
from .._model.patterns import matches_namespace
from .._model.releases import flag_values
from .discovery import instance_namespaces
from .installation import Installation, split_patterns

T = TypeVar("T")

_EXPANSION = re.compile(r"\$\((\w+)\)")


# The flag and the variable that give a controller more namespaces.
_SOURCES = {
    APPLICATION: ("--application-namespaces", "ARGOCD_APPLICATION_NAMESPACES"),
    APPLICATION_SET: ("--applicationset-namespaces", "ARGOCD_APPLICATIONSET_CONTROLLER_NAMESPACES"),
}


def list_managed(session: Session, kind: Kind, installation: Installation, keep: Callable[[Object], T]) -> list[T]:
    """`keep` of each object, taken page by page so that a long list fits in memory."""
    namespace, patterns = installation.namespace, served_patterns(session, kind, installation)
    try:
        instances = instance_namespaces(session) if patterns else []

        def kept(obj: Object) -> Object:
            home = obj["metadata"]["namespace"]
            # A wide pattern also matches what another instance handles.
            controller = dig(obj, "status", "controllerNamespace")
            foreign = home in instances or controller not in (None, namespace)
            served = any(matches_namespace(one, home, in_doubt=controller == namespace) for one in patterns)
            ours = home == namespace or (served and not foreign)
            return {"kept": keep(obj)} if ours else {}

        return [item["kept"] for item in session.client.list(kind, None if patterns else namespace, trim=kept) if item]
    except Forbidden:
        if not patterns:
            raise
        raise Forbidden(
            f"The instance in '{namespace}' also handles {kind.plural} in other namespaces, and this user may not "
            f"search for them. Grant 'list' on {kind.plural}, configmaps and argocds in the whole cluster."
        ) from None


def served_patterns(session: Session, kind: Kind, installation: Installation) -> list[str]:
    """The namespaces that the instance's settings name, and those that its controller is started with."""
    namespace = installation.namespace
    declared = installation.source_namespaces(kind, lambda: _data(session, CONFIG_MAP.ref(PARAMETERS_MAP, namespace)))
    containers = installation.controller_containers(session, kind)
    return [*declared, *(one for item in containers for one in started_with(session, kind, namespace, item))]


def started_with(session: Session, kind: Kind, namespace: str, container: Object) -> list[str]:
    """The namespaces in a controller's flags, or else in its environment."""
    flag, variable_name = _SOURCES[kind]

    def variable(name: str) -> str:
        return _variable(session, namespace, container, name)

    text = ",".join(flag_values(container, flag)) or variable(variable_name)
    return split_patterns(_EXPANSION.sub(lambda match: variable(match[1]), text))


def _variable(session: Session, namespace: str, container: Object, name: str) -> str:
    """As in Kubernetes, the last one counts, and `env` comes after `envFrom`."""
    for entry in reversed(container.get("env") or []):
        if entry["name"] == name:
            for kind, field in ((CONFIG_MAP, "configMapKeyRef"), (SECRET, "secretKeyRef")):
                if source := dig(entry, "valueFrom", field):
                    return _data(session, kind.ref(source["name"], namespace)).get(source["key"], "")
            return str(entry.get("value", ""))
    for entry in reversed(container.get("envFrom") or []):
        kind, source = (SECRET, entry["secretRef"]) if "secretRef" in entry else (CONFIG_MAP, entry["configMapRef"])
        for key, value in _data(session, kind.ref(source["name"], namespace)).items():
            if entry.get("prefix", "") + key == name:
                return value
    return ""


def _data(session: Session, ref: Ref) -> dict[str, str]:
    if ref.kind == SECRET:
        # A backup's role may list Secrets, but not get them.
        return decoded(next(iter(session.client.list(SECRET, ref.namespace, name=ref.name)), None))
    return dict(dig(session.client.get(ref), "data", default={}))
