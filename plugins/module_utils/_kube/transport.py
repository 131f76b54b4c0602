"""HTTP to one endpoint. The only file that touches the `kubernetes` library, whose releases differ."""

from __future__ import annotations

import contextlib
import copy
import functools
import json
import socket
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import unquote, urlsplit

from .._base.errors import InvalidInput, missing_library
from .._base.files import CHUNK_BYTES
from .endpoint import Endpoint, tls_context, warm_up_tls

try:
    import urllib3
    from kubernetes.client.configuration import Configuration
    from kubernetes.client.rest import RESTClientObject

    HAS_KUBERNETES = True
except ImportError:
    HAS_KUBERNETES = False

CONNECT_TIMEOUT = 5
MAX_CONNECTIONS = 16


class NoReply(Exception):
    """A request failed below HTTP."""

    def __init__(self, cause: str, *, sent: bool, lasting: bool = False, timed_out: bool = False) -> None:
        super().__init__(cause)
        self.sent = sent
        self.lasting = lasting
        self.timed_out = timed_out


@dataclass(frozen=True)
class Reply:
    status: int
    headers: Mapping[str, str]
    body: bytes
    raw: Any = None
    # The body as data, once `parsed` has found it to be JSON.
    data: Any = None

    def parsed(self) -> Reply:
        """A proxy may pass on half a reply as if it were whole, when the server behind it dies."""
        try:
            return replace(self, data=json.loads(self.body))
        except ValueError:
            if self.headers.get("Content-Type", "").startswith("application/json"):
                raise NoReply("its reply was cut short", sent=True) from None
            return self

    def chunks(self) -> Iterator[bytes]:
        """A streamed reply, as it arrives."""
        with _translated():
            yield from self.raw.stream(CHUNK_BYTES)

    def lines(self) -> Iterator[bytes]:
        pending = b""
        for chunk in self.chunks():
            *complete, pending = (pending + chunk).split(b"\n")
            yield from complete

    def interrupt(self) -> None:
        """End a streamed reply that another thread is reading."""
        with contextlib.suppress(AttributeError, OSError):
            self.raw.connection.sock.shutdown(socket.SHUT_RDWR)


class Transport:
    def __init__(
        self, endpoint: Endpoint, certificate: tuple[str, str] | None = None, *, env: Mapping[str, str] | None = None
    ) -> None:
        if not HAS_KUBERNETES:
            raise missing_library("kubernetes", "to reach the cluster")
        settings = copy.copy(_default_settings())
        settings.verify_ssl = endpoint.verify
        settings.tls_server_name = endpoint.server_name
        settings.connection_pool_maxsize = MAX_CONNECTIONS
        if endpoint.proxy:
            settings.host = endpoint.server
        settings.proxy, settings.no_proxy, settings.proxy_headers = endpoint.proxy, "", _proxy_login(endpoint.proxy)
        try:
            self._pool: Any = RESTClientObject(settings).pool_manager
        except ImportError:
            raise missing_library("PySocks", "for a SOCKS proxy") from None
        except (urllib3.exceptions.HTTPError, ValueError):
            raise InvalidInput(f"The proxy for {endpoint} is not usable. Write it like http://proxy:3128.") from None
        # urllib3 1 cannot let OpenSSL match an IP address, and matches names itself when OpenSSL does not.
        match_names = not urllib3.__version__.startswith("1.")  # type: ignore[attr-defined]
        context = tls_context(endpoint, certificate, env or {}, match_names=match_names)
        self._pool.connection_pool_kw.update(ssl_context=context, ca_certs=None)
        if not endpoint.verify:
            warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)

    def send(
        self,
        method: str,
        url: str,
        headers: Iterable[tuple[str, str]],
        *,
        body: bytes | None = None,
        timeout: float,
        stream: bool = False,
    ) -> Reply:
        fields = urllib3.response.HTTPHeaderDict()  # type: ignore[attr-defined]
        for name, value in headers:
            fields.add(name, _header_text(name, value))
        with _translated():
            raw = self._pool.request_encode_url(
                method,
                url,
                headers=fields,
                body=body,
                timeout=urllib3.Timeout(connect=min(CONNECT_TIMEOUT, timeout), read=timeout),
                retries=False,
                redirect=False,
                preload_content=not stream,
                # urllib3 1 would take a cut stream for a whole one.
                enforce_content_length=True,
            )
            return Reply(raw.status, raw.headers, b"" if stream and raw.status == 200 else raw.data, raw)

    def close(self) -> None:
        self._pool.clear()


def warm_up() -> None:
    """Does before Ansible forks what each task would otherwise do anew. It sends nothing."""
    if HAS_KUBERNETES:
        _default_settings()
        warm_up_tls()


@functools.cache
def _default_settings() -> Any:
    return Configuration()


def _proxy_login(url: str | None) -> dict[str, str] | None:
    proxy = urlsplit(url or "")
    if not (proxy.username and proxy.scheme.startswith("http")):
        return None
    return urllib3.make_headers(proxy_basic_auth=f"{unquote(proxy.username)}:{unquote(proxy.password or '')}")


def _header_text(name: str, value: str) -> str:
    # The library's own error would quote the value, which may be a token.
    if not value.isprintable():
        raise InvalidInput(f"The value for the {name} header holds a line break or control character. Remove it.")
    return value.encode().decode("latin-1")


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    errors = urllib3.exceptions
    try:
        yield
    except errors.SSLError as error:
        cause = error.args[0] if error.args else error
        if isinstance(cause, ValueError):
            detail = getattr(cause, "verify_message", None) or cause
            problem = f"its certificate is not trusted ({detail}). Check the address, and set 'ca_cert' to its CA"
            raise NoReply(problem, sent=False, lasting=True) from None
        raise NoReply(f"TLS failed ({getattr(cause, 'reason', None) or cause})", sent=True) from None
    except errors.ProxyError as error:
        raise NoReply(f"the proxy failed ({_reason(error.args[-1])})", sent=True) from None
    except errors.NewConnectionError as error:
        raise NoReply(_reason(error), sent=False) from None
    except errors.ConnectTimeoutError:
        raise NoReply("the connection timed out", sent=False, timed_out=True) from None
    except errors.ReadTimeoutError:
        raise NoReply("it did not answer in time", sent=True, timed_out=True) from None
    except (errors.HTTPError, OSError):
        raise NoReply("the connection broke", sent=True) from None


def _reason(error: Any) -> str:
    cause = getattr(error, "__cause__", None) or getattr(error, "__context__", None) or error
    return str(getattr(cause, "strerror", None) or cause).lower()
