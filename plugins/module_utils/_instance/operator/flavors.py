"""The two operators, and finding the Subscription of whichever is installed."""

from __future__ import annotations

import re
from dataclasses import dataclass

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig
from ..._kube.session import Session
from ..._model.kinds import ARGOCD, SUBSCRIPTION

# The name and the namespace of the instance that Red Hat's operator creates by itself.
DEFAULT_INSTANCE = "openshift-gitops"
DEFAULT_REF = ARGOCD.ref(DEFAULT_INSTANCE, DEFAULT_INSTANCE)
MARKETPLACE = "openshift-marketplace"


@dataclass(frozen=True)
class Flavor:
    name: str
    package: str
    instance_namespace: str
    on_openshift: Home
    elsewhere: Home

    def csv_name(self, version: str) -> str:
        return f"{self.package}.v{version}"

    def version_in(self, csv_name: str | None) -> str | None:
        """None if the CSV is another operator's."""
        prefix = self.csv_name("")
        return csv_name[len(prefix) :] if csv_name and csv_name.startswith(prefix) else None


@dataclass(frozen=True)
class Home:
    """Where an operator comes from and goes to, unless the task says otherwise."""

    source: str
    source_namespace: str
    operator_namespace: str


RED_HAT = Flavor(
    "openshift-gitops",
    "openshift-gitops-operator",
    DEFAULT_INSTANCE,
    Home("redhat-operators", MARKETPLACE, "openshift-gitops-operator"),
    Home("redhat-operators", "olm", "openshift-gitops-operator"),
)
COMMUNITY = Flavor(
    "community",
    "argocd-operator",
    "argocd",
    Home("community-operators", MARKETPLACE, "openshift-operators"),
    Home("operatorhubio-catalog", "olm", "operators"),
)
FLAVORS = {flavor.name: flavor for flavor in (RED_HAT, COMMUNITY)}
BY_PACKAGE = {flavor.package: flavor for flavor in FLAVORS.values()}


def is_openshift(session: Session) -> bool:
    return session.once(is_openshift, lambda: bool(session.client.served("config.openshift.io/v1")))


def platform_flavor(session: Session) -> Flavor:
    return RED_HAT if is_openshift(session) else COMMUNITY


def flavor_of(subscription: Object) -> Flavor:
    return BY_PACKAGE[subscription["spec"]["name"]]


def find_subscription(session: Session, namespace: str | None = None) -> Object | None:
    """By package, since a Subscription can have any name. Without `namespace`, anywhere in the cluster."""
    found = [item for item in session.client.list(SUBSCRIPTION, namespace) if dig(item, "spec", "name") in BY_PACKAGE]
    if len(found) > 1:
        raise Failure(
            f"Several Subscriptions install an Argo CD operator ({listing(map(SUBSCRIPTION.ref_of, found))}), and "
            "they cannot coexist. Remove all but one: 'state: absent' with its 'operator_namespace' does."
        )
    return found[0] if found else None


def visible_subscription(session: Session) -> Object | None:
    """None also for a user who manages an instance but may not see the operator."""
    try:
        return find_subscription(session)
    except Forbidden:
        return None


def order(version: str) -> list[int]:
    """A sort key. Red Hat's rebuilds, such as 1.14.3-0.1734.p, come after the version that they patch."""
    return [int(number) for number in re.findall(r"\d+", version)]
