"""Freezes and holds as the independent client sees them. As a program, a module that dies after so many writes."""

import json
import os
import subprocess
import sys

from support.calls import ROOT, Runner
from support.rolling import _die_after

DETAILS = "gitops.argocd/windows"
AUTOMATED = {"automated": {"selfHeal": True}}


def project(hub, namespace, name="default"):
    return hub.get("AppProject", name, namespace)


def windows(hub, namespace, name="default"):
    return project(hub, namespace, name)["spec"].get("syncWindows", [])


def markers(hub, namespace, name="default"):
    entries = (entry for window in windows(hub, namespace, name) for entry in window.get("applications", ()))
    return [entry.removeprefix("gitops.argocd/") for entry in entries if entry.startswith("gitops.argocd/")]


def details(hub, namespace, name="default"):
    return json.loads((project(hub, namespace, name)["metadata"].get("annotations") or {}).get(DETAILS, "{}"))


def killed(hub, writes, module, **options):
    """Whether it died, which it does not if it has fewer writes."""
    env = {**os.environ, "KUBECONFIG": str(hub.kubeconfig), "K8S_AUTH_CONTEXT": hub.name}
    env["PYTHONPATH"] = f"{ROOT}/tests:{ROOT}/.cache/collections"
    command = [sys.executable, "-m", "support.freezes", str(writes), module, json.dumps(options)]
    done = subprocess.run(command, env=env, capture_output=True, text=True, timeout=120)
    assert done.returncode in (0, 9), done.stderr
    return done.returncode == 9


if __name__ == "__main__":
    _die_after(int(sys.argv[1]))
    Runner({key: os.environ[key] for key in ("KUBECONFIG", "K8S_AUTH_CONTEXT")})(sys.argv[2], **json.loads(sys.argv[3]))
