"""What a Helm release renders, from the record that Helm keeps in a Secret."""

from __future__ import annotations

import base64
import gzip
import json
import re
import zlib

from .._base.documents import load_one
from .._base.errors import Failure, InvalidInput
from .._base.fields import Object, dig
from .._kube.kinds import SECRET
from .._kube.names import check_label_value, check_namespace
from .._kube.objects import Ref, annotations_of, decoded, labels_of
from .._kube.session import Session

_DOCUMENT = re.compile(r"^---[ \t]*$", re.MULTILINE)
_SOURCE = re.compile(r"^# Source: (\S+)", re.MULTILINE)


def release_named_by(obj: Object) -> tuple[str, str] | None:
    """Its name and namespace. The label alone means that something else rendered the chart."""
    name, namespace = (annotations_of(obj).get(f"meta.helm.sh/release-{part}") for part in ("name", "namespace"))
    if not (name and namespace and labels_of(obj).get("app.kubernetes.io/managed-by") == "Helm"):
        return None
    try:
        return check_label_value(name, "release"), check_namespace(namespace)
    except InvalidInput:
        return None


def read_manifest(session: Session, release: str, namespace: str) -> list[str]:
    """The documents of its latest revision, as text. Empty if there is no such release."""
    selector = f"owner=helm,name={release},status notin (superseded,uninstalled)"
    records = session.client.list(SECRET, namespace, selector=selector)
    if not records:
        return []
    latest = max(records, key=lambda record: int(labels_of(record).get("version", 0)))
    return _DOCUMENT.split(release_in(latest, "Repair it, or set 'ignore_owner: true'.").get("manifest", ""))


def release_in(secret: Object, advice: str) -> Object:
    try:
        return dict(json.loads(gzip.decompress(base64.b64decode(decoded(secret).get("release", "")))))
    except (TypeError, ValueError, OSError, EOFError, zlib.error):
        raise Failure(f"{SECRET.ref_of(secret)} holds no Helm release. {advice}") from None


def find_rendered(documents: list[str], ref: Ref) -> tuple[Object, str] | None:
    """The object's manifest and its template. Most of a release is CRDs, which are not worth parsing."""
    kind = re.compile(rf"^kind:\s*[\"']?{re.escape(ref.kind.name)}\b", re.MULTILINE)
    for text in documents:
        if ref.name in text and kind.search(text):
            manifest = load_one(text, f"Helm's manifest of {ref}")
            if dig(manifest, "metadata", "name") == ref.name and dig(manifest, "metadata", "namespace") in (
                None,
                ref.namespace,
            ):
                return manifest, "".join(_SOURCE.findall(text)[:1])
    return None
