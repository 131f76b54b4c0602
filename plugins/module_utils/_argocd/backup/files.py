"""The file of a backup, the earlier ones beside it, and the record of whose they are."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from datetime import datetime, timezone
from typing import IO

from ..._kube.objects import Object

MODE = 0o600

_DATED = r"\.(\d{4}-\d\d-\d\dT\d{6}Z)(?:-(\d+))?"


def record_path(path: str) -> str:
    """Without the private key, only the record can tell what an encrypted file holds."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.json")


def read_record(path: str) -> Object:
    """Empty for a file that has none, and once the file is gone."""
    try:
        with open(record_path(path), "rb") as file:
            record = json.load(file)
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) and os.path.exists(path) else {}


def write_record(path: str, record: Object) -> None:
    """In place, since the lock is on this file."""
    with open(record_path(path), "r+", encoding="utf-8") as file:
        file.write(json.dumps(record, indent=2) + "\n")
        file.truncate()


@contextlib.contextmanager
def locked(path: str) -> Iterator[None]:
    """The hosts of one play run side by side, and would each take the file for their own."""
    descriptor = os.open(record_path(path), os.O_RDWR | os.O_CREAT, MODE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def digest_of(chunks: Iterable[bytes]) -> str:
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest()


def file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return digest_of(iter(lambda: file.read(1 << 20), b""))


def earlier_backups(path: str) -> dict[tuple[str, int], str]:
    """By date and number, oldest first."""
    folder, name = os.path.split(path)
    pattern = re.compile(re.escape(name) + _DATED)
    matches = filter(None, map(pattern.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()))
    return dict(sorted(((match[1], int(match[2] or 1)), os.path.join(folder, match[0])) for match in matches))


def dated_path(path: str) -> str:
    """Where the file stays once it is replaced: under the time at which it was written."""
    date = datetime.fromtimestamp(os.stat(path).st_mtime, timezone.utc).strftime("%Y-%m-%dT%H%M%SZ")
    taken = max((number for day, number in earlier_backups(path) if day == date), default=0)
    return f"{path}.{date}-{taken + 1}" if taken else f"{path}.{date}"


@contextlib.contextmanager
def replacing(path: str, earlier: str | None = None) -> Iterator[IO[bytes]]:
    """The file is replaced whole or not at all, and only once its content is safe under the name `earlier`."""
    folder, name = os.path.split(path)
    descriptor, temporary = tempfile.mkstemp(prefix=f".{name[:100]}.", suffix=".partial", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        if earlier:
            with open(path, "rb") as old, replacing(earlier) as copy:
                shutil.copyfileobj(old, copy)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
