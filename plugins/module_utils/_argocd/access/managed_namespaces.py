"""The operator's label on namespaces. An annotation lists the grants that want it, and it goes with the last."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from ..._kube.errors import Failure, listing
from ..._kube.goals import Edit
from ..._kube.kinds import NAMESPACE, ROLE_BINDING
from ..._kube.objects import PREFIX, Object, Ref, annotations_of, dig, labels_of
from ..._kube.session import Session
from ..._kube.waiting import Deadline
from ..._operator.kinds import ARGOCD
from ..._operator.waiting import as_found, wait_for_operator
from ..kinds import PART_OF_SELECTOR
from ..shapes import maps_at

MANAGED_BY = "argocd.argoproj.io/managed-by"
GRANTS = f"{PREFIX}managed-by-grants"


def label_edits(session: Session, instance: str, grant: str, wanted: Sequence[str], named: Sequence[str]) -> list[Edit]:
    """Labels `wanted` and releases the grant's others. Those in `named` also lose a label that no grant set."""
    labelled = session.client.list(NAMESPACE, selector=f"{MANAGED_BY}={instance}", metadata_only=True)
    released = [
        name
        for obj in labelled
        if (name := obj["metadata"]["name"]) not in wanted and (grant in _grants(obj) or name in named)
    ]
    return [
        *(Edit(NAMESPACE.ref(name), partial(_claimed, name, instance, grant)) for name in dict.fromkeys(wanted)),
        *(Edit(NAMESPACE.ref(name), partial(_released, instance, grant)) for name in released),
    ]


def _grants(namespace: Object) -> set[str]:
    return set(annotations_of(namespace).get(GRANTS, "").split(",")) - {""}


def _claimed(name: str, instance: str, grant: str, current: Object | None) -> Object:
    namespace = current or NAMESPACE.ref(name).blank()
    manager = labels_of(namespace).get(MANAGED_BY)
    if manager and manager != instance:
        raise Failure(
            f"The namespace '{name}' is managed by the Argo CD instance in '{manager}', and can have only one. "
            f"Release it there first, or grant rights with 'rules' and 'namespaces'."
        )
    # A label that someone else set stays theirs.
    if not manager or _grants(namespace):
        grants = {grant, *(_grants(namespace) if manager else ())}
        namespace["metadata"].setdefault("labels", {})[MANAGED_BY] = instance
        namespace["metadata"].setdefault("annotations", {})[GRANTS] = ",".join(sorted(grants))
    return namespace


def _released(instance: str, grant: str, namespace: Object | None) -> Object | None:
    if namespace is None or labels_of(namespace).get(MANAGED_BY) != instance:
        return namespace
    if others := _grants(namespace) - {grant}:
        namespace["metadata"]["annotations"][GRANTS] = ",".join(sorted(others))
    else:
        dig(namespace, "metadata", "annotations", default={}).pop(GRANTS, None)
        del namespace["metadata"]["labels"][MANAGED_BY]
    return namespace


def wait_managed(session: Session, deadline: Deadline, argocd: Object, account: Ref, namespaces: Sequence[str]) -> None:
    """Until the operator has bound the controller in each."""
    ref = ARGOCD.ref_of(argocd)
    left = list(namespaces)

    def is_bound(namespace: str) -> bool:
        bindings = session.client.list(ROLE_BINDING, namespace, selector=PART_OF_SELECTOR)
        subjects = [subject for binding in bindings for subject in maps_at(binding, "subjects")]
        return any((item["name"], item.get("namespace")) == (account.name, account.namespace) for item in subjects)

    def pending(current: Object) -> str | None:
        left[:] = [namespace for namespace in left if not is_bound(namespace)]
        return f"the operator to give the controller of {ref} its role in {listing(left)}" if left else None

    wait_for_operator(session, deadline, as_found(argocd), pending)
