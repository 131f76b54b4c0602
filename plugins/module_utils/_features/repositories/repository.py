"""The module `repository`: any number of items from one listing."""

from __future__ import annotations

from collections import defaultdict

from ..._base.errors import Failure, Forbidden, InvalidInput, listing
from ..._base.fields import Object
from ..._instance.discovery import instance_namespace
from ..._instance.installation import find_installation
from ..._instance.registry import repository_secrets
from ..._instance.source_namespaces import list_managed
from ..._instance.version import controller_version
from ..._kube.batch import reconcile_all
from ..._kube.goals import Goal, absent
from ..._kube.kinds import SECRET
from ..._kube.objects import Ref, decoded, is_deleting
from ..._kube.session import Session
from ..._model.application import has_delete_hooks
from ..._model.kinds import APPLICATION, APPLICATION_SET, fnv32
from ..._model.patterns import clean_url
from ..._model.repository import (
    LOGIN_SINCE,
    LOGINS,
    Identity,
    Repositories,
    credential_data,
    identity_of,
    login_in,
    lost_secrets,
    repositories_of,
)
from ..._model.repository_secret import (
    RepositoryOptions,
    RepositorySecret,
    item_identity,
    repository_label,
)

_Key = tuple[str, Identity]


def ensure_repositories(session: Session, items: list[RepositoryOptions]) -> list[Object]:
    by_key = _distinct(session, items)
    known: dict[Ref, Object] = {}
    refs: dict[_Key, list[Ref]] = defaultdict(list)
    for namespace in sorted({namespace for namespace, _identity in by_key}):
        for secret in repository_secrets(session, namespace):
            known[SECRET.ref_of(secret)] = secret
            refs[namespace, identity_of(secret)].append(SECRET.ref_of(secret))

    taken = set(known)
    writes: list[Goal] = []
    removals: list[Goal] = []
    # The Secrets that go or lose their login, and that nothing may be using.
    leaving: dict[Ref, str] = {}
    for key, item in by_key.items():
        session.ignore_owners(refs[key] if item.ignore_owner else ())
        leaving |= {ref: repository_label(item) for ref in refs[key] if _must_be_unused(item, known[ref])}
        if item.state == "absent":
            removals += [absent(ref) for ref in refs[key]]
            continue
        refs[key] = refs[key] or [_free_ref(item, key[0], taken)]
        writes += [RepositorySecret(ref, item) for ref in refs[key]]
        _check_login_is_read(session, item, refs[key][0], known)
        _warn(session, item, refs[key], known)
    if leaving:
        _check_unused(session, leaving, known, [*writes, *removals])
    change_set = reconcile_all(session, writes, removals, known=known)
    change_set.raise_errors()

    results = []
    for key in by_key:
        changes = [change_set.changes[ref] for ref in refs[key]]
        changed = any(change.changed for change in changes)
        results.append({"changed": changed, "resource": changes[0].after if changes else None})
    return results


def _must_be_unused(item: RepositoryOptions, secret: Object) -> bool:
    loses_login = item.remove_credentials and bool(login_in(decoded(secret)))
    return (item.state == "absent" or loses_login) and not item.allow_in_use


def _check_unused(session: Session, leaving: dict[Ref, str], known: dict[Ref, Object], goals: list[Goal]) -> None:
    planned = {**known, **{goal.ref: goal.wanted(known.get(goal.ref)) for goal in goals}}
    for namespace in sorted({ref.namespace or "" for ref in leaving}):
        before, after = (
            Repositories({ref: secret for ref, secret in secrets.items() if secret and ref.namespace == namespace})
            for secrets in (known, planned)
        )
        labels: set[str] = set()
        names: set[str] = set()
        for (url, project), users in _users(session, namespace).items():
            if lost := lost_secrets(before, after, url, project) & leaving.keys():
                labels.update(leaving[ref] for ref in lost)
                names.update(users)
        if names:
            raise Failure(
                f"These still use the login or the settings of {listing(sorted(labels))}, and would stop syncing: "
                f"{listing(sorted(names), 20)}. Nothing was changed. Move or delete them first, or set "
                "'allow_in_use: true'.",
                application_names=sorted(names),
            )


def _distinct(session: Session, items: list[RepositoryOptions]) -> dict[_Key, RepositoryOptions]:
    by_key: dict[_Key, RepositoryOptions] = {}
    for item in items:
        first = by_key.setdefault((instance_namespace(session, item), item_identity(item)), item)
        if first is not item:
            raise InvalidInput(
                f"{repository_label(first)} and {repository_label(item)} are the same to Argo CD. Keep one of them."
            )
    return by_key


def _free_ref(item: RepositoryOptions, namespace: str, taken: set[Ref]) -> Ref:
    """The CLI's name. Its hash is short, so two URLs can meet."""
    prefix = "creds" if item.template else "repo"
    name = f"{prefix}-{fnv32(clean_url(item.url) + (item.project or ''))}"
    while (ref := SECRET.ref(name, namespace)) in taken:
        name += "-x"
    taken.add(ref)
    return ref


def _check_login_is_read(session: Session, item: RepositoryOptions, ref: Ref, known: dict[Ref, Object]) -> None:
    """One that Argo CD ignores would replace one that works. An unchanged login costs no request."""
    for option, since in LOGIN_SINCE.items():
        if not (item.credentials and getattr(item.credentials, option)):
            continue
        if login_in(decoded(known.get(ref))) == login_in(credential_data(item.credentials, item.template)):
            continue
        running = controller_version(session, ref.namespace or "")
        if running and running < since:
            raise Failure(
                f"{repository_label(item)}: Argo CD {running[0]}.{running[1]} would ignore 'credentials.{option}', "
                f"which needs {since[0]}.{since[1]}. Upgrade it, or give another login."
            )


def _warn(session: Session, item: RepositoryOptions, refs: list[Ref], known: dict[Ref, Object]) -> None:
    label, credentials = repository_label(item), item.credentials
    if len(refs) > 1:
        names = listing(ref.name for ref in refs)
        session.warn(f"The Secrets {names} all hold {label}. All are kept up to date; delete all but one.")
    if not credentials:
        return
    if credentials.password and credentials.password.strip("\r\n") != credentials.password.strip():
        session.warn(f"The password for {label} starts or ends with a space, and is stored with it.")
    is_git = (item.type or decoded(known.get(refs[0])).get("type") or "git") == "git"
    alone = credentials.tls_client_cert and not any(getattr(credentials, login) for login in LOGINS)
    if alone and is_git and not item.enable_oci and not label.startswith("oci://"):
        session.warn(f"Argo CD sends a client certificate to Git only beside a login. Add one for {label}.")


def _users(session: Session, namespace: str) -> dict[tuple[str, str], list[str]]:
    users = defaultdict(list)
    try:
        installation = find_installation(session, namespace)
        for kind, prefix in ((APPLICATION, ""), (APPLICATION_SET, "ApplicationSet ")):
            for metadata, repositories in list_managed(session, kind, installation, _needs):
                for repository in repositories:
                    users[repository].append(prefix + kind.ref(*metadata).name_from(namespace))
    except Forbidden as error:
        raise Forbidden(f"{error} It is needed to see what uses a login; 'allow_in_use: true' skips that.") from None
    return users


def _needs(obj: Object) -> tuple[tuple[str, str], list[tuple[str, str]]]:
    # Argo CD renders the source once more to run deletion hooks.
    is_done = is_deleting(obj) and not has_delete_hooks(obj)
    return (obj["metadata"]["name"], obj["metadata"]["namespace"]), [] if is_done else repositories_of(obj)
