"""Restoring under an operator, which would undo direct edits of most settings."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.errors import listing
from ..._kube.goals import Goal, Resource
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._operator.flavors import is_openshift
from ..._operator.generated_settings import RBAC_FIELDS
from ..._operator.kinds import ARGOCD
from ..._operator.spec_form import RULES
from ..._operator.waiting import wait_for_operator
from ..._operator.workload_effects import workloads_pending
from ..components import DEPLOYERS
from ..config.settings import lagging_settings, read_settings
from ..kinds import ARGOCD_SECRET, PARAMETERS_MAP, RBAC_MAP, SETTINGS_MAP
from .content import Packed
from .credentials import with_accounts
from .goals import Restored
from .layout import Backup
from .translation import as_spec, data_of, openshift_connector

# The operator computes all of their data.
COMPUTED_MAPS = (SETTINGS_MAP, PARAMETERS_MAP)

# How long a workload may take to follow a field that cannot be compared.
_UPDATE_SECONDS = 10


def dictated_keys(ref: Ref, spec: Object, *, spec_restored: bool) -> tuple[str, ...]:
    """The keys of a ConfigMap or Secret that the operator sets, or leaves at its own defaults."""
    if (ref.kind, ref.name) == (SECRET, ARGOCD_SECRET):
        return ("tls.crt", "tls.key", *(("oidc.dex.clientSecret",) if spec.get("sso") else ()))
    if (ref.kind, ref.name) == (CONFIG_MAP, RBAC_MAP) and not spec_restored:
        return tuple(RBAC_FIELDS)
    return ()


def saved_resource(ref: Ref, saved: Packed, *, keeps_credentials: bool) -> Goal:
    """The backup has the ArgoCD resource, and with it all that the operator computes."""
    resource = saved.unpacked()
    # It would import an older export at each start of the controller.
    resource.setdefault("spec", {}).pop("import", None)
    return Restored(ref, Packed.of(resource), keeps_credentials=keeps_credentials)


def translated_resource(session: Session, argocd: Object, backup: Backup, *, keeps_credentials: bool) -> Goal:
    """The backup has only ConfigMaps, so their keys go into the fields that the operator reads."""
    ref = ARGOCD.ref_of(argocd)
    in_effect, settings = read_settings(session, ref.namespace or ""), data_of(backup, SETTINGS_MAP)
    if keeps_credentials:
        settings = with_accounts(settings, in_effect)
    on_openshift = bool(openshift_connector(settings)) and is_openshift(session)
    spec, lost = as_spec(backup, settings, argocd.get("spec") or {}, in_effect, on_openshift=on_openshift)
    if lost:
        session.warn(
            f"The operator has no place for the command parameters {listing(lost)}, so they are not in effect."
        )
    return Resource(ref, {"spec": spec}, rules=RULES)


def wait_for_settings(session: Session, change: Change, deadline: Deadline) -> None:
    namespace = change.ref.namespace or ""
    needed = [SECRET.ref(ARGOCD_SECRET, namespace), CONFIG_MAP.ref(RBAC_MAP, namespace)]
    needed.append(CONFIG_MAP.ref("argocd-gpg-keys-cm", namespace))

    def pending(argocd: Object) -> str | None:
        is_done = not lagging_settings(session, change, argocd) and all(session.client.get(ref) for ref in needed)
        return None if is_done else f"the operator to bring the settings of {change.ref} into effect"

    wait_for_operator(session, deadline, change, pending)


def wait_for_deployers(session: Session, change: Change, deadline: Deadline, earlier: Mapping[Ref, Object]) -> None:
    """`earlier` has the workloads from before the change."""
    grace, before = Deadline(_UPDATE_SECONDS), dig(change.before, "spec", default={})

    def pending(argocd: Object) -> str | None:
        spec = argocd.get("spec") or {}
        return workloads_pending(session, change.ref, before, spec, {} if grace.passed else earlier, only=DEPLOYERS)

    wait_for_operator(session, deadline, change, pending)
