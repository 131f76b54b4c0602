"""Cluster Secrets, and whether each Application's destination leads to one."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator

from ...._kube.errors import InvalidInput, listing, nearest
from ...._kube.kinds import SECRET
from ...._kube.objects import Object, dig
from ...._kube.secrets import decoded
from ...clusters.account import MANAGER
from ...clusters.config import TLS
from ...clusters.registry import Cluster
from ...kinds import LOCAL_SERVER
from ...proxies import check_proxy
from ..applications import App
from ..expiry import certificate_lifetimes, token_lifetime
from ..findings import Findings
from ..grants import claims_on, edit_cluster, register_again
from ..reviews import Reviews, tls_text
from ..snapshot import Snapshot, cluster_label
from .lifetimes import check_certificates, check_token

_KEYS = ("name", "server", "namespaces", "clusterResources", "project", "shard", "config")
_LOGINS = ("awsAuthConfig", "execProviderConfig", "bearerToken", "username")
_DESTINATION_IDS = ("destination-unknown", "destination-disabled", "cluster-name-duplicate", "cluster-tls-conflict")


def check_clusters(snapshot: Snapshot, found: Findings, reviews: Reviews) -> None:
    for cluster in snapshot.clusters or ():
        if cluster.secret_name and not _is_switched_off(cluster):
            ref = SECRET.ref(cluster.secret_name, snapshot.namespace)
            with found.examining(ref):
                if problem := _unusable(snapshot, cluster):
                    apps = [] if cluster.hidden else snapshot.applications_on(cluster)
                    found.add("cluster-secret-invalid", ref, f"Argo CD cannot use it: {problem}", apps=apps)
                    continue
                for cause in _ignored_fields(snapshot, cluster):
                    found.add_advice("cluster-field-ignored", ref, cause)
                _check_credentials(snapshot, found, cluster, reviews)
    for server, clusters in snapshot.by_server.items():
        if len(clusters) > 1:
            cause = f"The Secrets {listing(one.secret_name for one in clusters)} all register it, and any one may win"
            found.add(
                "cluster-server-duplicate", f"Cluster {server}", cause, apps=snapshot.applications_on(clusters[0])
            )
    _check_destinations(snapshot, found)


def _is_switched_off(cluster: Cluster) -> bool:
    return "inClusterEnabled" in (cluster.hidden or "")


def _unusable(snapshot: Snapshot, cluster: Cluster) -> str | None:
    if cluster.hidden:
        return cluster.hidden
    if any(character.isspace() for character in cluster.server):
        return "'server' holds a space or a line break"
    config = snapshot.config_of(cluster)
    for key in ("caData", "certData"):
        if cluster.server != LOCAL_SERVER and (pem := tls_text(config, key)) and not certificate_lifetimes(pem):
            return f"'{key}' is not a PEM certificate in base64"
    try:
        check_proxy(config.get("proxyUrl") or "http://none", "'proxyUrl'")
    except InvalidInput:
        return "'proxyUrl' is not an http, https or socks5 URL"
    return None


def _ignored_fields(snapshot: Snapshot, cluster: Cluster) -> Iterator[str]:
    data, config = decoded(dig(snapshot.secrets, cluster.secret_name or "")), snapshot.config_of(cluster)
    for key in data:
        if key not in _KEYS and (match := nearest(key, _KEYS)) and match not in data:
            yield f"Argo CD does not read the key '{key}'. Rename it to '{match}'."
    if data.get("clusterResources", "") not in ("", "true", "false"):
        yield "'clusterResources' counts only as exactly 'true'. Write it in lower case, without a line end."
    if data.get("shard") and cluster.shard is None:
        yield "'shard' is not a whole number. Give a controller's number, or remove the key."
    if cluster.name != cluster.name.strip():
        yield "'name' has a space or a line break at one end, which is part of the name. Remove it."
    if len(logins := [key for key in _LOGINS if config.get(key)]) > 1:
        yield f"'config' has {listing(logins)}, and Argo CD uses only the first. Keep one."
    if cluster.server == LOCAL_SERVER and any(dig(config, TLS, key) for key in ("caData", "certData")):
        yield f"For {LOCAL_SERVER}, Argo CD ignores '{TLS}'. Remove it."


def _check_credentials(snapshot: Snapshot, found: Findings, cluster: Cluster, reviews: Reviews) -> None:
    subject, apps, config = cluster_label(cluster), snapshot.applications_on(cluster), snapshot.config_of(cluster)
    claims = claims_on(snapshot, cluster)
    renewal: list[Object | None] = []
    if claims.account == MANAGER and not snapshot.is_hub(cluster):
        renewal = [register_again(f"Issue a new token for {cluster.name}", snapshot, cluster, rotate="always")]
    lifetime = token_lifetime(claims.issued, claims.expires)
    check_token(snapshot, found, subject, "Its token", lifetime, apps=apps, tasks=renewal)
    if cluster.server != LOCAL_SERVER:
        check_certificates(snapshot, found, subject, "Its client certificate", tls_text(config, "certData"))
        check_certificates(snapshot, found, subject, "Its CA", tls_text(config, "caData"), are_alternatives=True)
        if dig(config, TLS, "insecure") and dig(config, TLS, "caData"):
            title, credentials = f"Verify {cluster.name} with its CA", {"validate_certs": True}
            tasks = [edit_cluster(title, snapshot, cluster, credentials=credentials)]
            found.add("cluster-tls-conflict", subject, apps=apps, tasks=tasks)
    review = reviews.get(cluster.server) if cluster is snapshot.by_server[cluster.server][0] else None
    if review and review.is_refused and not (lifetime and lifetime.end <= snapshot.now):
        cause = f"{cluster.server} does not accept the stored credentials"
        found.add("cluster-credentials-refused", subject, cause, apps=apps, tasks=renewal)
    for app in apps if review else ():
        found.judged(app, "cluster-credentials-refused")


def _check_destinations(snapshot: Snapshot, found: Findings) -> None:
    if snapshot.clusters is None:
        return
    lost: dict[str, list[App]] = defaultdict(list)
    by_name: dict[str, list[App]] = defaultdict(list)
    for app in snapshot.applications:
        found.judged(app, *_DESTINATION_IDS)
        if bool(app.server) == bool(app.cluster_name) or snapshot.destination(app):
            continue
        is_ambiguous = bool(app.cluster_name) and app.cluster_name in snapshot.by_name
        (by_name if is_ambiguous else lost)[app.server or app.cluster_name].append(app)
    for name, clusters in snapshot.by_name.items():
        if name and len(clusters) > 1 and (name in by_name or len({one.server for one in clusters}) > 1):
            cause = f"The name stands for {listing(one.server for one in clusters)}, so no Application can use it"
            found.add("cluster-name-duplicate", f"Cluster {name}", cause, apps=by_name.get(name, ()))
    similar = {_loosely(key): cluster for cluster in snapshot.clusters for key in (cluster.name, cluster.server)}
    for destination, apps in lost.items():
        _report_lost(found, destination, similar.get(_loosely(destination)), apps)


def _loosely(text: str) -> str:
    return re.sub(r"^https://|(:443)?/*$", "", text.strip().lower())


def _report_lost(found: Findings, destination: str, similar: Cluster | None, apps: list[App]) -> None:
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
