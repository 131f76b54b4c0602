"""Proxies that Argo CD itself uses, to reach a cluster or a repository."""

from __future__ import annotations

from urllib.parse import urlsplit

from .._kube.errors import InvalidInput


def check_proxy(url: str, what: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https", "socks5") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        valid = False
    if not valid or any(character.isspace() for character in url):
        raise InvalidInput(f"{what} is not an http, https or socks5 URL. Write it like http://proxy.example.com:3128.")
    return url
