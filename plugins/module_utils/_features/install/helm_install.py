"""The module `helm_install`: Argo CD as a Helm release. Helm renders and applies; all checks come before it writes."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import urlsplit

from ..._base.documents import load_all
from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig, same, text_at
from ..._base.files import check_path, read_text
from ..._base.problems import Problems
from ..._instance.discovery import DEFAULT_NAMESPACE, find_namespace
from ..._instance.helm import HelmRelease, HelmRevision, by_ref, find_release, read_revisions
from ..._instance.installation import find_occupant, second_instance
from ..._instance.releases import find_rendered
from ..._kube.batch import read_all
from ..._kube.endpoint import is_address
from ..._kube.kinds import CRD, JOB, SECRET
from ..._kube.merge import merge
from ..._kube.names import check_name
from ..._kube.objects import Ref, decoded, labels_of
from ..._kube.reconcile import ensure_namespace
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline
from ..._kube.workloads import WORKLOADS
from ..._model.kinds import SECRET_TYPE
from ..._model.ownership import as_stored
from ..._task.masking import secrets_in
from ..._task.options import Guarded, Namespaced, Waiting, option
from .chart_values import (
    ChartKeys,
    ChartSettingsOptions,
    Key,
    check_chart_settings,
    combined_values,
    keys_in,
    means_same,
    without_record,
    without_withdrawn,
)
from .helm_changes import predict_revision
from .helm_program import Chart, Helm, HelmFailure, HelmServerFault, shortened
from .upgrade import check_accepted, check_upgrade
from .upstream_install import wait_for_rollouts

_CHART = "argo-cd"
_REPOSITORY = "https://argoproj.github.io/argo-helm"
_DEFAULT_RELEASE = "argocd"
_LONGEST_RELEASE = 53
_VERSION = re.compile(r"v?\d+\.\d+\.\d+([-+][-+.0-9A-Za-z]+)?")
# A shorter value of a Secret would also be masked where it stands by chance.
_SHORTEST_SECRET = 8


@dataclass(frozen=True, kw_only=True, repr=False)
class HelmInstallOptions(Guarded, Waiting, Namespaced):
    chart: str | None = option(
        "A folder, an archive, an C(oci://) or C(https://) URL, C(REPOSITORY/NAME) after C(helm repo add), or a name "
        "in O(repo_url). If omitted, C(argo-cd)."
    )
    repo_url: str | None = option(
        f"The chart repository in which to find a chart by its name. If omitted, U({_REPOSITORY})."
    )
    version: str | None = option(
        "The chart's version, such as V(10.1.1). It is not Argo CD's.",
        "If omitted, a release keeps its version, and a new one gets the latest. A folder or an archive has its own.",
    )
    release: str | None = option("The release's name. If omitted, that of the namespace's Argo CD, else C(argocd).")
    values: Object | None = option(
        "The chart's values, laid over O(values_files). If both are omitted, a release keeps its values."
    )
    values_files: list[str] | None = option("Files of values, on the host that runs the task. A later one wins.")
    strategy: Literal["apply", "merge", "replace"] = option(
        "How the stated values combine with those that the release has. Lists are always replaced whole.",
        default="apply",
        meanings={
            "apply": "A value that an earlier run stated and this one omits is removed. Values that others set stay.",
            "merge": "Only the named values change.",
            "replace": "The release gets exactly what is stated. Changes that were made in the cluster are undone.",
        },
    )
    settings: ChartSettingsOptions | None = option(
        "Settings that later tasks will state. Those whose keys the chart renders become values, since they would "
        "not last otherwise. The others are left to those tasks.",
        "The role C(install) fills this in from the settings variables.",
    )
    accept_changes: list[str] | None = option(
        "Before a change of Argo CD's release, the instance is checked against the upgrade notes, and the task fails "
        "if something would break. These are the ids of the findings to go on with."
    )
    wait: bool = option(
        "Whether to wait until every workload has rolled out. The chart's hooks are always waited for.", default=True
    )


def check_helm_install(options: HelmInstallOptions) -> None:
    with Problems() as problems:
        if options.release is not None:
            problems.check(check_name, options.release, "release")
        if len(options.release or "") > _LONGEST_RELEASE:
            problems.add(f"'release' is too long for Helm. Use at most {_LONGEST_RELEASE} characters.")
        if options.version is not None and not _VERSION.fullmatch(options.version):
            problems.add(f"version {options.version!r} is not a whole version of the chart. Write it like '10.1.1'.")
        if options.chart is not None:
            problems.check(check_path, options.chart)
            if not options.chart.strip():
                problems.add("'chart' is empty. Give it a value, or leave it out to use the default.")
        if options.repo_url is not None and not is_address(options.repo_url):
            problems.add("'repo_url' is not an http or https URL. For a registry, set 'chart: oci://HOST/PATH'.")
        if options.repo_url and "/" in (options.chart or ""):
            problems.add("With 'repo_url', 'chart' is a name, such as argo-cd. Drop one of them.")
        for name, url in (("chart", options.chart), ("repo_url", options.repo_url)):
            if url and "://" in url and re.search(r"://[^/]*@|\?", url):
                problems.add(
                    f"'{name}' holds a login or a query, which other users of the host could read in helm's arguments. "
                    "Log in with 'helm repo add' or 'helm registry login' instead."
                )
        if options.strategy == "replace" and options.values is None and options.values_files is None:
            problems.add("'strategy: replace' without values would empty the release's values. State 'values'.")
        for path in options.values_files or ():
            problems.check(check_path, path)
        problems.check(check_accepted, options.accept_changes or ())
        if options.settings:
            problems.check(check_chart_settings, options.settings)


def ensure_helm_install(session: Session, options: HelmInstallOptions) -> Object:
    helm, stated, chart = Helm.find(session), _stated_values(session, options), _chart(session, options)
    namespace = find_namespace(session, options.namespace) or DEFAULT_NAMESPACE
    release, revisions = _find_release(session, options, namespace)
    planner = _Planner(session, helm, options, namespace, release, revisions)
    plan = planner.plan(chart, stated)
    for change in plan.changes:
        session.permits(change.ref, change.before, change.after)
    deadline = Deadline(options.wait_timeout)
    findings = check_upgrade(session, namespace, plan.changes, options.accept_changes or ())
    revision = _apply(planner, plan, deadline) if plan.is_due else revisions[-1]
    if options.wait:
        wait_for_rollouts(session, deadline, plan.workloads)
    return {
        "namespace": namespace,
        "release": release.name,
        "chart": revision.chart,
        "release_revision": revision.number,
        "upgrade_findings": findings,
    }


def _stated_values(session: Session, options: HelmInstallOptions) -> Object | None:
    if options.values is None and options.values_files is None:
        return None
    values: Object = {}
    for path in map(session.runtime.path, options.values_files or ()):
        text = read_text(path)
        if text.startswith("$ANSIBLE_VAULT"):
            raise InvalidInput(
                f"{path} is encrypted with Ansible Vault. Load it with a lookup, and give it as 'values'."
            )
        for document in load_all(text, path):
            if not isinstance(document.value, dict):
                raise InvalidInput(
                    f"{document.place}: values are a map, such as 'server: {{replicas: 2}}'. Correct that."
                )
            merge(values, document.value, in_data=True)
    _hide(session, values)
    return merge(values, options.values or {}, in_data=True)


def _hide(session: Session, values: object) -> None:
    """Helm's errors quote values and manifests."""
    session.runtime.hide(*secrets_in({"values": values}, {}))


