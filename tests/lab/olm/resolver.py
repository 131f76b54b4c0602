"""Turns the Subscriptions of one namespace into InstallPlans, and approved plans into CSVs."""

from __future__ import annotations

import hashlib

from ..api import Api, Json
from ..operator.objects import create_once, new, set_status
from ..values import at, now
from .catalog import OLM, PACKAGES, offered
from .installer import csv_for


class UnresolvedError(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.condition = {"type": "ResolutionFailed", "status": "True", "reason": reason, "message": message}


def resolve(api: Api, namespace: str, subscriptions: list[Json], csvs: dict[str, Json]) -> None:
    if len(api.list("OperatorGroup", namespace)) != 1:
        return
    steps: list[tuple[Json, str]] = []
    for subscription in subscriptions:
        _note_installed(api, subscription, csvs)
        try:
            target = _next_csv(api, subscription, csvs)
        except UnresolvedError as error:
            # OLM does not clear this by itself once the operator is installed and the catalog is back.
            set_status(api, "Subscription", subscription, {"conditions": [error.condition]})
            continue
        if target:
            steps.append((subscription, target))
        else:
            status = {"state": "AtLatestKnown", "currentCSV": subscription["status"]["installedCSV"]}
            set_status(api, "Subscription", subscription, status)
    if not steps:
        return

    plan = _plan(api, namespace, subscriptions, steps)
    for subscription, target in steps:
        reference = {"kind": "InstallPlan", "name": plan["metadata"]["name"], "namespace": namespace}
        status = {"state": "UpgradePending", "currentCSV": target, "installPlanRef": reference, "conditions": None}
        set_status(api, "Subscription", subscription, {**status, "lastUpdated": _updated(subscription)})
    if not plan["spec"]["approved"]:
        set_status(api, "InstallPlan", plan, {"phase": "RequiresApproval", "catalogSources": []})
    elif all(at(csv, "status.phase") in ("Succeeded", "Failed") for csv in csvs.values()):
        for subscription, target in steps:
            create_once(api, csv_for(target, namespace, at(subscription, "status.installedCSV")))
        set_status(api, "InstallPlan", plan, {"phase": "Complete", "catalogSources": []})


def _updated(subscription: Json) -> str:
    return str(at(subscription, "status.lastUpdated") or now())


def _note_installed(api: Api, subscription: Json, csvs: dict[str, Json]) -> None:
    """`installedCSV` means only that the CSV exists."""
    known = (at(subscription, "status.currentCSV"), at(subscription, "status.installedCSV"))
    installed = next((name for name in known if name in csvs), None)
    set_status(api, "Subscription", subscription, {"installedCSV": installed, "lastUpdated": _updated(subscription)})


def _next_csv(api: Api, subscription: Json, csvs: dict[str, Json]) -> str | None:
    spec = subscription["spec"]
    source = api.get("CatalogSource", spec["source"], spec["sourceNamespace"])
    if source and not offered(source):
        raise UnresolvedError("ErrorPreventedResolution", f"failed to populate resolver cache from {spec['source']}")
    package = PACKAGES.get(spec["name"])
    if source is None or package is None or package not in offered(source):
        raise UnresolvedError("ConstraintsNotSatisfiable", f"no operators found in package {spec['name']}")
    channel = spec.get("channel") or next(iter(package.channels))
    if channel not in package.channels:
        raise UnresolvedError("ConstraintsNotSatisfiable", f"no operators found in channel {channel}")

    if installed := at(subscription, "status.installedCSV"):
        successor = package.successor(channel, installed.partition(".v")[2])
        return package.csv_name(successor) if successor else None
    if orphans := [name for name in csvs if name.startswith(f"{package.name}.v")]:
        raise UnresolvedError("ConstraintsNotSatisfiable", f"{orphans[0]} is not referenced by a subscription")
    names = [package.csv_name(version) for version in package.channels[channel]]
    starting = str(spec.get("startingCSV") or names[-1])
    if starting not in names:
        raise UnresolvedError("ConstraintsNotSatisfiable", f"no operators found with name {starting}")
    return starting


def _plan(api: Api, namespace: str, subscriptions: list[Json], steps: list[tuple[Json, str]]) -> Json:
    """One plan for the namespace, which one Manual Subscription makes manual."""
    manual = any(item["spec"].get("installPlanApproval") == "Manual" for item in subscriptions)
    identity = " ".join(f"{subscription['metadata']['uid']} {target}" for subscription, target in steps)
    spec = {
        "approval": "Manual" if manual else "Automatic",
        "approved": not manual,
        "clusterServiceVersionNames": [target for _subscription, target in steps],
    }
    name = f"install-{hashlib.sha256(identity.encode()).hexdigest()[:5]}"
    return create_once(api, new(f"{OLM}/InstallPlan", name, namespace, spec=spec))
