"""Restoring under an operator, which would undo direct edits of most settings."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.goals import Resource
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Object, Ref, dig, labels_of
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._operator.generated_settings import RBAC_FIELDS
from ..._operator.waiting import wait_for_operator
from ..config.settings import lagging_settings, read_settings, write_settings
from ..kinds import ARGOCD_SECRET, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from .content import Packed
from .goals import Restored

# The operator computes all of their data.
COMPUTED_MAPS = (SETTINGS_MAP, PARAMETERS_MAP)


def dictated_keys(ref: Ref, spec: Object, *, spec_restored: bool) -> tuple[str, ...]:
    """The keys of a ConfigMap or Secret that the operator sets, or leaves at its own defaults."""
    if (ref.kind, ref.name) == (SECRET, ARGOCD_SECRET):
        return ("tls.crt", "tls.key", *(("oidc.dex.clientSecret",) if spec.get("sso") else ()))
    if (ref.kind, ref.name) == (CONFIG_MAP, RBAC_MAP) and not spec_restored:
        return tuple(RBAC_FIELDS)
    return ()


def restore_resource(session: Session, ref: Ref, saved: Packed, deadline: Deadline) -> None:
    """The backup has the ArgoCD resource, and with it all that the operator computes."""
    resource = saved.unpacked()
    # It would import an older export at each start of the controller.
    resource.setdefault("spec", {}).pop("import", None)
    _wait_for_settings(session, reconcile(session, Restored(ref, Packed.of(resource))), deadline)


def restore_settings(session: Session, ref: Ref, maps: Mapping[str, Object], deadline: Deadline) -> None:
    """The backup has only ConfigMaps, so their keys go into the fields that the operator reads."""
    namespace = ref.namespace or ""
    spec: Object = {}
    if RBAC_MAP in maps:
        rbac = {"policy.csv": "", "policy.default": "", **dig(maps[RBAC_MAP], "data", default={})}
        spec["rbac"] = {field: rbac[key] for key, field in RBAC_FIELDS.items() if key in rbac}
    if parameters := dig(maps, PARAMETERS_MAP, "data"):
        spec["cmdParams"] = parameters
        session.warn(
            f"The operator ignores most keys of {PARAMETERS_MAP}. They are in spec.cmdParams of {ref}; "
            "set those that you need as fields, 'env' or 'extraCommandArgs' with gitops.argocd.instance."
        )
    if spec:
        reconcile(session, Resource(ref, {"spec": spec}))

    in_effect = read_settings(session, namespace)
    saved = dig(maps, SETTINGS_MAP, "data", default={})
    # Another operator computed these for its own host and accounts.
    computed = ("url", "dex.config") if _from_operator(maps.get(SETTINGS_MAP)) else ()
    settings = {key: value for key, value in saved.items() if in_effect.get(key) != value and key not in computed}
    if "dex.config" in saved and computed and in_effect.get("dex.config") != saved["dex.config"]:
        session.warn(f"'dex.config' was not restored, since an operator made it. Set spec.sso of {ref}.")
    write_settings(session, namespace, settings, deadline=deadline)


def _from_operator(settings: Object | None) -> bool:
    return labels_of(settings).get("app.kubernetes.io/managed-by", "Helm") != "Helm"


def _wait_for_settings(session: Session, change: Change, deadline: Deadline) -> None:
    namespace = change.ref.namespace or ""
    needed = [SECRET.ref(ARGOCD_SECRET, namespace), CONFIG_MAP.ref(RBAC_MAP, namespace)]
    needed.append(CONFIG_MAP.ref("argocd-gpg-keys-cm", namespace))

    def pending(argocd: Object) -> str | None:
        is_done = not lagging_settings(session, change, argocd) and all(session.client.get(ref) for ref in needed)
        return None if is_done else f"the operator to bring the settings of {change.ref} into effect"

    wait_for_operator(session, deadline, change, pending)
