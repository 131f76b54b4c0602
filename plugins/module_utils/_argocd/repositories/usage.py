"""The Applications that would lose their way into a repository."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping

from ..._kube.errors import Failure, Forbidden, listing
from ..._kube.objects import Object, Ref, is_deleting
from ..._kube.session import Session
from ..._operator.argocds import find_argocd
from ..cascade import has_delete_hooks
from ..kinds import APPLICATION, APPLICATION_SET
from ..source_namespaces import list_managed
from .logins import Registry, lost_holders, repositories_of


def check_unused(
    session: Session, namespace: str, before: Registry, after: Registry, leaving: Mapping[Ref, str]
) -> None:
    """`leaving` has a label for each Secret that goes or loses its login without 'allow_in_use'."""
    labels: set[str] = set()
    names: set[str] = set()
    for (url, project), users in _users(session, namespace).items():
        if lost := lost_holders(before, after, url, project) & leaving.keys():
            labels.update(leaving[ref] for ref in lost)
            names.update(users)
    if names:
        raise Failure(
            f"These still use the login or the settings of {listing(sorted(labels))}, and would stop syncing: "
            f"{listing(sorted(names), 20)}. Nothing was changed. Move or delete them first, or set "
            "'allow_in_use: true'.",
            applications=sorted(names),
        )


def _users(session: Session, namespace: str) -> dict[tuple[str, str], list[str]]:
    users = defaultdict(list)
    try:
        argocd = find_argocd(session, namespace)
        for kind, prefix in ((APPLICATION, ""), (APPLICATION_SET, "ApplicationSet ")):
            for metadata, repositories in list_managed(session, kind, namespace, argocd, _needs):
                for repository in repositories:
                    users[repository].append(prefix + kind.ref(*metadata).name_from(namespace))
    except Forbidden as error:
        raise Forbidden(f"{error} It is needed to see what uses a login; 'allow_in_use: true' skips that.") from None
    return users


def _needs(obj: Object) -> tuple[tuple[str, str], list[tuple[str, str]]]:
    # Argo CD renders the source once more to run deletion hooks.
    is_done = is_deleting(obj) and not has_delete_hooks(obj)
    return (obj["metadata"]["name"], obj["metadata"]["namespace"]), [] if is_done else repositories_of(obj)
