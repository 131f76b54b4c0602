"""The module `subscription`: all checks, then the writes, then the wait."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Literal

from ..._base.errors import Failure, Forbidden, listing
from ..._base.fields import Object, dig, stated
from ..._base.problems import Problems
from ..._instance.discovery import find_namespace, known_instances
from ..._instance.installation import find_occupant, second_instance
from ..._instance.olm.catalog import (
    Channel,
    Offer,
    create_operator_group,
    ensure_mirror,
    needs_operator_group,
    read_offer,
)
from ..._instance.olm.environment import (
    CLUSTER_CONFIG,
    DISABLE_DEFAULT,
    EnvEdit,
    check_sources,
    cluster_config_namespaces,
    keeps_default_instance,
)
from ..._instance.olm.install_plans import Aim, OlmState, advance, read_olm_state
from ..._instance.olm.presence import check_no_extension, check_no_leftover
from ..._instance.olm.waiting import SubscriptionWait
from ..._instance.operator.flavors import (
    DEFAULT_INSTANCE,
    FLAVORS,
    Flavor,
    find_subscription,
    flavor_of,
    is_openshift,
    order,
    platform_flavor,
)
from ..._instance.operator.removal import check_default_instance, remove_operator
from ..._kube.goals import Resource
from ..._kube.names import check_name, check_namespace
from ..._kube.objects import Ref
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._model.kinds import CATALOG_SOURCE, SUBSCRIPTION
from ..._task.options import Namespaced, option
from .subscription_env import SubscriptionEnvOptions, check_subscription_env, warn_of_side_effects, warn_of_trouble

_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?")


@dataclass(frozen=True, kw_only=True, repr=False)
class SubscriptionOptions(SubscriptionEnvOptions, Namespaced):
    flavor: Literal["openshift-gitops", "community"] | None = option(
        "If omitted, the installed one, else Red Hat's on OpenShift and the community's elsewhere."
    )
    operator_namespace: str | None = option(
        "Where the operator runs. A new one of Red Hat's goes to C(openshift-gitops-operator), and the community's to "
        "C(openshift-operators) or C(operators)."
    )
    channel: str | None = option(
        "The update channel, such as C(gitops-1.20). A new Subscription starts with the catalog's default."
    )
    version: str | None = option(
        "Pins the operator to this version, by making approval manual. Raising it approves each plan on the way and "
        "no later one. A lower version fails, and so does one that the channel skips."
    )
    approval: Literal["automatic", "manual", "Automatic", "Manual"] | None = option(
        "Whether OLM upgrades by itself. With V(manual), the task approves only the first installation. "
        "V(automatic) ends a pin."
    )
    approve_shared: bool = option(
        "Approve a plan even if it also installs or upgrades other operators of the same namespace.", default=False
    )
    source: str | None = option(
        "The CatalogSource. A new Subscription starts with the one that offers the operator on this platform."
    )
    source_namespace: str | None = option(
        "The namespace of O(source). A new Subscription starts with C(openshift-marketplace) or C(olm)."
    )
    catalog_image: str | None = option(
        "The index image of a mirror. The task creates or updates the CatalogSource O(source) with it."
    )
    cluster_scoped: bool = option(
        "Adds O(namespace), or else RV(default_namespace), to O(cluster_config_namespaces).",
        "V(false) takes nothing away; M(gitops.argocd.subscription_env) does.",
        default=False,
    )
    wait: bool = option(
        "Wait until the operator runs in the wanted version with the wanted variables, and its CRDs are served.",
        "Without waiting, the task approves only a plan that is already there.",
        default=True,
    )


def check_subscription(options: SubscriptionOptions) -> None:
    with Problems() as problems:
        problems.check(check_subscription_env, replace(options, state="present"))
        version = options.version
        if version is not None and not _VERSION.fullmatch(version):
            problems.add(f"version {version!r} is not a whole version. Write it like '1.20.1'.")
        if version and (options.approval or "").lower() == "automatic":
            problems.add("'version' pins the operator, which needs manual approval. Remove 'approval' or 'version'.")
        if options.catalog_image and not options.source:
            problems.add("'catalog_image' needs 'source', the name for the new CatalogSource.")
        if options.cluster_scoped and CLUSTER_CONFIG in (options.env or {}):
            problems.add(f"'env' sets {CLUSTER_CONFIG} whole, and 'cluster_scoped' edits it. Keep one.")
        if options.source is not None:
            problems.check(check_name, options.source, "source")
        if options.source_namespace is not None:
            problems.check(check_namespace, options.source_namespace, "source_namespace")


@dataclass(frozen=True)
class _Request:
    """The task's options, completed from the stored Subscription and the platform."""

    flavor: Flavor
    ref: Ref
    catalog: Ref
    channel: str | None
    version: str | None
    # None before the first run.
    state: OlmState | None
    # Whether a plan waits only because of a manual approval that the task ends.
    ends_pin: bool
    has_new_image: bool = False

    @property
    def stored(self) -> Object | None:
        return self.state.subscription if self.state else None

    @property
    def installed(self) -> str | None:
        return self.state.version if self.state else None

    @property
    def moves(self) -> bool:
        """Whether OLM's latest plan was made for another channel, catalog or approval."""
        now = [dig(self.stored, "spec", key) for key in ("channel", "source", "sourceNamespace")]
        return now != [self.channel, self.catalog.name, self.catalog.namespace] or self.has_new_image or self.ends_pin

    @property
    def needs_catalog(self) -> bool:
        """A task that asks for nothing new does not depend on the catalog."""
        return not self.installed or self.moves or self.version not in (None, self.installed)


