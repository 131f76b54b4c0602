"""What a restore is to write, worked out from the backup and the instance before anything is written."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace

from ..._apps.freezes import freezes_for_new_projects
from ..._base.errors import Failure, InvalidInput, being_deleted, listing
from ..._base.fields import Object, clone, dig
from ..._base.threads import run_all
from ..._instance.discovery import require_instance
from ..._instance.helm import CHART_LABEL, HelmRelease
from ..._instance.installation import (
    Installation,
    find_installation,
    installation_of,
    instance_workloads,
    read_settings,
)
from ..._instance.manifests import INSTALLED
from ..._instance.olm.environment import is_cluster_scoped
from ..._instance.operator.flavors import is_openshift, visible_subscription
from ..._instance.source_namespaces import served_patterns
from ..._kube.batch import read_all
from ..._kube.goals import Goal, Resource, Rules, differs
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.merge import RECORD
from ..._kube.objects import Kind, Ref, annotations_of, finalizers_of, is_deleting, labels_of, without_status
from ..._kube.session import Session
from ..._model.application import FINALIZER
from ..._model.applicationset import APPLICATION_SET_RULES
from ..._model.argocd_resource import RULES
from ..._model.freezes import DenyWindow, copy_windows, find_window, keep_freezes, list_freezes, list_holds
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD,
    ARGOCD_SECRET,
    NOTIFICATIONS,
    PARAMETERS_MAP,
    PROJECT,
    RBAC_MAP,
    SECRET_TYPE,
    SETTINGS_MAP,
)
from ..._model.normalisation import APPLICATION_RULES
from ..._model.operator_settings import RBAC_FIELDS, expected_settings
from ..._model.patterns import matches_namespace
from ..._model.project import PROJECT_RULES, keep_role_tokens, token_id
from ..._model.releases import runs
from .content import RESTORING, SIGNING_KEY, Packed, is_generated, secret_keys_in
from .credentials import keep_credentials, only_saved_token_works, subject_of, with_accounts
from .layout import Backup
from .translation import (
    NOTIFICATIONS_MAP,
    as_spec,
    data_of,
    openshift_connector,
    with_notifications,
    with_source_namespaces,
)

_RULES = {
    ARGOCD: RULES,
    PROJECT: PROJECT_RULES,
    APPLICATION: APPLICATION_RULES,
    APPLICATION_SET: APPLICATION_SET_RULES,
}
# Argo CD does not run without these, and fills them in by itself.
_GENERATED = ("server.secretkey", "admin.password", "admin.passwordMtime", "tls.crt", "tls.key")
# These say which install an object belongs to.
_OF_THE_INSTALL = ("app.kubernetes.io/managed-by", "app.kubernetes.io/version", *INSTALLED)
_OF_THE_RELEASE = ("meta.helm.sh/release-name", "meta.helm.sh/release-namespace")
# A chart names its Services after the release, and tells the components so in these command parameters.
_ADDRESSES = ("repo.server", "redis.server", "server.dex.server", "commit.server")

# The operator computes all of their data.
_COMPUTED_MAPS = (SETTINGS_MAP, PARAMETERS_MAP)


@dataclass(frozen=True)
class RestorePlan:
    backup: Backup
    # As it is, and as the restore leaves it.
    before: Installation
    after: Installation
    # The goal of the ArgoCD resource, where the settings last in one.
    resource: Goal | None
    goals: list[Restored]
    stored: dict[Ref, Object]
    workloads: dict[Ref, Object]
    # The instance is the backup's, or was restored from it before. So it knows better which credentials count.
    is_running: bool

    @property
    def namespace(self) -> str:
        return self.before.namespace

    @property
    def spec(self) -> Object:
        """Of the ArgoCD resource, once it is restored."""
        return dict(dig(self.after.resource, "spec", default={}))

    def of_kind(self, *kinds: Kind) -> list[Restored]:
        return [goal for goal in self.goals if goal.ref.kind in kinds]

    def changes(self, goal: Restored) -> bool:
        stored = self.stored.get(goal.ref)
        return differs(stored, goal.wanted(stored), goal.rules)

    def changed_values(self) -> Iterator[tuple[Kind, str, str]]:
        """The kind, name and key of each value of a ConfigMap or Secret that changes."""
        versions = []
        for goal in self.of_kind(CONFIG_MAP, SECRET):
            stored = self.stored.get(goal.ref)
            versions.append((goal.ref.kind, goal.ref.name, dig(stored, "data"), goal.wanted(stored).get("data")))
        if self.before.resource:
            before, after = dig(self.before.resource, "spec", default={}), self.spec
            versions.append((CONFIG_MAP, PARAMETERS_MAP, before.get("cmdParams"), after.get("cmdParams")))
            versions.append((CONFIG_MAP, SETTINGS_MAP, expected_settings(before), expected_settings(after)))
        for kind, name, old, new in versions:
            yield from ((kind, name, key) for key in {*(old or ()), *(new or ())} if dig(old, key) != dig(new, key))

    def kept_credentials(self) -> list[Ref]:
        """The objects that end up with other credentials than the backup's."""

        def is_kept(goal: Restored) -> bool:
            stored = self.stored.get(goal.ref)
            return differs(goal.wanted(stored), replace(goal, keeps_credentials=False).wanted(stored), goal.rules)

        return [goal.ref for goal in self.of_kind(CONFIG_MAP, SECRET, PROJECT) if is_kept(goal)]