def _hide_revision(session: Session, revision: HelmRevision) -> None:
    secrets = [manifest for manifest in revision.manifests if manifest.get("kind") == SECRET.name]
    _hide(session, [revision.values, secrets])
    # Those of clusters and repositories also hold names and addresses.
    texts = [text for secret in secrets if SECRET_TYPE not in labels_of(secret) for text in _secret_texts(secret)]
    session.runtime.hide(*(text for text in texts if len(text) >= _SHORTEST_SECRET))


def _chart(session: Session, options: HelmInstallOptions) -> Chart:
    reference, version = options.chart or _CHART, options.version and options.version.removeprefix("v")
    if "://" in reference:
        return Chart(reference, version)
    if options.chart and not options.repo_url:
        path = session.runtime.path(reference)
        if os.path.exists(path):
            return Chart(os.path.abspath(path), version)
        if reference.startswith((".", "/", "~")) or reference.endswith(".tgz") or reference.count("/") > 1:
            raise InvalidInput(f"The chart {path} does not exist. Check 'chart'.")
    return Chart(reference, version, None if "/" in reference else options.repo_url or _REPOSITORY)


def _find_release(
    session: Session, options: HelmInstallOptions, namespace: str
) -> tuple[HelmRelease, list[HelmRevision]]:
    occupant = find_occupant(session, namespace)
    if occupant and not occupant.helm_release:
        raise second_instance(occupant, "A Helm release")
    found = occupant.helm_release if occupant else find_release(session, namespace)
    release = found or HelmRelease(options.release or _DEFAULT_RELEASE, namespace)
    if options.release not in (None, release.name):
        raise Failure(
            f"The namespace '{namespace}' already has an Argo CD, from {release}. The release '{options.release}' "
            "would add a second one on the same settings. Omit 'release' to take that one over, or set another "
            "'namespace'."
        )
    revisions = [one for one in read_revisions(session, release) if one.status != "uninstalled"]
    for revision in revisions:
        _hide_revision(session, revision)
    if revisions:
        _check_settled(session, revisions)
    elif occupant and occupant.release(session):
        raise Failure(
            f"Argo CD in '{namespace}' came from {release}, but Helm has no Secret with its revisions, so its values "
            "are unknown. If Git deploys it now, use 'method: existing'. Otherwise run 'helm upgrade --install' once, "
            "with its values."
        )
    return release, revisions


