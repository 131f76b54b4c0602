"""Removing an ArgoCD resource, Red Hat's default instance, or the operator."""

from __future__ import annotations

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig
from ..._kube.objects import Ref, finalizers_of, is_deleting
from ..._kube.reconcile import remove
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.kinds import APPLICATION, ARGOCD, SETTINGS_MAP, SUBSCRIPTION
from ..._model.patterns import matches_namespace
from ..olm.environment import DISABLE_DEFAULT, disables_default_instance, entries_of, keeps_default_instance
from ..olm.presence import check_operator_can_delete, operator_csvs
from .flavors import DEFAULT_INSTANCE, DEFAULT_REF, FLAVORS, RED_HAT, Flavor, flavor_of, visible_subscription


def remove_instance(session: Session, argocd: Object, deadline: Deadline | None) -> None:
    ref = ARGOCD.ref_of(argocd)
    if deadline or not is_deleting(argocd):
        check_operator_can_delete(session, argocd)
    if not is_deleting(argocd):
        if ref == DEFAULT_REF and keeps_default_instance(_subscription_by_now(session)):
            raise Failure(
                f"Red Hat's operator would create {ref} again. Set {DISABLE_DEFAULT} to true with "
                "gitops.argocd.subscription_env, which deletes it."
            )
        check_nothing_stranded(session, argocd)
        remove(session, ref)
    if deadline:
        wait_gone(session, deadline, [ref])


def check_nothing_stranded(session: Session, argocd: Object) -> None:
    """Only the instance's controller can clear these finalizers, and a later install would act on them."""
    # In check mode, what this task would have deleted is still there.
    removed = {change.ref for change, cluster in session.changes if change.after is None and session.check_mode}
    if held := [ref for ref in _applications_with_finalizers(session, argocd) if ref not in removed]:
        raise Failure(
            f"Deleting {ARGOCD.ref_of(argocd)} would strand Applications whose finalizers only it can clear: "
            f"{listing(f'{ref.namespace}/{ref.name}' for ref in held)}. Delete them first, or release them with "
            "'cascade: false', which leaves their workloads running."
        )


def check_default_instance(session: Session, before: Object | None, wanted: Object, confirm: str | None) -> None:
    """For a Subscription about to be written, which may make Red Hat's operator create or delete it."""
    if keeps_default_instance(wanted) and not keeps_default_instance(before):
        found = map(ARGOCD.ref_of, session.client.list(ARGOCD, DEFAULT_INSTANCE, metadata_only=True))
        if others := [ref for ref in found if ref != DEFAULT_REF]:
            raise Failure(
                f"Red Hat's operator would create {DEFAULT_REF} beside {listing(others)}, and both would own "
                f"{SETTINGS_MAP}. Set {DISABLE_DEFAULT} to true in 'env', or delete that instance first."
            )
    if flavor_of(wanted) != RED_HAT or disables_default_instance(wanted) is False or disables_default_instance(before):
        return
    if entries_of(before).get(DISABLE_DEFAULT) == entries_of(wanted).get(DISABLE_DEFAULT):
        return
    argocd = session.client.get(DEFAULT_REF)
    if argocd is None or is_deleting(argocd):
        return
    if confirm != DEFAULT_INSTANCE:
        raise Failure(
            f"{DISABLE_DEFAULT} makes the operator delete {DEFAULT_REF} with all its settings, whoever created it. "
            f"Set 'confirm: {DEFAULT_INSTANCE}' to accept that."
        )
    check_nothing_stranded(session, argocd)


def _subscription_by_now(session: Session) -> Object | None:
    """With what this task has changed, or in check mode would have."""
    subscription = visible_subscription(session)
    for change, cluster in session.changes:
        if cluster is None and change.ref.kind.name == "Subscription":
            subscription = change.after
    return subscription


def _applications_with_finalizers(session: Session, argocd: Object) -> list[Ref]:
    home = argocd["metadata"]["namespace"]
    patterns = dig(argocd, "spec", "sourceNamespaces", default=[])
    try:
        found = session.client.list(APPLICATION, None if patterns else home, metadata_only=True)
    except Forbidden:
        found = session.client.list(APPLICATION, home, metadata_only=True)
    held = [item for item in found if any("argocd.argoproj.io" in name for name in finalizers_of(item))]
    refs = map(APPLICATION.ref_of, held)
    return [
        ref
        for ref in refs
        if any(matches_namespace(pattern, ref.namespace or "", in_doubt=True) for pattern in (home, *patterns))
    ]


def remove_operator(
    session: Session, deadline: Deadline | None, *, namespace: str | None = None, flavor: Flavor | None = None
) -> None:
    """The Subscription, then the CSV, which would otherwise keep running. CRDs, instances and namespaces stay."""
    flavors = [flavor] if flavor else list(FLAVORS.values())
    packages = [one.package for one in flavors]
    found = [item for item in session.client.list(SUBSCRIPTION, namespace) if dig(item, "spec", "name") in packages]
    subscriptions = [SUBSCRIPTION.ref_of(item) for item in found]
    for ref in subscriptions:
        remove(session, ref)
    # Listed only now, so that a CSV of an upgrade in progress is among them.
    csvs = [ref for ref in operator_csvs(session, namespace) if any(one.version_in(ref.name) for one in flavors)]
    for ref in csvs:
        remove(session, ref)
    if csvs:
        _warn_of_instances(session)
    if deadline:
        wait_gone(session, deadline, [*subscriptions, *csvs])


def _warn_of_instances(session: Session) -> None:
    removed = [change.ref for change, cluster in session.changes if change.after is None]
    instances = map(ARGOCD.ref_of, session.client.list(ARGOCD, metadata_only=True))
    if left := [ref for ref in instances if ref not in removed]:
        session.warn(f"{listing(left)} keeps running, but cannot be changed or deleted until an operator is back.")
