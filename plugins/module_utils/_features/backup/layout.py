"""A backup's file, plain or encrypted. docs/reference/stored.md promises that every format stays readable."""

from __future__ import annotations

import base64
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import IO, Any

from ..._base.errors import InvalidInput, missing_library
from ..._base.fields import Object, dig, repeated
from ..._base.files import clean_pem, decode, read_text
from ..._base.keys import visible
from ..._base.runtime import Runtime
from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.manifests import read_manifests
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import Kind, encoded
from ..._model.kinds import APPLICATION, APPLICATION_SET, ARGOCD, SETTINGS_MAP
from .content import KINDS, Packed, portable

try:
    import pyrage

    HAS_PYRAGE = True
except ImportError:
    HAS_PYRAGE = False

FORMAT = 1
MAX_BYTES = 1024**3

_HEADER = re.compile(r"# gitops\.argocd backup, format (\d{1,6})(?:, namespace (\S+))?(?: \(instance (\S+)\))?.*")
_TRAILER = re.compile(r"# end of backup, (\d{1,9}) objects")
_EXTRA = "#+ "
_LINE = re.compile(r".*\n?")
_SEPARATOR = re.compile(r"---\s*(#.*)?")
# JSON allows these as they are. YAML refuses them, or takes them for line breaks.
_NOT_YAML = re.compile("[\x7f-\x9f\u2028\u2029\ufeff\ufffe\uffff]")

_MAGIC = (b"age-encryption.org/", b"-----BEGIN AGE ENCRYPTED FILE")
_PRIVATE = "AGE-SECRET-KEY-"


@dataclass(frozen=True)
class Backup:
    # Where it was taken, and the UID of argocd-cm there. An export says neither.
    namespace: str | None
    instance: str | None
    objects: list[Packed]

    @property
    def argocd(self) -> Packed | None:
        return next((item for item in self.objects if item.kind == ARGOCD), None)

    def find(self, kind: Kind, name: str) -> Object | None:
        return next((item.unpacked() for item in self.objects if item.name == name and item.kind == kind), None)

    def counts(self) -> dict[str, int]:
        return dict(Counter(item.kind.plural for item in self.objects))


def render(backup: Backup) -> Iterator[bytes]:
    """One object a line, as JSON, which is YAML too and many times faster to write. Equal objects give equal text."""
    origin = f"namespace {backup.namespace} (instance {backup.instance})"
    yield f"# gitops.argocd backup, format {FORMAT}, {origin}\n".encode()
    for item in backup.objects:
        line = _NOT_YAML.sub(lambda match: f"\\u{ord(match[0]):04x}", item.text())
        yield (f"{line}\n---\n" if item.importable else f"{_EXTRA}{line}\n").encode()
    yield f"# end of backup, {len(backup.objects)} objects\n".encode()


def parse(data: bytes, origin: str) -> Backup:
    """A backup of ours or an export of Argo CD's, checked to its end."""
    text = decode(data, origin, "Use an undamaged copy.")
    first = next((line for match in _LINE.finditer(text) if (line := match[0].strip())), "")
    last = text[-4096:].rstrip().rpartition("\n")[2].strip()
    header, trailer = _HEADER.fullmatch(first), _TRAILER.fullmatch(last)
    if header and int(header[1]) > FORMAT:
        raise InvalidInput(f"{origin} has format {header[1]}, from a newer gitops.argocd. Upgrade the collection.")
    if header and not trailer:
        raise InvalidInput(f"{origin} is cut short: its last line is not '# end of backup'. Use a whole copy.")
    if trailer and not header:
        raise InvalidInput(f"{origin} has lost its first line, '# gitops.argocd backup'. Use a whole copy.")

    namespace = check_namespace(header[2], f"{origin}: namespace") if header and header[2] else None
    objects = list(_objects(text, origin, with_extras=bool(header)))
    if twice := repeated(item.key for item in objects):
        rank, _namespace, name = twice[0]
        raise InvalidInput(f"{origin} holds {KINDS[rank].name} {name} twice. Keep one of them.")
    if trailer and int(trailer[1]) != len(objects):
        raise InvalidInput(
            f"{origin} has {len(objects)} objects, but its last line says {trailer[1]}. Use a whole copy, "
            "or correct that number if you edited the file."
        )
    if not objects:
        raise InvalidInput(f"{origin} holds no objects. Check that it is the backup.")
    is_export = not header and (objects[0].kind, objects[0].name) == (CONFIG_MAP, SETTINGS_MAP)
    if is_export and last != "---":
        raise InvalidInput(
            f"{origin} seems cut short: an export of Argo CD ends with '---'. Use a whole copy, "
            "or add that line if you edited the file."
        )
    return Backup(namespace, header[3] if header else None, objects)


