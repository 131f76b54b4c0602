"""The module `backup`: an instance into one file, which is replaced whole or not at all."""

from __future__ import annotations

import contextlib
import hashlib
import os
import stat
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import IO

from ..._kube.errors import Failure, InvalidInput
from ..._kube.objects import Object, Params
from ..._kube.session import Session
from ..._kube.text import read_bytes
from ..._operator.argocds import find_argocd
from ..discovery import instance_namespace, require_instance
from .content import Packed, collect
from .encryption import check_protection, decrypt, encrypt, recipients_of
from .layout import render

MAX_BYTES = 1024**3

_MODE = 0o600
# Without the private key, only this note on the file can tell what it holds.
_NOTE = "user.gitops.argocd.digest"


def check_backup(params: Params) -> None:
    check_protection(params, "recipients")
    recipients_of(params["recipients"] or [])
    if not os.path.basename(params["dest"]):
        raise InvalidInput("'dest' must name a file, such as backups/argocd.age.")


def back_up(session: Session, params: Params) -> Object:
    namespace = instance_namespace(session, params)
    path = os.path.realpath(session.runtime.path(params["dest"]))
    if os.path.exists(path) and not os.path.isfile(path):
        raise InvalidInput(f"{path} is not an ordinary file. Set 'dest' to a file, such as backups/argocd.age.")
    require_instance(session, namespace, f"So {path} was left alone. Check 'namespace' and the context.")
    objects = collect(session, namespace, find_argocd(session, namespace))
    try:
        changed = _save(session, path, objects, namespace, params)
    except OSError as error:
        raise Failure(
            f"Cannot write {path}: {error.strerror or error}. An earlier backup there is still whole. "
            "Check the folder's permissions and free space."
        ) from None
    return {"changed": changed, "dest": path, "namespace": namespace, "counts": counts(objects)}


def counts(objects: Iterable[Packed]) -> dict[str, int]:
    return dict(Counter(item.kind.plural for item in objects))


def _save(session: Session, path: str, objects: list[Packed], namespace: str, params: Params) -> bool:
    digest = _digest(render(objects, namespace))
    if _holds(session, path, digest, params):
        exposed = stat.S_IMODE(os.stat(path).st_mode) & 0o077 != 0
        if exposed and not session.check_mode:
            os.chmod(path, _MODE)
        return exposed
    if not session.check_mode:
        with _replacing(path) as file:
            if params["plaintext"]:
                file.writelines(render(objects, namespace))
            else:
                encrypt(render(objects, namespace), file, params)
        if params["recipients"]:
            # Not every file system keeps notes. Then each run writes.
            with contextlib.suppress(OSError, AttributeError):
                os.setxattr(path, _NOTE, _note(path, digest, params))
    return True


def _holds(session: Session, path: str, digest: bytes, params: Params) -> bool:
    try:
        if params["plaintext"]:
            return _file_digest(path) == digest
        if params["recipients"]:
            return os.getxattr(path, _NOTE) == _note(path, digest, params)
        return _digest([decrypt(read_bytes(path, MAX_BYTES), path, params, session.runtime)]) == digest
    except (OSError, AttributeError, InvalidInput):
        return False


def _note(path: str, digest: bytes, params: Params) -> bytes:
    """It covers the file's own bytes too, so that a damaged file is written again."""
    return _digest([digest, _file_digest(path), "\n".join(sorted(params["recipients"])).encode()])


def _file_digest(path: str) -> bytes:
    with open(path, "rb") as file:
        return _digest(iter(lambda: file.read(1 << 20), b""))


def _digest(chunks: Iterable[bytes]) -> bytes:
    state = hashlib.sha256()
    for chunk in chunks:
        state.update(chunk)
    return state.hexdigest().encode()


@contextlib.contextmanager
def _replacing(path: str) -> Iterator[IO[bytes]]:
    folder, name = os.path.split(path)
    os.makedirs(folder, 0o700, exist_ok=True)
    descriptor, temporary = tempfile.mkstemp(prefix=f".{name[:100]}.", suffix=".partial", dir=folder)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(descriptor)
        os.replace(temporary, path)
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(temporary)
