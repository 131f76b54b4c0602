"""Ansible's values as plain JSON data, as an ordinary module would receive them."""

from __future__ import annotations

import datetime
import json
from collections.abc import Mapping, Sequence, Set
from typing import Any

from ansible.parsing import vault

_VAULT_TYPES = ("AnsibleVaultEncryptedUnicode", "EncryptedString")
# From ansible-core 2.19, decrypted text remembers its ciphertext.
_VAULT_HELPER = getattr(vault, "VaultHelper", None)


def plain(value: Any, secrets: set[str]) -> Any:
    """Text that came from a `!vault` value is decrypted, and added to `secrets`."""
    if value is None or type(value) in (str, bool, int, float):
        return value
    if type(value).__name__ in _VAULT_TYPES:
        secrets.add(text := _text(str(value)))
        return text
    if isinstance(value, str):
        if _VAULT_HELPER and _VAULT_HELPER.get_ciphertext(value, with_tags=False):
            secrets.add(_text(value))
        return _text(value)
    if isinstance(value, Mapping):
        return {_key(plain(key, secrets)): plain(item, secrets) for key, item in value.items()}
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, (Sequence, Set)):
        return [plain(item, secrets) for item in value]
    if isinstance(value, (datetime.date, datetime.time)):
        return value.isoformat()
    if isinstance(value, (int, float)):
        return int(value) if isinstance(value, int) else float(value)
    return _text(str(value))


def _text(value: str) -> str:
    # str() would give a subclass back unchanged.
    return str.__str__(value)


def _key(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)
