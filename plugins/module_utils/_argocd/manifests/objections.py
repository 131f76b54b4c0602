"""What kubectl would store without a word, though Argo CD's server would refuse it or its controller ignore it."""

from __future__ import annotations

from collections.abc import Iterator

from ..._kube.errors import InvalidInput
from ..._kube.objects import Object, dig
from ..application_checks import check_sync_options, sources_of
from ..applicationsets.validation import applicationset_problems
from ..kinds import APPLICATION, PROJECT
from ..projects.validation import project_problems
from .reading import Manifest


def objections(manifest: Manifest, *, is_whole: bool) -> Iterator[str]:
    """`is_whole` is false where the manifest may state only some fields of an object that exists."""
    body, spec = manifest.body, manifest.body["spec"]
    for repeat in manifest.repeats:
        yield f"'{repeat.key}' is repeated in {repeat.place}, and only its last value counts. Keep one."
    if body.get("operation"):
        yield "'operation' is left out, or each run would sync again. Use gitops.argocd.application_sync."
    if dig(body, "metadata", "ownerReferences"):
        yield "'metadata.ownerReferences' is left out: an owner that is not in this cluster gets the object deleted."
    if manifest.kind == PROJECT:
        yield from project_problems(body["metadata"]["name"], spec)
    elif manifest.kind == APPLICATION:
        yield from _contradictions(spec)
        yield from _gaps(spec) if is_whole else ()
    else:
        yield from applicationset_problems({"goTemplate": False, **spec} if is_whole else spec)


def _contradictions(spec: Object) -> Iterator[str]:
    if spec.get("source") and spec.get("sources"):
        yield "Argo CD ignores 'source' beside 'sources'. Keep one."
    if dig(spec, "destination", "server") and dig(spec, "destination", "name"):
        yield "destination has a server and a name. Argo CD takes only one."
    try:
        check_sync_options(spec)
    except InvalidInput as error:
        yield str(error)


def _gaps(spec: Object) -> Iterator[str]:
    if not dig(spec, "destination", "server") and not dig(spec, "destination", "name"):
        yield "destination names no cluster. Add 'server' or 'name'."
    sources = sources_of(spec)
    if not sources and not spec.get("sourceHydrator"):
        yield "there is no source. Add 'source' or 'sources'."
    for source in sources:
        if not (source.get("path") or source.get("chart") or (spec.get("sources") and source.get("ref"))):
            yield "a source has no 'path' or 'chart'. For a repository's root, set 'path: .'."
        if source.get("chart") and not source.get("targetRevision"):
            yield "a chart has no version. Add 'targetRevision'."
