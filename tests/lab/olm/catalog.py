"""The packages that the lab's catalogs offer. A catalog whose image has `missing` in its name never starts."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..api import Api, Json
from ..operator.objects import new, owner_reference, put, set_status

OLM = "operators.coreos.com/v1alpha1"


@dataclass(frozen=True)
class Package:
    name: str
    # Each channel's versions, oldest first. The first channel is the default.
    channels: dict[str, list[str]]
    env: dict[str, str] = field(default_factory=dict)
    installs_argocd: bool = True

    def csv_name(self, version: str) -> str:
        return f"{self.name}.v{version}"

    def successor(self, channel: str, installed: str) -> str | None:
        """Within a channel, each version replaces the one before. From outside, an upgrade skips to the newest."""
        versions = self.channels[channel]
        if installed in versions:
            return next(iter(versions[versions.index(installed) + 1 :]), None)
        return versions[-1] if _numbers(versions[-1]) > _numbers(installed) else None


RED_HAT = Package(
    "openshift-gitops-operator",
    {
        "latest": ["1.19.0", "1.19.1", "1.20.0", "1.20.1"],
        "gitops-1.20": ["1.20.0", "1.20.1"],
        "gitops-1.19": ["1.19.0", "1.19.1"],
        "gitops-1.15": ["1.15.0"],
    },
    env={"ARGOCD_CLUSTER_CONFIG_NAMESPACES": "openshift-gitops"},
)
COMMUNITY = Package("argocd-operator", {"alpha": ["0.15.0", "0.16.0", "0.17.0", "0.18.0"]})
OTHER = Package("other-operator", {"stable": ["1.0.0", "1.1.0"]}, installs_argocd=False)
PACKAGES = {package.name: package for package in (RED_HAT, COMMUNITY, OTHER)}

BUILT_IN = {
    "redhat-operators": [RED_HAT],
    "community-operators": [COMMUNITY, OTHER],
    "operatorhubio-catalog": [COMMUNITY, OTHER],
}


def offered(source: Json) -> list[Package]:
    """Any other catalog is a mirror of everything."""
    if "missing" in source["spec"].get("image", ""):
        return []
    return BUILT_IN.get(source["metadata"]["name"], list(PACKAGES.values()))


def publish(api: Api, source: Json) -> None:
    name, namespace = source["metadata"]["name"], source["metadata"]["namespace"]
    for package in offered(source):
        # The real package server lists one name several times, which a CRD cannot.
        manifest_name = package.name if name in BUILT_IN else f"{package.name}.{name}"
        metadata = {"labels": {"catalog": name}, "ownerReferences": [owner_reference(source)]}
        status = {
            "packageName": package.name,
            "catalogSource": name,
            "catalogSourceNamespace": namespace,
            "defaultChannel": next(iter(package.channels)),
            "channels": [_channel(package, channel) for channel in package.channels],
        }
        kind = "packages.operators.coreos.com/v1/PackageManifest"
        put(api, new(kind, manifest_name, namespace, metadata=metadata, status=status))
    state = "READY" if offered(source) else "TRANSIENT_FAILURE"
    set_status(api, "CatalogSource", source, {"connectionState": {"lastObservedState": state}})


def _channel(package: Package, name: str) -> Json:
    entries = [{"name": package.csv_name(version), "version": version} for version in reversed(package.channels[name])]
    return {"name": name, "currentCSV": entries[0]["name"], "entries": entries}


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
