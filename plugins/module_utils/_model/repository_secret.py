"""The options of a repository or a credential template, and the Secret that they make."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import urlsplit

from .._base.errors import Failure, InvalidInput
from .._base.fields import Object
from .._base.problems import Problems
from .._kube.goals import Resource, Rules
from .._kube.names import check_name, clean_annotations, clean_labels
from .._kube.objects import Ref, decoded, encoded
from .._task.options import Guarded, Labelled, Namespaced, Stateful, option, spec_of
from .cluster import check_proxy
from .kinds import MANAGED_BY, SECRET_TYPE
from .patterns import clean_url, is_http, is_ssh
from .repository import (
    FALSE,
    REPOSITORY,
    SWITCHES,
    TEMPLATE,
    TRUE,
    CredentialsOptions,
    Identity,
    LoginOptions,
    check_login,
    credential_data,
    identity,
    identity_of,
    login_in,
    unreadable_keys,
)

_TEXT_OPTIONS = {"name": "name", "project": "project", "repo_no_proxy": "noProxy"}
_SWITCH_OPTIONS = {
    "insecure": "insecure",
    "enable_lfs": "enableLfs",
    "enable_oci": "enableOCI",
    "insecure_oci_force_http": "insecureOCIForceHttp",
    "force_http_basic_auth": "forceHttpBasicAuth",
    "disable_cache_warming": "webhookManifestCacheWarmDisabled",
}
_NOT_FOR_TEMPLATES = ("name", "project", "insecure", "enable_lfs", "depth", "disable_cache_warming")


@dataclass(frozen=True, kw_only=True, repr=False)
class RepositoryOptions(Guarded, Labelled, Stateful, Namespaced):
    url: str = option(
        "The repository's URL, or a template's prefix. Required, here or in each item of O(each).", required=True
    )
    name: str | None = option("A name to show, by which Helm charts can also refer to it. Empty text removes it.")
    type: Literal["git", "helm", "oci"] | None = option(
        "The kind of repository. A new one is V(git), unless O(enable_oci) or a URL with C(oci://) says otherwise.",
        "V(oci) needs Argo CD 3.1.",
    )
    project: str | None = option(
        "The AppProject that alone may use it. One URL can be there once for each project, and once for all."
    )
    template: bool = option(
        "Whether these are credentials for every repository whose URL starts with O(url) and that has none.",
        default=False,
    )
    credentials: CredentialsOptions | None = option(
        "One login, and optionally a client certificate. They replace the stored ones whole.",
        "If every value is V(null), the stored ones stay. C({}), which is what Ansible leaves of values that are all "
        "C(omit), fails where it would erase them.",
        "Keys and certificates are PEM text.",
    )
    remove_credentials: bool = option(
        "Remove the stored login and client certificate, and keep the repository.", default=False
    )
    allow_in_use: bool = option(
        "Remove the repository, the template or the login although Applications or Git generators use it.",
        "Not needed if another Secret gives them the same login.",
        default=False,
    )
    repo_proxy: str | None = option("The proxy through which Argo CD reaches the repository. Empty text removes it.")
    repo_no_proxy: str | None = option(
        "Hosts that Argo CD reaches without that proxy, joined by commas. Empty text removes them."
    )
    insecure: bool | None = option("Accept any TLS certificate or SSH host key. Prefer M(gitops.argocd.trust).")
    enable_lfs: bool | None = option("Fetch files kept in Git LFS.")
    enable_oci: bool | None = option("The Helm charts are in an OCI registry. O(url) then has no scheme.")
    insecure_oci_force_http: bool | None = option("Reach the registry without TLS. Argo CD 2.14 ignores it.")
    force_http_basic_auth: bool | None = option("Send the password at once, without negotiating.")
    depth: int | None = option("How many commits to fetch, or V(0) for all. Argo CD 2.14 ignores it.")
    disable_cache_warming: bool | None = option(
        "Do not fill the manifest cache when a webhook arrives. Argo CD 2.14 ignores it."
    )


def repository_with(login: LoginOptions, url: str, project: str | None, is_chart: bool) -> RepositoryOptions:
    """The repository of an Application's source. Charts at a URL without a scheme are in a registry."""
    return RepositoryOptions(
        url=url,
        project=project,
        type="helm" if is_chart else None,
        enable_oci=is_chart and "://" not in url,
        credentials=CredentialsOptions(**vars(login)),
    )


def secret_type(item: RepositoryOptions) -> str:
    return TEMPLATE if item.template else REPOSITORY


def item_identity(item: RepositoryOptions) -> Identity:
    return identity(secret_type(item), clean_url(item.url), item.project)


def repository_label(item: RepositoryOptions) -> str:
    url = clean_url(item.url)
    if item.template:
        return f"{url} (template)"
    return f"{url} (project {item.project})" if item.project else url


def check_repository(item: RepositoryOptions) -> None:
    with Problems() as problems:
        url = problems.check(clean_url, item.url)
        if item.template and (extra := [key for key in _NOT_FOR_TEMPLATES if getattr(item, key)]):
            problems.add(f"Argo CD ignores '{extra[0]}' in a template. Remove it, or set it on each repository.")
        if item.project:
            problems.check(check_name, item.project, "'project'")
        problems.check(clean_labels, item.labels)
        problems.check(clean_annotations, item.annotations)
        if SECRET_TYPE in {**(item.labels or {}), **(item.annotations or {})}:
            problems.add(f"'{SECRET_TYPE}' is set by this module. Remove it, and use 'template' to choose.")
        if item.state == "absent":
            return
        if isinstance(item.depth, bool) or not 0 <= (item.depth or 0) < 2**63:
            problems.add("'depth' must be a number of commits, or 0 for all.")
        if item.remove_credentials and _states_login(item):
            problems.add("'remove_credentials' and 'credentials' contradict each other. Keep one.")
        if url is None:
            return
        problems.check(_check_type, item, url)
        if item.credentials is not None:
            check_login(item.credentials, url, _type_of(item, url))
        stated_data(item)


