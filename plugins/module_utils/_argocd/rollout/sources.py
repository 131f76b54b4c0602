"""Which sources share a pinned commit, and which Applications the waves cannot hold back. Pure."""

from __future__ import annotations

import re

from ..._kube.errors import InvalidInput
from ..._kube.objects import Object
from ..._kube.text import compact_json, short_digest
from ..application_checks import is_automated, sources_of
from ..repositories.urls import repository_id

# Only Git knows a tag from a branch, so a whole version number is taken for a tag.
_FIXED_REVISION = re.compile(r"[0-9a-f]{7,64}|sha256:[0-9a-f]{64}|refs/tags/.+|v?\d+\.\d+\.\d+([-+][\w.+-]+)?")


def repository_of(source: Object) -> tuple[str, str]:
    return repository_id(str(source.get("repoURL") or "")), source.get("chart") or ""


def source_keys(spec: Object | None) -> tuple[str, ...]:
    """One for each source. Sources with the same repository and revision share a key, and so a commit."""
    return tuple(
        _key(*repository_of(source), _revision(source).removeprefix("refs/heads/")) for source in sources_of(spec)
    )


def format_1_keys(spec: Object | None) -> tuple[str, ...]:
    """The same sources in a round of format 1, which has a key for each spelling of a URL."""
    return tuple(
        _key(
            str(source.get("repoURL") or "").strip().lower().rstrip("/").removesuffix(".git"),
            source.get("chart") or "",
            _revision(source),
        )
        for source in sources_of(spec)
    )


def check_held_by_waves(spec: Object) -> None:
    """The message lacks the Application's name."""
    if spec.get("sourceHydrator"):
        raise InvalidInput(
            "A source hydrator renders each new commit for all clusters at once, so a rollout cannot pin it. "
            "Name the hydrated branch and folder with 'repo', 'revision' and 'path', in place of 'sourceHydrator'."
        )
    moving = [_revision(source) for source in sources_of(spec) if not _FIXED_REVISION.fullmatch(_revision(source))]
    if moving and is_automated(spec.get("syncPolicy")):
        raise InvalidInput(
            f"Auto-sync follows '{moving[0]}', which may move. A new commit there would reach all clusters at once, "
            "past the waves. Set 'auto_sync: false', or name a commit, a version such as 'v1.4.0', or 'refs/tags/NAME'."
        )


def check_revisions_named(spec: Object) -> None:
    """Argo CD takes empty text for HEAD, but it comes from a variable or a survey's answer that was left empty."""
    for source in sources_of(spec):
        revision = source.get("targetRevision")
        if isinstance(revision, str) and not revision.strip():
            raise InvalidInput(
                "'revision' is empty. Name a branch, tag or commit, or write HEAD for the default branch."
            )


def _revision(source: Object) -> str:
    return str(source.get("targetRevision") or "HEAD")


def _key(*parts: str) -> str:
    return short_digest(compact_json(parts))
