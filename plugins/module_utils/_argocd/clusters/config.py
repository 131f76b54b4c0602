"""The JSON under the key `config` of a cluster Secret, read as strictly as Argo CD reads it."""

from __future__ import annotations

import base64
import json
from typing import Any

from ..._kube.objects import Object, dig

TLS = "tlsClientConfig"

# `bytes` stands for base64 text, and the key "*" for any key.
_SHAPE: Object = {
    "username": str,
    "password": str,
    "bearerToken": str,
    "proxyUrl": str,
    "disableCompression": bool,
    TLS: {"insecure": bool, "serverName": str, "caData": bytes, "certData": bytes, "keyData": bytes},
    "awsAuthConfig": {"clusterName": str, "roleARN": str, "profile": str},
    "execProviderConfig": {
        "command": str,
        "args": [str],
        "env": {"*": str},
        "apiVersion": str,
        "installHint": str,
        "provideClusterInfo": bool,
    },
}
_WORDS = {str: "text", bool: "true or false", bytes: "base64 text"}


def parse_config(text: str) -> tuple[Object, str | None]:
    """The config, or an empty one and why Argo CD cannot read it. The reason quotes no value."""
    try:
        config = json.loads(text or "null")
    except (ValueError, RecursionError):
        return {}, "'config' is not JSON"
    problem = _mismatch(config, _SHAPE, "config")
    return ({}, problem) if problem else (config or {}, None)


def auth_of(config: Object) -> str:
    """The kind of credentials that Argo CD picks."""
    if config.get("awsAuthConfig") is not None:
        return "aws"
    if config.get("execProviderConfig") is not None:
        return "exec"
    if config.get("bearerToken"):
        return "token"
    if config.get("username"):
        return "basic"
    return "certificate" if dig(config, TLS, "certData") else "none"


def _mismatch(value: Any, shape: Any, path: str) -> str | None:
    if value is None or shape is None:
        return None
    if isinstance(shape, dict):
        if not isinstance(value, dict):
            return f"'{path}' is not a map"
        # Go matches field names in any case.
        folded = {key.lower(): inner for key, inner in shape.items()}
        found = (_mismatch(value[key], folded.get(key.lower(), shape.get("*")), f"{path}.{key}") for key in value)
        return next(filter(None, found), None)
    if isinstance(shape, list):
        if not isinstance(value, list):
            return f"'{path}' is not a list"
        return next(filter(None, (_mismatch(item, shape[0], path) for item in value)), None)
    fits = _is_base64(value) if shape is bytes else isinstance(value, shape)
    return None if fits else f"'{path}' is not {_WORDS[shape]}"


def _is_base64(value: Any) -> bool:
    try:
        base64.b64decode(value.replace("\r", "").replace("\n", ""), validate=True)
    except (AttributeError, ValueError):
        return False
    return True
