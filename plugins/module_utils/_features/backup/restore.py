"""The module `restore`: a whole, checked backup into an instance, in an order that lets Argo CD prune nothing."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timezone

from ..._apps.deletion import Consent, ConsentOptions, Forecast, Losses, check_consent, foreseen
from ..._apps.owners import generating_set
from ..._base.errors import Failure, InvalidInput, TimedOut, deleted_meanwhile, listing
from ..._base.fields import Object, dig
from ..._base.files import compact_json, read_bytes
from ..._instance.discovery import DEFAULT_NAMESPACE, find_namespace
from ..._instance.installation import RESTART_KEYS, lagging_settings
from ..._instance.operator.effects import wait_for_instance, workloads_pending
from ..._instance.operator.waiting import wait_for_operator
from ..._instance.source_namespaces import list_managed
from ..._kube.batch import read_all, reconcile_all
from ..._kube.goals import Edit, Goal
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.merge import merge
from ..._kube.objects import PREFIX, Kind, Ref, annotations_of, condition, containers_of, labels_of
from ..._kube.reconcile import edit, ensure_namespace, reconcile
from ..._kube.session import Change, Session
from ..._kube.waiting import Deadline, wait_until
from ..._kube.workloads import rollout_pending
from ..._model.argocd_resource import normal_spec
from ..._model.kinds import (
    APPLICATION,
    APPLICATION_SET,
    ARGOCD_SECRET,
    NOTIFICATIONS,
    PARAMETERS_MAP,
    PROJECT,
    RBAC_MAP,
    SECRET_TYPE,
    SETTINGS_MAP,
    SETTINGS_MAPS,
    SETTINGS_SECRETS,
)
from ..._model.releases import CONTROLLER, DEPLOYERS, runs
from ..._task.options import Guarded, Namespaced, Waiting, option
from .content import KINDS, PAUSE, RESTORING, named_in, resumed
from .credentials import renew_local_users
from .layout import MAX_BYTES, Backup, check_protection, decrypt, is_encrypted, parse
from .plan import Restored, RestorePlan, check_kinds, check_login, check_served, plan_restore, trimmed
from .translation import data_of

# So many objects are unpacked at a time.
_BATCH = 500

_POLICY = "applicationsetcontroller.policy"
# With this status, the forecast also counts the Applications that a set stopped generating long ago.
_HOLDING_BACK = {"conditions": [{"type": "ErrorOccurred", "status": "True"}]}

# A controller that has not answered by then does not run, and reads the pause when it starts.
_PATIENCE = 15
# How long a workload may take to follow a field that cannot be compared.
_UPDATE_SECONDS = 10

# On a workload, from before its settings change until its restart. A run that was cut short then still owes it.
_RESTART_DUE = f"{PREFIX}restart-due"

_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


@dataclass(frozen=True, kw_only=True, repr=False)
class RestoreOptions(Guarded, ConsentOptions, Waiting, Namespaced):
    src: str = option(
        "The file, on the host that runs the task. Required, here or in each item of O(each).", required=True
    )
    passphrase: str | None = option("The passphrase that the file is encrypted to.", no_log=True)
    identity: str | None = option(
        "The private key, of age or SSH, for one of the file's recipients. A file, or its text.", no_log=True
    )
    plaintext: bool = option("The file is not encrypted.", default=False)
    replace_credentials: bool = option(
        "Takes Secrets, accounts and role tokens back to the backup too. Tokens that were revoked since then work "
        "again.",
        "Without it, the credentials in the cluster stay, and only missing ones are restored.",
        default=False,
        added="2.0.0",
    )
    wait: bool = option(
        "Waits at the end until the whole instance runs. Restarted controllers are always waited for.",
        default=True,
        added="2.0.0",
    )


def check_restore(options: RestoreOptions) -> None:
    check_protection(options.plaintext, passphrase=options.passphrase, identity=options.identity)


def restore(session: Session, options: RestoreOptions) -> Object:
    backup = _read(session, options)
    namespace = find_namespace(session, options.namespace) or backup.namespace or DEFAULT_NAMESPACE
    plan = plan_restore(session, backup, namespace, replace_credentials=options.replace_credentials)
    if not plan.is_running:
        # A freeze that it brings, or finds, keeps auto-sync from deploying what it restores.
        session = replace(session, veto=None)
        if brought := {str(one): None for goal in plan.of_kind(PROJECT) for one in goal.saved_windows()}:
            session.warn(f"The restore also brings back {listing(brought)}. End what no longer applies.")
    check_kinds(session, plan)
    check_login(session, plan)
    restarts = _due_for_restart(plan)
    found = list_managed(session, APPLICATION_SET, plan.before, lambda obj: obj)
    sets = {APPLICATION_SET.ref_of(obj): obj for obj in found}
    deleted = _guard_deletions(session, plan, sets, Consent(options.cascade, options.max_deletions))
    restored_sets = {goal.ref for goal in plan.of_kind(APPLICATION_SET)}
    session.ignore_owners(ref for ref, obj in plan.stored.items() if generating_set(obj) in restored_sets)
    writer = _Writer(session, plan, options, Deadline(options.wait_timeout), restarts)
    change = writer.write() if session.check_mode else writer.write_safely(_to_pause(plan, sets, restarts))
    if kept := plan.kept_credentials():
        session.warn(
            f"The backup has other credentials for {listing(kept)}, which may have been replaced or revoked since. "
            "They were not restored. 'replace_credentials: true' brings them back."
        )
    if options.wait and change:
        wait_for_instance(session, change, writer.deadline, {})
    elif options.wait:
        _wait_for_rollouts(session, writer.deadline, plan.workloads)
    check_served(session, plan)

    result: Object = {"namespace": namespace, "counts": backup.counts()}
    result.update(kept_objects=[str(ref) for ref in kept], restarted=[ref.name for ref in restarts])
    result["deleted"] = sorted(ref.name_from(namespace) for ref in deleted)
    # The first change of an object says whether it was there.
    actions: dict[Ref, str] = {}
    for made, _cluster in session.changes:
        actions.setdefault(made.ref, made.action)
    for action in ("created", "updated"):
        refs = [ref for ref, done in actions.items() if done == action and ref.kind in KINDS]
        result.update({action: [ref.name for ref in refs], f"{action}_objects": [str(ref) for ref in refs]})
    return result


def _read(session: Session, options: RestoreOptions) -> Backup:
    path = session.runtime.path(options.src)
    data = read_bytes(path, MAX_BYTES)
    if options.plaintext and is_encrypted(data):
        raise InvalidInput(f"{path} is encrypted. Set 'passphrase' or 'identity' in place of 'plaintext'.")
    if not options.plaintext:
        if not is_encrypted(data):
            raise InvalidInput(
                f"{path} is not an age file, or is cut short. If it is plain text, set 'plaintext: true'."
            )
        data = decrypt(data, path, session.runtime, options.passphrase, options.identity)
    return parse(data, path)


def _to_pause(plan: RestorePlan, sets: dict[Ref, Object], restarts: list[Ref]) -> dict[Ref, Object]:
    """All, if the restore changes the clusters or their controller. Else those that an earlier run left paused."""
    secrets = [goal for goal in plan.of_kind(SECRET) if plan.changes(goal)]
    moves_clusters = any(labels_of(goal.packed.unpacked()).get(SECRET_TYPE) == "cluster" for goal in secrets)
    before, after = (normal_spec({"applicationSet": section}) for section in _controller_sections(plan))
    is_all = moves_clusters or restarts or before != after
    return {ref: appset for ref, appset in sets.items() if is_all or _is_paused(appset)}


@dataclass(frozen=True)
class _Writer:
    """The writes, in their order. Each returns the change of the ArgoCD resource, if there is one."""

    session: Session
    plan: RestorePlan
    options: RestoreOptions
    deadline: Deadline
    restarts: list[Ref]
    # It is a new instance, and is not to be backed up until it is whole.
    is_filling: bool = False

    def write_safely(self, sets: dict[Ref, Object]) -> Change | None:
        """After a rehearsal, and with notes in the cluster from which another run can finish the work."""
        session, plan = self.session, self.plan
        # The server sees every shape of object before the first one is written.
        rehearsal = replace(session.branch(), runtime=replace(session.runtime, check_mode=True, warnings=[]))
        replace(self, session=rehearsal).write()
        # A pause is not meant to last.
        session.ignore_owners(sets)
        _pause_sets(session, sets)
        try:
            for ref in self.restarts:
                _annotate(session, ref, _RESTART_DUE, "true")
            writer = replace(self, is_filling=bool(rehearsal.changes) and not plan.is_running)
            change = writer.write()
            resumptions = [Edit(ref, lambda appset: appset and resumed(appset)) for ref in sets]
            reconcile_all(session.branch(), resumptions).raise_errors()
        except Failure as failure:
            if not sets:
                raise
            paused = "The ApplicationSets stay paused until a restore finishes."
            raise Failure(f"{failure}\n{paused}", **failure.result) from None
        if writer.is_filling or RESTORING in annotations_of(plan.stored.get(self._holder)):
            _annotate(session, self._holder, RESTORING, None)
        return change

    def write(self) -> Change | None:
        session, plan = self.session, self.plan
        for namespace in sorted({plan.namespace, *(goal.ref.namespace or plan.namespace for goal in plan.goals)}):
            ensure_namespace(session, namespace)
        change, early = None, self._needed_by_resource()
        if plan.resource:
            self._put([goal for goal in plan.goals if goal.ref in early])
            change = reconcile(session, plan.resource)
            _wait_for_settings(session, change, self.deadline)
        if self.is_filling:
            _annotate(session, self._holder, RESTORING, "true")
        # Settings say which resources are Argo CD's, and what a set may delete.
        for kind in (NOTIFICATIONS, CONFIG_MAP, SECRET):
            self._put([goal for goal in plan.of_kind(kind) if goal.ref not in early])
        _restart(session, self.restarts)
        self._wait_for_deployers(change)
        for kind in (PROJECT, APPLICATION, APPLICATION_SET):
            self._put(plan.of_kind(kind))
        keeps = plan.is_running and not self.options.replace_credentials
        saved = None if keeps else plan.backup.find(SECRET, ARGOCD_SECRET)
        renew_local_users(session, plan.namespace, plan.spec, saved, self.deadline)
        return change

    @property
    def _holder(self) -> Ref:
        return SECRET.ref(ARGOCD_SECRET, self.plan.namespace)

    def _put(self, goals: list[Restored]) -> None:
        stage = [replace(goal, with_history=not self.session.check_mode) for goal in goals]
        for start in range(0, len(stage), _BATCH):
            batch = stage[start : start + _BATCH]
            reconcile_all(self.session, batch, known=self.plan.stored, trim=trimmed).raise_errors()

    def _needed_by_resource(self) -> set[Ref]:
        """Without these, the operator stops, or makes certificates of its own."""
        plan = self.plan
        if plan.resource is None:
            return set()
        named = {*named_in(plan.spec), *((SECRET, name) for name in plan.after.certificate_names)}
        refs = [goal.ref for goal in plan.of_kind(CONFIG_MAP, SECRET)]
        return {
            ref for ref in refs if (ref.kind, ref.name) in named and ref.name not in SETTINGS_MAPS + SETTINGS_SECRETS
        }

    def _wait_for_deployers(self, change: Change | None) -> None:
        """Not for the rest: Dex may need a provider that one of the Applications deploys."""
        if change:
            grace, before = Deadline(_UPDATE_SECONDS), dig(change.before, "spec", default={})

            def pending(argocd: Object) -> str | None:
                spec, earlier = argocd.get("spec") or {}, {} if grace.passed else self.plan.workloads
                return workloads_pending(self.session, change.ref, before, spec, earlier, only=DEPLOYERS)

            wait_for_operator(self.session, self.deadline, change, pending)
        elif self.options.wait or self.restarts:
            deployers = [ref for ref, workload in self.plan.workloads.items() if runs(workload, *DEPLOYERS)]
            _wait_for_rollouts(self.session, self.deadline, deployers)


def _guard_deletions(session: Session, plan: RestorePlan, sets: Mapping[Ref, Object], consent: Consent) -> list[Ref]:
    """Raises unless `consent` covers them. `sets` are all that the instance has."""
    restored = {goal.ref: goal for goal in plan.of_kind(APPLICATION_SET)}
    goals: list[Goal] = [restored.get(ref) or _unchanged(ref, obj) for ref, obj in sets.items()]
    if _may_allow_deletions(plan):
        sets = {ref: _paused_copy(obj, dig(obj, "spec", "generators", default=[])) for ref, obj in sets.items()}
    losses = Forecast(session).of_writes(plan.namespace, [*plan.of_kind(SECRET), *goals], {**plan.stored, **sets})
    if losses:
        # Paused sets never see the states in between, so only what is lost in the end counts.
        in_the_end = _not_generated(session, plan, goals, sets)
        losses = {ref: loss for ref, loss in losses.items() if ref in in_the_end or loss.cause not in sets}
    check_consent(losses, plan.namespace, consent, "This restore")
    return list(foreseen(session, losses))


def _not_generated(session: Session, plan: RestorePlan, goals: list[Goal], sets: Mapping[Ref, Object]) -> Losses:
    stored = session.client.list(SECRET, plan.namespace, selector=f"{SECRET_TYPE}=cluster")
    secrets = {SECRET.ref_of(secret): secret for secret in stored}
    secrets.update({goal.ref: goal.wanted(plan.stored.get(goal.ref)) for goal in plan.of_kind(SECRET)})
    forecast = Forecast(session)
    forecast.of_clusters(plan.namespace, {}, before=list(secrets.values()))
    return forecast.of_writes(plan.namespace, goals, {ref: _paused_copy(obj, []) for ref, obj in sets.items()})


def _unchanged(ref: Ref, appset: Object) -> Edit:
    return Edit(ref, lambda current: resumed(appset))


def _paused_copy(appset: Object, generators: list[Object]) -> Object:
    return {**appset, "spec": {**appset["spec"], "generators": [*generators, PAUSE]}, "status": _HOLDING_BACK}


def _may_allow_deletions(plan: RestorePlan) -> bool:
    """Whether the controller loses a policy that may have kept sets from deleting."""
    if plan.before.resource:
        before, after = map(compact_json, _controller_sections(plan))
        return "create-" in before and "create-" not in after
    is_changed = (CONFIG_MAP, PARAMETERS_MAP, _POLICY) in set(plan.changed_values())
    return is_changed and data_of(plan.backup, PARAMETERS_MAP).get(_POLICY) not in ("create-only", "create-update")


def _controller_sections(plan: RestorePlan) -> list[Object | None]:
    """What the ArgoCD resource says of the sets' controller, before and after."""
    return [dig(one.resource, "spec", "applicationSet") for one in (plan.before, plan.after)]


