"""Which namespace holds the instance, and which ArgoCD resource manages it."""

from __future__ import annotations

from contextlib import suppress

from .._base.errors import Failure, Forbidden, listing, suggestion
from .._base.fields import Object
from .._kube.kinds import CONFIG_MAP, NAMESPACE
from .._kube.names import check_namespace
from .._kube.session import Session
from .._model.kinds import APPLICATION, ARGOCD, SETTINGS_MAP
from .._task.options import Namespaced, Stateful

DEFAULT_NAMESPACE = "argocd"
_INSTALL_ADVICE = "Install one with the role gitops.argocd.install, or check 'namespace'."


def instance_namespaces(session: Session) -> list[str]:
    """Every namespace with an ArgoCD resource or an argocd-cm."""
    try:
        found = session.client.list(ARGOCD, metadata_only=True)
        found += session.client.list(CONFIG_MAP, name=SETTINGS_MAP, metadata_only=True)
    except Forbidden:
        raise Forbidden(
            f"This user may not search {session.client.endpoint} for Argo CD. Set 'namespace' or ARGOCD_NAMESPACE."
        ) from None
    return sorted({obj["metadata"]["namespace"] for obj in found})


def find_namespace(session: Session, stated: str | None) -> str | None:
    """The stated namespace, else ARGOCD_NAMESPACE, else the cluster's only instance. None if it has none."""
    if stated:
        return stated
    if from_env := session.env.get("ARGOCD_NAMESPACE"):
        return check_namespace(from_env, "ARGOCD_NAMESPACE")
    found = known_instances(session)
    if len(found) > 1:
        raise Failure(
            f"{session.client.endpoint} has Argo CD in several namespaces: {listing(found)}. Set 'namespace'."
        )
    return found[0] if found else None


def instance_namespace(session: Session, options: Namespaced, instance: str | None = None) -> str:
    """As `find_namespace`, but only a removal or check mode gets by without an instance."""
    is_removal = isinstance(options, Stateful) and options.state == "absent"
    if namespace := find_namespace(session, options.namespace):
        is_stated = options.namespace or session.env.get("ARGOCD_NAMESPACE")
        # A task that names its ArgoCD resource looks for that itself, and may prepare for one that is still to come.
        if is_stated and not is_removal and not instance:
            expect_instance(session, namespace)
        return namespace
    if not is_removal:
        problem = f"{session.client.endpoint} has no Argo CD instance"
        if not session.check_mode:
            raise Failure(f"{problem}. Install one with the role gitops.argocd.install, or check the context.")
        session.warn(f"{problem} yet. This prediction assumes one in the namespace '{DEFAULT_NAMESPACE}'.")
    return DEFAULT_NAMESPACE


def expect_instance(session: Session, namespace: str) -> None:
    """Makes the task's first write fail if the namespace has no Argo CD. Check mode only warns."""

    def check() -> None:
        if not session.once((_may_have_instance, namespace), lambda: _may_have_instance(session, namespace)):
            report_missing(session, namespace)

    session.before_writing((expect_instance, namespace), check)


def note_instance(session: Session, namespace: str) -> None:
    """The task has seen Argo CD there, which spares `expect_instance` its request."""
    session.once((_may_have_instance, namespace), lambda: True)


def require_instance(session: Session, namespace: str, advice: str = _INSTALL_ADVICE) -> None:
    """For a namespace without an ArgoCD resource. Check mode only warns."""
    if session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)) is None:
        report_missing(session, namespace, advice)


def _may_have_instance(session: Session, namespace: str) -> bool:
    try:
        if session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace)):
            return True
    except Forbidden:
        # A team may be allowed to write its Applications and nothing else.
        return True
    with suppress(Forbidden):
        return bool(session.client.list(ARGOCD, namespace, metadata_only=True))
    return False


def report_missing(session: Session, namespace: str, advice: str = _INSTALL_ADVICE) -> None:
    found, is_misplaced = session.once((_surroundings, namespace), lambda: _surroundings(session, namespace))
    session.lacks(f"The namespace '{namespace}' has no Argo CD instance", f"{found} {advice}")
    if is_misplaced:
        session.warn(found)


def _surroundings(session: Session, namespace: str) -> tuple[str, bool]:
    """Sentences on what the cluster has instead, and whether that includes an instance."""
    client, facts = session.client, []
    others: list[str] = []
    with suppress(Forbidden):
        if client.get(NAMESPACE.ref(namespace)) is None:
            facts.append(f"The namespace '{namespace}' does not exist.")
    with suppress(Forbidden):
        others = [name for name in known_instances(session) if name != namespace]
    if others:
        facts.append(f"On {client.endpoint}, Argo CD is in {listing(others)}.")
        facts.append("'namespace' is Argo CD's own, and an Application deploys to its 'dest_namespace'.")
    elif client.serves(APPLICATION):
        facts.append(f"The cluster is {client.endpoint}.")
    else:
        facts.append(f"{client.endpoint} has none of Argo CD's CRDs.")
    return " ".join(facts), bool(others)


def known_instances(session: Session) -> list[str]:
    """Their namespaces, as they were when the task first asked."""
    return session.once(instance_namespaces, lambda: instance_namespaces(session))


def find_argocd(session: Session, namespace: str, name: str | None = None) -> Object | None:
    """None where no operator manages Argo CD, as in an upstream install."""
    found = {obj["metadata"]["name"]: obj for obj in session.client.list(ARGOCD, namespace)}
    if name and found and name not in found:
        raise Failure(f"{ARGOCD.ref(name, namespace)} does not exist. {suggestion(name, found)}")
    if not name and len(found) > 1:
        raise Failure(
            f"The namespace '{namespace}' holds several ArgoCD resources ({listing(found)}), which overwrite each "
            "other's settings. Delete all but one."
        )
    return found.get(name) if name else next(iter(found.values()), None)
