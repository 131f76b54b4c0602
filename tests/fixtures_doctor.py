"""Instances for the doctor. It reads the whole cluster, so they have one where no other test leaves anything."""

import secrets

import pytest

from lab.instance import create_instance
from support.calls import Runner
from support.doctor import Patient


@pytest.fixture(scope="session")
def clinic(lab):
    """It has the CRDs of Argo CD, its operator and OLM, and nothing that acts on them."""
    return lab.cluster("clinic", crds=["argocd", "operator", "olm"])


@pytest.fixture
def patient(clinic):
    namespace = f"argocd-{secrets.token_hex(4)}"
    create_instance(clinic, namespace)
    yield Patient(Runner({"KUBECONFIG": str(clinic.kubeconfig)}), clinic, namespace)
    for kind in ("Application", "Subscription", "ClusterServiceVersion", "argoproj.io/v1beta1/ArgoCD"):
        found = clinic.api.list(kind)
        for metadata in (obj["metadata"] for obj in found if obj["metadata"].get("finalizers")):
            clinic.api.patch(kind, metadata["name"], metadata["namespace"], {"metadata": {"finalizers": None}})
        for home in {obj["metadata"]["namespace"] for obj in found}:
            clinic.api.request("DELETE", clinic.api.path(kind, None, home))
