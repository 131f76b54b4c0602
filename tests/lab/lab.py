"""The owner of every process, port and file."""

from __future__ import annotations

import resource
import shutil
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from pathlib import Path

from . import control_plane, crd_files, kubeconfig, workloads
from .cluster import Cluster
from .git import GitServer
from .programs import Process, listening, reserve_port
from .prometheus import Prometheus
from .waiting import wait_until


class Lab:
    """Starts clusters when they are first asked for. They share one etcd and one kubeconfig file."""

    wait_until = staticmethod(wait_until)

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="argocd-lab-"))
        self.kubeconfig = self.folder / "kubeconfig"
        # What ran, and whether it was real: each part adds itself as it starts.
        self.parts: dict[str, str] = {}
        self._clusters: dict[str, Cluster] = {}
        self._cleanup = ExitStack()
        self._remove_folder_at_exit()
        # The stand-in keeps a connection to each of hundreds of clusters.
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))

    def __enter__(self) -> Lab:
        return self

    def __exit__(self, *error: object) -> None:
        self._cleanup.close()

    def cluster(self, name: str, crds: Sequence[str] = ()) -> Cluster:
        new = name not in self._clusters
        if new:
            self._launch(name)
        cluster = self._clusters[name]
        if new:
            cluster.wait_until_ready()
        cluster.load_crds(*crds)
        if new:
            cluster.start_controllers()
        return cluster

    def clusters(self, *names: str) -> list[Cluster]:
        """Start several clusters side by side."""
        for cluster in [self._launch(name) for name in names if name not in self._clusters]:
            cluster.wait_until_ready()
            cluster.start_controllers()
        return [self._clusters[name] for name in names]

    def running(self) -> list[Cluster]:
        return list(self._clusters.values())

    def remove(self, name: str) -> None:
        """Stop a cluster. Its name then gives a blank one."""
        self._clusters.pop(name).stop()
        self._write_kubeconfig()

    def spawn(self, command: Sequence[str], log: Path, env: Mapping[str, str] | None = None) -> Process:
        process = Process(command, log, env)
        self.on_exit(process.stop)
        return process

    def on_exit(self, stop: Callable[[], object]) -> None:
        """Call this when the lab ends, before stopping what was started earlier."""
        self._cleanup.callback(stop)

    def free_port(self) -> int:
        return int(self._cleanup.enter_context(reserve_port()).getsockname()[1])

    def new_folder(self, name: str) -> Path:
        return Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.folder))

    @cached_property
    def git(self) -> GitServer:
        self.parts["Git"] = "real"
        server = GitServer(self.new_folder("git"))
        self.on_exit(server.stop)
        return server

    @cached_property
    def prometheus(self) -> Prometheus:
        self.parts["Prometheus"] = "real"
        return Prometheus(self)

    @cached_property
    def etcd_port(self) -> int:
        port = self.free_port()
        etcd = self.spawn(control_plane.etcd(self.folder, port, self.free_port()), self.folder / "etcd.log")
        etcd.wait_until(lambda: listening(port))
        return port

    def _launch(self, name: str) -> Cluster:
        self.parts["etcd, kube-apiserver, kube-controller-manager"] = "real"
        self.parts["CRDs"] = "upstream" if crd_files.upstream_folder() else "the lab's own small ones"
        cluster = self._clusters[name] = Cluster(self, name)
        self.on_exit(cluster.stop)
        workloads.start(cluster)
        self._write_kubeconfig()
        return cluster

    def _write_kubeconfig(self) -> None:
        clusters = self._clusters.values()
        entries = [kubeconfig.entry(one.name, one.server, one.ca_pem, one.token) for one in clusters]
        kubeconfig.write(self.kubeconfig, entries, current="hub")

    def _remove_folder_at_exit(self) -> None:
        # The pipe closes even if the lab is killed. The pause lets its programs die first.
        command = ["/bin/sh", "-c", 'read -r line || { sleep 1; rm -rf "$0"; }', str(self.folder)]
        sweeper = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, start_new_session=True)
        self.on_exit(lambda: sweeper.communicate(b"done\n"))
        self.on_exit(lambda: shutil.rmtree(self.folder, ignore_errors=True))
