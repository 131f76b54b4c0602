"""The module `upstream_install`: Argo CD from its own manifests."""

from __future__ import annotations

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, ClassVar

from ..._base.errors import Failure, Forbidden, deleted_meanwhile, listing
from ..._base.fields import Object, dig
from ..._base.problems import Problems
from ..._instance.discovery import DEFAULT_NAMESPACE, find_namespace
from ..._instance.helm import CHART_LABEL, HelmRelease, is_controller, revision_secrets
from ..._instance.installation import find_occupant, instance_workloads, second_instance
from ..._instance.manifests import INSTALLED, OURS, STATELESS, binds, labelled, release_cluster_roles
from ..._instance.operator.flavors import is_openshift
from ..._kube.kinds import (
    CLUSTER_ROLE_BINDING,
    CONFIG_MAP,
    CRD,
    DEPLOYMENT,
    INGRESS,
    ROLE_BINDING,
    ROUTE,
    SECRET,
    SERVICE,
    STATEFUL_SET,
)
from ..._kube.objects import Kind, Ref, condition, labels_of
from ..._kube.reconcile import ensure_namespace, remove
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_until
from ..._kube.workloads import WORKLOADS, admission_pending, rollout_pending
from ..._model.kinds import APPLICATION, PROJECT
from ..._task.options import Guarded, Namespaced, Waiting, option
from .patches import (
    IngressOptions,
    RouteOptions,
    check_images,
    exposure,
    follow_namespace,
    leave_users_to_openshift,
    override_images,
)
from .server_side_apply import addressed, apply_all, holds_settings, predict
from .sources import (
    COMMIT_SERVER,
    CONTROLLER,
    REDIS_HA,
    SERVER,
    SourceOptions,
    check_sources,
    load_manifests,
    release_urls,
    variant_name,
)
from .upgrade import check_accepted, check_upgrade


@dataclass(frozen=True, kw_only=True, repr=False)
class UpstreamInstallOptions(Guarded, SourceOptions, Waiting, Namespaced):
    accept_changes: list[str] | None = option(
        "Before a change of release, the instance is checked against Argo CD's upgrade notes, and the task fails if "
        "something would break. These are the ids of the findings to go on with."
    )
    images: Object | None = option(
        "Maps an image without its tag, or a prefix such as a registry, to its replacement. The longest match wins.",
        "The tag stays, unless the replacement has a tag or digest. A key that matches no image is an error.",
    )
    route: RouteOptions | None = option(
        "A passthrough Route for the server, on OpenShift. If omitted, an existing one stays."
    )
    ingress: IngressOptions | None = option("An Ingress for the server. If omitted, an existing one stays.")
    prune: bool = option(
        "Whether to remove workloads, Services, NetworkPolicies and RBAC that an earlier run applied and these "
        "manifests lack. CRDs, ConfigMaps and Secrets always stay.",
        default=True,
    )
    wait: bool = option("Whether to wait until every workload has rolled out and the Route is admitted.", default=True)

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("src", "version")]}


def check_upstream_install(options: UpstreamInstallOptions) -> None:
    with Problems() as problems:
        problems.check(check_sources, options)
        problems.check(check_images, options.images or {})
        problems.check(check_accepted, options.accept_changes or ())
        problems.check(exposure, options.route, options.ingress)