def ensure_subscription(session: Session, options: SubscriptionOptions) -> Object:
    deadline = Deadline(options.wait_timeout) if options.wait else None
    if options.state == "absent":
        check_no_extension(session)
        remove_operator(
            session, deadline, namespace=options.operator_namespace, flavor=FLAVORS.get(options.flavor or "")
        )
        return {"resource": None}

    request = _request(session, options)
    namespace = request.ref.namespace or ""
    has_olm = request.stored is not None or _check_olm(session)
    default_namespace = _default_namespace(session, request.flavor)
    changes = _env_changes(session, options, request.flavor)
    _check_stored(session, request)
    if request.stored is None:
        _check_vacant(session, options.namespace or default_namespace, request, changes)
    needs_group = needs_operator_group(session, namespace)
    if needs_group or request.needs_catalog or options.catalog_image:
        # This raises for an edit of the environment that is refused, before those steps write or wait.
        _goal(session, options, request, changes, None).wanted(request.stored)

    request, offer = _read_catalog(session, options, request, deadline) if has_olm else (request, None)
    channel = offer.channel(request.channel) if offer else None
    aim = _aim(options, request, offer, channel)
    if needs_group:
        create_operator_group(session, namespace)
    known = {request.ref: request.stored} if request.stored else None
    change = reconcile(session, _goal(session, options, request, changes, channel), known)
    subscription = change.after or {}
    warn_of_side_effects(session, change, changes)
    if dig(subscription, "spec", "installPlanApproval") != "Manual":
        aim = replace(aim, newest=channel.newest if channel else None)
    elif dig(change.before, "spec", "installPlanApproval") != "Manual":
        _warn_of_neighbours(session, request.ref)

    if request.state:
        advance(session, aim, request.state)
    state = None if session.changes else request.state
    if deadline:
        state = SubscriptionWait(session, request.ref, aim, change.before, state).run(deadline)
    if state is None:
        stored = None if session.check_mode else session.client.get(request.ref)
        state = read_olm_state(session, stored or subscription)
    return {**_result(session, request, aim, state, channel), "default_namespace": default_namespace}


