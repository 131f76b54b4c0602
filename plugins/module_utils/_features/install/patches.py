"""Upstream's manifests, fitted to a namespace, a registry and a platform, and given a Route or an Ingress."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from ..._base.errors import InvalidInput, suggestion
from ..._base.fields import Object, dig, stated
from ..._kube.kinds import INGRESS, ROUTE
from ..._kube.names import check_name, clean_annotations, clean_labels
from ..._kube.objects import Kind, annotations_of
from ..._model.kinds import PART_OF
from ..._model.releases import RELEASE, image_release, release_name
from ..._task.options import Options, option
from .sources import CONTROLLER, SERVER

_IMAGE = re.compile(r"(?P<repository>[\w.-]+(?::\d+(?=/))?(?:/[\w.-]+)*)(?P<version>(?::[\w.-]+)?(?:@\w+:[0-9a-f]+)?)")
_REGISTRY = re.compile(r"[\w.-]+:\d+")


def follow_namespace(objects: list[Object], namespace: str) -> None:
    """Upstream's cluster-wide bindings name their own ServiceAccounts in the namespace `argocd`."""
    accounts = {obj["metadata"]["name"] for obj in objects if obj["kind"] == "ServiceAccount"}
    for obj in objects:
        for subject in obj.get("subjects") or ():
            if subject.get("kind") == "ServiceAccount" and subject.get("name") in accounts:
                subject["namespace"] = namespace


def check_images(images: Mapping[str, Any]) -> None:
    for old, new in images.items():
        for image in (old, new):
            if not isinstance(image, str) or not _IMAGE.fullmatch(image.rstrip("/")):
                raise InvalidInput(f"'images' has {image!r}. Write it like quay.io/argoproj: mirror.example.com/argo.")
        if _split(old)[1] and not _REGISTRY.fullmatch(old):
            raise InvalidInput(f"'images' has the key '{old}'. Leave out its tag, so that it holds after an upgrade.")


def override_images(objects: list[Object], images: Mapping[str, str]) -> None:
    overrides = {old.rstrip("/"): new.rstrip("/") for old, new in images.items()}
    containers = [container for pod in _pods(objects) for container in _containers(pod) if container.get("image")]
    repositories = {_split(container["image"])[0] for container in containers}
    for old in overrides:
        if not any(_covers(old, repository) for repository in repositories):
            raise InvalidInput(
                f"'images' names '{old}', which the manifests do not use. {suggestion(old, repositories)}"
            )
    controllers = [(obj, image_release(obj)) for obj in objects if obj["metadata"]["name"] == CONTROLLER]
    for container in containers:
        container["image"] = _overridden(container["image"], overrides)
    for obj, release in controllers:
        # The next upgrade needs to know where it starts.
        if release and image_release(obj) is None:
            obj["metadata"]["annotations"] = {**annotations_of(obj), RELEASE: release_name(release)}


def leave_users_to_openshift(objects: list[Object]) -> None:
    """OpenShift assigns each namespace its user IDs, and refuses pods that ask for others."""
    for pod in _pods(objects):
        for holder in (pod, *_containers(pod)):
            for key in ("runAsUser", "runAsGroup", "fsGroup"):
                dig(holder, "securityContext", default={}).pop(key, None)


def _overridden(image: str, overrides: Mapping[str, str]) -> str:
    repository, version = _split(image)
    old = max((old for old in overrides if _covers(old, repository)), key=len, default=None)
    if old is None:
        return image
    new = overrides[old]
    if old == repository:
        return new if _split(new)[1] else new + version
    if _split(new)[1] and not _REGISTRY.fullmatch(new):
        raise InvalidInput(f"'images' gives a tag to '{old}', which is only a prefix. Name the image: {repository}.")
    return new + image.removeprefix(old)


def _covers(prefix: str, repository: str) -> bool:
    return repository == prefix or repository.startswith(f"{prefix}/")


def _split(image: str) -> tuple[str, str]:
    match = _IMAGE.fullmatch(image)
    return (match["repository"], match["version"]) if match else (image, "")


def _pods(objects: list[Object]) -> Iterator[Object]:
    return (pod for obj in objects if (pod := dig(obj, "spec", "template", "spec")))


def _containers(pod: Object) -> list[Object]:
    return [*(pod.get("initContainers") or ()), *(pod.get("containers") or ())]


@dataclass(frozen=True, kw_only=True, repr=False)
class RouteOptions(Options):
    enabled: bool = option("V(false) removes the Route.", default=True)
    host: str | None = option("The host name. If omitted, OpenShift chooses one.")
    labels: Object | None = option("The Route's labels.")
    annotations: Object | None = option("The Route's annotations.")


@dataclass(frozen=True, kw_only=True, repr=False)
class IngressOptions(Options):
    enabled: bool = option("V(false) removes the Ingress.", default=True)
    host: str | None = option("The host name. Required to create it.")
    labels: Object | None = option("The Ingress's labels.")
    annotations: Object | None = option(
        "The Ingress's annotations, such as those that turn on TLS passthrough in your controller."
    )
    class_name: str | None = option("The IngressClass. If omitted, the cluster's default.")
    tls_secret: str | None = option("The name of the Secret with the host's certificate.", no_log=False)
    backend_port: Literal["https", "http"] = option(
        "The server's port. V(http) is for a server that runs with C(server.insecure).", default="https"
    )


def exposure(route: RouteOptions | None, ingress: IngressOptions | None) -> list[Object]:
    """The manifests that the options ask for."""
    objects = []
    if route and route.enabled:
        objects.append({**_exposing(ROUTE, route), "spec": _route_spec(route)})
    if ingress and ingress.enabled:
        objects.append({**_exposing(INGRESS, ingress), "spec": _ingress_spec(ingress)})
    return objects


def _exposing(kind: Kind, given: RouteOptions | IngressOptions) -> Object:
    name, obj = kind.name.lower(), kind.ref(SERVER).blank()
    if given.host is not None:
        check_name(given.host, f"'{name}.host'")
    obj["metadata"]["labels"] = {**PART_OF, **stated(**clean_labels(given.labels, f"{name}.labels"))}
    obj["metadata"]["annotations"] = stated(**clean_annotations(given.annotations, f"{name}.annotations"))
    return obj


def _route_spec(route: RouteOptions) -> Object:
    return stated(
        host=route.host,
        to={"kind": "Service", "name": SERVER},
        port={"targetPort": "https"},
        tls={"termination": "passthrough", "insecureEdgeTerminationPolicy": "Redirect"},
    )


def _ingress_spec(ingress: IngressOptions) -> Object:
    if ingress.host is None:
        raise InvalidInput("'ingress.host' is missing. Add the name at which people will reach Argo CD.")
    backend = {"service": {"name": SERVER, "port": {"name": ingress.backend_port}}}
    paths = [{"path": "/", "pathType": "Prefix", "backend": backend}]
    return stated(
        ingressClassName=ingress.class_name,
        rules=[{"host": ingress.host, "http": {"paths": paths}}],
        tls=[stated(hosts=[ingress.host], secretName=ingress.tls_secret)],
    )
