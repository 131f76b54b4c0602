"""The real OLM programs, as local processes, and stand-ins for the pods that they ask for."""

from __future__ import annotations

import base64
import gzip
import json
import os
import socket
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from ..api import ApiError, Json
from ..cluster import Cluster
from ..operator.loop import Loop
from ..operator.objects import add_open_crds, create_once, new, owner_reference, serves, set_status
from ..operator.pods import PULL_FAILED
from ..programs import Process, listening
from ..reader import decoded
from ..values import at, now
from ..waiting import wait_until
from . import bundles, catalog, network

_GROUP = "operators.coreos.com"
_CATALOG = "olm.catalogSource"
_UNPACK = "operatorframework.io/bundle-unpack-ref"
_GRPC_PORT = 50051


@dataclass(frozen=True)
class _Registry:
    catalog: str
    port: int
    process: Process


class Real:
    def __init__(self, cluster: Cluster, catalog_namespace: str, folder: str) -> None:
        self._cluster, self._api = cluster, cluster.api
        self._namespace = catalog_namespace
        self._programs = folder
        self._folder = cluster.lab.new_folder("olm")
        # By the uid of the pod, and by the name of the Service.
        self._registries: dict[str, _Registry] = {}
        self._servers: dict[str, network.Server] = {}
        network.route_services()
        add_open_crds(cluster, f"{_GROUP}/v1", "Cluster", OLMConfig="olmconfigs", Operator="operators")
        add_open_crds(cluster, f"{_GROUP}/v2", "Namespaced", OperatorCondition="operatorconditions")
        create_once(self._api, new(f"{_GROUP}/v1/OLMConfig", "cluster"))
        self._run("olm", "--writeStatusName=", f"--namespace={catalog_namespace}")
        # A step that fails is tried for a minute by default.
        retries = "--install-plan-retry-timeout=10s"
        self._run("catalog", "--writeStatusName=", f"--namespace={catalog_namespace}", retries)
        self._start_package_server()
        self.loop = Loop(cluster, "olm-pods", self._step)
        for kind in ("Pod", "Job", "Service", "Deployment"):
            self.loop.watch(kind, "olm.managed")
        cluster.on_stop(self._stop)
        self.loop.start()

    def _run(self, name: str, *arguments: str) -> Process:
        command = [os.path.join(self._programs, name), *arguments]
        env = {"KUBECONFIG": str(self._cluster.own_kubeconfig()), "TMPDIR": str(self._folder)}
        return self._cluster.run_as_pod(command, self._folder / f"{name}.log", self._namespace, env)

    def _start_package_server(self) -> None:
        port = self._cluster.lab.free_port()
        where = ["--bind-address=127.0.0.1", f"--secure-port={port}", f"--cert-dir={self._folder}"]
        config = f"--kubeconfig={self._cluster.own_kubeconfig()}"
        server = self._run("package-server", *where, config, f"--global-namespace={self._namespace}")
        server.wait_until(lambda: listening(port))
        service = {"name": "packageserver", "namespace": "kube-public"}
        target = {"type": "ExternalName", "externalName": "localhost"}
        self._api.create(new("v1/Service", *service.values(), spec=target))
        spec = {"group": f"packages.{_GROUP}", "version": "v1", "groupPriorityMinimum": 2000, "versionPriority": 15}
        reach = {"service": {**service, "port": port}, "insecureSkipTLSVerify": True}
        self._api.create(new("apiregistration.k8s.io/v1/APIService", f"v1.packages.{_GROUP}", spec=spec | reach))
        wait_until(lambda: serves(self._api, "PackageManifest"), "the package server")

    def _stop(self) -> None:
        self.loop.stop()
        for server in self._servers.values():
            server.stop()

    def _step(self) -> None:
        self._run_registries(self._api.list("Pod", selector=_CATALOG))
        self._serve(self._api.list("Service", selector="olm.managed"))
        for job in self._api.list("Job", selector=_UNPACK):
            if not at(job, "status.startTime"):
                self._unpack(job)

    def _run_registries(self, pods: list[Json]) -> None:
        for uid in self._registries.keys() - {pod["metadata"]["uid"] for pod in pods}:
            self._registries.pop(uid).process.stop()
        for pod in pods:
            uid, name, image = pod["metadata"]["uid"], pod["metadata"]["labels"][_CATALOG], _image(pod["spec"])
            packages = catalog.offered(name, image)
            if packages and uid not in self._registries:
                self._registries[uid] = self._registry(name, packages)
            if not at(pod, "status.containerStatuses"):
                state = {"running": {"startedAt": now()}} if packages else PULL_FAILED
                container = {"name": "registry-server", "image": image, "ready": bool(packages), "state": state}
                ready = {"type": "Ready", "status": str(bool(packages))}
                status = {"conditions": [ready], "containerStatuses": [container]}
                set_status(self._api, "Pod", pod, {"phase": "Running" if packages else "Pending", **status})

    def _registry(self, name: str, packages: list[catalog.Package]) -> _Registry:
        folder, port = self._cluster.lab.new_folder("catalog"), self._cluster.lab.free_port()
        documents = [json.dumps(document) for package in packages for document in catalog.documents(package)]
        (folder / "catalog.json").write_text("\n".join(documents))
        process = self._run("opm", "serve", str(folder), f"--port={port}", "--pprof-addr=", "-t", os.devnull)
        process.wait_until(lambda: listening(port))
        return _Registry(name, port, process)

    def _serve(self, services: list[Json]) -> None:
        for service in services:
            metadata, address = service["metadata"], (service["spec"]["clusterIP"], service["spec"]["ports"][0]["port"])
            host, is_registry = f"{metadata['name']}.{metadata['namespace']}.svc", address[1] == _GRPC_PORT
            # gRPC looks a name up only every 30 s, so a catalog keeps its first address.
            if host in self._servers and not is_registry and self._servers[host].server_address != address:
                self._servers.pop(host).stop()
            if host not in self._servers:
                serve = self._to_registry if is_registry else self._to_webhook
                self._servers[host] = network.Server(address, partial(serve, metadata))
        self._cluster.set_hosts({host: str(server.server_address[0]) for host, server in self._servers.items()})

    def _to_registry(self, service: Json, client: socket.socket) -> None:
        ports = [one.port for one in list(self._registries.values()) if one.catalog == service["name"]]
        if ports:
            network.forward(client, ports[-1])

    def _to_webhook(self, service: Json, client: socket.socket) -> None:
        if secret := self._api.get("Secret", f"{service['name']}-cert", service["namespace"]):
            data = decoded(secret)
            path = Path(self._cluster.lab.new_folder("webhook"), "tls.pem")
            path.write_text(data["tls.crt"] + data["tls.key"])
            network.convert(client, path)

    def _unpack(self, job: Json) -> None:
        """Does what `opm alpha bundle extract` would with the bundle's image."""
        name, namespace, pod = job["metadata"]["name"], job["metadata"]["namespace"], job["spec"]["template"]
        image = pod["spec"]["initContainers"][-1]["image"]
        package_name, version = image.rpartition("/")[2].split(":")
        if version == catalog.UNPULLABLE:
            metadata = {"labels": pod["metadata"]["labels"], "ownerReferences": [owner_reference(job)]}
            stuck = create_once(self._api, new("v1/Pod", name[:50], namespace, metadata=metadata, spec=pod["spec"]))
            container = {"name": "pull", "image": image, "ready": False, "state": PULL_FAILED}
            set_status(self._api, "Pod", stuck, {"initContainerStatuses": [container]})
            set_status(self._api, "Job", job, {"startTime": now(), "active": 1})
            return
        package = catalog.PACKAGES[package_name]
        objects = [bundles.csv_for(package, version), bundles.manager_config(package, version)]
        manifests = [*(json.dumps(obj).encode() for obj in objects), *bundles.definitions(package)]
        data = {
            f"{index}.yaml": _encoded(_encoded(gzip.compress(text)).encode()) for index, text in enumerate(manifests)
        }
        content = {"metadata": {"annotations": {"olm.contentEncoding": "gzip+base64"}}, "binaryData": data}
        try:
            self._api.patch("ConfigMap", job["metadata"]["labels"][_UNPACK], namespace, content)
        except ApiError as error:
            # Its catalog was deleted.
            if error.status != 404:
                raise
        conditions = [{"type": kind, "status": "True"} for kind in ("SuccessCriteriaMet", "Complete")]
        done = {"startTime": now(), "completionTime": now(), "succeeded": 1, "conditions": conditions}
        set_status(self._api, "Job", job, done)


def _image(pod: Json) -> str:
    return str(pod["containers"][0]["image"])


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()