def trimmed(obj: Object) -> Object:
    return obj if obj["kind"] == PROJECT.name else without_status(obj)


def plan_restore(session: Session, backup: Backup, namespace: str, *, replace_credentials: bool) -> RestorePlan:
    before = find_installation(session, namespace).identified(session)
    settings = session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace))
    backup, target = _translated(session, backup, before, is_blank=settings is None)
    goals = _goals(session, backup, target)
    stored = read_all(session, [goal.ref for goal in goals], trimmed)
    is_running = _is_running(backup, namespace, settings, stored)
    if not replace_credentials:
        goals = _keeping_credentials(session, goals, stored, target, is_running=is_running)
    resource = _resource_goal(session, backup, target, keeps_credentials=is_running and not replace_credentials)
    after = installation_of(namespace, resource.wanted(before.resource)) if resource else before
    goals = [replace(goal, dictated=_dictated_keys(goal.ref, after, backup)) for goal in goals]
    freezes = freezes_for_new_projects(session, namespace)
    goals = [replace(goal, keeps_freezes=is_running, freezes=freezes) for goal in goals]
    workloads = instance_workloads(session, namespace)
    return RestorePlan(backup, before, after, resource, goals, stored, workloads, is_running)


def _translated(
    session: Session, backup: Backup, found: Installation, *, is_blank: bool
) -> tuple[Backup, Installation]:
    """The backup in the form that the target takes, and that target. A blank namespace gets the backup's kind."""
    saved = backup.argocd
    if found.resource:
        return backup if saved else with_notifications(backup), found
    if saved and is_blank and session.client.serves(ARGOCD):
        return backup, installation_of(found.namespace, saved.unpacked())
    if is_blank:
        require_instance(session, found.namespace)
    if saved:
        session.warn(f"No operator manages '{found.namespace}', so the backup's ArgoCD resource is left out.")
        backup = with_source_namespaces(backup, saved.unpacked().get("spec") or {})
    return backup, found


def _resource_goal(session: Session, backup: Backup, target: Installation, *, keeps_credentials: bool) -> Goal | None:
    if target.resource is None:
        return None
    ref = ARGOCD.ref(target.resource["metadata"]["name"], target.namespace)
    if backup.argocd:
        resource = backup.argocd.unpacked()
        # It would import an older export at each start of the controller.
        resource.setdefault("spec", {}).pop("import", None)
        return Restored(ref, Packed.of(resource), keeps_credentials=keeps_credentials)
    # The backup has only ConfigMaps, so their keys go into the fields that the operator reads.
    in_effect, settings = read_settings(session, target.namespace), data_of(backup, SETTINGS_MAP)
    if keeps_credentials:
        settings = with_accounts(settings, in_effect)
    on_openshift = bool(openshift_connector(settings)) and is_openshift(session)
    spec, lost = as_spec(backup, settings, target.resource.get("spec") or {}, in_effect, on_openshift=on_openshift)
    if lost:
        session.warn(
            f"The operator has no place for the command parameters {listing(lost)}, so they are not in effect."
        )
    return Resource(ref, {"spec": spec}, rules=RULES)