def _request(session: Session, options: SubscriptionOptions) -> _Request:
    try:
        stored = find_subscription(session)
    except Forbidden:
        if not options.operator_namespace:
            raise
        stored = find_subscription(session, options.operator_namespace)
    flavor = flavor_of(stored) if stored else FLAVORS.get(options.flavor or "") or platform_flavor(session)
    if stored:
        ref, spec = SUBSCRIPTION.ref_of(stored), stored["spec"]
        if options.flavor not in (None, flavor.name) or options.operator_namespace not in (None, ref.namespace):
            raise Failure(
                f"{ref} already installs {flavor.package}, and a cluster can have only one Argo CD operator. Omit "
                "'flavor' and 'operator_namespace' to adopt it, or remove it first with 'state: absent'."
            )
    else:
        home = flavor.on_openshift if is_openshift(session) else flavor.elsewhere
        ref = SUBSCRIPTION.ref(flavor.package, options.operator_namespace or home.operator_namespace)
        spec = {"source": home.source, "sourceNamespace": home.source_namespace}
    catalog = CATALOG_SOURCE.ref(options.source or spec["source"], options.source_namespace or spec["sourceNamespace"])
    # A CSV's name has '-' where its version has '+'.
    version = options.version and options.version.lstrip("v").replace("+", "-")
    state = read_olm_state(session, stored) if stored else None
    ends_pin = bool(state and state.proposed and (options.approval or "").lower() == "automatic")
    if ends_pin:
        # One manual Subscription makes every plan of its namespace wait.
        ends_pin = all(item["spec"].get("installPlanApproval") != "Manual" for item in _neighbours(session, ref))
    return _Request(flavor, ref, catalog, options.channel or spec.get("channel"), version, state, ends_pin)


def _neighbours(session: Session, ref: Ref) -> list[Object]:
    return [item for item in session.client.list(SUBSCRIPTION, ref.namespace) if item["metadata"]["name"] != ref.name]


def _check_olm(session: Session) -> bool:
    check_no_extension(session)
    if session.client.serves(SUBSCRIPTION):
        return True
    session.lacks(
        f"{session.client.endpoint} has no Operator Lifecycle Manager",
        "Install OLM, or use 'method: upstream' or gitops.argocd.upstream_install.",
    )
    return False


def _default_namespace(session: Session, flavor: Flavor) -> str:
    if stated_namespace := session.env.get("ARGOCD_NAMESPACE"):
        return stated_namespace
    try:
        found = known_instances(session)
    except Forbidden:
        found = []
    return found[0] if len(found) == 1 else flavor.instance_namespace


def _env_changes(session: Session, options: SubscriptionOptions, flavor: Flavor) -> EnvEdit:
    changes = check_subscription_env(options)
    if not options.cluster_scoped:
        return changes
    # Among several instances this fails, because cluster-wide rights must not go to a guess.
    namespace = find_namespace(session, options.namespace) or flavor.instance_namespace
    return replace(changes, add_namespaces=[*changes.add_namespaces, namespace])


def _check_vacant(session: Session, namespace: str, request: _Request, changes: EnvEdit) -> None:
    """Before OLM takes over the CRDs for an operator whose instance could not be created."""
    subscription = {**request.ref.blank(), "spec": {"name": request.flavor.package}}
    changes.apply(subscription)
    for home in dict.fromkeys([namespace, *([DEFAULT_INSTANCE] if keeps_default_instance(subscription) else [])]):
        if (occupant := find_occupant(session, home)) and not occupant.needs_operator:
            if home == namespace:
                raise second_instance(occupant, "The operator's instance")
            raise Failure(
                f"The namespace '{home}' already has an Argo CD, from {occupant.origin}, and Red Hat's operator would "
                f"add its default instance there. Set {DISABLE_DEFAULT} to true in 'env'."
            )


def _check_stored(session: Session, request: _Request) -> None:
    if request.state is None:
        check_no_leftover(session, request.ref.namespace or "")
    elif request.state.lost_csv:
        raise Failure(f"{request.ref} has no operator. {request.state.lost_csv}.")
    else:
        Aim(request.version).check_no_downgrade(request.state)


