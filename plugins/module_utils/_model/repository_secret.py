"""An item of the module `repository` as a Secret."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from .._base.errors import Failure, InvalidInput
from .._base.fields import Object
from .._kube.goals import Resource, Rules
from .._kube.names import check_name, clean_annotations, clean_labels
from .._kube.objects import Ref, decoded, encoded
from .cluster import check_proxy
from .kinds import MANAGED_BY, SECRET_TYPE
from .patterns import clean_url, is_http, is_ssh
from .repository import (
    FALSE,
    REPOSITORY,
    SWITCHES,
    TEMPLATE,
    TRUE,
    Identity,
    check_login,
    credential_data,
    identity,
    identity_of,
    login_in,
    unreadable_keys,
)

Item = Mapping[str, Any]

_SWITCH_OPTIONS = {
    "insecure": "insecure",
    "enable_lfs": "enableLfs",
    "enable_oci": "enableOCI",
    "insecure_oci_force_http": "insecureOCIForceHttp",
    "force_http_basic_auth": "forceHttpBasicAuth",
    "disable_cache_warming": "webhookManifestCacheWarmDisabled",
}
_NOT_FOR_TEMPLATES = ("name", "project", "insecure", "enable_lfs", "depth", "disable_cache_warming")


def secret_type(item: Item) -> str:
    return TEMPLATE if item["template"] else REPOSITORY


def item_identity(item: Item) -> Identity:
    return identity(secret_type(item), clean_url(item["url"]), item["project"])


def repository_label(item: Item) -> str:
    url = clean_url(item["url"])
    if item["template"]:
        return f"{url} (template)"
    return f"{url} (project {item['project']})" if item["project"] else url


def check_repository(item: Item) -> None:
    url = clean_url(item["url"])
    if item["template"] and (extra := [key for key in _NOT_FOR_TEMPLATES if item[key]]):
        raise InvalidInput(f"Argo CD ignores '{extra[0]}' in a template. Remove it, or set it on each repository.")
    if item["project"]:
        check_name(item["project"], "'project'")
    if SECRET_TYPE in {**clean_labels(item["labels"]), **clean_annotations(item["annotations"])}:
        raise InvalidInput(f"'{SECRET_TYPE}' is set by this module. Remove it, and use 'template' to choose.")
    if item["state"] == "absent":
        return
    if isinstance(item["depth"], bool) or not 0 <= (item["depth"] or 0) < 2**63:
        raise InvalidInput("'depth' must be a number of commits, or 0 for all.")
    _check_type(item, url)
    if item["remove_credentials"] and _states_login(item):
        raise InvalidInput("'remove_credentials' and 'credentials' contradict each other. Keep one.")
    if item["credentials"] is not None:
        check_login(item["credentials"], url, _type_of(item, url))
    stated_data(item)


def _states_login(item: Item) -> bool:
    return any(value is not None for value in (item["credentials"] or {}).values())


def _type_of(item: Item, url: str) -> str | None:
    implied = "oci" if url.startswith("oci://") else "helm" if item["enable_oci"] else None
    return str(item["type"]) if item["type"] else implied


def _check_type(item: Item, url: str) -> None:
    repo_type = _type_of(item, url)
    if (repo_type == "oci") != url.startswith("oci://"):
        raise InvalidInput(
            "'type: oci' and a URL with oci:// go together. For Helm charts in a registry, "
            "write the URL without a scheme and set 'enable_oci: true'."
        )
    if item["enable_oci"] and (repo_type != "helm" or "://" in url):
        raise InvalidInput("'enable_oci' is for Helm charts, at a URL without a scheme such as ghcr.io/team/charts.")
    if "://" not in url and not is_ssh(url) and not item["enable_oci"]:
        raise InvalidInput(f"'url' {url!r} has no scheme. Add https://, or 'enable_oci: true' for a Helm registry.")
    if item["insecure_oci_force_http"] and not (repo_type == "oci" or item["enable_oci"]):
        raise InvalidInput("'insecure_oci_force_http' needs a URL with oci://, or 'enable_oci: true'.")


def stated_data(item: Item) -> dict[str, str | None]:
    """The keys that the item decides. Null removes one, since Argo CD cannot parse an empty switch or number."""
    url = clean_url(item["url"])
    data: dict[str, str | None] = {"url": url}
    if repo_type := _type_of(item, url):
        data["type"] = repo_type
    for option, key in (("name", "name"), ("project", "project"), ("repo_no_proxy", "noProxy")):
        if item[option] is not None:
            data[key] = item[option].strip() or None
    if item["repo_proxy"] is not None:
        data["proxy"] = check_proxy(item["repo_proxy"], "'repo_proxy'") if item["repo_proxy"] else None
    if item["depth"] is not None:
        data["depth"] = str(item["depth"]) if item["depth"] else None
    for option, key in _SWITCH_OPTIONS.items():
        if item[option] is not None:
            data[key] = "true" if item[option] else None
    if item["insecure"] is False:
        # The older spelling has the same effect.
        data["insecureIgnoreHostKey"] = None
    if item["credentials"] is not None or item["remove_credentials"]:
        data.update(credential_data(item["credentials"] or {}, item["template"]))
    return data


@dataclass(frozen=True)
class RepositorySecret:
    ref: Ref
    item: Item = field(repr=False)
    rules: Rules = field(default_factory=Rules)

    def wanted(self, current: Object | None) -> Object:
        item = self.item
        if current and identity_of(current, secret_type(item)) != item_identity(item):
            raise Failure(f"{self.ref} exists but is not for {repository_label(item)}. Rename or delete it.")
        if not current:
            _check_prefix(item)
        stored = decoded(current)
        is_blank = item["credentials"] is not None and not _states_login(item)
        if is_blank and login_in(stored) and not item["remove_credentials"]:
            raise Failure(
                f"'credentials' of {repository_label(item)} is empty, as when all its values are omitted, and would "
                "erase the stored login. Check its variables, leave it out, or set 'remove_credentials: true'."
            )
        data = {key: value for key, value in stated_data(item).items() if not _means(key, stored.get(key), value)}
        if not current:
            data.setdefault("type", "git")
        labels = {**clean_labels(item["labels"]), SECRET_TYPE: secret_type(item)}
        annotations = {**({} if current else MANAGED_BY), **clean_annotations(item["annotations"])}
        secret = Resource(self.ref, {"data": encoded(data)}, labels, annotations).wanted(current)
        for key, expected in unreadable_keys(secret).items():
            raise Failure(
                f"Argo CD cannot read {self.ref}: its key '{key}' is not {expected}. "
                "State the option for that key, or remove the key."
            )
        return secret


def _check_prefix(item: Item) -> None:
    """A chart repository may be a bare host, but a Git repository always has a path."""
    url = clean_url(item["url"])
    is_git = (_type_of(item, url) or "git") == "git"
    if item["template"] and is_git and is_http(url) and not urlsplit(url).path and _states_login(item):
        raise InvalidInput(
            f"Argo CD would send the login of the template {url} to any host whose name starts like that one. "
            "End 'url' with '/'."
        )


def _means(key: str, stored: str | None, wanted: str | None) -> bool:
    """Whether another tool's spelling of a value can stay."""
    if key in SWITCHES:
        return stored in (TRUE if wanted else FALSE)
    return key == "type" and wanted == "git" and not stored