def _objects(text: str, origin: str, *, with_extras: bool) -> Iterator[Packed]:
    """Document by document, since a parser would hold several copies of the whole text."""
    document: list[str] = []
    start = 1
    for number, line in enumerate((match[0] for match in _LINE.finditer(text)), start=1):
        if with_extras and line.startswith(_EXTRA):
            yield from _document(line.removeprefix(_EXTRA), origin, number)
        if _SEPARATOR.fullmatch(line.rstrip()):
            yield from _document("".join(document), origin, start)
            document, start = [], number + 1
        elif not document and line.startswith("#"):
            start = number + 1
        else:
            document.append(line)
    yield from _document("".join(document), origin, start)


def _document(text: str, origin: str, line: int) -> list[Packed]:
    try:
        return [Packed.of(portable(manifest.body, None)) for manifest in read_manifests(text, origin, _checked)]
    except InvalidInput:
        # Again, from its place in the file, for the right line in the message.
        list(read_manifests("\n" * (line - 1) + text, origin, _checked))
        raise


def _checked(value: Any) -> Object:
    kind = next((kind for kind in KINDS if kind.name == dig(value, "kind")), None)
    name, namespace = dig(value, "metadata", "name"), dig(value, "metadata", "namespace", default="default")
    if kind is None or value.get("apiVersion") != kind.api_version:
        raise InvalidInput("this is no object that a backup of Argo CD holds. Check that the file is the backup.")
    if not isinstance(name, str) or not isinstance(namespace, str):
        raise InvalidInput(f"this {kind.name} has no name, or its name or namespace is not text.")
    check_name(name)
    check_namespace(namespace)
    if value["metadata"].get("namespace") and kind not in (APPLICATION, APPLICATION_SET):
        raise InvalidInput(f"{kind.name} {name} belongs in the instance's namespace. Remove its metadata.namespace.")
    maps = [dig(value, "metadata", key, default={}) for key in ("labels", "annotations")]
    maps += [dig(value, key, default={}) for key in ("data", "stringData")]
    holds_data = kind in (CONFIG_MAP, SECRET)
    if not all(isinstance(item, dict) for item in maps) or not (holds_data or isinstance(value.get("spec", {}), dict)):
        raise InvalidInput(f"{kind.name} {name} is damaged: a section that should be a map is not.")
    if not all(isinstance(text, str) for item in maps for text in item.values()):
        raise InvalidInput(f"{kind.name} {name} has a label, annotation or data value that is not text. Quote it.")
    clean_labels(maps[0])
    clean_annotations(maps[1])
    return _with_checked_data(value) if kind == SECRET else dict(value)


def _with_checked_data(secret: Object) -> Object:
    data = {**(secret.get("data") or {}), **encoded(secret.pop("stringData", None) or {})}
    for key, text in data.items():
        try:
            data[key] = base64.b64encode(base64.b64decode("".join(text.split()), validate=True)).decode()
        except ValueError:
            raise InvalidInput(f"'{key}' of Secret {secret['metadata']['name']} is not base64.") from None
    return {**secret, "data": data}


