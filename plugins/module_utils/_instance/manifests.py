"""Finding and removing what an upstream install put on a cluster."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from functools import partial

from .._base.errors import Forbidden
from .._base.fields import Object, dig
from .._base.threads import run_all
from .._kube import kinds
from .._kube.kinds import CLUSTER_ROLE, CLUSTER_ROLE_BINDING, ROLE, ROLE_BINDING, SERVICE, SERVICE_ACCOUNT
from .._kube.objects import PREFIX, Kind, Ref, labels_of
from .._kube.reconcile import edit, remove
from .._kube.session import Session
from .._kube.workloads import WORKLOADS
from .._model.kinds import APPLICATION, APPLICATION_SET, PROJECT

INSTALLED = {f"{PREFIX}installed-by": "upstream_install"}
OURS = f"{PREFIX}installed-by=upstream_install"

NETWORK_POLICY = Kind("networking.k8s.io/v1", "NetworkPolicy", "networkpolicies", defaulted=True)
# Applying the manifests again brings these back as they were.
STATELESS = (
    *WORKLOADS,
    Kind("autoscaling/v2", "HorizontalPodAutoscaler", "horizontalpodautoscalers", defaulted=True),
    Kind("policy/v1", "PodDisruptionBudget", "poddisruptionbudgets", defaulted=True),
    SERVICE,
    NETWORK_POLICY,
    ROLE_BINDING,
    ROLE,
    SERVICE_ACCOUNT,
)
# By apiVersion and kind. Others cost a request.
KNOWN_KINDS = {
    (kind.api_version, kind.name): kind
    for kind in (NETWORK_POLICY, APPLICATION, APPLICATION_SET, PROJECT, *vars(kinds).values())
    if isinstance(kind, Kind)
}


def labelled(session: Session, wanted: Iterable[Kind], namespace: str | None, selector: str) -> dict[Ref, Object]:
    """Without those that belong to something other than the instance, which would only create them again."""

    def of_kind(kind: Kind) -> dict[Ref, Object]:
        try:
            found = session.client.list(kind, namespace, selector=selector, metadata_only=kind.namespaced)
        except Forbidden:
            session.warn(f"This user may not list {kind.plural}, so any that Argo CD no longer needs stay.")
            return {}
        return {kind.ref_of(obj): obj for obj in found if not _has_other_owner(obj)}

    return {ref: obj for found in run_all(of_kind, list(wanted)) for ref, obj in found.items()}


def _has_other_owner(obj: Object) -> bool:
    return any(owner["kind"] != "ArgoCD" for owner in dig(obj, "metadata", "ownerReferences", default=[]))


def accounts_of(binding: Object | None) -> list[Object]:
    return [subject for subject in dig(binding, "subjects", default=[]) if subject["kind"] == "ServiceAccount"]


def binds(binding: Object | None, namespace: str) -> bool:
    return any(subject["namespace"] == namespace for subject in accounts_of(binding))


def other_instances_subjects(session: Session, binding: Object, namespace: str) -> list[Object]:
    """An account that does not exist is left out: whoever created it later would get the role."""
    others = [subject for subject in accounts_of(binding) if subject["namespace"] != namespace]
    return [item for item in others if session.client.get(SERVICE_ACCOUNT.ref(item["name"], item["namespace"]))]


def release_cluster_roles(session: Session, namespace: str, selector: str, keep: Collection[Ref] = ()) -> None:
    """Takes the namespace out of its bindings. A binding and its role go when nobody else uses them."""
    found = labelled(session, [CLUSTER_ROLE_BINDING], None, selector)
    for ref, binding in found.items():
        if ref in keep or not binds(binding, namespace):
            continue
        role = CLUSTER_ROLE.ref(binding["roleRef"]["name"])
        # The role goes first, since only the binding leads a later run to it.
        if role not in keep and _without(namespace, binding) is None and _is_spare(session, role, ref, selector):
            remove(session, role)
        edit(session, ref, partial(_without, namespace))


def _without(namespace: str, binding: Object | None) -> Object | None:
    subjects = [subject for subject in dig(binding, "subjects", default=[]) if subject.get("namespace") != namespace]
    return {**binding, "subjects": subjects} if binding and subjects else None


def _is_spare(session: Session, role: Ref, binding: Ref, selector: str) -> bool:
    key, _separator, value = selector.partition("=")
    if labels_of(session.client.get(role)).get(key) != value:
        return False
    for kind in (CLUSTER_ROLE_BINDING, ROLE_BINDING):
        for other in session.client.list(kind):
            uses_it = (other["roleRef"]["kind"], other["roleRef"]["name"]) == ("ClusterRole", role.name)
            if uses_it and kind.ref_of(other) != binding:
                return False
    return True
