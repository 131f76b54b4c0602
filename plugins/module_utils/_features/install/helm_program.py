"""Runs the helm program on the task's own connection. No secret is in its arguments."""

from __future__ import annotations

import base64
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote, urlsplit

from ..._base.errors import Failure
from ..._base.fields import Object, stated
from ..._instance.helm import HelmRelease, HelmRevision
from ..._kube.credentials import Credential
from ..._kube.endpoint import Endpoint, tls_environment
from ..._kube.requester import backoff
from ..._kube.session import Session

# These would send helm elsewhere than the task's cluster, or print the values.
_OVERRIDING = ("HELM_KUBE", "HELM_NAMESPACE", "HELM_DRIVER", "HELM_DEBUG")
_CREDENTIAL = "GITOPS_ARGOCD_CREDENTIAL"
_EXEC_API = "client.authentication.k8s.io/v1"
# Beyond the wait for hooks, for the download and the writes.
_WORKING_SECONDS = 300
_LONGEST_ERROR = 1500
_DRY_RUN = "--dry-run=server"
_TRIES = 5
# How helm reports its first request, so nothing was written yet.
_NOT_REACHED = "cluster unreachable"
_SERVER_FAULT = re.compile(
    f"{_NOT_REACHED}|an error on the server|unable to handle the request|too many requests|to provide credentials"
)


class HelmFailure(Failure):
    """The helm program ended with an error."""


class HelmServerFault(HelmFailure):
    """The API server did not answer helm, which repeats few requests itself."""


@dataclass(frozen=True)
class Chart:
    # A path, a URL, or a name in a repository.
    reference: str
    version: str | None = None
    repo_url: str | None = None

    @property
    def needs_added_repository(self) -> bool:
        return not (self.repo_url or os.path.isabs(self.reference) or "://" in self.reference)


@dataclass(frozen=True)
class Helm:
    session: Session
    program: str

    @classmethod
    def find(cls, session: Session) -> Helm:
        program = shutil.which("helm", path=session.env.get("PATH", os.defpath))
        if program is None:
            raise Failure(
                "The program 'helm' is not in the PATH of the host that runs this task. Install Helm 3.13 or later "
                "there, or in the execution environment."
            )
        return cls(session, os.path.abspath(program))

    def render(self, release: HelmRelease, chart: Chart, values: Object) -> HelmRevision:
        """The revision that `upgrade` would make."""
        return self._upgrade(f"render {release}", release, chart, values, [_DRY_RUN], _WORKING_SECONDS)

    def upgrade(self, chart: Chart, planned: HelmRevision, values: Object, hook_seconds: float) -> HelmRevision:
        flags = [f"--timeout={max(1, int(hook_seconds))}s"]
        # Helm 4 fails for a field that anyone else has written. The task has already decided about those.
        flags += ["--force-conflicts"] if planned.record.get("apply_method") == "ssa" else []
        release = planned.release
        return self._upgrade(f"apply {release}", release, chart, values, flags, hook_seconds + _WORKING_SECONDS)

    def _upgrade(
        self, attempt: str, release: HelmRelease, chart: Chart, values: Object, flags: list[str], seconds: float
    ) -> HelmRevision:
        arguments = ["upgrade", "--install", "--reset-values", "--values=-", "--output=json", *flags]
        named = stated(namespace=release.namespace, version=chart.version, repo=chart.repo_url)
        arguments += [*(f"--{flag}={text}" for flag, text in named.items()), "--", release.name, chart.reference]
        with tempfile.TemporaryDirectory(dir=tls_environment(self.session.runtime).get("TMPDIR")) as folder:
            env = self._environment(folder, chart)
            run = partial(self._run, attempt, arguments, json.dumps(values, ensure_ascii=False), env, folder, seconds)
            output = _retried(run, self.session.client.endpoint.timeout, is_dry_run=_DRY_RUN in flags)
        try:
            # Some releases of helm first say what they pulled.
            return HelmRevision(json.loads(output[output.index('{"name"') :]))
        except ValueError:
            raise HelmFailure(f"Cannot {attempt}: {self.program} printed no release. Check that it is Helm.") from None

    def _run(
        self, attempt: str, arguments: Sequence[str], stdin: str, env: dict[str, str], folder: str, seconds: float
    ) -> str:
        pipe = subprocess.PIPE
        try:
            child = subprocess.Popen(
                [self.program, *arguments], stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=folder
            )
        except OSError as error:
            raise Failure(f"Cannot run {self.program}: {error.strerror}. Install Helm again.") from None
        with child:
            try:
                output, errors = child.communicate(stdin.encode(), timeout=seconds)
            except subprocess.TimeoutExpired:
                # Unlike a kill, this lets helm mark its revision as failed, so that the release is not left pending.
                child.terminate()
                child.communicate()
                raise HelmFailure(f"Cannot {attempt}: helm did not end within {seconds:.0f} s.") from None
        if child.returncode:
            said, server = shortened(errors.decode(errors="replace")), self.session.client.endpoint
            if _SERVER_FAULT.search(said) or f'"{server.server}/' in said:
                raise HelmServerFault(f"Cannot {attempt}: the API server {server} failed. Helm says: {said}.")
            raise HelmFailure(f"Cannot {attempt}. Helm says: {said}.")
        return output.decode(errors="replace")

    def _environment(self, folder: str, chart: Chart) -> dict[str, str]:
        session, endpoint = self.session, self.session.client.endpoint
        credential = session.client.requester.credentials.current()
        env = {name: text for name, text in session.env.items() if not name.startswith(_OVERRIDING)}
        env |= tls_environment(session.runtime)
        env |= {"KUBECONFIG": os.path.join(folder, "kubeconfig"), "KUBECACHEDIR": folder}
        if not chart.needs_added_repository:
            env |= {"HELM_REPOSITORY_CACHE": folder}
        env |= {"HELM_CONTENT_CACHE": folder, _CREDENTIAL: json.dumps(_exec_credential(credential))}
        if not endpoint.proxy:
            exceptions = [env.get("NO_PROXY") or env.get("no_proxy"), urlsplit(endpoint.server).netloc]
            env["NO_PROXY"] = ",".join(filter(None, exceptions))
        with open(os.open(env["KUBECONFIG"], os.O_WRONLY | os.O_CREAT, 0o600), "w", encoding="utf-8") as file:
            json.dump(_kubeconfig(endpoint, credential), file)
        return env