def _dictated_keys(ref: Ref, installation: Installation, backup: Backup) -> tuple[str, ...]:
    """The keys of a ConfigMap or Secret that the operator or the chart sets, or leaves at its own defaults."""
    if not installation.reverts_edits:
        is_parameters = (ref.kind, ref.name) == (CONFIG_MAP, PARAMETERS_MAP)
        has_chart = is_parameters and (installation.helm_release or HelmRelease.of(backup.find(CONFIG_MAP, ref.name)))
        return _ADDRESSES if has_chart else ()
    if (ref.kind, ref.name) == (SECRET, ARGOCD_SECRET):
        has_sso = dig(installation.resource, "spec", "sso")
        return ("tls.crt", "tls.key", *(("oidc.dex.clientSecret",) if has_sso else ()))
    return tuple(RBAC_FIELDS) if (ref.kind, ref.name) == (CONFIG_MAP, RBAC_MAP) and not backup.argocd else ()


def _is_running(backup: Backup, namespace: str, settings: Object | None, stored: dict[Ref, Object]) -> bool:
    secret = stored.get(SECRET.ref(ARGOCD_SECRET, namespace))
    if settings is None or RESTORING in annotations_of(secret):
        return False
    if backup.instance == settings["metadata"]["uid"]:
        return True
    key = dig(backup.find(SECRET, ARGOCD_SECRET), "data", SIGNING_KEY)
    # An install may bring a fixed key, so the key alone does not show an earlier restore.
    is_used = any(ref.kind == APPLICATION or (ref.kind == PROJECT and ref.name != "default") for ref in stored)
    return key in (None, dig(secret, "data", SIGNING_KEY)) and is_used


def _keeping_credentials(
    session: Session, goals: list[Restored], stored: dict[Ref, Object], target: Installation, *, is_running: bool
) -> list[Restored]:
    """In a new instance, what the install made up gives way to the backup. What somebody put there is newer."""
    made_up = (SECRET.ref(ARGOCD_SECRET, target.namespace), target.admin_secret)

    def keeps(goal: Restored) -> bool:
        current = stored.get(goal.ref)
        if goal.ref.kind != SECRET or current is None:
            return is_running
        if labels_of(current).get(SECRET_TYPE) == "cluster":
            return not only_saved_token_works(session.runtime, goal.packed.unpacked(), current)
        return is_running or not (goal.ref in made_up or is_generated(current))

    secrets = [goal for goal in goals if goal.ref.kind == SECRET]
    answers = dict(zip((goal.ref for goal in secrets), run_all(keeps, secrets), strict=True))
    return [replace(goal, keeps_credentials=answers.get(goal.ref, is_running)) for goal in goals]


def _goals(session: Session, backup: Backup, target: Installation) -> list[Restored]:
    names = _secret_names(session, backup, target)
    goals = {}
    for item in backup.objects:
        name = names.get(item.name, item.name) if item.kind == SECRET else item.name
        if name is None or _is_left_out(item, backup, target):
            continue
        ref = item.kind.ref(name, item.namespace or target.namespace)
        if ref in goals:
            raise InvalidInput(f"Two objects of the backup would both become {ref}. Set another 'namespace'.")
        goals[ref] = Restored(ref, item)
    return list(goals.values())


def _is_left_out(item: Packed, backup: Backup, target: Installation) -> bool:
    if item.kind == ARGOCD or not target.reverts_edits:
        return item.kind in (ARGOCD, NOTIFICATIONS)
    if item.kind == CONFIG_MAP and item.name == NOTIFICATIONS_MAP:
        return any(other.kind == NOTIFICATIONS for other in backup.objects)
    if item.kind == SECRET:
        # The operator lists its own namespaces there.
        return item.name.endswith("-default-cluster-config")
    return item.kind == CONFIG_MAP and item.name in _COMPUTED_MAPS


