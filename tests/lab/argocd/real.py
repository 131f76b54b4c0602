"""The real Argo CD programs, as local processes. One binary plays every part."""

from __future__ import annotations

import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from .. import kubeconfig
from ..api import Json
from ..cluster import Cluster
from ..programs import SEARCH_PATH, Process, listening, program

# The keys of argocd-cmd-params-cm that take effect here, and the variables that upstream's manifests make of them.
PARAMETERS = {
    "application.namespaces": "ARGOCD_APPLICATION_NAMESPACES",
    "controller.resource.health.persist": "ARGOCD_APPLICATION_CONTROLLER_PERSIST_RESOURCE_HEALTH",
    "hydrator.enabled": "ARGOCD_HYDRATOR_ENABLED",
}


class Programs:
    """The processes of one instance."""

    def __init__(self, hub: Cluster, namespace: str, binary: str) -> None:
        self._hub = hub
        self._namespace = namespace
        self._binary = binary
        self._folder = hub.lab.new_folder("argocd")
        self._parameters: dict[str, str] = {}
        self._processes: dict[str, Process] = {}
        self._redis_port, self._repo_port = hub.lab.free_port(), hub.lab.free_port()
        self._redis = f"--redis=127.0.0.1:{self._redis_port}"
        self._repo_server = f"127.0.0.1:{self._repo_port}"
        # Git finds its password helper by the name `argocd`.
        (self._subfolder("bin") / "argocd").symlink_to(binary)
        # The repo server runs this script of its image for every commit. No output means no signature.
        (self._subfolder("bin") / "git-verify-wrapper.sh").symlink_to(program("true"))

    def start(self, parameters: Json) -> None:
        """Start everything, or restart the application controller with new parameters, as an administrator would."""
        variables = {PARAMETERS[key]: value for key, value in parameters.items() if key in PARAMETERS}
        if self._processes and variables == self._parameters:
            return
        self._parameters = variables
        if not self._processes:
            self._start_backends()
            addresses = [
                f"--{name}-addr=127.0.0.1:{self._hub.lab.free_port()}" for name in ("metrics", "probe", "webhook")
            ]
            self._run("applicationset-controller", f"--argocd-repo-server={self._repo_server}", *addresses)
        port = self._hub.lab.free_port()
        options = [self._redis, f"--repo-server={self._repo_server}", f"--metrics-port={port}"]
        # Nothing listens there, so a hydration can render and cannot push.
        options.append(f"--commit-server=127.0.0.1:{self._hub.lab.free_port()}")
        self._run("application-controller", *options).wait_until(lambda: listening(port))

    def start_server(self, name: str, *extra: str) -> str:
        """Start argocd-server without TLS, and return its address."""
        port = self._hub.lab.free_port()
        options = [self._redis, f"--repo-server={self._repo_server}", f"--metrics-port={self._hub.lab.free_port()}"]
        server = self._run("server", "--insecure", "--address=127.0.0.1", f"--port={port}", *options, *extra, name=name)
        server.wait_until(lambda: listening(port))
        return f"127.0.0.1:{port}"

    def start_published(self, *, tls: bool, root: str) -> int:
        """Start argocd-server as in a pod, on every address of the network namespace, and return its port."""
        port = self._hub.lab.free_port()
        options = [self._redis, f"--repo-server={self._repo_server}", f"--metrics-port={self._hub.lab.free_port()}"]
        options += [f"--port={port}", f"--rootpath={root}", *([] if tls else ["--insecure"])]
        self._run("server", *options, name="published").wait_until(lambda: listening(port))
        return port

    def start_notifications(self) -> None:
        port = self._hub.lab.free_port()
        options = [f"--argocd-repo-server={self._repo_server}", f"--metrics-port={port}"]
        self._run("notifications", f"--namespace={self._namespace}", *options).wait_until(lambda: listening(port))

    def stop(self, *parts: str) -> None:
        for part in parts or list(self._processes):
            if part in self._processes:
                self._processes.pop(part).stop()

    def cli(self, *arguments: str) -> str:
        """The output of `argocd`. It sees a context for each cluster of the lab, with the instance's as current."""
        entries = [
            kubeconfig.entry(one.name, one.server, one.ca_pem, one.token, self._namespace if one is self._hub else None)
            for one in self._hub.lab.running()
        ]
        config = kubeconfig.write(self._folder / "cli.kubeconfig", entries, self._hub.name)
        env = {**self._environment(), "ARGOCD_BINARY_NAME": "argocd", "KUBECONFIG": str(config)}
        command = [self._binary, *arguments]
        done = subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)
        if done.returncode:
            raise RuntimeError(f"argocd {' '.join(arguments[:3])} failed: {done.stderr}")
        return done.stdout

    def _start_backends(self) -> None:
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self._redis_port), "--save", ""]
        self._processes["redis"] = self._hub.lab.spawn(command, self._folder / "redis.log")
        options = [f"--port={self._repo_port}", f"--metrics-port={self._hub.lab.free_port()}"]
        self._run("repo-server", self._redis, "--address=127.0.0.1", "--metrics-address=127.0.0.1", *options)
        self._processes["redis"].wait_until(lambda: listening(self._redis_port))
        self._processes["repo-server"].wait_until(lambda: listening(self._repo_port))

    def _run(self, part: str, *arguments: str, name: str = "") -> Process:
        name = name or part
        self.stop(name)
        env = {**self._environment(), **self._parameters, "ARGOCD_BINARY_NAME": f"argocd-{part}"}
        self._processes[name] = self._hub.lab.spawn([self._binary, *arguments], self._folder / f"{name}.log", env)
        return self._processes[name]

    def _environment(self) -> dict[str, str]:
        return {
            "PATH": f"{self._folder / 'bin'}:{SEARCH_PATH}",
            "HOME": str(self._folder),
            "TMPDIR": str(self._subfolder("tmp")),
            "KUBECONFIG": str(self._hub.own_kubeconfig(self._namespace)),
            "ARGOCD_FAKE_IN_CLUSTER": "true",
            "ARGOCD_GPG_ENABLED": "false",
            "ARGOCD_ASK_PASS_SOCK": str(self._folder / "askpass.sock"),
            "ARGOCD_PLUGINSOCKFILEPATH": str(self._subfolder("plugins")),
            "ARGOCD_SSH_DATA_PATH": str(self._subfolder("ssh")),
            "ARGOCD_TLS_DATA_PATH": str(self._subfolder("tls")),
        }

    def _subfolder(self, name: str) -> Path:
        (self._folder / name).mkdir(exist_ok=True)
        return self._folder / name


@dataclass
class Real:
    """Runs the programs for each instance of a hub."""

    hub: Cluster
    binary: str
    instances: dict[str, Programs] = field(default_factory=dict)

    def start(self, namespace: str, parameters: Json) -> None:
        if namespace not in self.instances:
            self.instances[namespace] = Programs(self.hub, namespace, self.binary)
            self.hub.on_stop(self.instances[namespace].stop)
        self.instances[namespace].start(parameters)

    def stop(self, namespace: str) -> None:
        if namespace in self.instances:
            self.instances.pop(namespace).stop()