def _is_paused(appset: Object | None) -> bool:
    return PAUSE in dig(appset, "spec", "generators", default=[])


def _pause_sets(session: Session, sets: Mapping[Ref, Object]) -> None:
    reconcile_all(session.branch(), [Edit(ref, _paused) for ref in sets], known=sets).raise_errors()
    active = [ref for ref, appset in sets.items() if dig(appset, "status", "conditions")]

    def pending() -> str | None:
        found = read_all(session, active, lambda obj: obj)
        left = [ref for ref, appset in found.items() if not condition(appset, "ErrorOccurred")]
        return f"{listing(left)} to pause" if left else None

    # A pass that began before the pause could still read the new clusters.
    with contextlib.suppress(TimedOut):
        wait_until(session, Deadline(_PATIENCE), pending)


def _paused(appset: Object | None) -> Object | None:
    if appset and not _is_paused(appset):
        appset["spec"]["generators"] = [*dig(appset, "spec", "generators", default=[]), PAUSE]
    return appset


def _due_for_restart(plan: RestorePlan) -> list[Ref]:
    changed = set(plan.changed_values())
    known = {*changed, *((kind, name, None) for kind, name, key in changed)}

    def is_due(workload: Object) -> bool:
        read = {source for container in containers_of(workload) for source in _variable_sources(container)}
        if runs(workload, CONTROLLER):
            read.update((CONFIG_MAP, SETTINGS_MAP, key) for key in RESTART_KEYS)
        if not plan.after.reverts_edits and "redis" not in workload["metadata"]["name"]:
            # Some parameters arrive as files.
            read.add((CONFIG_MAP, PARAMETERS_MAP, None))
        return _RESTART_DUE in annotations_of(workload) or not read.isdisjoint(known)

    return [ref for ref, workload in plan.workloads.items() if is_due(workload)]