def _secret_names(session: Session, backup: Backup, target: Installation) -> dict[str, str | None]:
    """Secrets that have another name in the target, or none. Of two for one cluster, Argo CD would pick either."""
    saved = {item.name: item.unpacked() for item in backup.objects if item.kind == SECRET}
    others = session.client.list(SECRET, target.namespace, selector=SECRET_TYPE)
    known = {subject_of(obj): obj["metadata"]["name"] for obj in others if obj["metadata"]["name"] not in saved}
    existing = {obj["metadata"]["name"] for obj in others}
    names: dict[str, str | None] = {}
    for name, secret in saved.items():
        if name not in existing and subject_of(secret) in known:
            names[name] = known.pop(subject_of(secret))
    if backup.argocd and (own := installation_of(target.namespace, backup.argocd.unpacked()).admin_secret):
        names[own.name] = target.admin_secret.name if target.admin_secret else None
    return names


def check_kinds(session: Session, plan: RestorePlan) -> None:
    for kind in {goal.ref.kind for goal in plan.goals if goal.ref.kind.group}:
        if not session.check_mode and not session.client.serves(kind):
            raise Failure(f"The backup holds {kind.plural}, and the cluster has no such CRD. Install it first.")


def check_login(session: Session, plan: RestorePlan) -> None:
    """A restore must not lock everybody out."""
    settings = data_of(plan.backup, SETTINGS_MAP)
    for problem, advice in _sso_problems(session, plan, settings):
        if settings.get("admin.enabled") == "false":
            raise Failure(f"Nobody could log in after this restore: the backup has admin off, and {problem}. {advice}")
        session.warn(f"Only local accounts can log in, since {problem}. {advice}")


