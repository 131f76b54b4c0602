"""Where the manifests come from, and whether they are a whole Argo CD."""

from __future__ import annotations

import os
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig
from ..._base.files import MAX_FILE_BYTES, clean_pem, decode, read_bytes, read_text, read_up_to
from ..._kube.connection import environment_proxy
from ..._kube.credentials import basic_header
from ..._kube.endpoint import Endpoint, is_address
from ..._kube.manifests import read_manifests
from ..._kube.requester import USER_AGENT, backoff
from ..._kube.session import Session
from ..._kube.transport import NoReply, Reply, Transport
from ..._model.kinds import SETTINGS_MAP
from ..._task.options import Options, option

VARIANTS = {
    "cluster": "install.yaml",
    "namespaced": "namespace-install.yaml",
    "ha": "ha/install.yaml",
    "ha-namespaced": "ha/namespace-install.yaml",
    "core": "core-install.yaml",
}
CONTROLLER = "argocd-application-controller"
SERVER = "argocd-server"
REDIS_HA = "argocd-redis-ha-server"
COMMIT_SERVER = "argocd-commit-server"

_CRD_FILES = ("crds/application-crd.yaml", "crds/applicationset-crd.yaml", "crds/appproject-crd.yaml")
_VERSION = re.compile(r"v?\d+\.\d+\.\d+(-[0-9A-Za-z.]+)?")

_TIMEOUT = 30
_TRIES = 3
_MAX_REDIRECTS = 5


@dataclass(frozen=True, kw_only=True, repr=False)
class SourceOptions(Options):
    version: str | None = option("The release to download, such as V(v3.5.1). Either this or O(src) is required.")
    src: list[str] | None = option("Files, folders or URLs that together hold a whole Argo CD.")
    variant: Literal["cluster", "namespaced", "ha", "ha-namespaced", "core"] | None = option(
        "Which of the release's manifests to use. With O(src), it is checked against the manifests.",
        "If omitted, an instance keeps its variant, and a new one is V(cluster).",
        meanings={
            "cluster": "May deploy anywhere in its own cluster.",
            "namespaced": "Has no rights outside its namespace.",
            "ha": "As V(cluster), with high availability. Needs three nodes.",
            "ha-namespaced": "As V(namespaced), with high availability. Needs three nodes.",
            "core": "As V(cluster), without the server, its web interface, Dex and notifications.",
        },
    )
    hydrator: bool | None = option(
        "Whether to use the manifests with the source hydrator. With O(src), it is checked against the manifests.",
        "If omitted, an instance keeps what it has, and a new one has none.",
    )
    base_url: str = option(
        "Where O(version) is downloaded from, as C(BASE/v3.5.1/manifests/install.yaml).",
        default="https://raw.githubusercontent.com/argoproj/argo-cd",
    )
    download_ca_cert: str | None = option(
        "The CA of the server that has the manifests, as a file or as PEM text. If omitted, the system's CAs."
    )
    crds: bool = option(
        "Whether to install and upgrade the CRDs. Use V(false) where another instance or team owns them.", default=True
    )


def check_sources(options: SourceOptions) -> None:
    if not options.src and options.version is None:
        raise InvalidInput("Say which Argo CD to install: set 'version', or 'src' to a file or URL.")
    if options.version is not None and not _VERSION.fullmatch(options.version):
        raise InvalidInput(f"'version' {options.version!r} is not a release. Write all three numbers, like v3.5.1.")
    check_url(options.base_url, "'base_url'")
    for source in filter(is_url, options.src or ()):
        check_url(source, "'src'")


def variant_name(*, ha: bool, namespaced: bool, has_server: bool) -> str:
    if not (has_server or ha or namespaced):
        return "core"
    if ha:
        return "ha-namespaced" if namespaced else "ha"
    return "namespaced" if namespaced else "cluster"


def release_urls(options: SourceOptions, variant: str, *, hydrator: bool) -> list[str]:
    folder = f"{options.base_url.rstrip('/')}/v{(options.version or '').removeprefix('v')}/manifests"
    # The namespaced manifests come without CRDs.
    crds = _CRD_FILES if options.crds and variant.endswith("namespaced") else ()
    main = VARIANTS[variant].replace(".yaml", "-with-hydrator.yaml") if hydrator else VARIANTS[variant]
    return [f"{folder}/{name}" for name in (*crds, main)]