def _variable_sources(container: Object) -> Iterator[tuple[Kind, str, str | None]]:
    """The kind, name and key of what a container reads only when it starts. No key stands for all."""
    for kind, prefix in ((SECRET, "secret"), (CONFIG_MAP, "configMap")):
        for entry in container.get("env") or []:
            if source := (entry.get("valueFrom") or {}).get(f"{prefix}KeyRef"):
                yield kind, source.get("name", ""), source["key"]
        for entry in container.get("envFrom") or []:
            if source := entry.get(f"{prefix}Ref"):
                yield kind, source.get("name", ""), None


def _restart(session: Session, refs: Iterable[Ref]) -> None:
    template = {"metadata": {"annotations": {_RESTARTED_AT: datetime.now(timezone.utc).isoformat()}}}
    fields = {"metadata": {"annotations": {_RESTART_DUE: None}}, "spec": {"template": template}}
    for ref in refs:
        edit(session, ref, lambda workload: workload and merge(workload, fields))


def _annotate(session: Session, ref: Ref, key: str, value: str | None) -> None:
    """A note for a later run, which is no change to report."""
    edit(session.branch(), ref, lambda obj: obj and merge(obj, {"metadata": {"annotations": {key: value}}}))


def _wait_for_settings(session: Session, change: Change, deadline: Deadline) -> None:
    namespace = change.ref.namespace or ""
    needed = [SECRET.ref(ARGOCD_SECRET, namespace), CONFIG_MAP.ref(RBAC_MAP, namespace)]
    needed.append(CONFIG_MAP.ref("argocd-gpg-keys-cm", namespace))

    def pending(argocd: Object) -> str | None:
        is_done = not lagging_settings(session, change, argocd) and all(session.client.get(ref) for ref in needed)
        return None if is_done else f"the operator to bring the settings of {change.ref} into effect"

    wait_for_operator(session, deadline, change, pending)


def _wait_for_rollouts(session: Session, deadline: Deadline, refs: Iterable[Ref]) -> None:
    left = list(refs)

    def pending() -> str | None:
        while left:
            if (workload := session.client.get(left[0])) is None:
                raise deleted_meanwhile(left[0])
            if reason := rollout_pending(session, left[0], workload):
                return reason
            left.pop(0)
        return None

    wait_until(session, deadline, pending)
