"""Where an instance keeps its notifications, and whether a controller sends them."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TypeAlias

from .._base.errors import Failure, listing
from .._base.fields import Object, dig
from .._kube.goals import Edit, Resource
from .._kube.kinds import CONFIG_MAP, SECRET
from .._kube.objects import Ref, containers_of, labels_of
from .._kube.reconcile import edit, reconcile
from .._kube.session import Change, Session
from .._kube.waiting import Deadline
from .._kube.workloads import rollout_pending
from .._model.kinds import ARGOCD, NOTIFICATIONS, PART_OF
from .._model.notifications import (
    CONFIGURATION,
    CONTEXT,
    NOTIFICATIONS_MAP,
    NOTIFICATIONS_SECRET,
    STOCK_ENTRIES,
    Entries,
    entries_in,
    with_entries,
)
from .._model.operator_params import CONTAINERS
from .._model.releases import Release, flag_values, image_release
from .installation import Data, Installation, instance_workloads, read_data
from .operator.effects import read_workloads
from .operator.waiting import as_found, wait_for_operator

# From the stored keys, those to set or remove. It runs again after a conflict.
Decide: TypeAlias = Callable[[Data], Entries]


def find_notifier(session: Session, installation: Installation, *, is_needed: bool) -> Notifier:
    """A task that only removes needs no controller."""
    if installation.resource:
        return OperatorNotifier(session, installation, installation.resource, is_needed)
    return Notifier(session, installation, is_needed)


class Notifier:
    """The notifications controller of manifests or of a Helm release, which reads its ConfigMap as it changes."""

    def __init__(self, session: Session, installation: Installation, is_needed: bool) -> None:
        self._session, self._installation, self._is_needed = session, installation, is_needed
        self._workloads = self._list_workloads()
        self._controller = next(((ref, item) for ref, item in self._workloads.items() if _notifies(item)), None)
        self.holder = CONFIG_MAP.ref(self._flag("--config-map-name", NOTIFICATIONS_MAP), installation.namespace)
        self.secret = SECRET.ref(self._flag("--secret-name", NOTIFICATIONS_SECRET), installation.namespace)
        self._current: Object | None = None

    def _list_workloads(self) -> Mapping[Ref, Object]:
        return instance_workloads(self._session, self._installation.namespace)

    def _flag(self, flag: str, default: str) -> str:
        containers = containers_of(self._controller[1])[:1] if self._controller else []
        return [default, *(value for container in containers for value in flag_values(container, flag))][-1]

    @property
    def release(self) -> Release | None:
        return image_release(self._controller[1]) if self._controller else None

    def read(self) -> dict[str, str]:
        """The keys that are stored, or that will be once notifications are enabled."""
        self._current = self._session.client.get(self.holder)
        return self._entries(self._current)

    def _entries(self, holder: Object | None) -> dict[str, str]:
        return dict(dig(holder, "data", default={}))

    def require_controller(self, deadline: Deadline, *, adds: bool) -> None:
        """`adds` tells whether the task stores something new."""
        namespace = self._installation.namespace
        if not self._is_needed:
            return
        if self._controller:
            if dig(self._controller[1], "spec", "replicas") == 0:
                self._session.warn(f"{self._controller[0]} has no replicas, so nothing is sent. Scale it up.")
            return
        problem = f"No notifications controller runs in '{namespace}'"
        advice = "Use manifests that have one, which the core install does not, or the chart's 'notifications.enabled'."
        # Without any workload, they may be still to come.
        if adds and self._workloads:
            raise Failure(f"{problem}, so nothing would be sent. {advice}")
        if self._installation.require(self._session):
            self._session.warn(f"{problem}, so nothing is sent. {advice}")

    def check_owner(self, entries: Entries) -> None:
        if entries:
            self._session.permits(self.holder, self._current, self._with(self._current, entries))

    def write(self, decide: Decide) -> None:
        """After `read`."""

        def changed(current: Object | None) -> Object | None:
            entries = decide(self._entries(current))
            return self._with(current, entries) if entries else current

        known = {self.holder: self._current} if self._current else {}
        reconcile(self._session, Edit(self.holder, changed), known)

    def _with(self, current: Object | None, entries: Entries) -> Object:
        return Resource(self.holder, {"data": dict(entries)}, labels={} if current else PART_OF).wanted(current)

    def wait(self, deadline: Deadline, keys: list[str]) -> None:
        """Until the controller can see these keys."""


def _notifies(workload: Object) -> bool:
    is_labelled = labels_of(workload).get("app.kubernetes.io/component") == "notifications-controller"
    return is_labelled or any(one["name"] == CONTAINERS["notifications"] for one in containers_of(workload))


class OperatorNotifier(Notifier):
    """An operator runs the controller on request, and writes the ConfigMap from a NotificationsConfiguration."""

    def __init__(self, session: Session, installation: Installation, argocd: Object, is_needed: bool) -> None:
        self._argocd, self._ref = argocd, ARGOCD.ref_of(argocd)
        super().__init__(session, installation, is_needed)
        self.holder = NOTIFICATIONS.ref(CONFIGURATION, installation.namespace)
        self._is_enabled = bool(dig(argocd, "spec", "notifications", "enabled"))

    def _list_workloads(self) -> Mapping[Ref, Object]:
        return read_workloads(self._session, self._ref)

    def _entries(self, holder: Object | None) -> dict[str, str]:
        client = self._session.client
        # What check mode has predicted lacks the operator's own entries.
        is_new = holder is None or (self._session.check_mode and client.get_stored(self.holder) is None)
        will_exist = self._is_enabled or self._is_needed
        return {**(STOCK_ENTRIES if is_new and will_exist else {}), **entries_in(holder)}

    def require_controller(self, deadline: Deadline, *, adds: bool) -> None:
        session = self._session
        change = as_found(self._argocd)
        if not (self._is_enabled or self._is_needed):
            return
        if not self._is_enabled:
            goal = Resource(self._ref, {"spec": {"notifications": {"enabled": True}}})
            change = reconcile(session, goal, {self._ref: self._argocd})
            self._argocd, self._is_enabled = change.after or self._argocd, True

        def pending(argocd: Object) -> str | None:
            # Only a configuration that the operator creates has its stock triggers and templates.
            self._current = session.client.get(self.holder)
            missing = self.holder if self._current is None else None if session.client.get(self.secret) else self.secret
            return f"the operator to create {missing}" if missing else None

        if change.changed or self._current is None:
            wait_for_operator(session, deadline, change, pending)

    def write(self, decide: Decide) -> None:
        if self._current:
            super().write(decide)
        elif entries := decide(self._entries(None)):
            # Only in check mode. A dry run would ask for the right to create it, which the real run does not need.
            self._session.record(Change(self.holder, None, self._with(None, entries), changed=True))

    def _with(self, current: Object | None, entries: Entries) -> Object:
        return with_entries(current or self.holder.blank(), entries)

    def wait(self, deadline: Deadline, keys: list[str]) -> None:
        session, namespace = self._session, self._installation.namespace

        def pending(argocd: Object) -> str | None:
            wanted = entries_in(session.client.get(self.holder))
            data = read_data(session, NOTIFICATIONS_MAP, namespace)
            late = [key for key in keys if not _shows(key, data.get(key), wanted.get(key))]
            if CONTEXT in wanted and (left := [key for key in late if key not in wanted]):
                # While there is a context, the operator overlooks a change that only removes keys.
                edit(session.branch(), CONFIG_MAP.ref(NOTIFICATIONS_MAP, namespace), lambda old: _without(old, left))
            if late:
                return f"the operator to bring {listing(late)} from {self.holder} to {NOTIFICATIONS_MAP}"
            if not self._is_needed:
                return None
            found = [(ref, item) for ref, item in self._list_workloads().items() if _notifies(item)]
            return (
                rollout_pending(session, *found[0]) if found else "the operator to start the notifications controller"
            )

        if self._is_enabled:
            wait_for_operator(session, deadline, as_found(self._argocd), pending)


def _shows(key: str, stored: str | None, text: str | None) -> bool:
    """The operator writes the context in any order, and an empty one may stay."""
    if key == CONTEXT:
        return sorted((stored or "").splitlines()) == sorted((text or "").splitlines())
    return stored == text


def _without(config_map: Object | None, keys: list[str]) -> Object | None:
    for key in keys:
        dig(config_map, "data", default={}).pop(key, None)
    return config_map
