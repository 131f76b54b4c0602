"""Secrets that Argo CD overlooks, accounts, and what it is told to trust."""

from __future__ import annotations

from collections.abc import Iterator

from ...._kube.errors import InvalidInput, suggestion
from ...._kube.kinds import CONFIG_MAP, SECRET
from ...._kube.objects import Object, dig, labels_of
from ...._kube.secrets import decoded
from ...access.passwords import ADMIN_PASSWORD, HAS_BCRYPT, matches, operator_secret
from ...kinds import ARGOCD_SECRET, SECRET_TYPE
from ...repositories.gpg import parse_keys
from ...repositories.known_hosts import parse_entries
from ..expiry import certificate_lifetimes, parse_time
from ..findings import Findings
from ..snapshot import Snapshot
from .lifetimes import check_certificates

_TYPES = ("cluster", "repository", "repo-creds", "repository-write", "repo-write-creds", "scm-creds")
_SERVING = (ARGOCD_SECRET, "argocd-server-tls", "argocd-repo-server-tls", "argocd-dex-server-tls")


def check_secrets(snapshot: Snapshot, found: Findings) -> None:
    for name, secret in (snapshot.secrets or {}).items():
        ref = SECRET.ref_of(secret)
        with found.examining(ref):
            _check_label(found, secret)
            data = decoded(secret) if name in _SERVING or SECRET_TYPE in labels_of(secret) else {}
            check_certificates(snapshot, found, ref, "Its certificate", data.get("tls.crt", ""))
            project = data.get("project") if labels_of(secret).get(SECRET_TYPE) in _TYPES[:2] else None
            if project and snapshot.projects is not None and project not in snapshot.projects:
                found.add("project-missing", ref, f"It belongs to the project {project!r}, which does not exist")
    homes = {app.ref.namespace for app in snapshot.all_applications} - snapshot.instance_homes
    for secret in snapshot.other_secrets:
        if secret["metadata"]["namespace"] in homes and labels_of(secret)[SECRET_TYPE] in _TYPES[:3]:
            found.add("secret-ignored", SECRET.ref_of(secret), "It is beside the Applications, not with the instance")
    if snapshot.secrets and ARGOCD_SECRET in snapshot.secrets:
        with found.examining(SECRET.ref(ARGOCD_SECRET, snapshot.namespace)):
            _check_accounts(snapshot, found, snapshot.secrets)
    _check_trust(snapshot, found)


def _check_label(found: Findings, secret: Object) -> None:
    label, keys = labels_of(secret).get(SECRET_TYPE), set(secret.get("data") or ())
    if label is not None and label not in _TYPES:
        cause = f"Argo CD knows no Secrets of the type '{label}'"
        found.add("secret-ignored", SECRET.ref_of(secret), cause, fix=suggestion(label, _TYPES))
    elif label is None and ({"server", "config"} <= keys or ("url" in keys and keys & {"sshPrivateKey", "type"})):
        kind = "cluster" if "server" in keys else "repository"
        found.add("secret-ignored", SECRET.ref_of(secret), f"It looks like a {kind}, but lacks the label {SECRET_TYPE}")


def _check_accounts(snapshot: Snapshot, found: Findings, secrets: dict[str, Object]) -> None:
    stored = decoded(secrets[ARGOCD_SECRET])
    for key, value in stored.items():
        if key.startswith("accounts.") and key.endswith(".passwordMtime") and not parse_time(value):
            cause = f"'{key}' is not a time like 2030-01-31T12:00:00Z, which breaks every local account"
            found.add("account-invalid", SECRET.ref(ARGOCD_SECRET, snapshot.namespace), cause)
    name, key = "argocd-initial-admin-secret", "password"
    if snapshot.argocd:
        name, key = operator_secret(snapshot.argocd["metadata"]["name"], snapshot.namespace).name, ADMIN_PASSWORD
    text, hashed = decoded(secrets.get(name)).get(key, "").rstrip("\n"), stored.get(ADMIN_PASSWORD)
    if text and hashed and not HAS_BCRYPT:
        found.skip("The admin password", "The Python library 'bcrypt' is not installed.")
    elif text and hashed and not matches(text, hashed):
        found.add("admin-password-stale", SECRET.ref(name, snapshot.namespace))


def _check_trust(snapshot: Snapshot, found: Findings) -> None:
    checks = {
        "argocd-ssh-known-hosts-cm": _host_problems,
        "argocd-tls-certs-cm": _certificate_problems,
        "argocd-gpg-keys-cm": _key_problems,
    }
    for name, problems in checks.items():
        ref = CONFIG_MAP.ref(name, snapshot.namespace)
        with found.examining(ref):
            for cause in problems(snapshot.data(name)):
                found.add("trust-entry-ignored", ref, cause)
    ref = CONFIG_MAP.ref("argocd-tls-certs-cm", snapshot.namespace)
    for host, pem in dig(snapshot.config_maps, ref.name, "data", default={}).items():
        check_certificates(snapshot, found, ref, f"The certificate for {host}", pem, are_alternatives=True)


def _host_problems(data: dict[str, str]) -> Iterator[str]:
    for key in data.keys() - {"ssh_known_hosts"}:
        yield f"Argo CD reads only the key 'ssh_known_hosts', not '{key}'"
    try:
        parse_entries([data.get("ssh_known_hosts", "")])
    except InvalidInput as error:
        yield str(error).partition(". ")[0]


def _certificate_problems(data: dict[str, str]) -> Iterator[str]:
    for host, pem in data.items():
        if host.endswith((".pem", ".crt")):
            yield f"'{host}' is a file's name, but the key must be the repository's host name"
        elif not certificate_lifetimes(pem):
            yield f"'{host}' does not hold whole PEM certificates"


def _key_problems(data: dict[str, str]) -> Iterator[str]:
    for name, text in data.items():
        try:
            key_ids = list(parse_keys(text, f"'{name}'"))
        except InvalidInput as error:
            yield str(error).partition(". ")[0]
            continue
        if key_ids != [name.upper()]:
            yield f"'{name}' must hold exactly the key with that ID, but holds {', '.join(key_ids)}"
