"""One real control plane."""

from __future__ import annotations

import json
import secrets
import ssl
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from . import audit, control_plane, crd_files, kubeconfig, pki
from .api import NETWORK_ERRORS, Api, ApiError, Json, UnknownKindError
from .programs import Process, program
from .reader import Reader
from .waiting import wait_until

if TYPE_CHECKING:
    from .lab import Lab

RBAC = "rbac.authorization.k8s.io"
CRDS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_POD = (
    'mount -t tmpfs tmpfs /run && mkdir -p /run/secrets/kubernetes.io && mount --bind "$1" /etc/hosts && '
    'ln -s "$0" /run/secrets/kubernetes.io/serviceaccount && shift && exec "$@"'
)


class Cluster(Reader):
    def __init__(self, lab: Lab, name: str) -> None:
        self.lab = lab
        self.name = name
        self.folder = lab.new_folder(name)
        self.kubeconfig = lab.kubeconfig
        self.port = lab.free_port()
        self.server = f"https://127.0.0.1:{self.port}"
        self.authority = pki.Authority(name)
        self.ca_pem = self.authority.pem
        self.token = secrets.token_hex(16)
        # The lab has a user of its own, which the audit log leaves out.
        self._lab_token = secrets.token_hex(16)
        self.api = self.api_for(self._lab_token)
        self.stopped = threading.Event()
        self._groups: set[str] = set()
        self._controllers: Process | None = None
        self._cleanup = ExitStack()
        self._write_files()
        self._api_server = self._start_api_server()

    def api_for(self, token: str) -> Api:
        return Api(self.server, ssl.create_default_context(cadata=self.ca_pem), token)

    def own_kubeconfig(self, namespace: str | None = None) -> Path:
        """A file with only this cluster, for a program that the lab runs."""
        entry = kubeconfig.entry(self.name, self.server, self.ca_pem, self._lab_token, namespace)
        return kubeconfig.write(self.folder / f"{namespace or 'lab'}.kubeconfig", [entry], self.name)

    def load_crds(self, *groups: str) -> None:
        """Load `argocd`, `operator`, `olm` or `openshift`, and wait until it is served."""
        new = [group for group in groups if group not in self._groups]
        self.create_crds([text for group in new for text in crd_files.definitions(group)])
        self._groups.update(new)
        if new and self._controllers:
            # The garbage collector would take 30 s to notice the new kinds.
            self.start_controllers()

    def create_crds(self, texts: list[bytes]) -> None:
        for crd in [self._create_crd(text) for text in texts]:
            wait_until(partial(self._serves, crd), f"the CRD {crd['metadata']['name']}")

    def run_as_pod(self, command: list[str], log: Path, namespace: str, env: dict[str, str]) -> Process:
        """Gives a program the variables, the service account's files and the host names that a pod has."""
        account = self.lab.new_folder("serviceaccount")
        for name, text in {"token": self._lab_token, "ca.crt": self.ca_pem, "namespace": namespace}.items():
            (account / name).write_text(text)
        address = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(self.port)}
        mounts = [program("unshare"), "--mount", "/bin/sh", "-c", _POD, str(account), str(self.folder / "hosts")]
        return self.lab.spawn([*mounts, *command], log, {**env, **address})

    def set_hosts(self, addresses: dict[str, str]) -> None:
        text = "".join(f"{address} {name}\n" for name, address in {"localhost": "127.0.0.1", **addresses}.items())
        path = self.folder / "hosts"
        if not path.exists() or path.read_text() != text:
            path.write_text(text)

    def audit(self) -> AbstractContextManager[audit.AuditLog]:
        """Record the collection's requests. The log is filled when the block ends."""
        return audit.record(self.folder / "audit.log")

    def token_for(self, rules: list[Json], namespace: str | None = None) -> str:
        """The token of a new user who may do only this, in one namespace or everywhere."""
        name = f"user-{secrets.token_hex(4)}"
        role = "Role" if namespace else "ClusterRole"
        account = {"name": name, "namespace": "kube-public"}
        head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name, "namespace": namespace}}
        self.api.create({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account})
        self.api.create({**head, "kind": role, "rules": rules})
        binding = {"roleRef": {"kind": role, "name": name}, "subjects": [{"kind": "ServiceAccount", **account}]}
        self.api.create({**head, "kind": f"{role}Binding", **binding})
        path = self.api.path("ServiceAccount", name, "kube-public")
        token = str(
            self.api.request("POST", f"{path}/token", {"spec": {"expirationSeconds": 86400}})["status"]["token"]
        )

        # The authorizer learns of roles through a watch.
        api = self.api_for(token)
        path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
        review = {"spec": {"namespace": namespace or "default"}}

        def in_force() -> bool:
            status = api.request("POST", path, review)["status"]
            return all(rule in status["resourceRules"] + status["nonResourceRules"] for rule in stored)

        stored = self.api.request("GET", self.api.path(role, name, namespace)).get("rules") or []
        wait_until(in_force, f"the role {name}")
        api.close()
        return token

    def client_certificate(self, user: str = "admin", groups: tuple[str, ...] = ("system:masters",)) -> tuple[str, str]:
        """A certificate and its key, as PEM."""
        return self.authority.issue(user, groups)

    def restart(self) -> None:
        """Kill the API server and start it again, with the same address and data."""
        self._api_server.stop()
        self._api_server = self._start_api_server()
        self.wait_until_ready()

    def wait_until_ready(self) -> None:
        self._api_server.wait_until(self._ready)

    def start_controllers(self) -> None:
        if self._controllers:
            self._controllers.stop()
        command = control_plane.controller_manager(self.folder)
        self._controllers = self.lab.spawn(command, self.folder / "kube-controller-manager.log")

    def on_stop(self, stop: Callable[[], object]) -> None:
        """Call this just before the cluster stops."""
        self._cleanup.callback(stop)

    def stop(self) -> None:
        self.stopped.set()
        self._cleanup.close()
        if self._controllers:
            self._controllers.stop()
        self._api_server.stop()
        self.api.close()

    def _start_api_server(self) -> Process:
        command = control_plane.api_server(self.folder, self.port, self.lab.etcd_port)
        return self.lab.spawn(command, self.folder / "kube-apiserver.log")

    def _ready(self) -> bool:
        try:
            self.api.request("GET", "/readyz")
            return self.api.get("Namespace", "default") is not None
        except (ApiError, *NETWORK_ERRORS):
            return False

    def _create_crd(self, text: bytes) -> Json:
        try:
            return self.api.request("POST", CRDS, text, "application/yaml")
        except ApiError as error:
            if error.status != 409:
                raise
            return self.api.request("GET", f"{CRDS}/{error.body['details']['name']}")

    def _serves(self, crd: Json) -> bool:
        spec = crd["spec"]
        version = next(version["name"] for version in spec["versions"] if version["storage"])
        try:
            self.api.list(f"{spec['group']}/{version}/{spec['names']['kind']}", "default")
        except (ApiError, UnknownKindError):
            return False
        return True

    def _write_files(self) -> None:
        certificate, key = self.authority.issue("kube-apiserver")
        files = {
            "ca.crt": self.ca_pem,
            "server.crt": certificate,
            "server.key": key,
            "accounts.key": pki.key_pem(pki.new_key()),
            "tokens.csv": f"{self.token},admin,admin,system:masters\n{self._lab_token},lab,lab,system:masters\n",
            "audit-policy.json": json.dumps(audit.POLICY),
            "audit.log": "",
        }
        for name, text in files.items():
            (self.folder / name).write_text(text)
        self.own_kubeconfig()
        self.set_hosts({})
