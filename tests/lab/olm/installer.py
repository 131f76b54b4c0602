"""Takes a CSV through its phases: CRDs, then the operator's Deployment with the Subscription's environment."""

from __future__ import annotations

import math
import time

from ..api import Json
from ..cluster import Cluster
from ..operator.manager import load_crds
from ..operator.objects import new, put, serves, set_status
from ..operator.pods import is_rolled_out
from ..values import at

_CSV = "ClusterServiceVersion"
_PROXY = {"HTTP_PROXY": "httpProxy", "HTTPS_PROXY": "httpsProxy", "NO_PROXY": "noProxy"}
# For how long a rollout that does not end keeps a newer environment out. OLM takes five minutes.
_STUCK_SECONDS = 3.0


class Installer:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster, self._api = cluster, cluster.api
        # Both by the CSV's uid.
        self._installing_since: dict[str, float] = {}
        self._falls_back_at: dict[str, float] = {}

    def step(self, csvs: dict[str, Json], subscriptions: list[Json]) -> bool:
        """Whether one of them waits for time to pass."""
        for csv in csvs.values():
            owner = next((one for one in subscriptions if at(one, "status.installedCSV") == _name(csv)), None)
            self._install(csv, csvs, at(owner, "spec.config.env", []))
        return any(at(csv, "status.phase") == "Installing" or _uid(csv) in self._falls_back_at for csv in csvs.values())

    def _install(self, csv: Json, csvs: dict[str, Json], env: list[Json]) -> None:
        namespace, phase = csv["metadata"]["namespace"], at(csv, "status.phase")
        successor = next((other for other in csvs.values() if other["spec"].get("replaces") == _name(csv)), None)
        wanted = _deployment(csv, self._with_proxy(env))
        if successor and phase != "Replacing":
            self._move(csv, "Replacing")
        elif successor:
            if at(successor, "status.phase") == "Succeeded":
                self._replace(csv, successor)
        elif time.monotonic() > self._falls_back_at.get(_uid(csv), math.inf):
            self._move(csv, "Pending", "NeedsCertRotation")
            del self._falls_back_at[_uid(csv)]
        elif problem := _group_problem(self._api.list("OperatorGroup", namespace)):
            self._move(csv, "Failed", problem)
        elif phase in (None, "Failed") or (phase == "Pending" and not self._has_requirements(csv)):
            self._move(csv, "Pending", "RequirementsNotMet")
        elif phase == "Pending":
            self._move(csv, "InstallReady")
        elif phase == "InstallReady":
            if at(csv, "spec.customresourcedefinitions.owned"):
                load_crds(self._cluster)
            put(self._api, wanted)
            self._installing_since[_uid(csv)] = time.monotonic()
            self._move(csv, "Installing")
        else:
            self._check(csv, wanted)

    def _replace(self, csv: Json, successor: Json) -> None:
        """The webhook's certificate goes with the old CSV, which sends the new one back."""
        if at(csv, "status.reason") != "Replaced":
            self._move(csv, "Replacing", "Replaced")
            return
        self._api.delete(_CSV, _name(csv), csv["metadata"]["namespace"])
        self._falls_back_at[_uid(successor)] = time.monotonic() + 0.4

    def _has_requirements(self, csv: Json) -> bool:
        """Its service account is among the last steps of its plan."""
        plans = self._api.list("InstallPlan", csv["metadata"]["namespace"])
        own = [plan for plan in plans if _name(csv) in plan["spec"]["clusterServiceVersionNames"]]
        return not any(at(plan, "status.phase") in ("Installing", "Failed") for plan in own)

    def _check(self, csv: Json, wanted: Json) -> None:
        running = self._api.get("Deployment", _name(wanted), csv["metadata"]["namespace"])
        since = self._installing_since.get(_uid(csv), 0.0)
        is_current = running is not None and _env(running) == _env(wanted)
        if running and is_rolled_out(running):
            self._move(csv, "Succeeded" if is_current else "InstallReady")
        elif running is None or (not is_current and time.monotonic() > since + _STUCK_SECONDS):
            self._move(csv, "InstallReady")

    def _with_proxy(self, env: list[Json]) -> list[Json]:
        if any(entry["name"] in _PROXY for entry in env) or not serves(self._api, "Proxy"):
            return env
        status = at(self._api.get("Proxy", "cluster"), "status", {})
        return [*env, *({"name": name, "value": status[key]} for name, key in _PROXY.items() if status.get(key))]

    def _move(self, csv: Json, phase: str, reason: str | None = None) -> None:
        set_status(self._api, _CSV, csv, {"phase": phase, "reason": reason, "message": reason})

    def collect_garbage(self, csv_names: set[str]) -> None:
        """An operator's Deployment goes with its CSV."""
        for deployment in self._api.list("Deployment", selector="olm.owner"):
            if deployment["metadata"]["labels"]["olm.owner"] not in csv_names:
                self._api.delete("Deployment", _name(deployment), deployment["metadata"]["namespace"])


def _name(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def _uid(obj: Json) -> str:
    return str(obj["metadata"]["uid"])


def _env(deployment: Json) -> list[tuple[str, str, object]]:
    entries = deployment["spec"]["template"]["spec"]["containers"][0].get("env", [])
    return [(entry["name"], entry.get("value", ""), entry.get("valueFrom")) for entry in entries]


def _group_problem(groups: list[Json]) -> str | None:
    if len(groups) != 1:
        return "TooManyOperatorGroups" if groups else "NoOperatorGroup"
    targeted = at(groups[0], "spec.targetNamespaces") or at(groups[0], "spec.selector")
    return "UnsupportedOperatorGroup" if targeted else None


def _deployment(csv: Json, overrides: list[Json]) -> Json:
    declared = csv["spec"]["install"]["spec"]["deployments"][0]
    template = declared["spec"]["template"]
    container = template["spec"]["containers"][0]
    env = {entry["name"]: entry for entry in [*container.get("env", []), *overrides]}
    pod = {"containers": [{**container, "env": list(env.values())}]}
    spec = {**declared["spec"], "template": {**template, "spec": pod}}
    metadata = {"labels": {"olm.owner": _name(csv)}}
    return new("apps/v1/Deployment", declared["name"], csv["metadata"]["namespace"], metadata=metadata, spec=spec)
