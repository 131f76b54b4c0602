"""Writing kubeconfig files."""

from __future__ import annotations

import base64
import json
import threading
from pathlib import Path

from .api import Json


def entry(name: str, server: str, ca_pem: str, token: str, namespace: str | None = None) -> Json:
    """The cluster, user and context of one name."""
    cluster = {"server": server, "certificate-authority-data": base64.b64encode(ca_pem.encode()).decode()}
    context = {"cluster": name, "user": name, **({"namespace": namespace} if namespace else {})}
    return {"name": name, "cluster": cluster, "user": {"token": token}, "context": context}


def write(path: Path, entries: list[Json], current: str) -> Path:
    config: Json = {"apiVersion": "v1", "kind": "Config", "current-context": current}
    for part in ("cluster", "user", "context"):
        config[f"{part}s"] = [{"name": item["name"], part: item[part]} for item in entries]
    draft = path.with_suffix(f".{threading.get_ident()}")
    draft.write_text(json.dumps(config, indent=2))
    draft.chmod(0o600)
    return draft.replace(path)
