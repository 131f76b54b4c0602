"""An object from a backup, as the goal of the one in the cluster."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass

from ..._kube.errors import being_deleted
from ..._kube.fields import RECORD
from ..._kube.goals import Rules
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Object, Ref, annotations_of, clone, dig, finalizers_of, is_deleting, labels_of
from ..._operator.kinds import ARGOCD
from ..._operator.spec_form import RULES as ARGOCD_RULES
from ..applicationsets.spec import APPLICATION_SET_RULES
from ..cascade import FINALIZER
from ..kinds import APPLICATION, APPLICATION_SET, ARGOCD_SECRET, PROJECT
from ..normalisation import APPLICATION_RULES
from ..projects.spec import PROJECT_RULES, keep_role_tokens, token_id
from ..upstream.leftovers import INSTALLED
from .content import RESTORING, Packed
from .credentials import keep_credentials

_RULES = {
    ARGOCD: ARGOCD_RULES,
    PROJECT: PROJECT_RULES,
    APPLICATION: APPLICATION_RULES,
    APPLICATION_SET: APPLICATION_SET_RULES,
}
# Argo CD does not run without these, and fills them in by itself.
_GENERATED = ("server.secretkey", "admin.password", "admin.passwordMtime", "tls.crt", "tls.key")
# These say which install an object belongs to.
_OF_THE_INSTALL = ("app.kubernetes.io/managed-by", "app.kubernetes.io/version", *INSTALLED)


@dataclass(frozen=True)
class Restored:
    """Data and spec become the backup's. Labels and annotations that only the cluster has stay."""

    ref: Ref
    packed: Packed
    # Keys of `data` that an operator dictates.
    dictated: Collection[str] = ()
    # A prediction need not hold every Application's history in memory.
    with_history: bool = True
    # Where the cluster has other credentials than the backup, or has revoked them, the cluster is right.
    keeps_credentials: bool = False

    @property
    def rules(self) -> Rules:
        return _RULES.get(self.ref.kind, Rules())

    def wanted(self, current: Object | None) -> Object:
        if is_deleting(current):
            raise being_deleted(self.ref)
        saved = self.packed.unpacked()
        labels = {key: value for key, value in labels_of(saved).items() if key not in _OF_THE_INSTALL}
        saved["metadata"].update(self.ref.blank()["metadata"], labels=labels)
        dig(saved, "metadata", "annotations", default={}).pop(RESTORING, None)
        if self.keeps_credentials:
            keep_credentials(saved, current)
        if self.ref.kind in (CONFIG_MAP, SECRET):
            saved["data"] = self._data(dig(saved, "data", default={}), dig(current, "data", default={}))
        if self.ref.kind == APPLICATION and not self.with_history:
            saved.pop("status", None)
        return saved if current is None else self._updated(clone(current), saved)

    def _data(self, saved: Object, stored: Object) -> Object:
        generated = _GENERATED if (self.ref.kind, self.ref.name) == (SECRET, ARGOCD_SECRET) else ()
        data = {key: value for key, value in stored.items() if key in generated or key in self.dictated}
        return {**data, **{key: value for key, value in saved.items() if key not in self.dictated}}

    def _updated(self, obj: Object, saved: Object) -> Object:
        if self.ref.kind == PROJECT:
            keep_role_tokens(obj, saved)
            _add_tokens(obj, saved)
        for key in ("spec", "data", "binaryData"):
            obj.pop(key, None)
            if key in saved:
                obj[key] = saved[key]
        # The record describes the spec, which is now the backup's.
        annotations = {key: value for key, value in annotations_of(obj).items() if key != RECORD}
        obj["metadata"]["annotations"] = {**annotations, **annotations_of(saved)}
        obj["metadata"]["labels"] = {**labels_of(obj), **labels_of(saved)}
        cascading = [name for name in finalizers_of(saved) if name.startswith(FINALIZER)]
        kept = [name for name in finalizers_of(obj) if name in cascading or not name.startswith(FINALIZER)]
        obj["metadata"]["finalizers"] = list(dict.fromkeys([*kept, *cascading]))
        return obj


def _add_tokens(project: Object, saved: Object) -> None:
    """Argo CD checks a role's tokens against the status. Those issued since the backup stay valid too."""
    for role, entry in dig(saved, "status", "jwtTokensByRole", default={}).items():
        stored = dig(project, "status", "jwtTokensByRole", role, "items", default=[])
        issued = [token_id(token) for token in stored]
        missing = [token for token in dig(entry, "items", default=[]) if token_id(token) not in issued]
        if missing:
            project.setdefault("status", {}).setdefault("jwtTokensByRole", {})[role] = {"items": [*stored, *missing]}