def _sso_problems(session: Session, plan: RestorePlan, settings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    key = "oidc.config" if settings.get("oidc.config") else "dex.config"
    text = settings.get(key, "").strip()
    if text and key == "dex.config":
        workloads = plan.workloads.values()
        is_its_own = plan.is_running or (plan.resource and is_openshift(session))
        if openshift_connector(settings) and not is_its_own:
            advice = "Restore it under an operator on OpenShift, or set 'admin.enabled' in a plain copy of the file."
            yield "its login through OpenShift cannot work in this instance", advice
        elif workloads and not plan.resource and not any(runs(workload, "dex-server") for workload in workloads):
            yield f"the install in '{plan.namespace}' has no Dex for its 'dex.config'", "Install Argo CD with Dex."
    for name, entry in secret_keys_in(text):
        ref = SECRET.ref(name, plan.namespace)
        if not dig(plan.backup.find(SECRET, name), "data", entry) and not dig(session.client.get(ref), "data", entry):
            yield f"its '{key}' needs '{entry}' of {ref}, which is in neither the file nor the cluster", "Create it."


def check_served(session: Session, plan: RestorePlan) -> None:
    """Argo CD silently ignores what is in a namespace that it does not serve."""
    for kind in (APPLICATION, APPLICATION_SET):
        homes = sorted({goal.ref.namespace or "" for goal in plan.of_kind(kind)} - {plan.namespace})
        if not homes or session.check_mode:
            continue
        patterns = served_patterns(session, kind, plan.after)
        advice = f"Add them to its namespaces for {kind.plural}."
        subscription = visible_subscription(session) if plan.after.manages_namespaces else None
        if subscription and is_cluster_scoped(subscription, plan.namespace) is False:
            patterns, advice = [], "Make it cluster-scoped: see 'cluster_scoped' of gitops.argocd.subscription."
        if left := [home for home in homes if not any(matches_namespace(one, home, in_doubt=True) for one in patterns)]:
            raise Failure(
                f"Everything is restored, but the instance in '{plan.namespace}' ignores the {kind.plural} in "
                f"{listing(left)}. {advice}"
            )


@dataclass(frozen=True)
class Restored:
    """Data and spec become the backup's. Labels and annotations that only the cluster has stay."""

    ref: Ref
    packed: Packed
    # Keys of `data` that an operator or a chart dictates.
    dictated: Collection[str] = ()
    # A prediction need not hold every Application's history in memory.
    with_history: bool = True
    # Where the cluster has other credentials than the backup, or has revoked them, the cluster is right.
    keeps_credentials: bool = False
    # A running instance knows better what is frozen and held. A new one gets the backup's too.
    keeps_freezes: bool = False
    # Those that cover every project, for one that is missing.
    freezes: Collection[DenyWindow] = ()

    @property
    def rules(self) -> Rules:
        return _RULES.get(self.ref.kind, Rules())

    def wanted(self, current: Object | None) -> Object:
        if is_deleting(current):
            raise being_deleted(self.ref)
        saved = self.packed.unpacked()
        if self.ref.kind in (CONFIG_MAP, SECRET):
            _leave_release(saved, current)
        labels = {key: value for key, value in labels_of(saved).items() if key not in _OF_THE_INSTALL}
        saved["metadata"].update(self.ref.blank()["metadata"], labels=labels)
        dig(saved, "metadata", "annotations", default={}).pop(RESTORING, None)
        if self.keeps_credentials:
            keep_credentials(saved, current)
        if self.ref.kind in (CONFIG_MAP, SECRET):
            saved["data"] = self._data(dig(saved, "data", default={}), dig(current, "data", default={}))
        if self.ref.kind == APPLICATION and not self.with_history:
            saved.pop("status", None)
        wanted = saved if current is None else self._updated(clone(current), saved)
        if self.ref.kind == PROJECT:
            restored = [] if self.keeps_freezes else self.saved_windows()
            keep_freezes(current, wanted)
            missing = [one for one in restored if not find_window(current, one.kind, one.name)]
            copy_windows([*missing, *(self.freezes if current is None else ())], wanted)
        return wanted

    def saved_windows(self) -> list[DenyWindow]:
        project = self.packed.unpacked()
        return [*list_freezes([project]), *list_holds([project])]

    def _data(self, saved: Object, stored: Object) -> Object:
        generated = _GENERATED if (self.ref.kind, self.ref.name) == (SECRET, ARGOCD_SECRET) else ()
        data = {key: value for key, value in stored.items() if key in generated or key in self.dictated}
        return {**data, **{key: value for key, value in saved.items() if key not in self.dictated}}

    def _updated(self, obj: Object, saved: Object) -> Object:
        if self.ref.kind == PROJECT:
            keep_role_tokens(obj, saved)
            _add_tokens(obj, saved)
        for key in ("spec", "data", "binaryData"):
            obj.pop(key, None)
            if key in saved:
                obj[key] = saved[key]
        # The record describes the spec, which is now the backup's.
        annotations = {key: value for key, value in annotations_of(obj).items() if key != RECORD}
        obj["metadata"]["annotations"] = {**annotations, **annotations_of(saved)}
        obj["metadata"]["labels"] = {**labels_of(obj), **labels_of(saved)}
        cascading = [name for name in finalizers_of(saved) if name.startswith(FINALIZER)]
        kept = [name for name in finalizers_of(obj) if name in cascading or not name.startswith(FINALIZER)]
        obj["metadata"]["finalizers"] = list(dict.fromkeys([*kept, *cascading]))
        return obj


def _leave_release(saved: Object, current: Object | None) -> None:
    """The target may be another Helm release or none. Helm refuses an object that bears another's name."""
    labels = labels_of(saved)
    if release := HelmRelease.of(saved):
        labels.pop(CHART_LABEL, None)
        if labels.get("app.kubernetes.io/instance") == release.name:
            del labels["app.kubernetes.io/instance"]
        for key in _OF_THE_RELEASE:
            del saved["metadata"]["annotations"][key]
    if HelmRelease.of(current):
        labels |= {key: value for key, value in labels_of(current).items() if key.startswith("app.kubernetes.io/")}
    saved["metadata"]["labels"] = labels


def _add_tokens(project: Object, saved: Object) -> None:
    """Argo CD checks a role's tokens against the status. Those issued since the backup stay valid too."""
    for role, entry in dig(saved, "status", "jwtTokensByRole", default={}).items():
        stored = dig(project, "status", "jwtTokensByRole", role, "items", default=[])
        issued = [token_id(token) for token in stored]
        missing = [token for token in dig(entry, "items", default=[]) if token_id(token) not in issued]
        if missing:
            project.setdefault("status", {}).setdefault("jwtTokensByRole", {})[role] = {"items": [*stored, *missing]}