def _states_login(item: RepositoryOptions) -> bool:
    return any(value is not None for value in vars(item.credentials or CredentialsOptions()).values())


def _type_of(item: RepositoryOptions, url: str) -> str | None:
    implied = "oci" if url.startswith("oci://") else "helm" if item.enable_oci else None
    return item.type or implied


def _check_type(item: RepositoryOptions, url: str) -> None:
    repo_type = _type_of(item, url)
    if (repo_type == "oci") != url.startswith("oci://"):
        raise InvalidInput(
            "'type: oci' and a URL with oci:// go together. For Helm charts in a registry, "
            "write the URL without a scheme and set 'enable_oci: true'."
        )
    if item.enable_oci and (repo_type != "helm" or "://" in url):
        raise InvalidInput("'enable_oci' is for Helm charts, at a URL without a scheme such as ghcr.io/team/charts.")
    if "://" not in url and not is_ssh(url) and not item.enable_oci:
        raise InvalidInput(f"'url' {url!r} has no scheme. Add https://, or 'enable_oci: true' for a Helm registry.")
    if item.insecure_oci_force_http and not (repo_type == "oci" or item.enable_oci):
        raise InvalidInput("'insecure_oci_force_http' needs a URL with oci://, or 'enable_oci: true'.")


def stated_data(item: RepositoryOptions) -> dict[str, str | None]:
    """The keys that the item decides. Null removes one, since Argo CD cannot parse an empty switch or number."""
    url = clean_url(item.url)
    data: dict[str, str | None] = {"url": url}
    if repo_type := _type_of(item, url):
        data["type"] = repo_type
    for name, key in _TEXT_OPTIONS.items():
        if getattr(item, name) is not None:
            data[key] = getattr(item, name).strip() or None
    if item.repo_proxy is not None:
        data["proxy"] = check_proxy(item.repo_proxy, "'repo_proxy'") if item.repo_proxy else None
    if item.depth is not None:
        data["depth"] = str(item.depth) if item.depth else None
    for name, key in _SWITCH_OPTIONS.items():
        if getattr(item, name) is not None:
            data[key] = "true" if getattr(item, name) else None
    if item.insecure is False:
        # The older spelling has the same effect.
        data["insecureIgnoreHostKey"] = None
    if item.credentials is not None or item.remove_credentials:
        data.update(credential_data(item.credentials or CredentialsOptions(), item.template))
    return data


def repository_item(secret: Object) -> Object:
    """The options that state a stored Secret, without its login, labels and annotations."""
    data, is_template = decoded(secret), identity_of(secret)[0] == TEMPLATE
    depth = data.get("depth", "")
    item = {
        "template": is_template,
        "type": data.get("type") != "git" and data.get("type"),
        **{name: data.get(key) for name, key in _TEXT_OPTIONS.items()},
        "repo_proxy": data.get("proxy"),
        **{name: data.get(key) in TRUE for name, key in _SWITCH_OPTIONS.items()},
        "depth": depth.isdecimal() and int(depth),
    }
    if item["type"] and item["type"] not in spec_of(RepositoryOptions)["type"]["choices"]:
        raise InvalidInput("Argo CD does not know its 'type'.")
    ignored = _NOT_FOR_TEMPLATES if is_template else ()
    return {"url": data.get("url", ""), **{key: value for key, value in item.items() if value and key not in ignored}}


@dataclass(frozen=True)
class RepositorySecret:
    ref: Ref
    item: RepositoryOptions = field(repr=False)
    rules: Rules = field(default_factory=Rules)

    def wanted(self, current: Object | None) -> Object:
        item = self.item
        if current and identity_of(current, secret_type(item)) != item_identity(item):
            raise Failure(f"{self.ref} exists but is not for {repository_label(item)}. Rename or delete it.")
        if not current:
            _check_prefix(item)
        stored = decoded(current)
        is_blank = item.credentials is not None and not _states_login(item)
        if is_blank and login_in(stored) and not item.remove_credentials:
            raise Failure(
                f"'credentials' of {repository_label(item)} is empty, as when all its values are omitted, and would "
                "erase the stored login. Check its variables, leave it out, or set 'remove_credentials: true'."
            )
        data = {key: value for key, value in stated_data(item).items() if not _means(key, stored.get(key), value)}
        if not current:
            data.setdefault("type", "git")
        labels = {**clean_labels(item.labels), SECRET_TYPE: secret_type(item)}
        annotations = {**({} if current else MANAGED_BY), **clean_annotations(item.annotations)}
        secret = Resource(self.ref, {"data": encoded(data)}, labels, annotations).wanted(current)
        for key, expected in unreadable_keys(secret).items():
            raise Failure(
                f"Argo CD cannot read {self.ref}: its key '{key}' is not {expected}. "
                "State the option for that key, or remove the key."
            )
        return secret


def _check_prefix(item: RepositoryOptions) -> None:
    """A chart repository may be a bare host, but a Git repository always has a path."""
    url = clean_url(item.url)
    is_git = (_type_of(item, url) or "git") == "git"
    if item.template and is_git and is_http(url) and not urlsplit(url).path and _states_login(item):
        raise InvalidInput(
            f"Argo CD would send the login of the template {url} to any host whose name starts like that one. "
            "End 'url' with '/'."
        )


def _means(key: str, stored: str | None, wanted: str | None) -> bool:
    """Whether another tool's spelling of a value can stay."""
    if key in SWITCHES:
        return stored in (TRUE if wanted else FALSE)
    return key == "type" and wanted == "git" and not stored
