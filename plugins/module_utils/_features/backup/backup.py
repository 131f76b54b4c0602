"""The module `backup`: an instance into one file, without the loss of any earlier backup."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
import re
import shutil
import stat
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime, timezone
from typing import IO

from ..._base.errors import Failure, InvalidInput
from ..._base.fields import Object, dig
from ..._base.files import read_bytes, short_digest
from ..._instance.discovery import instance_namespace, require_instance
from ..._instance.installation import find_installation
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import annotations_of, decoded, labels_of
from ..._kube.session import Session
from ..._model.kinds import APPLICATION, ARGOCD_SECRET, LOCAL_SERVER, SECRET_TYPE, SETTINGS_MAP
from ..._task.options import Namespaced, option
from .content import RESTORING, SIGNING_KEY, Packed, collect
from .layout import MAX_BYTES, Backup, check_protection, decrypt, encrypt, recipients_of, render

_MODE = 0o600
_DATED = r"\.(\d{4}-\d\d-\d\dT\d{6}Z)(?:-(\d+))?"


@dataclass(frozen=True, kw_only=True, repr=False)
class BackupOptions(Namespaced):
    dest: str = option(
        "The file to write. Its folder must exist. Required, here or in each item of O(each).", required=True
    )
    keep: int | None = option(
        "How many replaced backups stay beside the file. Older ones are deleted. Without it, all stay.", added="2.0.0"
    )
    passphrase: str | None = option(
        "Encrypts to this passphrase. That takes a few seconds and up to about 1 GB of memory, by design.", no_log=True
    )
    recipients: list[str] | None = option(
        "Encrypts to these public keys, of age or SSH, so that the job holds nothing that opens the file."
    )
    plaintext: bool = option("Writes the file without encryption, with every credential readable.", default=False)


def check_backup(options: BackupOptions) -> None:
    check_protection(options.plaintext, passphrase=options.passphrase, recipients=options.recipients)
    recipients_of(options.recipients or [])
    if not os.path.basename(options.dest):
        raise InvalidInput("'dest' must name a file, such as backups/argocd.age.")
    if (options.keep or 0) < 0:
        raise InvalidInput("'keep' is a number of earlier backups, so it cannot be negative. Omit it to keep all.")


def back_up(session: Session, options: BackupOptions) -> Object:
    namespace = instance_namespace(session, options)
    path = _destination(session, options.dest)
    settings = session.client.get(CONFIG_MAP.ref(SETTINGS_MAP, namespace))
    if settings is None:
        require_instance(session, namespace, f"So {path} was left alone. Check 'namespace' and the context.")
    installation = find_installation(session, namespace).identified(session)
    backup = Backup(namespace, dig(settings, "metadata", "uid"), collect(session, installation))
    try:
        with contextlib.nullcontext() if session.check_mode else _locked(path):
            written, earlier = _save(session, path, backup, options)
            removed = _prune(session, path, earlier, options.keep)
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. An earlier backup there is still whole. "
            "Check the folder's permissions and free space."
        ) from None
    return {
        "changed": written or bool(removed),
        "dest": path,
        "namespace": namespace,
        "counts": backup.counts(),
        "replaced": None if earlier in removed else earlier,
        "removed": removed,
    }


def _destination(session: Session, dest: str) -> str:
    path = session.runtime.path(dest)
    if not os.path.exists(path):
        path = os.path.join(session.runtime.path(os.path.dirname(dest) or "."), os.path.basename(dest))
    path = os.path.realpath(path)
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"{path} is not an ordinary file. Set 'dest' to a file, such as backups/argocd.age.")
    if not os.path.isdir(folder := os.path.dirname(path)):
        # One that this task made in a job's container would vanish with the job.
        session.lacks(f"The folder {folder} does not exist", "Mount its volume, or create it.", "to create it")
    return path


def _save(session: Session, path: str, backup: Backup, options: BackupOptions) -> tuple[bool, str | None]:
    """Whether anything changed, and where the replaced backup is."""
    stored, exists = _read_record(path), os.path.exists(path)
    digest = _digest_of(render(backup))
    is_current = exists and _holds(session, path, stored, digest, options)
    if exists and not is_current:
        _check_worth_saving(backup, path)
    record = _claim(session, backup, path, stored)
    earlier = _dated_path(path) if exists and not is_current else None
    is_exposed = is_current and stat.S_IMODE(os.stat(path).st_mode) & 0o077 != 0
    if not session.check_mode:
        if is_exposed:
            os.chmod(path, _MODE)
        if not is_current:
            with _replacing(path, earlier) as file:
                if options.plaintext:
                    file.writelines(render(backup))
                else:
                    encrypt(render(backup), file, options.passphrase, options.recipients)
        if options.recipients:
            record["digest"] = stored["digest"] if is_current else _sealed_digest(path, digest, options.recipients)
        if record != stored:
            _write_record(path, record)
    return is_exposed or not is_current, earlier


def _check_worth_saving(backup: Backup, path: str) -> None:
    """A scheduled job also runs in the middle of a recovery, which still needs the file."""
    if RESTORING in annotations_of(backup.find(SECRET, ARGOCD_SECRET)):
        raise Failure(
            f"A restore into '{backup.namespace}' has not finished, so {path} was left alone. Run that restore again, "
            f"or give it up by removing the annotation {RESTORING} from the Secret {ARGOCD_SECRET}."
        )
    if not any(map(_is_in_use, backup.objects)):
        raise Failure(
            f"The instance in '{backup.namespace}' has no Applications, clusters or repositories, so {path} was left "
            "alone. Restore it first. To save the instance as it is, set another 'dest'."
        )


def _is_in_use(item: Packed) -> bool:
    if item.kind != SECRET:
        return item.kind == APPLICATION
    secret = item.unpacked()
    # The operator registers the local cluster by itself.
    return SECRET_TYPE in labels_of(secret) and decoded(secret).get("server", "").rstrip("/") != LOCAL_SERVER


def _claim(session: Session, backup: Backup, path: str, stored: Object) -> Object:
    """The record with this instance as the owner. One that was restored from the owner takes over, for good."""
    place = f"'{backup.namespace}' on {session.client.endpoint.server}"
    # An address says little: inside their pods, all clusters have the same.
    lineage = short_digest(decoded(backup.find(SECRET, ARGOCD_SECRET)).get(SIGNING_KEY) or place)
    former = list(stored.get("former_instances") or [])
    if stored.get("instance") not in (None, backup.instance):
        if stored.get("lineage") != lineage or backup.instance in former:
            raise Failure(
                f"{path} is the backup of another instance, in {stored.get('place')}, so it was left alone. "
                "Give each instance its own 'dest'. If this one replaces the other, restore the file or move it away."
            )
        former.append(stored["instance"])
    return {"instance": backup.instance, "place": place, "lineage": lineage, "former_instances": former}


def _holds(session: Session, path: str, record: Object, digest: str, options: BackupOptions) -> bool:
    if options.plaintext:
        return _file_digest(path) == digest
    if options.recipients:
        return record.get("digest") == _sealed_digest(path, digest, options.recipients)
    try:
        return _digest_of([decrypt(read_bytes(path, MAX_BYTES), path, session.runtime, options.passphrase)]) == digest
    except InvalidInput:
        return False


def _sealed_digest(path: str, digest: str, recipients: list[str]) -> str:
    """It covers the file's own bytes too, so that a damaged file is written again."""
    return _digest_of(text.encode() for text in (digest, _file_digest(path), *sorted(recipients)))


