"""Argo CD renders only what is stored. So a spec that is not gets a paused copy, for as long as its render takes."""

from __future__ import annotations

import json
import secrets
import time
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime, timedelta, timezone

from ..._base.errors import ApiError, Failure, Forbidden
from ..._base.fields import Object, clone, dig, stated, text_at
from ..._base.times import parse_time
from ..._instance.api import Api, ServerRefusal, Unavailable
from ..._kube.goals import Edit
from ..._kube.objects import Ref, labels_of
from ..._kube.reconcile import reconcile, remove
from ..._kube.requester import backoff
from ..._kube.session import Session
from ..._model.application import TRACKING_ID, sources_of
from ..._model.kinds import APPLICATION, PREVIEW, SKIP_RECONCILE

# No render takes this long, so such a copy is from a run that was killed.
_ABANDONED = timedelta(minutes=30)
# For the server's own watch to bring the copy.
_TRIES = 10
# The notifications controller waits for a comparison after the last operation. A paused Application gets none.
_SILENT = {"operationState": {"operation": {}, "phase": "Error", "message": "A copy for a preview."}}
_TYPES = ("chart", "helm", "kustomize", "directory", "plugin")


class Copies:
    def __init__(self, session: Session) -> None:
        # A copy is no change.
        self._session = session.branch()

    def remove_abandoned(self, applications: Iterable[Object]) -> None:
        limit = datetime.now(timezone.utc) - _ABANDONED
        for obj in applications:
            created = parse_time(dig(obj, "metadata", "creationTimestamp"))
            if PREVIEW in labels_of(obj) and created and created < limit:
                with suppress(Forbidden):
                    remove(self._session, APPLICATION.ref_of(obj))

    def render(self, api: Api, ref: Ref, spec: Object) -> list[Object]:
        """The manifests, as if they were those of `ref`."""
        wanted = clone({key: spec[key] for key in ("project", "source", "sources", "destination") if key in spec})
        for source in sources_of(wanted):
            if source.get("chart") or source.get("helm"):
                _name_release(source, ref.name)
        manifests, uses_name = self._render(api, ref, wanted)
        # A folder may turn out to be a chart, whose release would have the copy's name.
        for position, source in enumerate(sources_of(wanted)):
            if uses_name and source.get("path") and not any(source.get(key) for key in _TYPES):
                as_chart = clone(wanted)
                _name_release(sources_of(as_chart)[position], ref.name)
                with suppress(ServerRefusal):
                    (manifests, uses_name), wanted = self._render(api, ref, as_chart), as_chart
        return manifests

    def _render(self, api: Api, ref: Ref, spec: Object) -> tuple[list[Object], bool]:
        """Also whether they hold the copy's name in more than Argo CD's own marks."""
        copy = APPLICATION.ref(f"preview-{secrets.token_hex(6)}", ref.namespace)
        try:
            self._create(copy, spec)
            manifests = _when_seen(api, copy, spec)
        finally:
            self._remove(copy)
        uses_name = any(copy.name in json.dumps(_without_marks(obj)) for obj in manifests)
        return json.loads(json.dumps(manifests).replace(copy.name, ref.name)), uses_name

    def _create(self, copy: Ref, spec: Object) -> None:
        obj = {**copy.blank(), "spec": {"project": "default", **spec}, "status": clone(_SILENT)}
        obj["metadata"] |= {"labels": {PREVIEW: "true"}, "annotations": {SKIP_RECONCILE: "true"}}
        obj["status"]["operationState"] |= dict.fromkeys(("startedAt", "finishedAt"), "2000-01-01T00:00:00Z")
        try:
            reconcile(self._session, Edit(copy, lambda current: current or obj), {})
        except Forbidden:
            raise Unavailable("this user may not create the paused copy that a new spec needs") from None
        except ApiError as error:
            raise Unavailable(f"the cluster refuses their paused copy ({str(error).rstrip('.')})") from None

    def _remove(self, copy: Ref) -> None:
        try:
            remove(self._session, copy)
        except Failure as error:
            self._session.warn(f"{copy} is a paused copy, which a later preview removes. {error}")


def _name_release(source: Object, name: str) -> None:
    helm = source.get("helm") or {}
    source["helm"] = {**helm, "releaseName": helm.get("releaseName") or name}


def _when_seen(api: Api, copy: Ref, spec: Object) -> list[Object]:
    revisions = [source["targetRevision"] for source in sources_of(spec)]
    attempt = 0
    while True:
        try:
            return api.manifests(copy, text_at(spec, "project") or "default", revisions, multi_source="sources" in spec)
        except ServerRefusal as refusal:
            if refusal.status != 404 or copy.name not in str(refusal) or attempt == _TRIES:
                raise
        time.sleep(backoff(attempt := attempt + 1))


def _without_marks(obj: Object) -> Object:
    metadata = obj.get("metadata") or {}
    annotations = {**(metadata.get("annotations") or {}), TRACKING_ID: None}
    return {**obj, "metadata": {**metadata, "labels": None, "annotations": stated(**annotations)}}
