"""Who holds a lock, so that a rerun on the same machine need not wait for a killed run's lock to expire."""

from __future__ import annotations

import multiprocessing
import os
import socket
from pathlib import Path

from ..._kube.objects import Object
from ..._kube.text import short_digest


def this_process() -> Object:
    """Only on the fast path is the parent ansible-playbook, which lives as long as the run."""
    holder: Object = {"host": socket.gethostname()}
    parent, space = multiprocessing.parent_process(), _pid_space()
    if parent and space:
        holder.update(space=space, pids=[parent.pid, os.getpid()])
    return holder


def has_ended(holder: Object) -> bool:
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
