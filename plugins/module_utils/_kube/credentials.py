"""An identity's current credentials, fetched again when they expire."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field

from .endpoint import Endpoint
from .errors import InvalidInput
from .exec_plugin import run_exec_plugin
from .login import basic_header, log_in
from .runtime import Runtime
from .text import clean_pem, read_credential
from .tls import tls_environment


@dataclass(frozen=True)
class Credential:
    authorization: str | None = field(default=None, repr=False)
    certificate: tuple[str, str] | None = field(default=None, repr=False)


class Credentials:
    def __init__(self, endpoint: Endpoint, runtime: Runtime) -> None:
        self._endpoint = endpoint
        self._runtime = runtime
        self._lock = threading.Lock()
        self._current: Credential | None = None
        self.login_token: str | None = None

    def current(self) -> Credential:
        with self._lock:
            self._current = self._current or self._fetch()
            return self._current

    def renew(self, refused: Credential) -> bool:
        """Whether there now is another credential to try."""
        with self._lock:
            if self._current is refused:
                self._current = self._fetch()
            return self._current != refused

    def _fetch(self) -> Credential:
        identity = self._endpoint.identity
        token = (
            read_credential(identity.token_file, f"the token file for {self._endpoint}")
            if identity.token_file
            else identity.token
        )
        cert, key = identity.cert_pem, identity.key_pem
        if not token and identity.login:
            self._runtime.hide(identity.login[1])
            token = self.login_token = log_in(self._endpoint, *identity.login, tls_environment(self._runtime))
        elif not token and not cert and identity.exec_plugin:
            token, cert, key = self._from_plugin(identity.exec_plugin)
        if bool(cert) != bool(key):
            raise InvalidInput(f"The user for {self._endpoint} has a client certificate or a key, but not both.")
        token = (token or "").strip().lstrip("\ufeff")
        basic = basic_header(*identity.basic) if identity.basic else None
        self._runtime.hide(token, key, identity.basic and identity.basic[1])
        return Credential(f"Bearer {token}" if token else basic, (cert, key) if cert and key else None)

    def _from_plugin(self, plugin: dict[str, object]) -> tuple[str | None, str | None, str | None]:
        status = run_exec_plugin(plugin, self._runtime)
        what = f"The output of the credential plugin '{plugin.get('command')}'"
        token, cert, key = status.get("token"), status.get("clientCertificateData"), status.get("clientKeyData")
        if not token and not cert:
            raise InvalidInput(f"{what} holds no token and no certificate. Run it by hand to see why.")
        return token, cert and clean_pem(cert, what), key and clean_pem(key, what)
