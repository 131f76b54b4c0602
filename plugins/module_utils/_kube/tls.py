"""TLS settings, built in memory: the `kubernetes` library wants keys in files, which would outlive a kill."""

from __future__ import annotations

import contextlib
import os
import ssl
import tempfile
from collections.abc import Iterator, Mapping

from .endpoint import Endpoint
from .errors import InvalidInput
from .runtime import Runtime


def tls_environment(runtime: Runtime) -> dict[str, str]:
    """OpenSSL and `tempfile` would read these from the process, which on the fast path is not the task's."""
    return {
        name: os.pathsep.join(runtime.path(path) for path in runtime.env[name].split(os.pathsep) if path)
        for name in ("SSL_CERT_FILE", "SSL_CERT_DIR", "TMPDIR")
        if name in runtime.env
    }


def tls_context(
    endpoint: Endpoint, certificate: tuple[str, str] | None, env: Mapping[str, str], *, match_names: bool
) -> ssl.SSLContext:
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
            _trust_the_system(context, env)
    except ssl.SSLError:
        raise InvalidInput(f"The CA for {endpoint} is not a certificate. Check 'ca_cert' or the kubeconfig.") from None
    if certificate:
        try:
            with _nameless_file("\n".join(certificate), env.get("TMPDIR", "")) as path:
                context.load_cert_chain(path, password=b"")
        except ssl.SSLError:
            raise InvalidInput(f"The client certificate for {endpoint} is damaged or does not match its key.") from None
    return context


def _trust_the_system(context: ssl.SSLContext, env: Mapping[str, str]) -> None:
    """As in OpenSSL, each variable replaces its own default, and what cannot be read is passed over."""
    if "SSL_CERT_FILE" not in env and "SSL_CERT_DIR" not in env:
        context.load_default_certs()
        return
    defaults = ssl.get_default_verify_paths()
    with contextlib.suppress(OSError):
        context.load_verify_locations(cafile=env.get("SSL_CERT_FILE", defaults.openssl_cafile))
    with contextlib.suppress(OSError):
        context.load_verify_locations(capath=env.get("SSL_CERT_DIR", defaults.openssl_capath))


@contextlib.contextmanager
def _nameless_file(text: str, folder: str) -> Iterator[str]:
    """OpenSSL reads keys only from a path. This one has no directory entry, so a kill leaves nothing behind."""
    with tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
        file.write(text.encode())
        file.seek(0)
        yield f"{'/proc/self/fd' if os.path.isdir('/proc/self/fd') else '/dev/fd'}/{file.fileno()}"


def warm_up_tls() -> None:
    """OpenSSL loads its algorithms at its first handshake. This one goes into a buffer."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with contextlib.suppress(ssl.SSLError):
        context.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_hostname="localhost").do_handshake()
