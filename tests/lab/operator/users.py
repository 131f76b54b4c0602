"""The accounts and tokens of spec.localUsers. Tokens never expire here."""

from __future__ import annotations

import base64
import hmac
import json
import time
import uuid

from ..api import Json
from ..reader import decoded
from .instance import Instance
from .settings import encoded


def reconcile_users(instance: Instance) -> None:
    """As in the real operator, only a missing Secret or another lifetime brings a new token."""
    api = instance.api
    for user in instance.spec("localUsers", []):
        name, lifetime = f"{user['name']}-local-user", user.get("tokenLifetime", "0h")
        stored = api.get("Secret", name, instance.namespace)
        if user.get("apiKey") is False or (stored and decoded(stored).get("tokenLifetime") == lifetime):
            continue
        key = decoded(api.request("GET", api.path("Secret", "argocd-secret", instance.namespace)))["server.secretkey"]
        entry = {"id": str(uuid.uuid4()), "iat": int(time.time())}
        claims = {"iss": "argocd", "sub": f"{user['name']}:apiKey", "iat": entry["iat"], "jti": entry["id"]}
        data = encoded({"user": user["name"], "tokenLifetime": lifetime, "apiToken": _signed(claims, key)})
        if stored:
            api.replace({**stored, "data": data})
        else:
            api.create(instance.child("v1/Secret", name, data=data))
        tokens = encoded({f"accounts.{user['name']}.tokens": json.dumps([entry])})
        api.patch("Secret", "argocd-secret", instance.namespace, {"data": tokens})


def _signed(claims: Json, key: str) -> str:
    def part(data: bytes) -> str:
        return base64.urlsafe_b64encode(data).decode().rstrip("=")

    content = ".".join(part(json.dumps(item).encode()) for item in ({"alg": "HS256", "typ": "JWT"}, claims))
    return f"{content}.{part(hmac.digest(key.encode(), content.encode(), 'sha256'))}"
