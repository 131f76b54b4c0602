"""The helm program as a user runs it, with the small chart in tests/data or the one that LAB_CHART names."""

import json
import os
import subprocess

from lab.programs import ROOT, program

SMALL_CHART = str(ROOT / "tests/data/chart")
CHART = os.environ.get("LAB_CHART") or SMALL_CHART
# For a cluster that tests share. It has the CRDs already, and the lab runs no Job.
SHARED = {"crds": {"install": False}, "createClusterRoles": False, "redisSecretInit": {"enabled": False}}


def helm(cluster, namespace, *arguments, stdin=None):
    """Its output. Fails the test if helm fails."""
    command = [program("helm"), "--kubeconfig", str(cluster.kubeconfig), "--kube-context", cluster.name]
    done = subprocess.run(
        [*command, "--namespace", namespace, *arguments],
        input=stdin,
        env={"HOME": str(cluster.folder)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(cluster, namespace, release="prod", values=None, *arguments):
    """Installs or upgrades, and creates the namespace. The workloads of `prod` are named prod-argocd-…."""
    command = ["upgrade", "--install", release, CHART, "--create-namespace", "--values", "-", *arguments]
    helm(cluster, namespace, *command, stdin=json.dumps(SHARED | (values or {})))


def revisions(cluster, namespace, release="prod"):
    """The status of each, oldest first."""
    return [entry["status"] for entry in json.loads(helm(cluster, namespace, "history", release, "--output", "json"))]


def values_of(cluster, namespace, release="prod"):
    return json.loads(helm(cluster, namespace, "get", "values", release, "--output", "json")) or {}
