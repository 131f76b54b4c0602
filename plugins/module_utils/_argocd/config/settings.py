"""Keys of argocd-cm, written where they last: an operator recomputes the ConfigMap from spec.extraConfig."""

from __future__ import annotations

from collections.abc import Collection, Mapping

from ..._kube.errors import Failure, listing
from ..._kube.goals import Resource
from ..._kube.kinds import CONFIG_MAP
from ..._kube.objects import Object, dig
from ..._kube.reconcile import reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._operator.argocds import find_argocd
from ..._operator.generated_settings import lagging_keys
from ..._operator.kinds import ARGOCD
from ..._operator.waiting import wait_for_operator
from ..discovery import require_instance
from ..kinds import PART_OF, SETTINGS_MAP


def read_settings(session: Session, namespace: str) -> dict[str, str]:
    """The settings in effect. Empty if there is no instance."""
    return stored_settings(session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)))


def stored_settings(holder: Object | None) -> dict[str, str]:
    """The keys in an ArgoCD resource or in argocd-cm, such as either side of what `write_settings` returns."""
    return dict(dig(holder, "spec", "extraConfig") or dig(holder, "data", default={}))


def write_settings(
    session: Session,
    namespace: str,
    settings: Mapping[str, str | None],
    *,
    instance: str | None = None,
    deadline: Deadline | None = None,
) -> Change:
    """Sets each key, or removes it if None, and leaves the others. With a deadline, waits until argocd-cm shows it."""
    argocd = find_argocd(session, namespace, instance)
    if argocd is None:
        return _write_config_map(session, namespace, settings)
    ref = ARGOCD.ref_of(argocd)

    def still_there(current: Object | None, wanted: Object) -> None:
        if current is None:
            raise Failure(f"{ref} was deleted while the task ran. Create it again with gitops.argocd.instance.")

    content = {"spec": {"extraConfig": dict(settings)}} if settings else {}
    change = reconcile(session, Resource(ref, content, adjust=(still_there,)), {ref: argocd})
    if deadline and settings:
        _wait_for_keys(session, deadline, change, settings)
    return change


def _write_config_map(session: Session, namespace: str, settings: Mapping[str, str | None]) -> Change:
    ref = CONFIG_MAP.ref(SETTINGS_MAP, namespace)
    current = session.client.get(ref)
    if not settings or (current is None and all(value is None for value in settings.values())):
        return Change(ref, current, current, changed=False)
    if current is None:
        require_instance(session, namespace)
    goal = Resource(ref, {"data": dict(settings)}, labels=PART_OF)
    return reconcile(session, goal, {ref: current} if current else {})


def _wait_for_keys(session: Session, deadline: Deadline, change: Change, keys: Collection[str]) -> None:
    def pending(argocd: Object) -> str | None:
        ours = [key for key in lagging_settings(session, change, argocd) if key in keys]
        return f"the operator to bring {listing(ours)} from {change.ref} to {SETTINGS_MAP}" if ours else None

    wait_for_operator(session, deadline, change, pending)


def lagging_settings(session: Session, change: Change, argocd: Object) -> list[str]:
    """The keys of argocd-cm that do not show the resource's spec yet."""
    in_effect = read_settings(session, change.ref.namespace or "")
    return lagging_keys(dig(change.before, "spec", default={}), dig(argocd, "spec", default={}), in_effect)
