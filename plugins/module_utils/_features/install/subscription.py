"""The module subscription: all checks, then the writes, then the wait."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from typing import Any, Literal

from ..._base.errors import Failure, Forbidden, InvalidInput, listing
from ..._base.fields import Object, dig, stated
from ..._instance.discovery import find_namespace, instance_namespaces
from ..._instance.olm.catalog import (
    Channel,
    check_no_leftover,
    create_operator_group,
    ensure_mirror,
    needs_operator_group,
    read_offer,
)
from ..._instance.olm.environment import CLUSTER_CONFIG, EnvEdit, cluster_config_namespaces
from ..._instance.olm.install_plans import Aim, Installation, Standing, approve, read_standing
from ..._instance.operator.flavors import (
    FLAVORS,
    Flavor,
    find_subscription,
    flavor_of,
    is_openshift,
    order,
    platform_flavor,
)
from ..._instance.operator.removal import check_default_instance_spared, remove_operator
from ..._kube.goals import Resource
from ..._kube.names import check_name, check_namespace
from ..._kube.objects import Params, Ref
from ..._kube.reconcile import reconcile
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_until
from ..._model.kinds import CATALOG_SOURCE, SUBSCRIPTION
from ..._task.options import Namespaced, Stateful, Waiting, option
from .subscription_env import check_env_options, warn_of_side_effects, warn_of_trouble

_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.\w]+)?")


@dataclass(frozen=True, kw_only=True, repr=False)
class SubscriptionOptions(Waiting, Stateful, Namespaced):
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
        "no later one. Lowering it fails."
    )
    approval: Literal["automatic", "manual", "Automatic", "Manual"] | None = option(
        "Whether OLM upgrades by itself. With V(manual), the task approves only the first installation."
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
    env: Object | None = option(
        "Variables for the operator. A value is text, a map with C(valueFrom), or V(null) to remove the variable. "
        "Those not named stay."
    )
    cluster_config_namespaces: list[str] | None = option(
        "Namespaces whose instances get cluster-wide rights. They are added to those that already do."
    )
    cluster_scoped: bool = option(
        "Adds O(namespace), or else RV(default_namespace), to O(cluster_config_namespaces).",
        "V(false) takes nothing away; M(gitops.argocd.subscription_env) does.",
        default=False,
    )
    confirm: str | None = option(
        "Must be V(openshift-gitops) for C(DISABLE_DEFAULT_ARGOCD_INSTANCE) to delete that instance."
    )
    wait: bool = option(
        "Wait until the operator runs in the wanted version with the wanted variables, and its CRDs are served.",
        "Without waiting, the task approves only a plan that is already there.",
        default=True,
    )


def check_subscription(params: Params) -> None:
    check_env_options({**params, "state": "present"})
    version = params["version"]
    if version is not None and not _VERSION.fullmatch(version):
        raise InvalidInput(f"version {version!r} is not a whole version. Write it like '1.20.1'.")
    if version and (params["approval"] or "").lower() == "automatic":
        raise InvalidInput("'version' pins the operator, which needs manual approval. Remove 'approval' or 'version'.")
    if params["catalog_image"] and not params["source"]:
        raise InvalidInput("'catalog_image' needs 'source', the name for the new CatalogSource.")
    if params["cluster_scoped"] and CLUSTER_CONFIG in (params["env"] or {}):
        raise InvalidInput(f"'env' sets {CLUSTER_CONFIG} whole, and 'cluster_scoped' edits it. Keep one.")
    if params["source"] is not None:
        check_name(params["source"], "source")
    if params["source_namespace"] is not None:
        check_namespace(params["source_namespace"], "source_namespace")


@dataclass(frozen=True)
class _Request:
    """The task's options, completed from the stored Subscription and the platform."""

    flavor: Flavor
    ref: Ref
    catalog: Ref
    channel: str | None
    version: str | None
    # None before the first run.
    standing: Standing | None

    @property
    def stored(self) -> Object | None:
        return self.standing.subscription if self.standing else None

    @property
    def installed(self) -> str | None:
        return self.standing.version if self.standing else None

    @property
    def moves(self) -> bool:
        """Whether the Subscription gets another channel or catalog, which makes its latest plan stale."""
        now = [dig(self.stored, "spec", key) for key in ("channel", "source", "sourceNamespace")]
        return now != [self.channel, self.catalog.name, self.catalog.namespace]


