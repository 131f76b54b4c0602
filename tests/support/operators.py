"""What OLM has installed, read with the independent client."""

from lab.olm.catalog import COMMUNITY
from lab.values import at

HOME = "openshift-gitops-operator"
SHARED = "openshift-operators"


def csvs(cluster):
    found = cluster.list("ClusterServiceVersion", selector="!olm.copiedFrom")
    return {csv["metadata"]["name"]: at(csv, "status.phase") for csv in found}


def approved(cluster):
    plans = [plan["spec"] for plan in cluster.list("InstallPlan") if plan["spec"]["approved"]]
    return sorted(name.partition(".v")[2] for plan in plans for name in plan["clusterServiceVersionNames"])


def waiting(cluster):
    plans = [plan["spec"] for plan in cluster.list("InstallPlan") if not plan["spec"]["approved"]]
    return sorted(name.partition(".v")[2] for plan in plans for name in plan["clusterServiceVersionNames"])


def running_env(cluster, package=COMMUNITY, namespace=SHARED):
    deployment = cluster.get("Deployment", f"{package.name}-controller-manager", namespace)
    assert deployment["status"]["observedGeneration"] == deployment["metadata"]["generation"]
    assert deployment["status"]["updatedReplicas"] == 1
    entries = deployment["spec"]["template"]["spec"]["containers"][0].get("env", [])
    # Real OLM adds this one to every operator.
    return {entry["name"]: entry.get("value") for entry in entries if entry["name"] != "OPERATOR_CONDITION_NAME"}


def refused(operate, cluster, module, *expected, **options):
    """It fails alike in check mode, and writes nothing."""
    with cluster.audit() as log:
        operate.fails(module, *expected, check=True, **options)
        operate.fails(module, *expected, **options)
    assert log.writes == []
