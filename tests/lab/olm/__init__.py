"""The Operator Lifecycle Manager, real or as a stand-in, with catalogs that offer both Argo CD operators."""

from __future__ import annotations

from ..cluster import Cluster
from .controller import Olm

__all__ = ["Olm", "start"]


def start(cluster: Cluster, platform: str = "openshift") -> Olm:
    """Turns a blank cluster into `openshift` or `kubernetes` with OLM. Argo CD's CRDs come with an operator."""
    return Olm(cluster, platform)