def ensure_subscription(session: Session, params: Params) -> dict[str, Any]:
    deadline = Deadline(params["wait_timeout"]) if params["wait"] else None
    if params["state"] == "absent":
        remove_operator(session, deadline, namespace=params["operator_namespace"], flavor=FLAVORS.get(params["flavor"]))
        return {"resource": None}

    session.client.remember_reads()
    request = _request(session, params)
    namespace = request.ref.namespace or ""
    has_olm = request.stored is not None or _check_olm(session)
    default_namespace = _default_namespace(session, request.flavor)
    changes = _env_changes(session, params, request.flavor)
    aim = Aim(request.version, approve_shared=params["approve_shared"])
    _check_before_writing(session, request, aim)
    needs_group = needs_operator_group(session, namespace)
    # This raises for an edit of the environment that is refused.
    _goal(session, params, request, changes, None).wanted(request.stored)

    channel = _channel(session, params, request, deadline) if has_olm else None
    if needs_group:
        create_operator_group(session, namespace)
    change = reconcile(session, _goal(session, params, request, changes, channel))
    subscription = change.after or {}
    warn_of_side_effects(session, change, changes)
    if dig(subscription, "spec", "installPlanApproval") != "Manual":
        aim = replace(aim, newest=channel.newest if channel else None)
    elif dig(change.before, "spec", "installPlanApproval") != "Manual":
        _warn_of_neighbours(session, request.ref)

    if request.standing and not request.moves:
        approve(session, aim, request.standing)
    if deadline:
        wait_until(session, deadline, Installation(session, request.ref, aim, change.before).pending)
    if not session.check_mode:
        subscription = session.client.get(request.ref) or subscription
    result = _result(session, request, aim, read_standing(session, subscription), channel)
    return {**result, "default_namespace": default_namespace}


def _request(session: Session, params: Params) -> _Request:
    try:
        stored = find_subscription(session)
    except Forbidden:
        if not params["operator_namespace"]:
            raise
        stored = find_subscription(session, params["operator_namespace"])
    flavor = flavor_of(stored) if stored else FLAVORS.get(params["flavor"]) or platform_flavor(session)
    if stored:
        ref, spec = SUBSCRIPTION.ref_of(stored), stored["spec"]
        if params["flavor"] not in (None, flavor.name) or params["operator_namespace"] not in (None, ref.namespace):
            raise Failure(
                f"{ref} already installs {flavor.package}, and a cluster can have only one Argo CD operator. Omit "
                "'flavor' and 'operator_namespace' to adopt it, or remove it first with 'state: absent'."
            )
    else:
        home = flavor.on_openshift if is_openshift(session) else flavor.elsewhere
        ref = SUBSCRIPTION.ref(flavor.package, params["operator_namespace"] or home.operator_namespace)
        spec = {"source": home.source, "sourceNamespace": home.source_namespace}
    catalog = CATALOG_SOURCE.ref(
        params["source"] or spec["source"], params["source_namespace"] or spec["sourceNamespace"]
    )
    # A CSV's name has '-' where its version has '+'.
    version = params["version"] and params["version"].lstrip("v").replace("+", "-")
    standing = read_standing(session, stored) if stored else None
    return _Request(flavor, ref, catalog, params["channel"] or spec.get("channel"), version, standing)


def _check_olm(session: Session) -> bool:
    if session.client.serves(SUBSCRIPTION):
        return True
    session.lacks(
        f"{session.client.endpoint} has no Operator Lifecycle Manager",
        "Install OLM, or use 'method: upstream' or gitops.argocd.upstream_install.",
    )
    return False


def _default_namespace(session: Session, flavor: Flavor) -> str:
    try:
        found = (
            [session.env["ARGOCD_NAMESPACE"]] if session.env.get("ARGOCD_NAMESPACE") else instance_namespaces(session)
        )
    except Forbidden:
        found = []
    return found[0] if len(found) == 1 else flavor.instance_namespace


