"""What is wrong with an item of the module `cluster` on any hub."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..._kube.connection import check_target
from ..._kube.endpoint import server_url
from ..._kube.errors import InvalidInput
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import PREFIX
from ..kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from ..proxies import check_proxy
from .credentials import stated_auth, stated_trust

Item = Mapping[str, Any]

SHORTEST_TTL = 600
LONGEST_TTL = 2**32
_ISSUING = ("service_account", "system_namespace", "token_ttl", "renew_before")


def cluster_label(item: Item) -> str | None:
    """What an item is called in results, before anything is read."""
    target = item["target"] or {}
    context = None if target.get("kubeconfig") else target.get("context")
    return item["name"] or item["server"] or target.get("host") or context


def check_cluster(item: Item) -> None:
    name, target = item["name"], item["target"]
    if name is not None and not (name and name == name.strip() and name.isprintable()):
        raise InvalidInput(f"'name' {name!r} is empty, or has a stray space or control character. Correct it.")
    if name is None and item["server"] is None and target is None:
        raise InvalidInput("Nothing names a cluster. Give 'name', with 'target' or 'server' to register it.")
    server = None if item["server"] is None else server_url(item["server"], "'server'")
    if target is not None:
        check_target(target)
    if name == LOCAL_NAME and server != LOCAL_SERVER and (server or target):
        raise InvalidInput(f"The name '{LOCAL_NAME}' belongs to {LOCAL_SERVER}. Choose another, or set that 'server'.")
    _check_scope(item)
    _check_metadata(item)
    _check_token(item)
    stated_trust(item["credentials"])
    if item["cluster_proxy"]:
        check_proxy(item["cluster_proxy"], "'cluster_proxy'")


def _check_scope(item: Item) -> None:
    for namespace in item["namespaces"] or ():
        if "*" in namespace:
            raise InvalidInput("Argo CD takes no patterns in 'namespaces'. List each one, or write [] for all.")
        check_namespace(namespace, "'namespaces':")
    if item["project"]:
        check_name(item["project"], "'project'")
    if item["shard"] is not None and not -1 <= item["shard"] < 2**31:
        raise InvalidInput("'shard' must be a controller's number, from 0, or -1 to let Argo CD choose.")


def _check_metadata(item: Item) -> None:
    for key in (*clean_labels(item["labels"]), *clean_annotations(item["annotations"])):
        if key == SECRET_TYPE or key.startswith(PREFIX):
            raise InvalidInput(f"'{key}' is set by this module. Remove it from 'labels' and 'annotations'.")


def _check_token(item: Item) -> None:
    given = stated_auth(item["credentials"])
    stated = [key for key in _ISSUING if item[key]] + (["rotate"] if item["rotate"] == "always" else [])
    if stated and item["state"] == "present" and (given or item["target"] is None):
        remedy = "drop the login in 'credentials'" if given else "add 'target'"
        raise InvalidInput(f"'{stated[0]}' is about a token that this task issues. Remove it, or {remedy}.")
    if item["service_account"]:
        check_name(item["service_account"], "'service_account'")
    if item["system_namespace"] is not None:
        check_namespace(item["system_namespace"], "'system_namespace'")
    if item["token_ttl"] and not SHORTEST_TTL <= item["token_ttl"] <= LONGEST_TTL:
        raise InvalidInput(f"'token_ttl' must be from {SHORTEST_TTL} to {LONGEST_TTL} seconds, or 0 for no expiry.")
    if (item["renew_before"] or 0) < 0:
        raise InvalidInput("'renew_before' cannot be negative.")