def ensure_upstream_install(session: Session, options: UpstreamInstallOptions) -> Object:
    namespace = find_namespace(session, options.namespace) or DEFAULT_NAMESPACE
    occupant = find_occupant(session, namespace)
    if occupant and occupant.method != "upstream":
        raise second_instance(occupant, "An upstream install")
    manifests = _manifests(session, options, namespace)
    if occupant:
        _check_same_controller(session, manifests, namespace)
    _check_kinds(session, manifests)
    changes = predict(session, manifests, namespace)
    _check_not_helms(session, changes)
    changes = [change for change in changes if session.permits(change.ref, change.before, change.after)]
    findings = check_upgrade(session, namespace, changes, options.accept_changes or ())

    deadline = Deadline(options.wait_timeout)
    if changes:
        ensure_namespace(session, namespace)
    for stage in range(4):
        apply_all(session, [change for change in changes if _stage(change) == stage], manifests, namespace)
        if stage == 0:
            _wait_for_crds(session, deadline, [ref for ref in manifests if ref.kind == CRD])
    if options.wait:
        wait_for_rollouts(session, deadline, list(manifests))
    switched_off = [
        kind for kind, given in ((ROUTE, options.route), (INGRESS, options.ingress)) if given and not given.enabled
    ]
    for ref in labelled(session, switched_off, namespace, OURS):
        remove(session, ref)
    if options.prune:
        _prune(session, manifests, namespace)
    return {"namespace": namespace, "host": _host(session, manifests, namespace), "upgrade_findings": findings}


def _stage(change: Change) -> int:
    """CRDs, then what pods need, then the bindings, which need their roles, then the pods."""
    kind = change.ref.kind
    if kind in (ROLE_BINDING, CLUSTER_ROLE_BINDING):
        return 2
    return 0 if kind == CRD else 3 if kind in WORKLOADS else 1


def _check_same_controller(session: Session, manifests: Mapping[Ref, Object], namespace: str) -> None:
    """A chart that Argo CD or kubectl applied is no release, but has names and selectors of its own."""
    for ref, workload in instance_workloads(session, namespace).items():
        labels = labels_of(workload)
        is_other = ref not in manifests or (CHART_LABEL in labels and CHART_LABEL not in labels_of(manifests[ref]))
        if is_controller(workload) and is_other and not INSTALLED.items() <= labels.items():
            origin = f"the chart {labels[CHART_LABEL]}" if CHART_LABEL in labels else "other manifests"
            raise Failure(
                f"The namespace '{namespace}' already has an Argo CD, from {origin}: it runs {ref}. An upstream "
                "install would add a second one on the same settings. Use 'method: existing' for that one, or set "
                "another 'namespace'."
            )


def _check_not_helms(session: Session, changes: list[Change]) -> None:
    """Instances share the CRDs, and may share the names of cluster roles. Those of a removed release are free."""
    owned = {change.ref: release for change in changes if (release := HelmRelease.of(change.before))}
    for release in set(owned.values()):
        with suppress(Forbidden):
            if not revision_secrets(session, release.namespace, release.name):
                continue
        raise Failure(
            f"These manifests would overwrite {listing(ref for ref in owned if owned[ref] == release)}, of {release}. "
            "For a second instance, set 'crds: false' and a namespaced 'variant'."
        )


def _manifests(session: Session, options: UpstreamInstallOptions, namespace: str) -> dict[Ref, Object]:
    objects = load_manifests(session, options.src or _release_urls(session, options, namespace), options)
    if exposure(options.route, options.ingress) and not any(obj["metadata"]["name"] == SERVER for obj in objects):
        raise Failure(
            f"These manifests have no {SERVER} for a Route or an Ingress. Omit both, or set another 'variant'."
        )
    follow_namespace(objects, namespace)
    override_images(objects, options.images or {})
    if is_openshift(session):
        leave_users_to_openshift(objects)
    kept = [obj for obj in objects if options.crds or obj["kind"] != CRD.name]
    return addressed(session, kept + exposure(options.route, options.ingress), namespace)


def _release_urls(session: Session, options: UpstreamInstallOptions, namespace: str) -> list[str]:
    """An upgrade must neither add nor drop a part that the task does not name."""
    variant, hydrator = options.variant, options.hydrator
    deployments = _names(session, DEPLOYMENT, namespace) if variant is None or hydrator is None else set()
    return release_urls(
        options,
        variant or _installed_variant(session, namespace, deployments),
        hydrator=COMMIT_SERVER in deployments if hydrator is None else hydrator,
    )


