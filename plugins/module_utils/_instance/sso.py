"""The Secret with SSO's client secrets, and the references to it in the settings."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from .._base.documents import load_one
from .._base.errors import Forbidden, InvalidInput, suggestion
from .._base.fields import Object, dig
from .._kube.goals import Resource
from .._kube.kinds import SECRET
from .._kube.names import is_data_key
from .._kube.objects import encoded, labels_of
from .._kube.reconcile import reconcile
from .._kube.session import Session
from .._model.kinds import PART_OF

SSO_SECRET = "argocd-sso"

_SECRET_FIELDS = ("clientSecret", "bindPW")


def check_sso_secrets(given: Mapping[str, Any] | None) -> None:
    for key, value in (given or {}).items():
        if not is_data_key(key):
            raise InvalidInput("A key of 'sso_secrets' may hold only letters, digits, '-', '_' and '.'.")
        if value == "" or not isinstance(value, (str, type(None))):
            raise InvalidInput(f"sso_secrets.{key} must be text that is not empty. Quote it, or check its variable.")


def write_sso_secrets(session: Session, namespace: str, given: Mapping[str, str | None] | None) -> None:
    ref = SECRET.ref(SSO_SECRET, namespace)
    if given and ((current := session.client.get(ref)) or any(given.values())):
        reconcile(session, Resource(ref, {"data": encoded(given)}, labels=PART_OF), {ref: current} if current else {})


def warn_of_client_secrets(session: Session, namespace: str, settings: Mapping[str, Any], written: Any) -> None:
    """A reference that leads nowhere is sent to the provider as it stands. `written` is the task's `sso_secrets`."""
    read = cache(lambda name: session.client.get(SECRET.ref(name, namespace)))
    for key in ("oidc.config", "dex.config"):
        config = load_one(settings.get(key) or "", key)
        parts = [config, *(dig(connector, "config") for connector in dig(config, "connectors", default=[]))]
        for value in filter(None, (dig(part, field) for part in parts for field in _SECRET_FIELDS)):
            if not str(value).startswith("$"):
                session.runtime.hide(str(value))
                session.warn(
                    f"{key} holds a secret that anyone who reads ConfigMaps can see. Put it in 'sso_secrets', "
                    f"and refer to it as ${SSO_SECRET}:KEY."
                )
            elif ":" in value and not _resolves(read, value, written or {}):
                # Any other Secret may still be on its way, as from a secrets operator.
                if written and value.startswith(f"${SSO_SECRET}:"):
                    raise InvalidInput(
                        f"{key} refers to {value}, which 'sso_secrets' does not have, so logins would fail. "
                        f"{suggestion(value.partition(':')[2], written)}"
                    )
                session.warn(
                    f"{key} refers to {value}, but no Secret with the label app.kubernetes.io/part-of=argocd has "
                    "that key, so logins will fail. 'sso_secrets' writes one."
                )


def _resolves(read: Callable[[str], Object | None], reference: str, written: Mapping[str, Any]) -> bool:
    name, key = reference[1:].split(":", 1)
    if name == SSO_SECRET and written.get(key):
        return True
    try:
        secret = read(name)
    except InvalidInput:
        return False
    except Forbidden:
        return True
    return PART_OF.items() <= labels_of(secret).items() and key in dig(secret, "data", default={})
