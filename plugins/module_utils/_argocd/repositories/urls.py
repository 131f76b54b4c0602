"""Repository URLs, compared as Argo CD compares them."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

from ..._kube.errors import InvalidInput
from ..pasted import visible

_SSH = re.compile(r"(ssh://)?[^/:]*@[^@]+")
_WITH_PASSWORD = re.compile(r"://[^/@:]*:(?![0-9]+/).*@")


def is_ssh(url: str) -> bool:
    return url.lower().startswith("ssh://") or bool(_SSH.fullmatch(url))


def is_http(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def normal_url(url: str) -> str:
    """A trailing slash stays significant."""
    url = url.strip().lower()
    if _SSH.fullmatch(url) and not url.startswith("ssh://"):
        url = url.replace(":", "/", 1)
    return url.removesuffix(".git").removeprefix("ssh://")


def repository_id(url: str) -> str:
    """The same for one repository over SSH and HTTP, as any user. Argo CD itself tells those apart."""
    place = normal_url(url.strip().rstrip("/"))
    if not is_ssh(url.strip()) and not is_http(place):
        return place
    authority, slash, path = place.split("://", 1)[-1].partition("/")
    # Any port of SSH leads to the same repositories as the web's usual ones.
    port = r":(80|443)$" if is_http(place) else r":[0-9]+$"
    return re.sub(port, "", authority.rpartition("@")[2]) + slash + path.lstrip("/")


def clean_url(text: str) -> str:
    url = visible(text).strip()
    if _WITH_PASSWORD.search(url):
        raise InvalidInput("'url' holds a password, which Argo CD would show to everyone. Move it to 'credentials'.")
    try:
        # Reading the port checks it.
        valid = urlsplit(url).port != 0 if "://" in url else bool(url)
    except ValueError:
        valid = False
    if not valid or not url.isprintable() or " " in url:
        raise InvalidInput(
            f"'url' {url!r} is not a repository's URL. Write it like https://git.example.com/team/config.git, "
            "git@git.example.com:team/config.git or ssh://git@git.example.com:2222/team/config.git."
        )
    return url