def _check_settled(session: Session, revisions: list[HelmRevision]) -> None:
    first, latest = revisions[0], revisions[-1]
    release = latest.release
    if latest.status == "failed":
        cause = shortened(text_at(latest.record, "info", "description"))
        session.warn(f"Revision {latest.number} of {release} failed, so this run makes another. Helm said: {cause}.")
    elif latest.status != "deployed":
        can_return = first.status == "deployed"
        command = f"rollback {release.name} {first.number}" if can_return else f"uninstall {release.name}"
        raise Failure(
            f"Revision {latest.number} of {release} is {latest.status}: another helm is at work, or was cut short. "
            f"Wait for it. If none runs, run 'helm {command} --namespace {release.namespace}', and then this task."
        )


@dataclass(frozen=True, repr=False)
class _Plan:
    chart: Chart
    values: Object
    revision: HelmRevision
    workloads: list[Ref]
    is_due: bool
    changes: list[Change]


@dataclass(frozen=True, repr=False)
class _Planner:
    session: Session
    helm: Helm
    options: HelmInstallOptions
    namespace: str
    release: HelmRelease
    # The deployed one if there is one, and the failed ones after it.
    revisions: list[HelmRevision]

    @property
    def _current(self) -> HelmRevision | None:
        if not self.revisions:
            return None
        return self.revisions[0] if self.revisions[0].status == "deployed" else self.revisions[-1]

    def plan(self, chart: Chart, stated: Object | None) -> _Plan:
        session, current = self.session, self._current
        settings = self.options.settings or ChartSettingsOptions()
        values = current.values if current else {}
        if current and settings.withdrawn:
            values = without_withdrawn(values, settings.withdrawn, _root(current))
        values = combined_values(values, stated, self.options.strategy)
        revision = self._first_render(chart, values)
        chart = replace(chart, version=revision.chart_version)
        old = self._objects(*self.revisions)
        live = read_all(session, {**old, **self._objects(revision)})
        earlier = [keys_in(one.manifests) for one in self.revisions] if self.options.strategy != "replace" else []
        keys = ChartKeys(keys_in(revision.manifests), earlier, keys_in([*live.values()]), stated or {}, _root(revision))

        def render_with(wanted: Mapping[Key, str | None]) -> tuple[Object, HelmRevision]:
            changed = keys.with_keys(values, wanted)
            rendered = revision if same(changed, values) else self._render(chart, changed)
            _check_rendered(keys, wanted, rendered)
            return changed, rendered

        due = keys.due(settings)
        final_values, final = render_with(due)
        is_due = self._differs(final, final_values) or self._has_drifted(final, keys, due, live)
        # An edit in the cluster is no reason for a revision, but must survive one.
        if is_due and (edits := {key: text for key, text in keys.edits().items() if key not in due}):
            final_values, final = render_with({**edits, **due})
            session.warn(
                f"These were changed in the cluster, and stay so as the release's values: "
                f"{listing(map(keys.value_name, edits))}. To change them, state them in 'values'."
            )
        new = self._objects(final)
        changes = predict_revision(session, self.release, old, new, live) if is_due else []
        return _Plan(chart, final_values, final, [ref for ref in new if ref.kind in WORKLOADS], is_due, changes)

    def _objects(self, *revisions: HelmRevision) -> dict[Ref, Object]:
        return by_ref(self.session, [obj for one in revisions for obj in one.manifests], self.release.namespace)

    def _first_render(self, chart: Chart, values: Object) -> HelmRevision:
        current, asked = self._current, chart.version
        if current and self.options.chart is None:
            self._check_same_chart(_CHART)
        if current and not asked and not _has_own_version(chart):
            chart = replace(chart, version=current.chart_version)
        revision = self._render(chart, values)
        self._check_same_chart(revision.chart_name)
        if chart.version not in (None, revision.chart_version):
            raise Failure(f"'chart' is {revision.chart}, and not version {chart.version}. Check 'chart' and 'version'.")
        home = revision.instance_namespace
        if home is None:
            raise Failure(f"The chart {revision.chart} renders no application controller of Argo CD. Check 'chart'.")
        if home != self.namespace:
            raise Failure(
                f"These values put Argo CD into '{home}', but the task is for '{self.namespace}'. Set 'namespace' to "
                "that, and drop 'namespaceOverride'."
            )
        return revision

    def _check_same_chart(self, name: str) -> None:
        if (current := self._current) and current.chart_name != name:
            raise Failure(
                f"The chart of {self.release} is {current.chart}. With the chart {name}, its values would be lost. "
                "Set 'chart' to the one that it came from."
            )

    def _render(self, chart: Chart, values: Object) -> HelmRevision:
        try:
            revision = self.helm.render(self.release, chart, values)
        except HelmServerFault as error:
            raise Failure(f"{error} Nothing was changed. Check that the cluster is up, and run again.") from None
        except HelmFailure as error:
            raise Failure(f"{error} {_advice(str(error))}") from None
        _hide_revision(self.session, revision)
        return revision

    def _differs(self, revision: HelmRevision, values: Object) -> bool:
        latest = self.revisions[-1] if self.revisions else None
        if latest is None or latest.status != "deployed" or latest.chart != revision.chart:
            return True
        is_same = same(without_record(latest.values), without_record(values))
        return not (is_same and same(_repeatable(latest), _repeatable(revision)))

    def _has_drifted(
        self, revision: HelmRevision, keys: ChartKeys, due: Mapping[Key, object], live: Mapping[Ref, Object]
    ) -> bool:
        """Whether the cluster lacks an object of the release, or a setting that the task states."""
        if any(ref not in live and ref.kind != JOB for ref in self._objects(revision)):
            return True
        return any(
            not means_same(key, text, keys.live.get(key))
            for key, text in keys_in(revision.manifests).items()
            if key in due or keys.is_stated(key) or self.options.strategy == "replace"
        )


