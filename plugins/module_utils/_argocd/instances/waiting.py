"""Waiting for the effect of an ArgoCD resource: settings, then workloads and their rollout, and only then the phase."""

from __future__ import annotations

from collections.abc import Mapping

from ..._kube.errors import listing
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import Object, Ref, dig
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._operator.exposure_effects import exposure_pending
from ..._operator.generated_settings import expected_rbac, lagging_keys
from ..._operator.trouble import reconcile_error
from ..._operator.waiting import wait_for_operator
from ..._operator.workload_effects import workloads_pending
from ..config.settings import read_settings
from ..kinds import RBAC_MAP, SETTINGS_MAP

# How long a workload may take to follow a field that cannot be compared. Stating a default updates nothing.
_UPDATE_SECONDS = 10


def wait_for_instance(
    session: Session, change: Change, deadline: Deadline, workloads: Mapping[Ref, Object]
) -> Object | None:
    """Returns the resource as last seen. `workloads` are the instance's from before the change."""
    grace = Deadline(_UPDATE_SECONDS)
    before = dig(change.before, "spec", default={})

    def pending(argocd: Object) -> str | None:
        return _pending(session, change.ref, before, argocd, {} if grace.passed else workloads)

    return wait_for_operator(session, deadline, change, pending)


def _pending(session: Session, ref: Ref, before: Object, argocd: Object, workloads: Mapping[Ref, Object]) -> str | None:
    if not argocd.get("status"):
        return f"the operator to take up {ref}. Check that it is running"
    spec = argocd.get("spec") or {}
    settings = read_settings(session, ref.namespace or "")
    if lagging := lagging_keys(before, spec, settings):
        return f"the operator to bring {listing(lagging)} to {SETTINGS_MAP}"
    return (
        _rbac_pending(session, ref, spec)
        or exposure_pending(session, ref, before, spec)
        or workloads_pending(session, ref, before, spec, workloads)
        or _status_pending(ref, argocd)
        or _url_pending(argocd, settings)
    )


def _rbac_pending(session: Session, ref: Ref, spec: Object) -> str | None:
    stated = expected_rbac(spec)
    data = dig(session.client.get(CONFIG_MAP.ref(RBAC_MAP, ref.namespace)), "data", default={}) if stated else {}
    lagging = [key for key, text in stated.items() if data.get(key, "") != text]
    return f"the operator to bring {listing(lagging)} to {RBAC_MAP}" if lagging else None


def _status_pending(ref: Ref, argocd: Object) -> str | None:
    phase = dig(argocd, "status", "phase", default="not reported")
    if phase == "Available" and not reconcile_error(argocd):
        return None
    return f"{ref} to become Available. It is {phase}"


def _url_pending(argocd: Object, settings: dict[str, str]) -> str | None:
    """Logins are redirected to this URL, and the operator learns a Route's host only on a later pass."""
    server = dig(argocd, "spec", "server", default={})
    host = server.get("host") or (dig(server, "route", "enabled") and dig(argocd, "status", "host"))
    if not host or "url" in dig(argocd, "spec", "extraConfig", default={}) or settings.get("url") == f"https://{host}":
        return None
    return f"the operator to set the URL https://{host} in {SETTINGS_MAP}"
