"""The packages that the lab's catalogs offer, and their upgrade graphs.

A catalog whose image has `missing` in its name never starts, and one with `older` lacks each channel's newest version.
"""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from ..api import Json

OLM = "operators.coreos.com/v1alpha1"
# The bundle of this version cannot be pulled.
UNPULLABLE = "0.19.0"


@dataclass(frozen=True)
class Package:
    name: str
    # Each channel's versions, oldest first. Each replaces the one before. The first channel is the default.
    channels: dict[str, list[str]]
    env: dict[str, str] = field(default_factory=dict)
    installs_argocd: bool = True
    skips: bool = False

    def csv_name(self, version: str) -> str:
        return f"{self.name}.v{version}"

    def skips_from(self, channel: str, version: str) -> str | None:
        """The lower end of its skipRange. As in Red Hat's catalog, only a channel of one release skips patches."""
        if not self.skips:
            return None
        if version.endswith(".0"):
            return "1.0.0"
        return None if channel == "latest" else f"{version.rpartition('.')[0]}.0"

    def successor(self, channel: str, installed: str) -> str | None:
        """Of the versions that replace or skip it, OLM takes the one nearest to the channel's head."""
        versions = self.channels[channel]
        for index, version in reversed(list(enumerate(versions))):
            lowest = self.skips_from(channel, version)
            is_skipped = lowest and _numbers(lowest) <= _numbers(installed) < _numbers(version)
            if is_skipped or (index and versions[index - 1] == installed):
                return version
        return None


RED_HAT = Package(
    "openshift-gitops-operator",
    {
        "latest": ["1.19.0", "1.19.1", "1.20.0", "1.20.1", "1.21.0"],
        "gitops-1.20": ["1.20.0", "1.20.1", "1.20.7"],
        "gitops-1.19": ["1.19.0", "1.19.1", "1.19.6"],
        "gitops-1.15": ["1.15.0"],
    },
    env={"ARGOCD_CLUSTER_CONFIG_NAMESPACES": "openshift-gitops"},
    skips=True,
)
COMMUNITY = Package(
    "argocd-operator",
    {"alpha": ["0.15.0", "0.16.0", "0.17.0", "0.18.0"], "beta": ["0.17.0", "0.18.0"], "candidate": [UNPULLABLE]},
)
OTHER = Package("other-operator", {"stable": ["1.0.0", "1.1.0"]}, installs_argocd=False)
PACKAGES = {package.name: package for package in (RED_HAT, COMMUNITY, OTHER)}

BUILT_IN = {
    "redhat-operators": [RED_HAT],
    "community-operators": [COMMUNITY, OTHER],
    "operatorhubio-catalog": [COMMUNITY, OTHER],
}


def offered(name: str, image: str) -> list[Package]:
    """Any other catalog is a mirror of everything."""
    if "missing" in image:
        return []
    packages = BUILT_IN.get(name, list(PACKAGES.values()))
    if "older" not in image:
        return packages
    return [replace(one, channels={key: kept[:-1] or kept for key, kept in one.channels.items()}) for one in packages]


def package_manifest(package: Package, source: Json) -> Json:
    """What the package server says of it. It shows no edge of the graph."""
    channels = []
    for channel, versions in package.channels.items():
        entries = [{"name": package.csv_name(version), "version": version} for version in reversed(versions)]
        channels.append({"name": channel, "currentCSV": entries[0]["name"], "entries": entries})
    return {
        "packageName": package.name,
        "catalogSource": source["metadata"]["name"],
        "catalogSourceNamespace": source["metadata"]["namespace"],
        "defaultChannel": next(iter(package.channels)),
        "channels": sorted(channels, key=lambda channel: str(channel["name"])),
    }


def documents(package: Package) -> list[Json]:
    """The package as a file-based catalog, for `opm serve`."""
    found: list[Json] = [
        {"schema": "olm.package", "name": package.name, "defaultChannel": next(iter(package.channels))}
    ]
    for channel, versions in package.channels.items():
        entries = [{"name": package.csv_name(version)} for version in versions]
        for index, version in enumerate(versions):
            if index:
                entries[index]["replaces"] = package.csv_name(versions[index - 1])
            if lowest := package.skips_from(channel, version):
                entries[index]["skipRange"] = f">={lowest} <{version}"
        found.append({"schema": "olm.channel", "package": package.name, "name": channel, "entries": entries})
    for version in sorted({version for versions in package.channels.values() for version in versions}):
        name = package.csv_name(version)
        properties = [
            {"type": "olm.package", "value": {"packageName": package.name, "version": version}},
            {"type": "olm.csv.metadata", "value": {"displayName": package.name}},
        ]
        bundle = {"name": name, "image": f"bundles.example.com/{package.name}:{version}", "properties": properties}
        found.append({"schema": "olm.bundle", "package": package.name, **bundle})
    return found


def _numbers(version: str) -> list[int]:
    return [int(part) for part in version.split(".")]
