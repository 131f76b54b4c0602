"""Where the manifests come from, and whether they are a whole Argo CD."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from typing import Any

from ..._kube.documents import load_all
from ..._kube.errors import InvalidInput, listing
from ..._kube.objects import Object, Params, dig
from ..._kube.session import Session
from ..._kube.text import clean_pem, decode, read_bytes, read_text
from ..kinds import SETTINGS_MAP
from .download import check_url, download, is_url, shown
from .exposure import SERVER

VARIANTS = {
    "cluster": "install.yaml",
    "namespaced": "namespace-install.yaml",
    "ha": "ha/install.yaml",
    "ha-namespaced": "ha/namespace-install.yaml",
    "core": "core-install.yaml",
}
CONTROLLER = "argocd-application-controller"
REDIS_HA = "argocd-redis-ha-server"
COMMIT_SERVER = "argocd-commit-server"

_CRD_FILES = ("crds/application-crd.yaml", "crds/applicationset-crd.yaml", "crds/appproject-crd.yaml")
_VERSION = re.compile(r"v?\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?")


def check_sources(params: Params) -> None:
    if not params["src"] and params["version"] is None:
        raise InvalidInput("Say which Argo CD to install: set 'version', or 'src' to a file or URL.")
    if params["version"] is not None and not _VERSION.fullmatch(params["version"]):
        raise InvalidInput(f"'version' {params['version']!r} is not a release. Write all three numbers, like v3.5.1.")
    check_url(params["base_url"], "'base_url'")
    for source in filter(is_url, params["src"] or ()):
        check_url(source, "'src'")


def variant_name(*, ha: bool, namespaced: bool, has_server: bool) -> str:
    if not (has_server or ha or namespaced):
        return "core"
    if ha:
        return "ha-namespaced" if namespaced else "ha"
    return "namespaced" if namespaced else "cluster"


def release_urls(params: Params, variant: str, *, hydrator: bool) -> list[str]:
    folder = f"{params['base_url'].rstrip('/')}/v{params['version'].removeprefix('v')}/manifests"
    # The namespaced manifests come without CRDs.
    crds = _CRD_FILES if params["crds"] and variant.endswith("namespaced") else ()
    main = VARIANTS[variant].replace(".yaml", "-with-hydrator.yaml") if hydrator else VARIANTS[variant]
    return [f"{folder}/{name}" for name in (*crds, main)]


def load_manifests(session: Session, sources: list[str], params: Params) -> list[Object]:
    objects = []
    for origin, data in _files(session, sources, params["download_ca_cert"]):
        for document in load_all(decode(data, origin), origin):
            is_list = dig(document.value, "kind") == "List"
            for value in dig(document.value, "items", default=[]) if is_list else [document.value]:
                objects.append(_manifest(value, document.place))
    _check_whole(objects, listing(shown(source) if is_url(source) else source for source in sources), params)
    return objects


def _files(session: Session, sources: list[str], ca_cert: str | None) -> Iterator[tuple[str, bytes]]:
    if ca_cert:
        text = ca_cert if "-----BEGIN" in ca_cert else read_text(session.runtime.path(ca_cert))
        ca_cert = clean_pem(text, "'download_ca_cert'")
    for source in sources:
        if is_url(source):
            yield shown(source), download(source, session.env, ca_cert)
        else:
            yield from ((path, read_bytes(path)) for path in _paths(session.runtime.path(source)))


def _paths(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    return [os.path.join(path, name) for name in sorted(os.listdir(path)) if name.endswith((".yaml", ".yml", ".json"))]


def _manifest(value: Any, place: str) -> Object:
    address = (dig(value, "apiVersion"), dig(value, "kind"), dig(value, "metadata", "name"))
    if not all(isinstance(part, str) and part for part in address):
        raise InvalidInput(
            f"{place}: this is not a Kubernetes object with apiVersion, kind and metadata.name. "
            "Give a rendered manifest, such as Argo CD's install.yaml."
        )
    return dict(value)


def _check_whole(objects: list[Object], origin: str, params: Params) -> None:
    """An upgrade removes what the manifests lack, so a part must never pass for the whole."""
    names = {(obj["kind"], obj["metadata"]["name"]) for obj in objects}
    has_controller = names & {("StatefulSet", CONTROLLER), ("Deployment", CONTROLLER)}
    if not has_controller or ("ConfigMap", SETTINGS_MAP) not in names:
        lacking = SETTINGS_MAP if has_controller else CONTROLLER
        raise InvalidInput(f"{origin} is not a whole Argo CD: it has no {lacking}. Give the complete manifests.")
    found = variant_name(
        ha=("StatefulSet", REDIS_HA) in names,
        namespaced=("ClusterRoleBinding", CONTROLLER) not in names,
        has_server=("Deployment", SERVER) in names,
    )
    if params["variant"] not in (None, found):
        raise InvalidInput(f"{origin} holds the variant '{found}', not '{params['variant']}'. Change one of them.")
    has_hydrator = ("Deployment", COMMIT_SERVER) in names
    if params["hydrator"] not in (None, has_hydrator):
        raise InvalidInput(f"{origin} has {'a' if has_hydrator else 'no'} source hydrator. Change it, or 'hydrator'.")