def _env_changes(session: Session, params: Params, flavor: Flavor) -> EnvEdit:
    changes = check_env_options(params)
    if not params["cluster_scoped"]:
        return changes
    # Among several instances this fails, because cluster-wide rights must not go to a guess.
    namespace = find_namespace(session, params["namespace"]) or flavor.instance_namespace
    return replace(changes, add_namespaces=[*changes.add_namespaces, namespace])


def _check_before_writing(session: Session, request: _Request, aim: Aim) -> None:
    standing = request.standing
    if standing is None:
        check_no_leftover(session, request.ref.namespace or "")
        return
    aim.check_no_downgrade(standing)
    if request.moves:
        return
    if standing.version and (overshoot := aim.overshoot(standing)):
        raise Failure(f"{request.ref} cannot reach that version. {overshoot}.")
    if aim.approves(standing):
        aim.check_shared(standing)


def _channel(session: Session, params: Params, request: _Request, deadline: Deadline | None) -> Channel | None:
    """The channel as the catalog has it. A task that asks for nothing new does not depend on the catalog."""
    is_new = bool(params["catalog_image"]) and ensure_mirror(session, request.catalog, params["catalog_image"])
    if request.installed and not request.moves and request.version in (None, request.installed):
        return None
    offer = read_offer(session, request.catalog, request.flavor, deadline, is_new=is_new)
    if offer is None:
        return None
    channel = offer.channel(request.channel)
    if request.installed and order(channel.newest) < order(request.installed):
        raise Failure(
            f"The channel '{channel.name}' ends at {channel.newest}, and OLM cannot downgrade {request.ref} from "
            f"{request.installed}. Choose a later channel."
        )
    if request.version not in (None, request.installed):
        offer.check_version(channel, request.version or "")
    return channel


def _goal(session: Session, params: Params, request: _Request, changes: EnvEdit, channel: Channel | None) -> Resource:
    def adjust(current: Object | None, wanted: Object) -> None:
        spec = wanted["spec"]
        spec.setdefault("source", request.catalog.name)
        spec.setdefault("sourceNamespace", request.catalog.namespace)
        if current is None and channel:
            spec.setdefault("channel", channel.name)
        changes.apply(wanted)
        check_default_instance_spared(session, current, wanted, params["confirm"])

    spec = stated(
        name=request.flavor.package,
        channel=params["channel"],
        source=params["source"],
        sourceNamespace=params["source_namespace"],
        installPlanApproval="Manual" if request.version else params["approval"] and params["approval"].capitalize(),
        startingCSV=request.version and request.flavor.csv_name(request.version),
    )
    return Resource(request.ref, {"spec": spec}, adjust=(adjust,))


def _warn_of_neighbours(session: Session, ref: Ref) -> None:
    here = session.client.list(SUBSCRIPTION, ref.namespace, metadata_only=True)
    if others := [item["metadata"]["name"] for item in here if item["metadata"]["name"] != ref.name]:
        session.warn(f"Manual approval of {ref} also holds back the upgrades of {listing(others)}, in its namespace.")


def _result(session: Session, request: _Request, aim: Aim, standing: Standing, channel: Channel | None) -> Object:
    version = standing.version
    if session.check_mode:
        version = aim.version or aim.newest or version or (channel.newest if channel else None)
    elif standing.version:
        warn_of_trouble(session, standing.subscription)
    upgrade = standing.proposed if standing.proposed != version else None
    if upgrade and standing.version and not aim.version:
        session.warn(f"The upgrade of {request.ref} to {upgrade} waits for approval. Setting 'version' approves it.")
    return {
        "resource": standing.subscription,
        "flavor": request.flavor.name,
        "operator_namespace": request.ref.namespace,
        "channel": dig(standing.subscription, "spec", "channel"),
        "version": version,
        "pending_version": upgrade,
        "cluster_config_namespaces": cluster_config_namespaces(standing.subscription),
    }
