"""Which Secret's login Argo CD uses for a repository, and which Secrets an Application loses by a change."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import Any

from ..._kube.objects import Object, Ref, dig
from ..._kube.secrets import decoded
from ..application_checks import sources_of
from .credentials import CREDENTIAL_KEYS
from .stored import FALSE, REPOSITORY, TEMPLATE, Identity, identity, identity_of

# Without these, even a repository that wants no login is out of reach or renders differently.
_ROUTE_KEYS = ("proxy", "insecure", "insecureIgnoreHostKey", "enableLfs", "enableOCI", "insecureOCIForceHttp")


def login_in(data: Mapping[str, str | None]) -> dict[str, str]:
    """Templates spell some keys in another case."""
    login = {key.lower(): value for key in CREDENTIAL_KEYS if (value := data.get(key))}
    return {key: value for key, value in login.items() if key != "useazureworkloadidentity" or value not in FALSE}


class Registry:
    """An instance's repositories and credential templates."""

    def __init__(self, secrets: Mapping[Ref, Object]) -> None:
        self._entries: dict[Identity, tuple[Ref, dict[str, str]]] = {}
        for ref, secret in secrets.items():
            self._entries.setdefault(identity_of(secret), (ref, decoded(secret)))

    def access(self, url: str, project: str) -> dict[str, tuple[Ref, object]]:
        """The login and each setting that Argo CD needs for `url`, with the Secret that gives it."""
        kind, address, project = identity(REPOSITORY, url, project)
        own = self._entries.get((kind, address, project)) or self._entries.get((kind, address, ""))
        holders = [own] if own else []
        if not (own and login_in(own[1])):
            prefixes = ((TEMPLATE, address[:length], "") for length in range(len(address), 0, -1))
            holders += [self._entries[key] for key in prefixes if key in self._entries][:1]
        access: dict[str, tuple[Ref, object]] = {}
        for ref, data in reversed(holders):
            access |= {key: (ref, True) for key in _ROUTE_KEYS if data.get(key) and data[key] not in FALSE}
            if login := login_in(data):
                access["login"] = (ref, login)
        return access


def lost_holders(before: Registry, after: Registry, url: str, project: str) -> set[Ref]:
    """The Secrets that give something before and that no Secret gives after. Another login may lack the rights."""
    now = {key: value for key, (ref, value) in after.access(url, project).items()}
    return {ref for key, (ref, value) in before.access(url, project).items() if now.get(key) != value}


def repositories_of(obj: Object) -> list[tuple[str, str]]:
    """Each URL that an Application renders or an ApplicationSet's generators read, with the project that asks."""
    spec = dig(obj, "spec", default={})
    project = str(dig(spec, "project") or dig(spec, "template", "spec", "project") or "default")
    sources = [*sources_of(spec), dig(spec, "sourceHydrator", "drySource"), *_git_generators(spec)]
    return [(url, project) for source in sources if isinstance(url := dig(source, "repoURL"), str)]


def _git_generators(parent: Any) -> Iterator[Any]:
    generators = dig(parent, "generators")
    for generator in generators if isinstance(generators, list) else ():
        yield dig(generator, "git")
        yield from _git_generators(dig(generator, "matrix") or dig(generator, "merge"))
