"""Secret names as Argo CD's CLI makes them, so that both tools arrive at one Secret."""

from __future__ import annotations

import re
from urllib.parse import urlsplit

# Without it, `argocd cluster rm` and `argocd repo rm` leave the credentials behind.
MANAGED_BY = {"managed-by": "argocd.argoproj.io"}


def fnv32(text: str) -> int:
    digest = 0x811C9DC5
    for byte in text.encode():
        digest = (digest ^ byte) * 0x01000193 % 2**32
    return digest


def cluster_secret_name(server: str) -> str:
    labels = re.sub(r"[^a-z0-9.]", "-", urlsplit(server).hostname or "")[:200].split(".")
    host = ".".join(label.strip("-") for label in labels if label.strip("-"))
    return f"cluster-{host}-{fnv32(server)}"