def _prune(session: Session, path: str, newest: str | None, keep: int | None) -> list[str]:
    if keep is None:
        return []
    earlier = [name for name in _earlier_backups(path).values() if name != newest]
    earlier += [newest] if newest else []
    removed = earlier[: max(0, len(earlier) - keep)]
    for name in () if session.check_mode else removed:
        os.unlink(name)
    return removed


def _record_path(path: str) -> str:
    """Without the private key, only the record can tell what an encrypted file holds."""
    folder, name = os.path.split(path)
    return os.path.join(folder, f".{name}.json")


def _read_record(path: str) -> Object:
    """Empty for a file that has none, and once the file is gone."""
    try:
        with open(_record_path(path), "rb") as file:
            record = json.load(file)
    except (FileNotFoundError, ValueError):
        return {}
    return record if isinstance(record, dict) and os.path.exists(path) else {}


def _write_record(path: str, record: Object) -> None:
    """In place, since the lock is on this file."""
    with open(_record_path(path), "r+", encoding="utf-8") as file:
        file.write(json.dumps(record, indent=2) + "\n")
        file.truncate()


@contextlib.contextmanager
def _locked(path: str) -> Iterator[None]:
    """The hosts of one play run side by side, and would each take the file for their own."""
    descriptor = os.open(_record_path(path), os.O_RDWR | os.O_CREAT, _MODE)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _digest_of(chunks: Iterable[bytes]) -> str:
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest()


def _file_digest(path: str) -> str:
    with open(path, "rb") as file:
        return _digest_of(iter(lambda: file.read(1 << 20), b""))


def _earlier_backups(path: str) -> dict[tuple[str, int], str]:
    """By date and number, oldest first."""
    folder, name = os.path.split(path)
    pattern = re.compile(re.escape(name) + _DATED)
    matches = filter(None, map(pattern.fullmatch, os.listdir(folder) if os.path.isdir(folder) else ()))
    return dict(sorted(((match[1], int(match[2] or 1)), os.path.join(folder, match[0])) for match in matches))


def _dated_path(path: str) -> str:
    """Where the file stays once it is replaced: under the time at which it was written."""
    date = datetime.fromtimestamp(os.stat(path).st_mtime, timezone.utc).strftime("%Y-%m-%dT%H%M%SZ")
    taken = max((number for day, number in _earlier_backups(path) if day == date), default=0)
    return f"{path}.{date}-{taken + 1}" if taken else f"{path}.{date}"


@contextlib.contextmanager
def _replacing(path: str, earlier: str | None = None) -> Iterator[IO[bytes]]:
    """The file is replaced whole or not at all, and only once its content is safe under the name `earlier`."""
    folder, name = os.path.split(path)
    descriptor, temporary = tempfile.mkstemp(prefix=f".{name[:100]}.", suffix=".partial", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        if earlier:
            with open(path, "rb") as old, _replacing(earlier) as copy:
                shutil.copyfileobj(old, copy)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
