"""Argo CD in the lab: the real programs when LAB_ARGOCD names a binary, else a stand-in."""

from .service import ArgoCD, serve

__all__ = ["ArgoCD", "serve"]
