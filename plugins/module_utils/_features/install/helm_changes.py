"""What a new revision of a Helm release changes in the cluster, worked out before helm runs."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress

from ..._base.errors import Conflict, Failure, being_deleted, listing
from ..._base.fields import Object, clone
from ..._base.threads import run_all
from ..._instance.helm import HelmRelease, is_kept
from ..._kube.goals import Rules, differs
from ..._kube.kinds import CONFIG_MAP, CRD, NAMESPACE, SECRET
from ..._kube.merge import drop_omitted, merge, paths_of, without_nulls
from ..._kube.objects import Ref, is_deleting, labels_of, without_status
from ..._kube.reconcile import rehearse
from ..._kube.session import Change, Session
from ..._model.kinds import APPLICATION, APPLICATION_SET, ARGOCD_SECRET, PROJECT, SECRET_TYPE, SETTINGS_MAPS
from ..._model.ownership import as_stored
from .chart_values import NOTIFICATIONS_MAP

Objects = Mapping[Ref, Object]


def predict_revision(session: Session, release: HelmRelease, old: Objects, new: Objects, live: Objects) -> list[Change]:
    """The server checks each update, so a refused one stops the task before any write."""

    def predict(ref: Ref) -> Change:
        current = live.get(ref)
        if is_deleting(current):
            raise being_deleted(ref)
        wanted: Object | None = _applied(ref, release, old.get(ref, {}), new[ref], current)
        if current and ref.kind not in (CONFIG_MAP, SECRET) and differs(current, wanted, Rules()):
            # Only the server knows its defaults.
            with suppress(Conflict):
                wanted = rehearse(session, ref, current, wanted)
        wanted = wanted and without_status(wanted)
        return Change(ref, current, wanted, differs(current, wanted, Rules()))

    leaving = [ref for ref in old if ref not in new and ref in live and not is_kept(live[ref])]
    if precious := [ref for ref in leaving if _is_precious(ref, live[ref])]:
        raise Failure(
            f"With these values, {listing(precious)} would leave {release}, and Helm would delete that with the "
            "Applications or settings that depend on it. Nothing was changed. To keep an object, annotate it with "
            "helm.sh/resource-policy=keep. Otherwise delete it first."
        )
    changes = [change for change in run_all(predict, list(new)) if change.changed]
    return changes + [Change(ref, live[ref], None, changed=True) for ref in leaving]


def _is_precious(ref: Ref, obj: Object) -> bool:
    if ref.kind == CONFIG_MAP:
        return ref.name in SETTINGS_MAPS and ref.name != NOTIFICATIONS_MAP
    if ref.kind == SECRET:
        return ref.name == ARGOCD_SECRET or labels_of(obj).get(SECRET_TYPE) == "cluster"
    return ref.kind in (CRD, NAMESPACE, APPLICATION, APPLICATION_SET, PROJECT)


def _applied(ref: Ref, release: HelmRelease, old: Object, new: Object, current: Object | None) -> Object:
    """Helm sets what the new manifest has, removes what only the old one had, and leaves the rest."""
    before, after = _fields(ref, old), _fields(ref, new)
    obj: Object = clone(current) or ref.blank()
    drop_omitted(obj, paths_of(before), {"metadata": {}, **paths_of(after)})
    annotations = {"meta.helm.sh/release-name": release.name, "meta.helm.sh/release-namespace": release.namespace}
    marks = {"labels": {"app.kubernetes.io/managed-by": "Helm"}, "annotations": annotations}
    return merge(merge(obj, after), {"metadata": marks})


def _fields(ref: Ref, manifest: Object) -> Object:
    if ref.kind in (CONFIG_MAP, SECRET):
        manifest = as_stored(manifest)
    fields = without_nulls({key: value for key, value in manifest.items() if key not in ("stringData", "status")})
    metadata = fields.get("metadata", {})
    return {
        **fields,
        "metadata": {key: metadata[key] for key in ("labels", "annotations", "finalizers") if key in metadata},
    }