def _read_catalog(
    session: Session, options: SubscriptionOptions, request: _Request, deadline: Deadline | None
) -> tuple[_Request, Offer | None]:
    if options.catalog_image:
        stored = session.client.get(request.catalog)
        if request.version and request.stored and dig(stored, "spec", "image") != options.catalog_image:
            # Or OLM would follow the new image past the pin.
            reconcile(session, Resource(request.ref, {"spec": {"installPlanApproval": "Manual"}}))
        wanted_csv = request.version and request.flavor.csv_name(request.version)
        change = ensure_mirror(session, request.catalog, stored, options.catalog_image, wanted_csv, deadline)
        request = replace(request, has_new_image=change.changed)
        # What the package server says now is from the former image.
        if change.changed and (session.check_mode or (change.before and not deadline)):
            return request, None
    return request, read_offer(session, request.catalog, request.flavor, deadline) if request.needs_catalog else None


def _aim(options: SubscriptionOptions, request: _Request, offer: Offer | None, channel: Channel | None) -> Aim:
    """Raises for what OLM would not arrive at."""
    state, installed, version = request.state, request.installed, request.version
    outdated = dig(state.plan, "metadata", "name") if state and request.moves else None
    offered = channel.versions if channel else ()
    aim = Aim(version, offered=offered, outdated_plan=outdated, approve_shared=options.approve_shared)
    if channel and installed and order(channel.newest) < order(installed):
        raise Failure(
            f"The channel '{channel.name}' ends at {channel.newest}, and OLM cannot downgrade {request.ref} from "
            f"{installed}. Choose a later channel."
        )
    if offer and channel and version and version != installed:
        offer.check_version(channel, version)
        if state and installed:
            offer.check_reachable(channel, installed, version, None if aim.is_outdated(state) else state.proposed)
    if state and installed and (overshoot := aim.overshoot(state)):
        raise Failure(f"{request.ref} cannot reach that version. {overshoot}.")
    if state and aim.approves(state):
        aim.check_shared(state)
    return aim


def _goal(
    session: Session, options: SubscriptionOptions, request: _Request, changes: EnvEdit, channel: Channel | None
) -> Resource:
    def adjust(current: Object | None, wanted: Object) -> None:
        spec = wanted["spec"]
        spec.setdefault("source", request.catalog.name)
        spec.setdefault("sourceNamespace", request.catalog.namespace)
        if current is None and channel:
            spec.setdefault("channel", channel.name)
        changes.apply(wanted)
        check_default_instance(session, current, wanted, options.confirm)
        check_sources(session, current, wanted)

    spec = stated(
        name=request.flavor.package,
        channel=options.channel,
        source=options.source,
        sourceNamespace=options.source_namespace,
        installPlanApproval="Manual" if request.version else options.approval and options.approval.capitalize(),
        startingCSV=request.version and request.flavor.csv_name(request.version),
    )
    return Resource(request.ref, {"spec": spec}, adjust=(adjust,))


def _warn_of_neighbours(session: Session, ref: Ref) -> None:
    if others := [item["metadata"]["name"] for item in _neighbours(session, ref)]:
        session.warn(f"Manual approval of {ref} also holds back the upgrades of {listing(others)}, in its namespace.")


def _result(session: Session, request: _Request, aim: Aim, state: OlmState, channel: Channel | None) -> Object:
    version = state.version
    if session.check_mode:
        version = aim.version or aim.newest or version or (channel.newest if channel else None)
    elif state.version:
        warn_of_trouble(session, state.subscription)
    upgrade = state.proposed if state.proposed != version and not aim.is_outdated(state) else None
    if upgrade and state.version and not aim.version:
        session.warn(f"The upgrade of {request.ref} to {upgrade} waits for approval. Setting 'version' approves it.")
    return {
        "resource": state.subscription,
        "flavor": request.flavor.name,
        "operator_namespace": request.ref.namespace,
        "channel": dig(state.subscription, "spec", "channel"),
        "version": version,
        "pending_version": upgrade,
        "cluster_config_namespaces": cluster_config_namespaces(state.subscription),
    }
