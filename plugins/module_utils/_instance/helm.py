"""The Helm release that holds an Argo CD: its revisions, as Helm keeps them in Secrets, and its objects."""

from __future__ import annotations

import base64
import gzip
import json
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property, partial

from .._base.documents import load_all
from .._base.errors import Failure, listing
from .._base.fields import Object, dig, grouped, maps_at, text_at
from .._base.threads import run_all
from .._kube.kinds import CRD, NAMESPACE, SECRET
from .._kube.manifests import manifests_in
from .._kube.objects import Ref, annotations_of, encoded, labels_of
from .._kube.session import Session
from .._kube.workloads import WORKLOADS
from .._model.kinds import PART_OF
from .._model.releases import CONTROLLER, runs
from .manifests import KNOWN_KINDS
from .releases import release_in, release_named_by

CHART_LABEL = "helm.sh/chart"
_HOOK = "helm.sh/hook"


@dataclass(frozen=True)
class HelmRelease:
    name: str
    # Where Helm keeps its revisions.
    namespace: str

    @classmethod
    def of(cls, obj: Object | None) -> HelmRelease | None:
        named = release_named_by(obj) if obj else None
        return cls(*named) if named else None

    def __str__(self) -> str:
        return f"the Helm release {self.namespace}/{self.name}"


@dataclass(frozen=True, repr=False)
class HelmRevision:
    """Helm's record of one revision. A dry run prints the same."""

    record: Object

    @classmethod
    def stored_in(cls, secret: Object) -> HelmRevision:
        return cls(release_in(secret, "Repair or delete it."))

    def as_secret(self, status: str) -> Object:
        """As Helm stores it, without the chart's files."""
        release = self.release
        record = {**self.record, "chart": {"metadata": self._chart}, "info": {"status": status}}
        packed = base64.b64encode(gzip.compress(json.dumps(record).encode(), 1)).decode()
        secret = SECRET.ref(f"sh.helm.release.v1.{release.name}.v{self.number}", release.namespace).blank()
        secret["metadata"]["labels"] = {
            "owner": "helm",
            "name": release.name,
            "version": str(self.number),
            "status": status,
        }
        return {**secret, "type": "helm.sh/release.v1", "data": encoded({"release": packed})}

    @property
    def release(self) -> HelmRelease:
        return HelmRelease(self.record["name"], self.record["namespace"])

    @property
    def number(self) -> int:
        return int(self.record["version"])

    @property
    def status(self) -> str:
        return text_at(self.record, "info", "status")

    @property
    def values(self) -> Object:
        """The user's, with their secrets."""
        return dict(self.record.get("config") or {})

    @property
    def _chart(self) -> Object:
        return dict(dig(self.record, "chart", "metadata", default={}))

    @property
    def chart_name(self) -> str:
        return text_at(self._chart, "name")

    @property
    def chart_version(self) -> str:
        return text_at(self._chart, "version")

    @property
    def chart(self) -> str:
        return f"{self.chart_name}-{self.chart_version}"

    @cached_property
    def manifests(self) -> list[Object]:
        return self._parsed(text_at(self.record, "manifest"))

    @cached_property
    def hooks(self) -> list[Object]:
        return [obj for hook in maps_at(self.record, "hooks") for obj in self._parsed(text_at(hook, "manifest"))]

    @property
    def controller(self) -> Object | None:
        return next((obj for obj in self.manifests if is_controller(obj)), None)

    @property
    def instance_namespace(self) -> str | None:
        """None if the release holds no Argo CD."""
        if CONTROLLER not in text_at(self.record, "manifest") or self.controller is None:
            return None
        return text_at(self.controller, "metadata", "namespace") or self.release.namespace

    def _parsed(self, text: str) -> list[Object]:
        documents = load_all(text, f"The manifest of {self.release}")
        found = (one.body for document in documents for one in manifests_in(document, lambda value: value))
        return [obj for obj in found if text_at(obj, "metadata", "name")]