def check_protection(plaintext: bool, **keys: str | list[str] | None) -> None:
    """`keys` are the module's two options for encryption."""
    chosen = {option: key for option, key in keys.items() if key is not None}
    if len(chosen) + plaintext != 1:
        options = ", ".join(f"'{option}'" for option in keys)
        raise InvalidInput(f"A backup holds every credential. Set exactly one of {options} and 'plaintext: true'.")
    for option, key in chosen.items():
        if not "".join(key).strip():
            raise InvalidInput(f"'{option}' is empty. Check the variable that should hold it.")
    if chosen and not HAS_PYRAGE:
        raise missing_library("pyrage", "for encrypted backups")


def is_encrypted(data: bytes) -> bool:
    return data[:200].lstrip().startswith(_MAGIC)


def recipients_of(texts: list[str]) -> list[Any]:
    recipients = []
    for position, text in enumerate((visible(text).strip() for text in texts), start=1):
        if _PRIVATE in text.upper() or "PRIVATE KEY" in text:
            raise InvalidInput(f"Item {position} of 'recipients' is a private key. Give its public key.")
        try:
            recipients.append((pyrage.ssh if text.startswith("ssh-") else pyrage.x25519).Recipient.from_str(text))
        except pyrage.RecipientError:
            raise InvalidInput(
                f"Item {position} of 'recipients' is not a whole public key. "
                "It should start with age1, ssh-ed25519 or ssh-rsa."
            ) from None
    return recipients


def encrypt(chunks: Iterable[bytes], file: IO[bytes], passphrase: str | None, recipients: list[str] | None) -> None:
    if recipients:
        pyrage.encrypt_io(_Stream(chunks), file, recipients_of(recipients))
    else:
        file.write(pyrage.passphrase.encrypt(b"".join(chunks), passphrase))


def decrypt(data: bytes, origin: str, runtime: Runtime, passphrase: str | None, identity: str | None = None) -> bytes:
    option = "identity" if passphrase is None else "passphrase"
    try:
        if option == "passphrase":
            return bytes(pyrage.passphrase.decrypt(data, passphrase))
        plain = io.BytesIO()
        pyrage.decrypt_io(io.BytesIO(data), plain, _identities(identity or "", runtime))
        return plain.getvalue()
    except (pyrage.DecryptError, OSError) as error:
        raise InvalidInput(f"Cannot open {origin}: {_cause(str(error), option)} Nothing was changed.") from None


def _cause(error: str, option: str) -> str:
    if "No matching keys" in error and option == "passphrase":
        return "it is encrypted to public keys. Set 'identity' in place of 'passphrase'."
    if "No matching keys" in error:
        return "it is not encrypted to this identity. Give another one, or 'passphrase' if it was made with one."
    if "Decryption failed" in error:
        return f"the {option} is wrong. Check it, also for a space or line break at its end."
    if "work" in error.lower():
        return "its passphrase takes too much work for this machine. Use a faster one, or open it with 'age -d'."
    return "it is damaged or cut short. Use a whole copy."


def _identities(given: str, runtime: Runtime) -> list[Any]:
    """From the text of a key file, or its path."""
    text = visible(given).strip()
    try:
        if _PRIVATE not in text.upper() and "PRIVATE KEY" not in text:
            text = visible(read_text(runtime.path(text)))
        if "PRIVATE KEY" in text:
            return [pyrage.ssh.Identity.from_buffer(clean_pem(text, "'identity'").encode())]
        keys = [word for word in text.split() if word.upper().startswith(_PRIVATE)]
        if keys:
            return [pyrage.x25519.Identity.from_str(key) for key in keys]
    except (pyrage.IdentityError, InvalidInput, ValueError):
        pass
    raise InvalidInput(
        "'identity' is neither a private key nor a readable file with one. "
        "Give a whole age key, or an SSH key without a passphrase."
    )


class _Stream:
    """Chunks as a file to read, so that the plain text is never whole in memory or on disk."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = iter(chunks)
        self._rest = io.BytesIO()

    def read(self, size: int) -> bytes:
        while not (data := self._rest.read(size)):
            if (chunk := next(self._chunks, None)) is None:
                break
            self._rest = io.BytesIO(chunk)
        return data