def load_manifests(session: Session, sources: list[str], options: SourceOptions) -> list[Object]:
    objects: list[Object] = []
    for origin, data in _files(session, sources, options.download_ca_cert):
        objects += (manifest.body for manifest in read_manifests(decode(data, origin), origin, _checked))
    _check_whole(objects, listing(shown(source) if is_url(source) else source for source in sources), options)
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


def _checked(value: Any) -> Object:
    address = (dig(value, "apiVersion"), dig(value, "kind"), dig(value, "metadata", "name"))
    if not all(isinstance(part, str) and part for part in address):
        raise InvalidInput(
            "this is not a Kubernetes object with apiVersion, kind and metadata.name. "
            "Give a rendered manifest, such as Argo CD's install.yaml."
        )
    return dict(value)


def _check_whole(objects: list[Object], origin: str, options: SourceOptions) -> None:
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
    if options.variant not in (None, found):
        raise InvalidInput(f"{origin} holds the variant '{found}', not '{options.variant}'. Change one of them.")
    has_hydrator = ("Deployment", COMMIT_SERVER) in names
    if options.hydrator not in (None, has_hydrator):
        raise InvalidInput(f"{origin} has {'a' if has_hydrator else 'no'} source hydrator. Change it, or 'hydrator'.")


def is_url(source: str) -> bool:
    return "://" in source


def check_url(url: str, what: str) -> None:
    if not is_address(url) or not url.isprintable():
        raise InvalidInput(f"{what} is not a web address. Write it like https://mirror.example.com/argo-cd.")


def shown(url: str) -> str:
    """Without the login and the query, which may hold a token."""
    return _without_login(urlsplit(url))._replace(query="").geturl()


def download(url: str, env: Mapping[str, str], ca_pem: str | None) -> bytes:
    location = url
    for _hop in range(_MAX_REDIRECTS + 1):
        reply = _get(location, env, ca_pem)
        if reply.status == 200:
            return reply.body
        if not 300 <= reply.status < 400 or "Location" not in reply.headers:
            raise Failure(
                f"Cannot download {shown(url)}: the server answered {reply.status}. Check address and version."
            )
        secure = location.startswith("https:")
        location = urljoin(location, reply.headers["Location"])
        check_url(location, f"The redirect from {shown(url)}")
        if secure and not location.startswith("https:"):
            raise Failure(f"Cannot download {shown(url)}: it redirects to plain HTTP. Use an address that keeps TLS.")
    raise Failure(f"Cannot download {shown(url)}: it redirects without end. Check the address.")


def _get(url: str, env: Mapping[str, str], ca_pem: str | None) -> Reply:
    parts = urlsplit(url)
    address = _without_login(parts).geturl()
    headers = [("User-Agent", USER_AGENT)]
    if parts.username:
        headers.append(("Authorization", basic_header(unquote(parts.username), unquote(parts.password or ""))))
    transport = Transport(Endpoint(server=shown(url), ca_pem=ca_pem, proxy=environment_proxy(address, env)), env=env)
    tries = 0
    try:
        while True:
            tries += 1
            try:
                reply = transport.send("GET", address, headers, timeout=_TIMEOUT, stream=True)
                if reply.status == 200:
                    return replace(reply, body=_whole(reply, url))
                if tries == _TRIES or (reply.status < 500 and reply.status != 429):
                    return reply
            except NoReply as error:
                if error.lasting or tries == _TRIES:
                    raise _unreachable(url, error) from None
            time.sleep(backoff(tries + 1))
    finally:
        transport.close()


def _whole(reply: Reply, url: str) -> bytes:
    body = read_up_to(reply.chunks(), MAX_FILE_BYTES)
    if body is None:
        reply.interrupt()
        raise Failure(f"{shown(url)} is larger than the limit of {MAX_FILE_BYTES // 2**20} MiB. Check the address.")
    return body


def _unreachable(url: str, error: NoReply) -> Failure:
    if error.lasting:
        return Failure(f"Cannot download {shown(url)}: its certificate is not trusted. Set 'download_ca_cert'.")
    return Failure(f"Cannot download {shown(url)}: {error}. Check the address, or give a local file as 'src'.")


def _without_login(parts: SplitResult) -> SplitResult:
    return parts._replace(netloc=parts.netloc.rpartition("@")[2])
