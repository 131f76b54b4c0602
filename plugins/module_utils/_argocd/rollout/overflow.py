"""The Secret that holds a snapshot which is too large for an annotation. Helm values in a spec may be secret."""

from __future__ import annotations

from contextlib import suppress

from ..._kube.errors import Conflict, Failure, Forbidden
from ..._kube.kinds import SECRET
from ..._kube.objects import Object, Ref, dig
from ..._kube.reconcile import edit, remove
from ..._kube.session import Session
from ..._kube.text import short_digest
from ..kinds import APPLICATION
from .snapshots import Snapshot, unpack

_KEY = "snapshot"


def set_aside(session: Session, application: Object, packed: str) -> None:
    """In check mode it only proves that the user may."""
    ref, metadata = _secret_ref(APPLICATION.ref_of(application)), application["metadata"]
    owner = {"apiVersion": APPLICATION.api_version, "kind": APPLICATION.name, "name": metadata["name"]}

    def fill(stored: Object | None) -> Object:
        secret = stored or ref.blank()
        # So it goes with the Application.
        secret["metadata"]["ownerReferences"] = [{**owner, "uid": metadata["uid"]}]
        return {**secret, "data": {_KEY: packed}}

    try:
        if not session.check_mode:
            edit(session.branch(), ref, fill)
        elif not session.client.get(ref):
            with suppress(Conflict):
                session.client.create(ref, fill(None), dry_run=True)
    except Forbidden as error:
        raise Failure(
            f"The spec of {APPLICATION.ref_of(application)} is too large for an annotation, so 'on_failure: revert' "
            f"keeps it in a Secret. That takes get, create, update and delete on secrets there. {error}"
        ) from None


def whole(session: Session, application: Ref, snapshot: Snapshot) -> Snapshot:
    if not snapshot.overflow:
        return snapshot
    ref = _secret_ref(application)
    if found := unpack(dig(session.client.get(ref), "data", _KEY)):
        return found
    raise Failure(f"{application}: its earlier spec was in {ref}, which is gone. Roll the earlier release out again.")


def discard(session: Session, application: Ref) -> None:
    remove(session.branch(), _secret_ref(application))


def _secret_ref(application: Ref) -> Ref:
    return SECRET.ref(f"gitops-argocd-snapshot-{short_digest(application.name)}", application.namespace)