def _installed_variant(session: Session, namespace: str, deployments: set[str]) -> str:
    workloads = deployments | _names(session, STATEFUL_SET, namespace)
    if CONTROLLER not in workloads:
        return "cluster"
    try:
        cluster_wide = binds(session.client.get(CLUSTER_ROLE_BINDING.ref(CONTROLLER)), namespace)
    except Forbidden:
        cluster_wide = False
    # An install that was cut short may lack the Deployment, but has the Service, which is written earlier.
    has_server = SERVER in workloads or session.client.get(SERVICE.ref(SERVER, namespace)) is not None
    variant = variant_name(ha=REDIS_HA in workloads, namespaced=not cluster_wide, has_server=has_server)
    if not has_server and variant != "core":
        raise Failure(
            f"Argo CD in '{namespace}' has no server, and matches none of upstream's variants. "
            f"Give its manifests as 'src', or set 'variant: {variant}' to add a server."
        )
    return variant


def _names(session: Session, kind: Kind, namespace: str) -> set[str]:
    return {obj["metadata"]["name"] for obj in session.client.list(kind, namespace, metadata_only=True)}


def _check_kinds(session: Session, manifests: Mapping[Ref, Object]) -> None:
    problems = []
    for kind in (APPLICATION, PROJECT):
        if CRD.ref(f"{kind.plural}.{kind.group}") not in manifests and not session.client.serves(kind):
            problems.append("The cluster has no Argo CD CRDs, and this install brings none. Add them to 'src'.")
    if any(ref.kind == ROUTE for ref in manifests) and not session.client.serves(ROUTE):
        problems.append("The cluster has no Routes, which are OpenShift's. Use 'ingress' in place of 'route'.")
    for problem in problems:
        if not session.check_mode:
            raise Failure(problem)
        session.warn(problem)


def _prune(session: Session, manifests: Mapping[Ref, Object], namespace: str) -> None:
    """Removes what an earlier run applied and these manifests lack, unless it may hold data."""
    for ref in labelled(session, STATELESS, namespace, OURS):
        if ref not in manifests:
            remove(session, ref)
    release_cluster_roles(session, namespace, OURS, keep=manifests)
    with_data = labelled(session, (CONFIG_MAP, SECRET), namespace, OURS)
    if kept := [ref for ref in with_data if ref not in manifests and not holds_settings(ref)]:
        session.warn(f"The manifests no longer have {listing(kept)}. They may hold data, so they stay until deleted.")


def _host(session: Session, manifests: Mapping[Ref, Object], namespace: str) -> str | None:
    route = ROUTE.ref(SERVER, namespace)
    if route in manifests:
        host: str | None = dig(session.client.get(route) or manifests[route], "spec", "host")
        return host
    rules = dig(manifests.get(INGRESS.ref(SERVER, namespace)), "spec", "rules", default=[])
    return rules[0].get("host") if rules else None


def _wait_for_crds(session: Session, deadline: Deadline, refs: list[Ref]) -> None:
    left = list(refs)

    def pending() -> str | None:
        left[:] = [ref for ref in left if not condition(session.client.get(ref), "Established")]
        return f"the API server to serve {left[0]}" if left else None

    wait_until(session, deadline, pending)


def wait_for_rollouts(session: Session, deadline: Deadline, refs: list[Ref]) -> None:
    left = [ref for ref in refs if ref.kind in (*WORKLOADS, ROUTE)]

    def pending() -> str | None:
        reasons = {ref: _pending(session, ref, session.client.get(ref)) for ref in left}
        left[:] = [ref for ref, reason in reasons.items() if reason]
        return reasons[left[0]] if left else None

    wait_until(session, deadline, pending)


def _pending(session: Session, ref: Ref, obj: Object | None) -> str | None:
    if obj is None:
        raise deleted_meanwhile(ref)
    return admission_pending(ref, obj) if ref.kind == ROUTE else rollout_pending(session, ref, obj)
