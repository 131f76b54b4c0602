"""Three clusters and a configuration repository: what `python -m lab` starts."""

from __future__ import annotations

import os
import sys
from pathlib import Path

import yaml

from . import argocd, olm
from .lab import Lab
from .programs import ROOT, SEARCH_PATH
from .workloads import Health, deployment

NAMESPACE = "openshift-config"
FIRST_RELEASE = "v1.4.0"
MEMORY_LIMITS = {"pre": "2Gi", "pro": "8Gi"}


class Fleet:
    def __init__(self, lab: Lab, instance: str | None = None) -> None:
        """Without `instance`, the hub looks like OpenShift with OLM, and has no Argo CD yet."""
        self.lab = lab
        self.hub, *self.spokes = lab.clusters("hub", "pre", "pro")
        for spoke in self.spokes:
            spoke.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
        if instance:
            self.hub.load_crds("argocd")
            argocd.ArgoCD(self.hub, instance)
        else:
            olm.start(self.hub, platform="openshift")
            self.argocd = argocd.serve(self.hub)
        self.git = lab.git.repository("platform/config")
        self.release(FIRST_RELEASE)

    def release(self, tag: str, health: Health = "Healthy") -> str:
        """Commit and tag a kustomize base with an overlay for each cluster."""
        config = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "builds"}}
        files: dict[str, object] = {
            "base/kustomization.yaml": {"resources": ["config.yaml", "deployment.yaml"]},
            "base/config.yaml": {**config, "data": {"release": tag}},
            "base/deployment.yaml": deployment("build-cache", health, tag),
        }
        for name, limit in MEMORY_LIMITS.items():
            files[f"overlays/{name}/kustomization.yaml"] = {
                "resources": ["../../base"],
                "patches": [{"path": "config.yaml"}],
            }
            files[f"overlays/{name}/config.yaml"] = {**config, "data": {"overlay": name, "memoryLimit": limit}}
        self.git.commit({f"builds/{path}": yaml.safe_dump(content) for path, content in files.items()}, message=tag)
        return self.git.tag(tag)

    def environment(self) -> dict[str, str]:
        """The caller's environment, without anything that could point a task at another cluster."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(("K8S_AUTH_", "ARGOCD_"))}
        return {
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".cache" / "collections"),
            # ansible-core imports a deprecated part of cryptography.
            "PYTHONWARNINGS": "ignore:DSA is deprecated",
            **inherited,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{SEARCH_PATH}",
            "KUBECONFIG": str(self.lab.kubeconfig),
            "KUBECACHEDIR": str(self.lab.folder / "kubectl"),
            "LAB_GIT_URL": self.git.url,
            "NO_PROXY": "127.0.0.1",
            "no_proxy": "127.0.0.1",
        }
