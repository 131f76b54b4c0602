"""The option `credentials` of a repository, as keys of its Secret."""

from __future__ import annotations

import json
from collections.abc import Callable, Mapping
from typing import Any

from ..._kube.errors import InvalidInput, listing
from ..pasted import check_key_pair, clean_certificates, clean_private_key, clean_token, visible
from .urls import is_http, is_ssh


def _password(text: str, what: str) -> str:
    """A space can be part of a password. A line end or a byte-order mark comes from the file that it was in."""
    password = text.lstrip("\ufeff").strip("\r\n")
    if not password.strip():
        raise InvalidInput(f"{what} is empty. Check the variable that should hold it.")
    if "\n" in password and not password.lstrip().startswith("{"):
        raise InvalidInput(f"{what} has a line break inside. Give it alone, on one line.")
    return password


def _name(text: str, what: str) -> str:
    name = visible(text).strip()
    if not name or not name.isprintable():
        raise InvalidInput(f"{what} is empty or has a line break inside. Check the variable that should hold it.")
    return name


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
_TEMPLATE_SPELLING = {
    "azureServicePrincipalClientId": "azureServicePrincipalClientID",
    "azureServicePrincipalTenantId": "azureServicePrincipalTenantID",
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


def credential_data(credentials: Mapping[str, Any], is_template: bool) -> dict[str, str | None]:
    """Every credential key, null where it is not given: one left over could outrank the new login."""
    data: dict[str, str | None] = {}
    for option, (key, clean) in _FIELDS.items():
        value = credentials.get(option)
        spelling = _TEMPLATE_SPELLING.get(key, key) if is_template else key
        data[spelling] = None if value is None else clean(value, f"'credentials.{option}'")
    if (certificates := data["tlsClientCertData"]) and (private_key := data["tlsClientCertKey"]):
        check_key_pair(certificates, private_key, "'credentials.tls_client_cert'", "'credentials.tls_client_key'")
    return data


def check_login(credentials: Mapping[str, Any], url: str, repo_type: str | None) -> None:
    given = [option for option, value in credentials.items() if value not in (None, False)]
    logins = [option for option in LOGINS if option in given]
    if len(logins) > 1:
        raise InvalidInput(f"'credentials' has {listing(logins)}, but Argo CD would use only one. Keep one.")
    for option in given:
        missing = [other for other in _NEEDS.get(option, ()) if other not in given]
        # Argo CD ignores a user name beside another login.
        if missing and not (option == "username" and logins):
            raise InvalidInput(f"'credentials.{option}' needs 'credentials.{missing[0]}'. Add it.")
    for login in logins:
        if login not in _LOGINS_BY_TYPE.get(repo_type or "git", LOGINS):
            raise InvalidInput(f"Argo CD uses 'credentials.{login}' only for Git. Give 'username' and 'password'.")
        if login == "ssh_private_key" and not is_ssh(url):
            raise InvalidInput("'credentials.ssh_private_key' needs an SSH URL, like git@host:team/config.git.")
        if login != "ssh_private_key" and is_ssh(url):
            raise InvalidInput(f"'credentials.{login}' does not work over SSH. Give 'ssh_private_key' or an HTTPS URL.")
