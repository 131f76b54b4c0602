"""Repository and credential template Secrets, as Argo CD reads them."""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..._kube.kinds import SECRET
from ..._kube.objects import Object, labels_of
from ..._kube.secrets import decoded
from ..._kube.session import Session
from ..kinds import SECRET_TYPE
from .urls import normal_url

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


def repository_secrets(session: Session, namespace: str) -> list[Object]:
    return session.client.list(SECRET, namespace, selector=f"{SECRET_TYPE} in ({REPOSITORY},{TEMPLATE})")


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