def is_controller(obj: Object) -> bool:
    is_workload = obj.get("kind") in [kind.name for kind in WORKLOADS]
    return is_workload and _is_part_of_argocd(obj) and runs(obj, CONTROLLER)


def _is_part_of_argocd(obj: Object) -> bool:
    return PART_OF.items() <= labels_of(obj).items()


def is_kept(obj: Object | None) -> bool:
    """Whether Helm leaves it in the cluster when it leaves the release."""
    return annotations_of(obj).get("helm.sh/resource-policy") == "keep"


def revision_secrets(session: Session, namespace: str, name: str | None = None) -> dict[str, list[Object]]:
    """By release, oldest first."""
    found = session.client.list(SECRET, namespace, selector=f"owner=helm,name={name}" if name else "owner=helm,name")
    found.sort(key=lambda secret: int(labels_of(secret).get("version", 0)))
    return dict(grouped(found, lambda secret: labels_of(secret)["name"]))


def read_revisions(session: Session, release: HelmRelease) -> list[HelmRevision]:
    """Those that may have objects in the cluster: the last deployed one and all after it, oldest first."""
    secrets = revision_secrets(session, release.namespace, release.name).get(release.name, [])
    settled = [index for index, one in enumerate(secrets) if labels_of(one).get("status") != "superseded"]
    deployed = [index for index in settled if labels_of(secrets[index]).get("status") in ("deployed", "uninstalled")]
    return [HelmRevision.stored_in(secret) for secret in secrets[max(deployed, default=0) :]]


def find_release(session: Session, namespace: str) -> HelmRelease | None:
    """By Helm's records alone. An install that failed in a hook has no other sign."""
    for secrets in revision_secrets(session, namespace).values():
        latest = HelmRevision.stored_in(secrets[-1])
        if latest.status != "uninstalled" and latest.instance_namespace == namespace:
            return latest.release
    return None


def by_ref(session: Session, manifests: Iterable[Object], namespace: str) -> dict[Ref, Object]:
    """Without those of a kind that the cluster does not serve, which cannot exist."""
    found = {}
    for obj in manifests:
        api_version, name = text_at(obj, "apiVersion"), text_at(obj, "kind")
        kind = KNOWN_KINDS.get((api_version, name))
        if kind is None:
            served = session.once((by_ref, api_version), partial(session.client.served, api_version))
            kind = next((one for one in served if one.name == name), None)
        if kind:
            found[kind.ref(obj["metadata"]["name"], text_at(obj, "metadata", "namespace") or namespace)] = obj
    return found


def removable_objects(session: Session, release: HelmRelease) -> list[Ref]:
    """What `helm uninstall` would delete, and the hooks. CRDs, namespaces and volumes stay."""
    manifests = [obj for one in read_revisions(session, release) for obj in (*one.manifests, *one.hooks)]
    workloads = [obj for obj in manifests if obj.get("kind") in ("Deployment", "StatefulSet", "DaemonSet")]
    # Those of the chart's redis-ha lack the label.
    names = {obj["metadata"]["name"] for obj in workloads if not _is_part_of_argocd(obj)}
    if foreign := sorted(name for name in names if "redis" not in name):
        raise Failure(
            f"Beside Argo CD, {release} runs {listing(foreign)}, so nothing was removed. "
            "Take those out of the release first, or remove it whole with 'helm uninstall'."
        )
    lasting = (CRD.name, NAMESPACE.name, "PersistentVolumeClaim", "PersistentVolume")
    refs = list(by_ref(session, [obj for obj in manifests if obj.get("kind") not in lasting], release.namespace))
    return [
        ref
        for ref, obj in zip(refs, run_all(session.client.get, refs), strict=True)
        if (HelmRelease.of(obj) == release or _HOOK in annotations_of(obj)) and not is_kept(obj)
    ]
