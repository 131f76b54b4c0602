"""The demo's second half: an incident with generated Applications. After each step, `status` must tell the truth."""

from __future__ import annotations

import json
from functools import partial
from pathlib import Path

import yaml

from .api import Json
from .cluster import Cluster
from .fleet import Fleet
from .operator.objects import set_status
from .terminal import Terminal, changed, expect, heading
from .watching import follow
from .workloads import manifests

VARIABLES = Path(__file__).with_name("drill_fleet.yml")
NAMESPACE = "shop"
GOOD, NOISY, BAD, FIXED = "v2.0.0", "v2.1.0", "v2.2.0", "v2.2.1"
FREEZE, REASON = "inc-4711", "Checkout fails"
QUOTA: Json = {
    "apiVersion": "v1",
    "kind": "ResourceQuota",
    "metadata": {"name": "shop"},
    "spec": {"hard": {"pods": "9"}},
}
CLAIM: Json = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    "metadata": {"name": "carts"},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


class Drill:
    def __init__(self, fleet: Fleet, terminal: Terminal, instance: str) -> None:
        self._fleet, self._terminal, self._instance = fleet, terminal, instance
        self._commits: dict[str, str] = {}

    def run(self) -> None:
        heading(f"An incident drill, with Applications that a set generates\n{VARIABLES.read_text()}")
        self._monitor()
        for spoke in self._fleet.spokes:
            follow(spoke, spoke.api.path(CLAIM["kind"], None, NAMESPACE), partial(_bind, spoke))
        self._tag(GOOD)
        self._play("site", GOOD)
        self._status(GOOD, running=GOOD, drift="none")

        heading(f"{NOISY} is Healthy but answers with errors. The metric should stop it at the canary")
        self._tag(NOISY)
        output = self._play("site", NOISY, succeeds=False)
        expect("shop_error_ratio{cluster=" in output and "reverted" in output, "the metric to fail the canary")
        canary, production = self._fleet.spokes
        expect(self._deployed(canary) == [GOOD, NOISY, GOOD], "the canary to have had it, and to be back")
        expect(self._deployed(production) == [GOOD], "no sync in production")
        self._status(NOISY, running=GOOD, drift="behind")

        heading(f"{BAD} passes every wave. It adds a quota and a claim")
        self._tag(BAD, QUOTA, CLAIM)
        self._play("site", BAD)
        self._status(BAD, running=BAD, drift="none")

        heading("It turns out bad. Freezing the fleet")
        self._play("freeze", BAD, "-e", json.dumps({"argocd_freeze": {"name": FREEZE, "reason": REASON}}))
        self._status(BAD, running=BAD, drift="none", frozen=True)

        heading("Rolling back, with no tag to remember")
        output = self._play("rollback", BAD, "-e", "argocd_rollout_name=shop")
        for spoke in self._fleet.spokes:
            expect(spoke.api.get("ResourceQuota", "shop", NAMESPACE) is None, f"the quota to have left {spoke.name}")
            claim = spoke.api.get("PersistentVolumeClaim", "carts", NAMESPACE)
            is_kept = claim is not None and "deletionTimestamp" not in claim["metadata"]
            expect(is_kept and f"shop/carts of {spoke.name}-shop" in output, "the claim to stay, and to be named")
        self._status(BAD, running=GOOD, drift="held", frozen=True)

        heading(f"The scheduled run, whose file still says {BAD}")
        expect(changed(self._play("site", BAD)) == 0, "changed=0")
        self._status(BAD, running=GOOD, drift="held", frozen=True)

        heading(f"The fix, {FIXED}, has to wait for the thaw")
        self._tag(FIXED)
        expect(REASON in self._play("site", FIXED, succeeds=False), "the freeze's reason")
        self._play("freeze", BAD, "-e", json.dumps({"argocd_freeze": {"name": FREEZE, "state": "absent"}}))
        self._status(BAD, running=GOOD, drift="held")

        heading("The fix goes out")
        self._play("site", FIXED)
        expect(self._deployed(production) == [GOOD, BAD, GOOD, FIXED], "production to have had only these")
        self._status(FIXED, running=FIXED, drift="none")

    def _monitor(self) -> None:
        """The metric follows what each cluster really runs."""
        prometheus = self._fleet.lab.prometheus
        self._terminal.variables["prometheus_url"] = prometheus.url
        for spoke in self._fleet.spokes:
            spoke.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": NAMESPACE}})
            prometheus.set("shop_error_ratio", partial(_error_ratio, spoke), cluster=spoke.name)

    def _tag(self, release: str, *added: Json) -> None:
        more = {"shop/added.yaml": yaml.safe_dump_all(added)}
        self._commits[release] = self._fleet.git.commit({**manifests("shop", version=release, name="shop"), **more})
        self._fleet.git.tag(release)

    def _play(self, playbook: str, release: str, *more: str, succeeds: bool = True) -> str:
        return self._terminal.play(playbook, VARIABLES, release, *more, succeeds=succeeds)

    def _deployed(self, spoke: Cluster) -> list[str]:
        releases = {commit: release for release, commit in self._commits.items()}
        application = self._fleet.hub.api.get("Application", f"{spoke.name}-shop", self._instance) or {}
        return [releases[entry["revision"]] for entry in application["status"]["history"]]

    def _status(self, release: str, *, running: str, drift: str, frozen: bool = False) -> None:
        options = {"argocd_status": {"selector": "product=shop", "fail_on_drift": True}}
        lines = self._play("status", release, "-e", json.dumps(options)).splitlines()
        for spoke in self._fleet.spokes:
            expect(_version(spoke) == running, f"{spoke.name} to run {running}")
            row = next((line for line in lines if line.startswith(f"{spoke.name}-shop ")), "")
            cells = row.split()
            expect(cells[1:4] == [spoke.name, self._commits[running][:10], running], f"status to show {running}")
            expect("Healthy" in cells and drift in cells, f"status to show Healthy and the drift '{drift}'")
            expect((f"frozen by {FREEZE}" in row) == frozen, f"status to show {'a' if frozen else 'no'} freeze")


def _bind(spoke: Cluster, event: str, claim: Json) -> None:
    """The lab has no storage, and a claim that stays Pending would keep its Application Progressing."""
    if event != "DELETED":
        set_status(spoke.api, CLAIM["kind"], claim, {"phase": "Bound"})


def _version(spoke: Cluster) -> str | None:
    config = spoke.api.get("ConfigMap", "shop", NAMESPACE)
    return str(config["data"]["version"]) if config else None


def _error_ratio(spoke: Cluster) -> float:
    return 0.2 if _version(spoke) == NOISY else 0.001
