"""Removing the operator."""

from __future__ import annotations

from .._kube.errors import listing
from .._kube.objects import dig
from .._kube.reconcile import remove
from .._kube.session import Session
from .._kube.waiting import Deadline, wait_gone
from .flavors import FLAVORS, Flavor
from .kinds import ARGOCD, SUBSCRIPTION
from .prerequisites import operator_csvs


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
