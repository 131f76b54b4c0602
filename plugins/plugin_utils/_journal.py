"""Carries check mode's predictions from one of Ansible's workers to the next.

They hold secrets, so they go into no result and no fact, but into a file without a name. Ansible imports this before it
forks, so each worker inherits the file, and the system frees it when the run ends, however it ends.
"""

from __future__ import annotations

import fcntl
import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

with tempfile.TemporaryFile() as _temporary:
    _FILE = os.dup(_temporary.fileno())


def read(machine: str) -> str:
    """The predictions of the tasks that ran there. Another machine has other clusters, and must not get the secrets."""
    prefix = _prefix(machine)
    with _locked() as file:
        lines = file.read().decode().splitlines(keepends=True)
    return "".join(line.removeprefix(prefix) for line in lines if line.startswith(prefix))


def append(machine: str, predictions: str) -> None:
    prefix = _prefix(machine)
    with _locked() as file:
        file.seek(0, os.SEEK_END)
        file.write("".join(prefix + line for line in predictions.splitlines(keepends=True)).encode())


def clear() -> None:
    with _locked() as file:
        file.truncate()


def _prefix(machine: str) -> str:
    return f"{json.dumps(machine)} "


@contextmanager
def _locked() -> Iterator[IO[bytes]]:
    """All workers share one position in the file. Unlike flock, lockf tells them apart."""
    fcntl.lockf(_FILE, fcntl.LOCK_EX)
    try:
        os.lseek(_FILE, 0, os.SEEK_SET)
        with open(_FILE, "r+b", closefd=False) as file:
            yield file
    finally:
        fcntl.lockf(_FILE, fcntl.LOCK_UN)
