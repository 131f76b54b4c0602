"""Proxies that Argo CD itself uses, to reach a cluster or a repository."""

from __future__ import annotations

from .._kube.endpoint import is_address
from .._kube.errors import InvalidInput


def check_proxy(url: str, what: str) -> str:
    url = url.strip()
    if not is_address(url, ("http", "https", "socks5")):
        raise InvalidInput(f"{what} is not an http, https or socks5 URL. Write it like http://proxy.example.com:3128.")
    return url
