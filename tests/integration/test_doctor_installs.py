"""Instances as the collection installs them: healthy ones, and namespaced mode under an operator."""

import time

import pytest

from lab.instance import default_project
from support.clusters import LOCAL
from support.doctor import Patient, conditions, ids_in, new_namespace, only, resource
from support.manifests import CONTROLLER


@pytest.fixture
def under_operator(run, operated):
    patient = Patient(run, operated.cluster, operated.namespace)
    patient.api.apply(default_project(patient.namespace))
    yield patient
    patient.api.request("DELETE", patient.api.path("Application", None, patient.namespace))


def assert_healthy(patient, but=()):
    """The real operator reports passing errors while it carries out a change."""
    deadline = time.monotonic() + 60
    while ids_in(result := patient.diagnose(), "error", "warning") != set(but):
        assert time.monotonic() < deadline, "\n".join(result["summary"])
    assert result["skipped_checks"] == []


def test_namespaced_mode_under_an_operator(under_operator):
    patient, target = under_operator, new_namespace(under_operator.hub)
    patient.app("own", to=patient.namespace, status={"resources": [resource("Deployment", patient.namespace)]})
    assert_healthy(patient)

    patient.app("web", to=target, status={"resources": [resource("Deployment", target)]})
    finding = only(patient.diagnose(), "namespace-not-managed")
    assert f"argocd.argoproj.io/managed-by={patient.namespace}" in finding["fix"]
    patient.mend(finding["tasks"])
    assert_healthy(patient)

    message = 'Failed to load live state: Cluster level Namespace "web" can not be managed when in namespaced mode'
    patient.app("wide", to=target, status=conditions(message))
    finding = only(patient.diagnose(), "cluster-resources-not-managed")
    assert f"Add '{patient.namespace}' to the operator's ARGOCD_CLUSTER_CONFIG_NAMESPACES" in finding["fix"]
    patient.mend(finding["tasks"])
    assert_healthy(patient, but=["status-outdated"])

    result = patient.diagnose()
    (pin,) = only(result, "operator-unpinned")["tasks"]
    assert pin not in result["tasks"], "pinning is a choice, not a repair"
    patient.mend([pin])
    patient.clears("operator-unpinned")


@pytest.mark.full
def test_upstreams_manifests_are_healthy(run, shared_olm, shared):
    cluster = shared_olm.cluster
    cluster.load_crds("argocd")
    source = shared / "manifests/argo-cd-v3.5.1/install.yaml"
    patient = Patient(run, cluster, new_namespace(cluster, "upstream"))
    run("upstream_install", **patient.options, src=str(source), crds=False)
    try:
        patient.api.apply(default_project(patient.namespace))
        patient.app(destination={"server": LOCAL}, status={"resources": [resource("Deployment", "default")]})
        assert_healthy(patient)
    finally:
        cluster.api.delete("Application", "shop", patient.namespace)
        cluster.api.delete("ConfigMap", "argocd-cm", patient.namespace)
        for kind in ("ClusterRoleBinding", "ClusterRole"):
            for name in (CONTROLLER, "argocd-server", "argocd-applicationset-controller"):
                cluster.api.delete(kind, name)