def _retried(run: Callable[[], str], seconds: float, *, is_dry_run: bool) -> str:
    """Never after helm may have written: a second run would make a second revision, and repeat its hooks."""
    give_up = time.monotonic() + seconds
    for tries in range(1, _TRIES):
        try:
            return run()
        except HelmServerFault as error:
            if not (is_dry_run or _NOT_REACHED in str(error)) or time.monotonic() > give_up:
                raise
            time.sleep(backoff(tries + 1))
    return run()


def shortened(said: str) -> str:
    text = " ".join((said.partition("Error: ")[2] or said).split()).rstrip(".")
    half = _LONGEST_ERROR // 2
    return text if len(text) <= _LONGEST_ERROR else f"{text[:half]} … {text[-half:]}"


def _exec_credential(credential: Credential) -> Object:
    scheme, _space, token = (credential.authorization or "").partition(" ")
    certificate, key = credential.certificate or (None, None)
    status = stated(token=token if scheme == "Bearer" else None, clientCertificateData=certificate, clientKeyData=key)
    return {"apiVersion": _EXEC_API, "kind": "ExecCredential", "status": status}


def _kubeconfig(endpoint: Endpoint, credential: Credential) -> Object:
    """A killed task leaves this file behind. So the token or key reaches helm through its environment."""
    authority = base64.b64encode(endpoint.ca_pem.encode()).decode() if endpoint.verify and endpoint.ca_pem else None
    cluster = {
        "server": endpoint.server,
        "certificate-authority-data": authority,
        "insecure-skip-tls-verify": not endpoint.verify,
        "tls-server-name": endpoint.server_name,
        "proxy-url": endpoint.proxy,
    }
    user: Object = {}
    if _exec_credential(credential)["status"]:
        plugin = {"command": "printenv", "args": [_CREDENTIAL], "interactiveMode": "Never"}
        user["exec"] = {"apiVersion": _EXEC_API, **plugin}
    elif endpoint.identity.basic:
        user["username"], user["password"] = endpoint.identity.basic
    for header, text in endpoint.impersonate:
        if header == "Impersonate-Group":
            user.setdefault("as-groups", []).append(text)
        elif (extra := header.removeprefix("Impersonate-Extra-")) != header:
            user.setdefault("as-user-extra", {}).setdefault(unquote(extra), []).append(text)
        else:
            user["as" if header == "Impersonate-User" else "as-uid"] = text
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "task",
        "contexts": [{"name": "task", "context": {"cluster": "task", "user": "task"}}],
        "clusters": [{"name": "task", "cluster": stated(**cluster)}],
        "users": [{"name": "task", "user": user}],
    }
