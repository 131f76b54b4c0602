"""The Lease that keeps two runs of one rollout apart. It also carries the round, so only its holder can write that."""

from __future__ import annotations

import json
import multiprocessing
import os
import secrets
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

from ..._apps.rollout_history import lease_of
from ..._base.errors import Failure
from ..._base.fields import Object, dig
from ..._base.files import compact_json, short_digest
from ..._kube.objects import PREFIX, annotations_of
from ..._kube.reconcile import edit
from ..._kube.session import Session
from ..._model.kinds import ROLLOUT

ROUND = f"{PREFIX}round"
HOLDER = f"{PREFIX}holder"

_TIME_FORMAT = "%Y-%m-%dT%H:%M:%S.%fZ"
_RENEWALS_PER_TIMEOUT = 12
_POLL_SECONDS = 0.5


class _Held(Failure):
    def __init__(self, lease: Object) -> None:
        super().__init__("held")
        self.lease = lease


class Lock:
    """`holder` is the same in all tasks of one run. Writes here do not count as changes, and check mode makes none."""

    def __init__(self, session: Session, namespace: str, rollout: str, timeout: int, holder: str | None = None) -> None:
        self.ref = lease_of(rollout, namespace)
        self.holder = holder or secrets.token_hex(8)
        self._session = session
        self._rollout = rollout
        self._timeout = timeout
        self._renewed = time.monotonic()
        self._lost = False
        self._writing = threading.Lock()

    @contextmanager
    def taken(self, *, keep: bool) -> Iterator[Object | None]:
        """Gives the Lease. With `keep`, it stays held for later tasks, unless this one fails."""
        lease, is_kept = self.read() if self._session.check_mode else self._acquire(), False
        if self._session.check_mode and is_locked(lease):
            self._session.warn(f"Another run holds {self.ref}. A real run cannot start until that has ended.")
        try:
            with self.kept_alive():
                yield lease
            is_kept = keep
        finally:
            if not is_kept:
                self.release()

    def _acquire(self) -> Object:
        """Sits out a dead run's lock if it is about to expire. A renewal proves that the other run is alive."""
        first: Object | None = None
        while True:
            try:
                return self._write(take=True)
            except _Held as held:
                if first is None and _seconds_left(held.lease) <= self._timeout:
                    self._session.progress(f"Waiting to see whether the run that holds {self.ref} is still alive")
                first = first or held.lease["spec"]
                if held.lease["spec"] != first or _seconds_left(held.lease) > self._timeout:
                    raise Failure(self._held_message(held.lease)) from None
            time.sleep(_POLL_SECONDS)

    def read(self) -> Object | None:
        return self._session.client.get(self.ref)

    def renew(self, seconds: int | None = None) -> Object:
        return self._write(seconds=seconds)

    def save(self, state: Object) -> None:
        """Each value becomes the JSON in the annotation of its key."""
        self._write(state=state)

    def check(self) -> None:
        """Called before writing to Applications."""
        if self._lost or time.monotonic() - self._renewed > self._timeout / 2:
            self.renew()

    def release(self) -> None:
        def let_go(lease: Object | None) -> Object | None:
            if lease and _holder(lease) == self.holder:
                lease["spec"] = {}
                lease["metadata"].get("annotations", {}).pop(HOLDER, None)
            return lease

        try:
            self._edit(let_go)
        except Failure as failure:
            self._session.warn(f"The lock {self.ref} was not released, and will expire by itself. {failure}")

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        stop = threading.Event()

        def keep() -> None:
            while not stop.wait(self._timeout / _RENEWALS_PER_TIMEOUT):
                try:
                    self.renew()
                except Failure:
                    # An outage may pass. If the lock is lost meanwhile, `check` says so.
                    continue

        thread = threading.Thread(target=keep, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def _write(self, *, take: bool = False, seconds: int | None = None, state: Object | None = None) -> Object:
        def hold(stored: Object | None) -> Object:
            lease = stored or self.ref.blank()
            now = datetime.now(timezone.utc).strftime(_TIME_FORMAT)
            if _holder(lease) != self.holder:
                self._check_free(lease, take)
                lease["spec"] = {"holderIdentity": self.holder, "acquireTime": now}
            lease["spec"].update(renewTime=now, leaseDurationSeconds=seconds or self._timeout)
            lease["metadata"].setdefault("labels", {})[ROLLOUT] = self._rollout
            annotations = lease["metadata"].setdefault("annotations", {})
            annotations[HOLDER] = compact_json(_this_process())
            annotations.update({key: compact_json(value) for key, value in (state or {}).items()})
            return lease

        with self._writing:
            started = time.monotonic()
            lease = self._edit(hold)
            self._renewed = started
            return lease or {}

    def _edit(self, change: Callable[[Object | None], Object | None]) -> Object | None:
        return None if self._session.check_mode else edit(self._session.branch(), self.ref, change).after

    def _check_free(self, lease: Object, take: bool) -> None:
        if not take:
            self._lost = True
            raise Failure(
                f"This run lost the lock of the rollout '{self._rollout}' ({self.ref}), so it stopped. The lock "
                "expired and another run took it, or it was deleted. Run again. If a gate took that long, raise "
                "'gate_timeout'."
            )
        if is_locked(lease):
            raise _Held(lease)

    def _held_message(self, lease: Object) -> str:
        host = annotated(lease, HOLDER).get("host", "another machine")
        return (
            f"Another run of the rollout '{self._rollout}' is under way, on {host} since "
            f"{dig(lease, 'spec', 'acquireTime', default='')[:19]} UTC. Let it end, then run again. "
            f"If it is dead, its lock ({self.ref}) expires in {max(0, round(_seconds_left(lease)))} s."
        )


def is_locked(lease: Object | None) -> bool:
    return (
        lease is not None
        and bool(_holder(lease))
        and _seconds_left(lease) > 0
        and not _has_ended(annotated(lease, HOLDER))
    )


def annotated(lease: Object | None, key: str) -> Object:
    """The JSON in an annotation. What is damaged counts as empty."""
    try:
        value = json.loads(annotations_of(lease).get(key, "{}"))
    except ValueError:
        return {}
    return value if isinstance(value, dict) else {}


def _holder(lease: Object) -> str | None:
    return dig(lease, "spec", "holderIdentity") or None


def _seconds_left(lease: Object) -> float:
    renewed = dig(lease, "spec", "renewTime")
    if not renewed:
        return 0
    age = datetime.now(timezone.utc) - datetime.strptime(renewed, _TIME_FORMAT).replace(tzinfo=timezone.utc)
    return float(dig(lease, "spec", "leaseDurationSeconds", default=0) - age.total_seconds())


def _this_process() -> Object:
    """Only on the fast path is the parent ansible-playbook, which lives as long as the run."""
    holder: Object = {"host": socket.gethostname()}
    parent, space = multiprocessing.parent_process(), _pid_space()
    if parent and space:
        holder.update(space=space, pids=[parent.pid, os.getpid()])
    return holder


def _has_ended(holder: Object) -> bool:
    """False unless it is certain."""
    pids = holder.get("pids")
    if not isinstance(pids, list) or not holder.get("space") or holder["space"] != _pid_space():
        return False
    return all(isinstance(pid, int) and pid > 0 and not _exists(pid) for pid in pids)


def _pid_space() -> str | None:
    """The same text only where process ids mean the same: one boot of one machine, and one container."""
    try:
        boot = Path("/proc/sys/kernel/random/boot_id").read_text(encoding="ascii")
        identity = f"{socket.gethostname()} {boot} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return None
    return short_digest(identity)


def _exists(pid: int) -> bool:
    try:
        os.getpgid(pid)
        status = Path(f"/proc/{pid}/status").read_bytes()
    except ProcessLookupError:
        return False
    except (OSError, OverflowError):
        return True
    # In a container without an init process, nothing collects the dead.
    return b"\nState:\tZ" not in status
