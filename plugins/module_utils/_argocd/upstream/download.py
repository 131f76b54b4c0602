"""One file from a web server."""

from __future__ import annotations

import time
from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import SplitResult, unquote, urljoin, urlsplit

from ..._kube.connection import environment_proxy
from ..._kube.endpoint import Endpoint, is_address
from ..._kube.errors import Failure, InvalidInput
from ..._kube.login import basic_header
from ..._kube.requester import USER_AGENT, backoff
from ..._kube.text import MAX_FILE_BYTES, read_up_to
from ..._kube.transport import NoReply, Reply, Transport

_TIMEOUT = 30
_TRIES = 3
_MAX_REDIRECTS = 5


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