def _has_own_version(chart: Chart) -> bool:
    """A folder, an archive, or a reference with a tag or a digest."""
    name = urlsplit(chart.reference).path.rpartition("/")[2]
    return os.path.isabs(chart.reference) or name.endswith(".tgz") or ":" in name


def _root(revision: HelmRevision) -> tuple[str, ...]:
    """From the template's path, PARENT/charts/ALIAS/templates/…, since a dependency's values are under its alias."""
    documents = text_at(revision.record, "manifest").split("\n---\n")
    name = text_at(revision.controller, "metadata", "name")
    refs = [kind.ref(name, revision.instance_namespace) for kind in WORKLOADS]
    found = next(filter(None, (find_rendered(documents, ref) for ref in refs)), None)
    return tuple(found[1].partition("/templates/")[0].split("/")[2::2]) if found else ()


def _secret_texts(manifest: Object) -> list[str]:
    try:
        return list(decoded(as_stored(manifest)).values())
    except (TypeError, ValueError):
        return [str(text) for text in dig(manifest, "data", default={}).values()]


def _repeatable(revision: HelmRevision) -> list[Object]:
    """Without the data of Secrets, where each render may put a new time or salt."""
    return [
        {**obj, "data": None, "stringData": None} if obj.get("kind") == SECRET.name else obj
        for obj in revision.manifests
    ]


def _check_rendered(keys: ChartKeys, wanted: Mapping[Key, str | None], revision: HelmRevision) -> None:
    rendered = keys_in(revision.manifests)
    for key, text in wanted.items():
        if not means_same(key, text, rendered.get(key)):
            problem = "always renders" if text is None else f"does not follow its value '{keys.value_name(key)}' for"
            raise Failure(
                f"The chart {revision.chart} {problem} '{key[1]}' of {key[0]}, and would undo that setting. Nothing "
                "was changed. State the key in 'values' alone, as the chart takes it."
            )


def _advice(said: str) -> str:
    if "invalid ownership metadata" not in said:
        return "Nothing was changed. Check 'chart', 'version' and the values."
    if CRD.name in said:
        return "Another installation brought the CRDs. Set the value 'crds.install' to false to use them as they are."
    return "Something else made that object. If it is left from an earlier Argo CD, run gitops.argocd.uninstall first."


def _apply(planner: _Planner, plan: _Plan, deadline: Deadline) -> HelmRevision:
    session, release, revision = planner.session, planner.release, plan.revision
    ensure_namespace(session, release.namespace)
    if session.check_mode:
        # Helm numbers from what is really stored, which an earlier task of this run would have changed.
        number = max([revision.number, *(one.number + 1 for one in planner.revisions)])
        revision = HelmRevision({**revision.record, "version": number})
    else:
        known = [one.number for one in planner.revisions]
        if [one.number for one in read_revisions(session, release) if one.status != "uninstalled"] != known:
            raise Failure(f"Something else changed {release} while this task prepared its own change. Run it again.")
        try:
            revision = planner.helm.upgrade(plan.chart, revision, plan.values, deadline.remaining)
        except HelmFailure as error:
            raise Failure(f"{error} Part of it may be applied. Fix the cause, and run again.", changed=True) from None
    for change in plan.changes:
        session.record(change)
    secret = revision.as_secret("deployed")
    session.record(Change(SECRET.ref_of(secret), None, secret, changed=True))
    return revision
