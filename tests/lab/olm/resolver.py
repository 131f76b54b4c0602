"""Turns the Subscriptions of one namespace into InstallPlans, and approved plans into CSVs.

Like OLM, it resolves only after a Subscription has changed, and never while each of them waits for a plan.
"""

from __future__ import annotations

import secrets
from collections.abc import Callable

from ..api import Api, ApiError, Json
from ..operator.objects import create_once, new, owner_reference, put, set_status
from ..values import at, now
from . import bundles
from .catalog import OLM, PACKAGES, UNPULLABLE, Package

_UNSATISFIABLE = "ConstraintsNotSatisfiable"
_PENDING = {"type": "InstallPlanPending", "status": "True", "reason": "RequiresApproval"}


class UnresolvedError(Exception):
    def __init__(self, reason: str, message: str, kind: str = "ResolutionFailed") -> None:
        super().__init__(message)
        self.condition = {"type": kind, "status": "True", "reason": reason, "message": message}


class Resolver:
    def __init__(self, api: Api, offered: Callable[[Json], list[Package]]) -> None:
        self._api = api
        self._offered = offered
        # Each namespace's Subscriptions as they were at its last resolution.
        self._resolved: dict[str, list[str]] = {}

    def requeue(self) -> None:
        self._resolved.clear()

    def step(self, namespace: str, subscriptions: list[Json], plans: dict[str, Json], csvs: dict[str, Json]) -> None:
        if len(self._api.list("OperatorGroup", namespace)) != 1:
            return
        for plan in plans.values():
            self._execute(plan, subscriptions, csvs)
        for subscription in subscriptions:
            self._follow(subscription, plans, csvs)
        waits = all(at(one, "status.state") == "UpgradePending" for one in subscriptions)
        if not waits and self._resolved.get(namespace) != _versions(subscriptions):
            self._resolve(namespace, subscriptions, csvs)
            self._resolved[namespace] = _versions(subscriptions)

    def _follow(self, subscription: Json, plans: dict[str, Json], csvs: dict[str, Json]) -> None:
        """`installedCSV` means only that the CSV once existed."""
        current, conditions = at(subscription, "status.currentCSV"), at(subscription, "status.conditions", [])
        others = [item for item in conditions if item != _PENDING]
        if current in csvs:
            self._report(subscription, state="AtLatestKnown", installedCSV=current)
        elif at(subscription, "status.installPlanRef.name") in plans:
            self._report(subscription, state="UpgradePending", conditions=[*others, _PENDING])
        elif _PENDING in conditions or at(subscription, "status.state") != "UpgradePending":
            self._report(subscription, state=None, currentCSV=None, installPlanRef=None, conditions=others or None)

    def _report(self, subscription: Json, **status: object) -> None:
        updated = at(subscription, "status.lastUpdated") or now()
        # Unguarded, or an edit between a plan and this report would leave the plan behind.
        if any(at(subscription, f"status.{key}") != value for key, value in status.items()):
            name, namespace = subscription["metadata"]["name"], subscription["metadata"]["namespace"]
            patch = {"status": {**status, "lastUpdated": updated}}
            subscription["status"] = self._api.patch("Subscription", name, namespace, patch, "status")["status"]

    def _resolve(self, namespace: str, subscriptions: list[Json], csvs: dict[str, Json]) -> None:
        try:
            steps = [(one, target) for one in subscriptions if (target := self._next_csv(one, csvs))]
        except UnresolvedError as error:
            for subscription in subscriptions:
                self._report(subscription, conditions=[error.condition])
            return
        if steps:
            plan = self._plan(namespace, subscriptions, [target for _subscription, target in steps])
            reference = {"kind": "InstallPlan", "name": plan["metadata"]["name"], "namespace": namespace}
            for subscription, target in steps:
                # OLM often leaves this condition behind on a healthy Subscription.
                left = [{"type": "BundleUnpacking", "status": "True", "reason": "UnpackingInProgress"}]
                pending = {"state": "UpgradePending", "currentCSV": target, "installPlanRef": reference}
                self._report(subscription, **pending, conditions=left)
        for subscription in subscriptions:
            if at(subscription, "status.state") != "UpgradePending":
                self._report(subscription, conditions=None)

    def _next_csv(self, subscription: Json, csvs: dict[str, Json]) -> str | None:
        spec = subscription["spec"]
        source = self._api.get("CatalogSource", spec["source"], spec["sourceNamespace"])
        if source and not self._offered(source):
            raise UnresolvedError(
                "ErrorPreventedResolution", f"failed to populate resolver cache from {spec['source']}"
            )
        if source is None:
            raise UnresolvedError(_UNSATISFIABLE, f"no operators found from catalog {spec['source']}")
        package = next((one for one in self._offered(source) if one.name == spec["name"]), None)
        if package is None:
            raise UnresolvedError(_UNSATISFIABLE, f"no operators found in package {spec['name']}")
        channel = spec.get("channel") or next(iter(package.channels))
        if channel not in package.channels:
            raise UnresolvedError(_UNSATISFIABLE, f"no operators found in channel {channel}")

        installed = at(subscription, "status.installedCSV")
        if others := [name for name in csvs if name.startswith(f"{package.name}.v") and name != installed]:
            raise UnresolvedError(_UNSATISFIABLE, f"{others[0]} exists and is not referenced by a subscription")
        if installed in csvs:
            version = package.successor(channel, installed.partition(".v")[2])
        else:
            starting = spec.get("startingCSV") or package.csv_name(package.channels[channel][-1])
            version = starting.partition(".v")[2]
            if version not in package.channels[channel]:
                raise UnresolvedError(_UNSATISFIABLE, f"no operators found with name {starting}")
        if version == UNPULLABLE:
            raise UnresolvedError("UnpackingInProgress", "Bundle image pull failed.", "BundleUnpacking")
        return package.csv_name(version) if version else None

    def _plan(self, namespace: str, subscriptions: list[Json], targets: list[str]) -> Json:
        """One plan for the namespace, which one Manual Subscription makes manual."""
        manual = any(item["spec"].get("installPlanApproval") == "Manual" for item in subscriptions)
        approval = {"approval": "Manual" if manual else "Automatic", "approved": not manual}
        owners = {"ownerReferences": [{**owner_reference(one), "controller": False} for one in subscriptions]}
        spec = {**approval, "clusterServiceVersionNames": targets}
        name = f"install-{secrets.token_hex(3)}"
        return self._api.create(new(f"{OLM}/InstallPlan", name, namespace, metadata=owners, spec=spec))

    def _execute(self, plan: Json, subscriptions: list[Json], csvs: dict[str, Json]) -> None:
        """The CSV is the first step, and the others take another pass."""
        phase, namespace = at(plan, "status.phase"), plan["metadata"]["namespace"]
        if phase in ("Complete", "Failed"):
            return
        steps = [(PACKAGES[name.partition(".v")[0]], name.partition(".v")[2]) for name in _targets(plan)]
        status: Json = {"phase": "Installing" if plan["spec"]["approved"] else "RequiresApproval"}
        if phase == "Installing":
            try:
                for package, version in steps:
                    put(self._api, bundles.manager_config(package, version, namespace))
                status = {"phase": "Complete"}
            except ApiError as error:
                failure = {"type": "Installed", "status": "False", "reason": "InstallComponentFailed"}
                status = {"phase": "Failed", "message": str(error), "conditions": [{**failure, "message": str(error)}]}
        elif plan["spec"]["approved"]:
            installed = {one["spec"]["name"]: at(one, "status.installedCSV") for one in subscriptions}
            for package, version in [step for step in steps if step[0].name in installed]:
                csv = bundles.csv_for(package, version, namespace)
                csv["spec"]["replaces"] = installed[package.name] if installed[package.name] in csvs else ""
                for webhook in csv["spec"].get("webhookdefinitions", []):
                    # Nothing here serves a conversion.
                    webhook["conversionCRDs"] = []
                create_once(self._api, csv)
        set_status(self._api, "InstallPlan", plan, {**status, "catalogSources": []})


def _targets(plan: Json) -> list[str]:
    return list(plan["spec"]["clusterServiceVersionNames"])


def _versions(subscriptions: list[Json]) -> list[str]:
    return [one["metadata"]["resourceVersion"] for one in subscriptions]
