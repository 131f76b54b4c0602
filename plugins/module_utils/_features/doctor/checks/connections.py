"""Cluster and repository Secrets, and whether each Application's destination and source lead to one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from difflib import get_close_matches
from urllib.parse import urlsplit

from ...._base.errors import Failure, InvalidInput, listing, nearest
from ...._base.fields import Object, dig
from ...._base.keys import certificate_lifetimes, clean_private_key, token_lifetime
from ...._kube.kinds import SECRET
from ...._kube.objects import decoded
from ...._model.cluster import MANAGER, TLS, Cluster, check_proxy, tls_text
from ...._model.kinds import LOCAL_SERVER
from ...._model.patterns import is_ssh, normal_url
from ...._model.repository import REPOSITORY, SWITCHES, TEMPLATE, TRUE, Identity, identity_of, unreadable_keys
from ...._model.settings import LEGACY_REPOSITORIES
from ...._model.trust import knows
from ..application import Examined
from ..findings import Findings
from ..fixes import CREDENTIALS, HOST_KEYS, Tasks, edit_cluster, entry_of, operate, register_again, task
from ..live_state import LiveState, cluster_label
from ..reviews import Reviews

_CLUSTER_KEYS = ("name", "server", "namespaces", "clusterResources", "project", "shard", "config")
_CLUSTER_LOGINS = ("awsAuthConfig", "execProviderConfig", "bearerToken", "username")
_DESTINATION_IDS = ("destination-unknown", "destination-disabled", "cluster-name-duplicate", "cluster-tls-conflict")

_REPOSITORY_LOGINS = (
    *("username", "password", "bearerToken", "sshPrivateKey", "tlsClientCertData", "githubAppPrivateKey"),
    *("gcpServiceAccountKey", "useAzureWorkloadIdentity", "azureServicePrincipalClientSecret"),
)
_REPOSITORY_KEYS = (
    *("url", "type", "name", "project", "proxy", "noProxy", "depth", "tlsClientCertKey", "githubAppID"),
    *("githubAppInstallationID", "githubAppEnterpriseBaseUrl", *_REPOSITORY_LOGINS, *SWITCHES),
)
_NOT_IN_TEMPLATES = ("project", "insecure", "insecureIgnoreHostKey", "enableLfs", "depth")
_NOT_IN_VERSION_2 = ("bearerToken", "useAzureWorkloadIdentity", "insecureOCIForceHttp", "depth")
_PRIVATE_KEYS = ("sshPrivateKey", "githubAppPrivateKey", "tlsClientCertKey")
_PEM_START = re.compile(r"^-----BEGIN [A-Z ]+-----\r?\n", re.MULTILINE)
_SOURCE_NUMBER = re.compile(r"for source (\d{1,3}) of")

Stored = dict[Identity, list[Object]]


def check_clusters(live: LiveState, found: Findings, reviews: Reviews) -> None:
    for cluster in live.clusters or ():
        if cluster.secret_name and not _is_switched_off(cluster):
            ref = SECRET.ref(cluster.secret_name, live.namespace)
            with found.examining(ref):
                if problem := _unusable(live, cluster):
                    apps = [] if cluster.hidden else live.applications_on(cluster)
                    found.add("cluster-secret-invalid", ref, f"Argo CD cannot use it: {problem}", apps=apps)
                    continue
                for cause in _ignored_fields(live, cluster):
                    found.add_advice("cluster-field-ignored", ref, cause)
                _check_credentials(live, found, cluster, reviews)
    for server, clusters in live.by_server.items():
        if len(clusters) > 1:
            cause = f"The Secrets {listing(one.secret_name for one in clusters)} all register it, and any one may win"
            found.add("cluster-server-duplicate", f"Cluster {server}", cause, apps=live.applications_on(clusters[0]))
    _check_destinations(live, found)


def _is_switched_off(cluster: Cluster) -> bool:
    return "inClusterEnabled" in (cluster.hidden or "")


def _unusable(live: LiveState, cluster: Cluster) -> str | None:
    if cluster.hidden:
        return cluster.hidden
    if any(character.isspace() for character in cluster.server):
        return "'server' holds a space or a line break"
    config = live.config_of(cluster)
    for key in ("caData", "certData"):
        if cluster.server != LOCAL_SERVER and (pem := tls_text(config, key)) and not certificate_lifetimes(pem):
            return f"'{key}' is not a PEM certificate in base64"
    try:
        check_proxy(config.get("proxyUrl") or "http://none", "'proxyUrl'")
    except InvalidInput:
        return "'proxyUrl' is not an http, https or socks5 URL"
    return None


def _ignored_fields(live: LiveState, cluster: Cluster) -> Iterator[str]:
    data, config = decoded(dig(live.secrets, cluster.secret_name or "")), live.config_of(cluster)
    for key in data:
        if key not in _CLUSTER_KEYS and (match := nearest(key, _CLUSTER_KEYS)) and match not in data:
            yield f"Argo CD does not read the key '{key}'. Rename it to '{match}'."
    if data.get("clusterResources", "") not in ("", "true", "false"):
        yield "'clusterResources' counts only as exactly 'true'. Write it in lower case, without a line end."
    if data.get("shard") and cluster.shard is None:
        yield "'shard' is not a whole number. Give a controller's number, or remove the key."
    if cluster.name != cluster.name.strip():
        yield "'name' has a space or a line break at one end, which is part of the name. Remove it."
    if len(logins := [key for key in _CLUSTER_LOGINS if config.get(key)]) > 1:
        yield f"'config' has {listing(logins)}, and Argo CD uses only the first. Keep one."
    if cluster.server == LOCAL_SERVER and any(dig(config, TLS, key) for key in ("caData", "certData")):
        yield f"For {LOCAL_SERVER}, Argo CD ignores '{TLS}'. Remove it."


def _check_credentials(live: LiveState, found: Findings, cluster: Cluster, reviews: Reviews) -> None:
    subject, apps, config = cluster_label(cluster), live.applications_on(cluster), live.config_of(cluster)
    claims = live.claims_on(cluster)
    renewal: Tasks = []
    if claims.account == MANAGER and not live.is_hub(cluster):
        renewal = [register_again(f"Issue a new token for {cluster.name}", live, cluster, rotate="always")]
    lifetime = token_lifetime(claims.issued, claims.expires)
    found.check_token(subject, "Its token", lifetime, apps=apps, tasks=renewal)
    if cluster.server != LOCAL_SERVER:
        found.check_certificates(subject, "Its client certificate", tls_text(config, "certData"))
        found.check_certificates(subject, "Its CA", tls_text(config, "caData"), are_alternatives=True)
        if dig(config, TLS, "insecure") and dig(config, TLS, "caData"):
            title, credentials = f"Verify {cluster.name} with its CA", {"validate_certs": True}
            tasks = [edit_cluster(title, live, cluster, credentials=credentials)]
            found.add("cluster-tls-conflict", subject, apps=apps, tasks=tasks)
    review = reviews.get(cluster.server) if cluster is live.by_server[cluster.server][0] else None
    if review and review.is_refused and not (lifetime and lifetime.end <= live.now):
        cause = f"{cluster.server} does not accept the stored credentials"
        found.add("cluster-credentials-refused", subject, cause, apps=apps, tasks=renewal)
    found.judged(apps if review else (), "cluster-credentials-refused")


def _check_destinations(live: LiveState, found: Findings) -> None:
    if live.clusters is None:
        return
    found.judged(live.applications, *_DESTINATION_IDS)
    lost: dict[str, list[Examined]] = defaultdict(list)
    by_name: dict[str, list[Examined]] = defaultdict(list)
    for app in live.applications:
        if bool(app.server) == bool(app.cluster_name) or live.destination(app):
            continue
        is_ambiguous = bool(app.cluster_name) and app.cluster_name in live.by_name
        (by_name if is_ambiguous else lost)[app.server or app.cluster_name].append(app)
    for name, clusters in live.by_name.items():
        if name and len(clusters) > 1 and (name in by_name or len({one.server for one in clusters}) > 1):
            cause = f"The name stands for {listing(one.server for one in clusters)}, so no Application can use it"
            found.add("cluster-name-duplicate", f"Cluster {name}", cause, apps=by_name.get(name, ()))
    similar = {_loosely(key): cluster for cluster in live.clusters for key in (cluster.name, cluster.server)}
    for destination, apps in lost.items():
        _report_lost(found, destination, similar.get(_loosely(destination)), apps)


def _loosely(text: str) -> str:
    return re.sub(r"^https://|(:443)?/*$", "", text.strip().lower())


def _report_lost(found: Findings, destination: str, similar: Cluster | None, apps: list[Examined]) -> None:
    subject = f"Cluster {destination}"
    if similar and _is_switched_off(similar):
        found.add("destination-disabled", subject, apps=apps)
        return
    cause = f"No cluster is registered with this {'address' if apps[0].server else 'name'}"
    if similar and similar.hidden:
        cause += f". The Secret {similar.secret_name} would be it, but {similar.hidden}"
    elif similar:
        cause += f". The nearest is {similar.name!r} at {similar.server}"
    found.add("destination-unknown", subject, cause, apps=apps)


def check_repositories(live: LiveState, found: Findings) -> None:
    stored: Stored = defaultdict(list)
    for secret in live.secrets_of_type(REPOSITORY, TEMPLATE):
        with found.examining(SECRET.ref_of(secret)):
            stored[identity_of(secret)].append(secret)
            _check_secret(live, found, secret)
    for secrets in stored.values():
        if len(secrets) > 1 and (url := decoded(secrets[0]).get("url")):
            names = listing(secret["metadata"]["name"] for secret in secrets)
            found.add("repository-duplicate", f"Repository {url}", f"The Secrets {names} all hold it")
    has_legacy = any(map(live.settings.get, LEGACY_REPOSITORIES))
    is_known = live.secrets is not None and not (has_legacy and live.major_version != 3)
    users = _check_use(live, found, dict(stored)) if is_known else {}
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


def _check_secret(live: LiveState, found: Findings, secret: Object) -> None:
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
    for advice in _ignored_keys(live, data, identity_of(secret)[0] == TEMPLATE):
        found.add_advice("repository-field-ignored", ref, advice)
    found.check_certificates(ref, "Its client certificate", data.get("tlsClientCertData", ""))


def _ignored_keys(live: LiveState, data: dict[str, str], is_template: bool) -> Iterator[str]:
    by_folded = {key.lower(): key for key in _REPOSITORY_KEYS}
    for key, value in data.items():
        if key not in _REPOSITORY_KEYS and not key.startswith("azure"):
            for match in get_close_matches(key.lower(), by_folded, n=1, cutoff=0.8):
                yield f"Argo CD does not read the key '{key}'. Rename it to '{by_folded[match]}'."
        elif is_template and key in _NOT_IN_TEMPLATES and value not in ("", "false"):
            yield f"A credential template has no '{key}'. Remove it, or set it on each repository."
        elif live.major_version == 2 and key in _NOT_IN_VERSION_2:
            yield f"Argo CD 2 does not read the key '{key}'. Upgrade, or remove it."


def _check_use(live: LiveState, found: Findings, stored: Stored) -> dict[str, list[Examined]]:
    """Returns the Applications that log in with each Secret."""
    found.judged(live.applications, "repository-credentials-missing")
    logins: dict[str, list[Examined]] = defaultdict(list)
    users: dict[tuple[str, str], list[Examined]] = defaultdict(list)
    for app in live.applications:
        for url in dict.fromkeys(app.urls):
            # Only a repository of its own makes a project's Applications differ from the rest.
            is_scoped = (REPOSITORY, normal_url(url), app.project) in stored
            users[url, app.project if is_scoped else ""].append(app)
    templates = sorted((key for key in stored if key[0] == TEMPLATE and key[1]), key=lambda key: -len(key[1]))
    hosts: dict[str, list[Examined]] = defaultdict(list)
    for (url, project), apps in users.items():
        with found.examining(f"Repository {url}"):
            own = next(iter(stored.get((REPOSITORY, normal_url(url), project), ())), None)
            shared = next((stored[key][0] for key in templates if normal_url(url).startswith(key[1])), None)
            holder = next(
                (secret for secret in (own, shared) if any(map(decoded(secret).get, _REPOSITORY_LOGINS))), None
            )
            _check_login(live, found, (url, project), holder, apps)
            if holder:
                logins[holder["metadata"]["name"]] += apps
            is_insecure = any(decoded(own).get(key) in TRUE for key in ("insecure", "insecureIgnoreHostKey"))
            if is_ssh(url) and not is_insecure:
                hosts[_ssh_host(url)] += apps
    _check_host_keys(live, found, hosts)
    return logins


def _check_login(
    live: LiveState, found: Findings, repository: tuple[str, str], holder: Object | None, apps: list[Examined]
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
    options = {"namespace": live.namespace, "url": url, "project": project or None, "credentials": credentials}
    # A template's login may be right for its other repositories, so the login is stored for this one alone.
    store = task(f"Store the login for {url}", "repository", **options) if credentials else None
    is_git = "://" in url or is_ssh(url)
    tasks = [store, *operate("refresh", live.namespace, refused)] if store and is_git else []
    found.add(finding_id, f"Repository {url}", cause, apps=refused or apps, tasks=tasks)


def _was_asked_to_log_in(app: Examined, url: str) -> bool:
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


def _check_host_keys(live: LiveState, found: Findings, hosts: dict[str, list[Examined]]) -> None:
    known = live.data("argocd-ssh-known-hosts-cm").get("ssh_known_hosts", "")
    for host, apps in hosts.items() if live.config_maps is not None else ():
        if not knows(known.lower(), host.lower()) and not knows(known, host):
            keys = entry_of(HOST_KEYS, host)
            tasks = [task(f"Trust {host}", "trust", namespace=live.namespace, ssh_known_hosts=keys)] if keys else []
            cause = "argocd-ssh-known-hosts-cm has no key for it"
            found.add("repository-host-key-unknown", f"Host {host}", cause, apps=apps, tasks=tasks)
