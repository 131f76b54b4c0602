"""TLS settings, built in memory: the `kubernetes` library wants keys in files, which would outlive a kill."""

from __future__ import annotations

import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator

from .endpoint import Endpoint
from .errors import InvalidInput


def tls_context(endpoint: Endpoint, certificate: tuple[str, str] | None, *, match_names: bool) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = endpoint.verify and match_names
    try:
        if not endpoint.verify:
            context.verify_mode = ssl.CERT_NONE
        elif endpoint.ca_pem:
            # As in Go, a listed intermediate is trusted without its root.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.load_verify_locations(cadata=endpoint.ca_pem)
        else:
            context.load_default_certs()
    except ssl.SSLError:
        raise InvalidInput(f"The CA for {endpoint} is not a certificate. Check 'ca_cert' or the kubeconfig.") from None
    if certificate:
        try:
            with _nameless_file("\n".join(certificate)) as path:
                context.load_cert_chain(path, password=b"")
        except ssl.SSLError:
            raise InvalidInput(f"The client certificate for {endpoint} is damaged or does not match its key.") from None
    return context


@contextlib.contextmanager
def _nameless_file(text: str) -> Iterator[str]:
    """OpenSSL reads keys only from a path. This one has no directory entry, so a kill leaves nothing behind."""
    with tempfile.TemporaryFile() as file:
        file.write(text.encode())
        file.seek(0)
        yield f"{'/proc/self/fd' if os.path.isdir('/proc/self/fd') else '/dev/fd'}/{file.fileno()}"


def warm_up_tls() -> None:
    """OpenSSL loads its algorithms at its first handshake. This one goes into a buffer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLError):
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost").do_handshake()
