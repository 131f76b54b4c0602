"""Repository and credential template Secrets, and whose login Argo CD uses for a repository."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from .._base.errors import InvalidInput, listing
from .._base.fields import Object, dig
from .._base.keys import check_key_pair, clean_certificates, clean_private_key, clean_token, visible
from .._kube.objects import Ref, decoded, labels_of
from .._task.options import Options, option
from .application import sources_of
from .kinds import SECRET_TYPE
from .patterns import is_http, is_ssh, normal_url

REPOSITORY = "repository"
TEMPLATE = "repo-creds"

TRUE = ("1", "t", "T", "true", "TRUE", "True")
FALSE = ("0", "f", "F", "false", "FALSE", "False")
_SHARED_SWITCHES = ("enableOCI", "insecureOCIForceHttp", "forceHttpBasicAuth", "useAzureWorkloadIdentity")
_SHARED_NUMBERS = ("githubAppID", "githubAppInstallationID")
SWITCHES = (*_SHARED_SWITCHES, "insecure", "insecureIgnoreHostKey", "enableLfs", "webhookManifestCacheWarmDisabled")
_NUMBERS = (*_SHARED_NUMBERS, "depth")

# The Secret's type, the normalised URL and the project.
Identity = tuple[str, str, str]

# Without these, even a repository that wants no login is out of reach or renders differently.
_ROUTE_KEYS = ("proxy", "insecure", "insecureIgnoreHostKey", "enableLfs", "enableOCI", "insecureOCIForceHttp")
_TEMPLATE_SPELLING = {
    "azureServicePrincipalClientId": "azureServicePrincipalClientID",
    "azureServicePrincipalTenantId": "azureServicePrincipalTenantID",
}


@dataclass(frozen=True, kw_only=True, repr=False)
class LoginOptions(Options):
    """The logins that a tenant may have too."""

    username: str | None = option("The user, for HTTPS or a registry.")
    password: str | None = option("The password or access token.", no_log=True)
    bearer_token: str | None = option(
        "A token to send as a bearer, as Bitbucket Data Center wants it. It needs Argo CD 3.0.", no_log=True
    )
    ssh_private_key: str | None = option(
        "A key without a passphrase. M(gitops.argocd.trust) adds the server's host key.", no_log=True
    )
    github_app_id: int | None = option("The ID of a GitHub App.")
    github_app_installation_id: int | None = option("The ID of the App's installation. Argo CD 2.14 needs it.")
    github_app_private_key: str | None = option("The App's private key.", no_log=True)
    github_app_enterprise_base_url: str | None = option(
        "The API of a GitHub Enterprise server, such as C(https://github.example.com/api/v3)."
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class CredentialsOptions(LoginOptions):
    tls_client_cert: str | None = option("A client certificate.")
    tls_client_key: str | None = option("The client certificate's key.", no_log=True)
    gcp_service_account_key: Any = option(
        "The key file of a Google service account, as JSON text or a map.", no_log=True
    )
    azure_workload_identity: bool | None = option(
        "Log in with the Azure identity of Argo CD's pods. It needs Argo CD 3.0."
    )
    azure_client_id: str | None = option("The client ID of an Azure service principal. It needs Argo CD 3.5.")
    azure_tenant_id: str | None = option("The service principal's tenant.")
    azure_client_secret: str | None = option("The service principal's secret.", no_log=True)
    azure_endpoint: str | None = option("The login server, outside Azure's public cloud.")


def _name(text: str, what: str) -> str:
    name = visible(text).strip()
    if not name or not name.isprintable():
        raise InvalidInput(f"{what} is empty or has a line break inside. Check the variable that should hold it.")
    return name


def _password(text: str, what: str) -> str:
    """A space can be part of a password. A line end or a byte-order mark comes from the file that it was in."""
    password = text.lstrip("\ufeff").strip("\r\n")
    if not password.strip():
        raise InvalidInput(f"{what} is empty. Check the variable that should hold it.")
    if "\n" in password and not password.lstrip().startswith("{"):
        raise InvalidInput(f"{what} has a line break inside. Give it alone, on one line.")
    return password


def _number(value: int, what: str) -> str:
    if isinstance(value, bool) or not 0 < value < 2**63:
        raise InvalidInput(f"{what} must be the positive number that GitHub shows.")
    return str(value)


def _web_address(text: str, what: str) -> str:
    if not is_http(url := clean_token(text, what)):
        raise InvalidInput(f"{what} must be a URL that starts with https://.")
    return url


def _google_key(value: Any, what: str) -> str:
    """Before ansible-core 2.19, a variable that holds JSON text arrives as a map. Both give the same result."""
    try:
        key = json.loads(visible(value)) if isinstance(value, str) else value
    except ValueError:
        key = None
    if not isinstance(key, dict) or "type" not in key:
        raise InvalidInput(f"{what} is not the JSON of a Google key file. Give the file's whole content.")
    return json.dumps(key, sort_keys=True)


def _switch(value: bool, what: str) -> str | None:
    return "true" if value else None


# Each option, its key, and what cleans its value.
_FIELDS: dict[str, tuple[str, Callable[[Any, str], str | None]]] = {
    "username": ("username", _name),
    "password": ("password", _password),
    "bearer_token": ("bearerToken", clean_token),
    "ssh_private_key": ("sshPrivateKey", clean_private_key),
    "tls_client_cert": ("tlsClientCertData", clean_certificates),
    "tls_client_key": ("tlsClientCertKey", clean_private_key),
    "github_app_id": ("githubAppID", _number),
    "github_app_installation_id": ("githubAppInstallationID", _number),
    "github_app_private_key": ("githubAppPrivateKey", clean_private_key),
    "github_app_enterprise_base_url": ("githubAppEnterpriseBaseUrl", _web_address),
    "gcp_service_account_key": ("gcpServiceAccountKey", _google_key),
    "azure_workload_identity": ("useAzureWorkloadIdentity", _switch),
    "azure_client_id": ("azureServicePrincipalClientId", clean_token),
    "azure_tenant_id": ("azureServicePrincipalTenantId", clean_token),
    "azure_client_secret": ("azureServicePrincipalClientSecret", clean_token),
    "azure_endpoint": ("azureActiveDirectoryEndpoint", _web_address),
}
CREDENTIAL_KEYS = (*(key for key, clean in _FIELDS.values()), *_TEMPLATE_SPELLING.values())
_NEEDS = {
    "username": ("password",),
    "tls_client_cert": ("tls_client_key",),
    "tls_client_key": ("tls_client_cert",),
    "github_app_id": ("github_app_private_key",),
    "github_app_installation_id": ("github_app_id",),
    "github_app_private_key": ("github_app_id",),
    "github_app_enterprise_base_url": ("github_app_id",),
    "azure_client_id": ("azure_client_secret",),
    "azure_tenant_id": ("azure_client_secret",),
    "azure_client_secret": ("azure_client_id", "azure_tenant_id"),
    "azure_endpoint": ("azure_client_secret",),
}
# Argo CD uses one of these and ignores the rest.
LOGINS = (
    "password",
    "bearer_token",
    "ssh_private_key",
    "github_app_private_key",
    "gcp_service_account_key",
    "azure_workload_identity",
    "azure_client_secret",
)
# The first Argo CD that reads each of the newer logins.
LOGIN_SINCE = {"bearer_token": (3, 0), "azure_workload_identity": (3, 0), "azure_client_secret": (3, 5)}
_LOGINS_BY_TYPE = {"helm": ("password", "azure_workload_identity"), "oci": ("password",)}


def identity(secret_type: str, url: str, project: str | None) -> Identity:
    """Templates know no projects."""
    return secret_type, normal_url(url), (project or "") if secret_type == REPOSITORY else ""


def identity_of(secret: Object, secret_type: str | None = None) -> Identity:
    data = decoded(secret)
    return identity(secret_type or labels_of(secret).get(SECRET_TYPE, ""), data.get("url", ""), data.get("project"))


def unreadable_keys(secret: Object) -> dict[str, str]:
    """The keys that Argo CD cannot parse, with what each should be. One is enough to break its list of repositories."""
    data: Mapping[str, str] = decoded(secret)
    is_template = labels_of(secret).get(SECRET_TYPE) == TEMPLATE
    problems = {}
    for key in _SHARED_SWITCHES if is_template else SWITCHES:
        if data.get(key, "true") not in TRUE + FALSE:
            problems[key] = "true or false"
    for key in _SHARED_NUMBERS if is_template else _NUMBERS:
        text = data.get(key, "0")
        if not re.fullmatch(r"[-+]?[0-9]{1,19}", text) or abs(int(text)) >= 2**63:
            problems[key] = "a whole number"
    return problems


def login_in(data: Mapping[str, str | None]) -> dict[str, str]:
    """Templates spell some keys in another case."""
    login = {key.lower(): value for key in CREDENTIAL_KEYS if (value := data.get(key))}
    return {key: value for key, value in login.items() if key != "useazureworkloadidentity" or value not in FALSE}


class Repositories:
    """An instance's repositories and credential templates."""

    def __init__(self, secrets: Mapping[Ref, Object]) -> None:
        self._entries: dict[Identity, tuple[Ref, dict[str, str]]] = {}
        for ref, secret in secrets.items():
            self._entries.setdefault(identity_of(secret), (ref, decoded(secret)))

    def access(self, url: str, project: str) -> dict[str, tuple[Ref, object]]:
        """The login and each setting that Argo CD needs for `url`, with the Secret that gives it."""
        kind, address, project = identity(REPOSITORY, url, project)
        own = self._entries.get((kind, address, project)) or self._entries.get((kind, address, ""))
        secrets = [own] if own else []
        if not (own and login_in(own[1])):
            prefixes = ((TEMPLATE, address[:length], "") for length in range(len(address), 0, -1))
            secrets += [self._entries[key] for key in prefixes if key in self._entries][:1]
        access: dict[str, tuple[Ref, object]] = {}
        for ref, data in reversed(secrets):
            access |= {key: (ref, True) for key in _ROUTE_KEYS if data.get(key) and data[key] not in FALSE}
            if login := login_in(data):
                access["login"] = (ref, login)
        return access


