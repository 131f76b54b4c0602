"""Repository Secrets, and whether Argo CD has a login and a host key for each repository in use."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from urllib.parse import urlsplit

from ...._kube.errors import Failure, InvalidInput, listing
from ...._kube.kinds import SECRET
from ...._kube.objects import Object
from ...._kube.secrets import decoded
from ...config.checks import LEGACY_REPOSITORIES
from ...pasted import clean_private_key
from ...repositories.known_hosts import knows
from ...repositories.stored import REPOSITORY, SWITCHES, TEMPLATE, TRUE, Identity, identity_of, unreadable_keys
from ...repositories.urls import is_ssh, normal_url
from ..applications import App
from ..findings import Findings
from ..snapshot import Snapshot
from ..tasks import CREDENTIALS, HOST_KEYS, entry_of, operate, task
from .lifetimes import check_certificates

_LOGINS = (
    *("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey"),
    *("gcpServiceAccountKey", "useAzureWorkloadIdentity", "azureServicePrincipalClientSecret"),
)
_KEYS = (
    *("url", "type", "name", "project", "proxy", "noProxy", "depth", "tlsClientCertKey", "githubAppID"),
    *("githubAppInstallationID", "githubAppEnterpriseBaseUrl", *_LOGINS, *SWITCHES),
)
_NOT_IN_TEMPLATES = ("project", "insecure", "insecureIgnoreHostKey", "enableLfs", "depth")
_NOT_IN_VERSION_2 = ("bearerToken", "useAzureWorkloadIdentity", "insecureOCIForceHttp", "depth")
_PRIVATE_KEYS = ("sshPrivateKey", "githubAppPrivateKey", "tlsClientCertKey")
_PEM_START = re.compile(r"^-----BEGIN [A-Z ]+-----\r?\n", re.MULTILINE)
_SOURCE_NUMBER = re.compile(r"for source (\d{1,3}) of")

Stored = dict[Identity, list[Object]]


def check_repositories(snapshot: Snapshot, found: Findings) -> None:
    stored: Stored = defaultdict(list)
    for secret in snapshot.secrets_of_type(REPOSITORY, TEMPLATE):
        with found.examining(SECRET.ref_of(secret)):
            stored[identity_of(secret)].append(secret)
            _check_secret(snapshot, found, secret)
    for secrets in stored.values():
        if len(secrets) > 1 and (url := decoded(secrets[0]).get("url")):
            names = listing(secret["metadata"]["name"] for secret in secrets)
            found.add("repository-duplicate", f"Repository {url}", f"The Secrets {names} all hold it")
    has_legacy = any(map(snapshot.settings.get, LEGACY_REPOSITORIES))
    is_known = snapshot.secrets is not None and not (has_legacy and snapshot.major_version != 3)
    users = _check_use(snapshot, found, dict(stored)) if is_known else {}
    for secret in (secret for secrets in stored.values() for secret in secrets):
        with found.examining(ref := SECRET.ref_of(secret)):
            try:
                for cause in _damaged_logins(decoded(secret)):
                    found.add("repository-login-damaged", ref, cause, apps=users.get(ref.name, ()))
            except Failure as missing_library:
                found.skip(f"The keys of {ref}", missing_library)


def _damaged_logins(data: dict[str, str]) -> Iterator[str]:
    for key in _PRIVATE_KEYS:
        if data.get(key) and (damage := _key_damage(data[key], f"Its key '{key}'")):
            yield damage
    for key in ("username", "password", "bearerToken"):
        # A password of several lines is a JSON key.
        if re.fullmatch(r"[^\r\n]+\r?\n", data.get(key, "")):
            yield f"Its key '{key}' ends in a line break, which Argo CD sends as a part of it"


def _key_damage(text: str, what: str) -> str | None:
    try:
        clean_private_key(text, what)
    except InvalidInput as error:
        return str(error).partition(". ")[0]
    # Argo CD lists branches with Go's library and fetches with OpenSSH, which is stricter about its own format.
    is_openssh = "OPENSSH PRIVATE KEY" in text
    if is_openssh and "\r" in text:
        return f"{what} has CRLF line ends, so OpenSSH cannot load it"
    if not (_PEM_START.match(text) if is_openssh else _PEM_START.search(text)) or "\n-----END" not in text:
        return f"{what} is indented, has lost its line breaks, or does not start at its first line"
    return None


def _check_secret(snapshot: Snapshot, found: Findings, secret: Object) -> None:
    ref, data = SECRET.ref_of(secret), decoded(secret)
    problems = [f"its key '{key}' is not {expected}" for key, expected in unreadable_keys(secret).items()]
    if not data.get("url", "").strip():
        problems.append("it has no 'url'")
    if data.get("type", "") not in ("", "git", "helm", "oci"):
        problems.append("its key 'type' is not git, helm or oci")
    if data.get("type") == "helm" and data.get("enableOCI") in TRUE and "://" in data.get("url", ""):
        problems.append("with 'enableOCI', its 'url' must have no scheme")
    if problems:
        found.add("repository-secret-invalid", ref, f"Argo CD cannot use it: {'; '.join(problems)}")
    for advice in _ignored_keys(snapshot, data, identity_of(secret)[0] == TEMPLATE):
        found.add_advice("repository-field-ignored", ref, advice)
    check_certificates(snapshot, found, ref, "Its client certificate", data.get("tlsClientCertData", ""))


def _ignored_keys(snapshot: Snapshot, data: dict[str, str], is_template: bool) -> Iterator[str]:
    by_folded = {key.lower(): key for key in _KEYS}
    for key, value in data.items():
        if key not in _KEYS and not key.startswith("azure"):
            for match in get_close_matches(key.lower(), by_folded, n=1, cutoff=0.8):
                yield f"Argo CD does not read the key '{key}'. Rename it to '{by_folded[match]}'."
        elif is_template and key in _NOT_IN_TEMPLATES and value not in ("", "false"):
            yield f"A credential template has no '{key}'. Remove it, or set it on each repository."
        elif snapshot.major_version == 2 and key in _NOT_IN_VERSION_2:
            yield f"Argo CD 2 does not read the key '{key}'. Upgrade, or remove it."


def _check_use(snapshot: Snapshot, found: Findings, stored: Stored) -> dict[str, list[App]]:
    """Returns the Applications that log in with each Secret."""
    logins: dict[str, list[App]] = defaultdict(list)
    users: dict[tuple[str, str], list[App]] = defaultdict(list)
    for app in snapshot.applications:
        found.judged(app, "repository-credentials-missing")
        for url in dict.fromkeys(app.urls):
            # Only a repository of its own makes a project's Applications differ from the rest.
            is_scoped = (REPOSITORY, normal_url(url), app.project) in stored
            users[url, app.project if is_scoped else ""].append(app)
    templates = sorted((key for key in stored if key[0] == TEMPLATE and key[1]), key=lambda key: -len(key[1]))
    hosts: dict[str, list[App]] = defaultdict(list)
    for (url, project), apps in users.items():
        with found.examining(f"Repository {url}"):
            own = next(iter(stored.get((REPOSITORY, normal_url(url), project), ())), None)
            shared = next((stored[key][0] for key in templates if normal_url(url).startswith(key[1])), None)
            holder = next((secret for secret in (own, shared) if any(map(decoded(secret).get, _LOGINS))), None)
            _check_login(snapshot, found, (url, project), holder, apps)
            if holder:
                logins[holder["metadata"]["name"]] += apps
            is_insecure = any(decoded(own).get(key) in TRUE for key in ("insecure", "insecureIgnoreHostKey"))
            if is_ssh(url) and not is_insecure:
                hosts[_ssh_host(url)] += apps
    _check_host_keys(snapshot, found, hosts)
    return logins


def _check_login(
    snapshot: Snapshot, found: Findings, repository: tuple[str, str], holder: Object | None, apps: list[App]
) -> None:
    url, project = repository
    refused = [app for app in apps if _was_asked_to_log_in(app, url)]
    if holder is None and (refused or is_ssh(url)):
        finding_id, cause = "repository-credentials-missing", "It wants a login, and no Secret has one for this URL"
    elif holder and refused:
        finding_id, cause = "repository-credentials-refused", f"It refused the login in {SECRET.ref_of(holder)}"
    else:
        return
    credentials = entry_of(CREDENTIALS, url)
    options = {"namespace": snapshot.namespace, "url": url, "project": project or None, "credentials": credentials}
    # A template's login may be right for its other repositories, so the login is stored for this one alone.
    store = task(f"Store the login for {url}", "repository", **options) if credentials else None
    is_git = "://" in url or is_ssh(url)
    tasks = [store, *operate("refresh", snapshot.namespace, refused)] if store and is_git else []
    found.add(finding_id, f"Repository {url}", cause, apps=refused or apps, tasks=tasks)


def _was_asked_to_log_in(app: App, url: str) -> bool:
    for report in app.reports:
        if not report.from_sync and any(item.id.startswith("repository-credentials") for item in report.symptoms):
            number = _SOURCE_NUMBER.search(report.message)
            return url in (app.urls[int(number[1]) - 1 :][:1] if number else app.urls)
    return False


def _ssh_host(url: str) -> str:
    """As known_hosts spells it."""
    if not url.lower().startswith("ssh://"):
        return re.split("[:/]", url.partition("@")[2])[0]
    parts = urlsplit(url)
    return f"[{parts.hostname}]:{parts.port}" if parts.port not in (None, 22) else str(parts.hostname)


def _check_host_keys(snapshot: Snapshot, found: Findings, hosts: dict[str, list[App]]) -> None:
    known = snapshot.data("argocd-ssh-known-hosts-cm").get("ssh_known_hosts", "")
    for host, apps in hosts.items() if snapshot.config_maps is not None else ():
        if not knows(known.lower(), host.lower()) and not knows(known, host):
            keys = entry_of(HOST_KEYS, host)
            tasks = [task(f"Trust {host}", "trust", namespace=snapshot.namespace, ssh_known_hosts=keys)] if keys else []
            cause = "argocd-ssh-known-hosts-cm has no key for it"
            found.add("repository-host-key-unknown", f"Host {host}", cause, apps=apps, tasks=tasks)
