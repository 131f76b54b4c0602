"""Which CRDs a group has: the upstream ones in LAB_CRDS, else the lab's own small ones."""

from __future__ import annotations

import json
import os
from pathlib import Path

import yaml

from .programs import ROOT, argocd_version

OWN = Path(__file__).parent / "crds"
UPSTREAM_FOLDERS = {
    "argocd": ["argo-cd-v*"],
    "operator": ["argocd-operator-v*", "gitops-operator-v*"],
    "olm": ["olm"],
    "openshift": ["openshift"],
}


def upstream_folder() -> Path | None:
    """An empty LAB_CRDS asks for the lab's own CRDs."""
    default = ROOT.parent / "shared" / "crds"
    name = os.environ.get("LAB_CRDS", str(default) if default.is_dir() else "")
    if name and not Path(name).is_dir():
        raise RuntimeError(f"LAB_CRDS names {name}, which is not a folder.")
    return Path(name) if name else None


def definitions(group: str) -> list[bytes]:
    """Each CRD as YAML. The upstream files are large, so only the API server parses them."""
    folder = upstream_folder()
    if folder is None:
        return own(f"{group}/*.yaml")
    patterns = UPSTREAM_FOLDERS[group]
    version = argocd_version() if group == "argocd" else None
    if version:
        patterns = [f"argo-cd-v{version.rpartition('.')[0]}*"]
    return [path.read_bytes() for pattern in patterns for path in sorted(_newest(folder, pattern).glob("*.yaml"))]


def _newest(folder: Path, pattern: str) -> Path:
    matches = sorted(folder.glob(pattern))
    if not matches:
        raise RuntimeError(f"{folder} has no folder {pattern}.")
    return matches[-1]


def own(pattern: str) -> list[bytes]:
    """A file holds one CRD, or several under `items`: ansible-test allows only one document."""
    documents = [yaml.safe_load(path.read_text()) for path in sorted(OWN.glob(pattern))]
    if not documents:
        raise RuntimeError(f"The lab has no CRDs in {pattern}.")
    return [json.dumps(crd).encode() for document in documents for crd in document.get("items", [document])]