def lost_secrets(before: Repositories, after: Repositories, url: str, project: str) -> set[Ref]:
    """The Secrets that give something before and that no Secret gives after. Another login may lack the rights."""
    now = {key: value for key, (ref, value) in after.access(url, project).items()}
    return {ref for key, (ref, value) in before.access(url, project).items() if now.get(key) != value}


def repositories_of(obj: Object) -> list[tuple[str, str]]:
    """Each URL that an Application renders or an ApplicationSet's generators read, with the project that asks."""
    spec = dig(obj, "spec", default={})
    project = str(dig(spec, "project") or dig(spec, "template", "spec", "project") or "default")
    sources = [*sources_of(spec), dig(spec, "sourceHydrator", "drySource"), *_git_generators(spec)]
    return [(url, project) for source in sources if isinstance(url := dig(source, "repoURL"), str)]


def _git_generators(parent: Any) -> Iterator[Any]:
    generators = dig(parent, "generators")
    for generator in generators if isinstance(generators, list) else ():
        yield dig(generator, "git")
        yield from _git_generators(dig(generator, "matrix") or dig(generator, "merge"))


def credential_data(credentials: CredentialsOptions, is_template: bool) -> dict[str, str | None]:
    """Every credential key, null where it is not given: one left over could outrank the new login."""
    data: dict[str, str | None] = {}
    for name, (key, clean) in _FIELDS.items():
        value = getattr(credentials, name)
        spelling = _TEMPLATE_SPELLING.get(key, key) if is_template else key
        data[spelling] = None if value is None else clean(value, f"'credentials.{name}'")
    if (certificates := data["tlsClientCertData"]) and (private_key := data["tlsClientCertKey"]):
        check_key_pair(certificates, private_key, "'credentials.tls_client_cert'", "'credentials.tls_client_key'")
    return data


def check_login(credentials: CredentialsOptions, url: str, repo_type: str | None) -> None:
    given = [name for name, value in vars(credentials).items() if value not in (None, False)]
    logins = [name for name in LOGINS if name in given]
    if len(logins) > 1:
        raise InvalidInput(f"'credentials' has {listing(logins)}, but Argo CD would use only one. Keep one.")
    for name in given:
        missing = [other for other in _NEEDS.get(name, ()) if other not in given]
        # Argo CD ignores a user name beside another login.
        if missing and not (name == "username" and logins):
            raise InvalidInput(f"'credentials.{name}' needs 'credentials.{missing[0]}'. Add it.")
    for login in logins:
        if login not in _LOGINS_BY_TYPE.get(repo_type or "git", LOGINS):
            raise InvalidInput(f"Argo CD uses 'credentials.{login}' only for Git. Give 'username' and 'password'.")
        if login == "ssh_private_key" and not is_ssh(url):
            raise InvalidInput("'credentials.ssh_private_key' needs an SSH URL, like git@host:team/config.git.")
        if login != "ssh_private_key" and is_ssh(url):
            raise InvalidInput(f"'credentials.{login}' does not work over SSH. Give 'ssh_private_key' or an HTTPS URL.")
