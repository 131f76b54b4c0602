"""Registered clusters for rollouts. Each has its own loopback URL onto one of the lab's servers, and a namespace."""

import asyncio
import base64
import contextlib
import json
import secrets
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from lab import manifests

LEASE = "gitops-argocd-rollout-web"
SNAPSHOT = "gitops.argocd/before-rollout"
OPTIONS = "argocd.argoproj.io/sync-options"
QUOTA = {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "none"}, "spec": {"hard": {"pods": "0"}}}
CLAIM = {
    "apiVersion": "v1",
    "kind": "PersistentVolumeClaim",
    # The lab binds no claims.
    "metadata": {"name": "data", "annotations": {"argocd.argoproj.io/ignore-healthcheck": "true"}},
    "spec": {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}},
}


def config(name, **metadata):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, **metadata}, "data": {"a": "b"}}


class Relay:
    """Passes TCP from any number of loopback ports to the lab's servers."""

    def __init__(self):
        self._loop = asyncio.new_event_loop()
        self._servers = []
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()

    def url_for(self, cluster):
        starting = asyncio.start_server(partial(self._connect, cluster.port), "127.0.0.1", 0)
        self._servers.append(asyncio.run_coroutine_threadsafe(starting, self._loop).result())
        return f"https://127.0.0.1:{self._servers[-1].sockets[0].getsockname()[1]}"

    def close(self):
        asyncio.run_coroutine_threadsafe(self._end_all(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    async def _end_all(self):
        for server in self._servers:
            server.close()
        tasks = asyncio.all_tasks() - {asyncio.current_task()}
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _connect(self, port, reader, writer):
        with contextlib.suppress(OSError, asyncio.CancelledError), contextlib.closing(writer):
            far_reader, far_writer = await asyncio.open_connection("127.0.0.1", port)
            await asyncio.gather(self._copy(reader, far_writer), self._copy(far_reader, writer))

    async def _copy(self, reader, writer):
        with contextlib.suppress(OSError), contextlib.closing(writer):
            while data := await reader.read(65536):
                writer.write(data)
                await writer.drain()


class Fleet:
    """The rollout `web` gives each cluster the folder of its label `env`."""

    def __init__(self, hub, namespace, git, relay):
        self.hub = hub
        self.namespace = namespace
        self.git = git
        self._relay = relay
        self._suffix = secrets.token_hex(3)
        self._homes = {}

    def add(self, name, env, on=None, annotations=None, **labels):
        cluster = self._homes[name] = on or self.hub
        space = self.space(name)
        cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": space}})
        tls = {"caData": base64.b64encode(cluster.ca_pem.encode()).decode()}
        config = json.dumps({"bearerToken": cluster.token, "tlsClientConfig": tls})
        labels = {"argocd.argoproj.io/secret-type": "cluster", "env": env, **labels}
        metadata = {"name": name, "namespace": self.namespace, "labels": labels, "annotations": annotations}
        data = {"name": name, "server": self._relay.url_for(cluster), "config": config, "namespaces": space}
        self.hub.api.create({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data})

    def add_many(self, names, env, on):
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda name: self.add(name, env, on), names))

    def space(self, name):
        return f"{name}-{self._suffix}"

    def commit(self, version, **health):
        """`health` is by environment."""
        files = {}
        for env in {"pre", "pro", *health}:
            files.update(manifests(env, health.get(env, "Healthy"), version))
        return self.git.commit(files)

    def template(self, **options):
        source = {"repo": self.git.url, "path": "${cluster.labels.env}", "revision": "main"}
        return {"name": "${cluster.name}-web", **source, "dest_namespace": self.space("${cluster.name}"), **options}

    def wave(self, env, template=None, **options):
        """Options of `rollout_wave`."""
        common = {"namespace": self.namespace, "rollout": "web", "applications": [self.template(**template or {})]}
        return {**common, "name": env, "selector": f"env={env}", "wait_timeout": 120, **options}

    def rollout(self, template=None, canary=None, production=None, **options):
        """Options of `rollout_plan`."""
        waves = [
            {"name": "canary", "selector": "env=pre", **(canary or {})},
            {"name": "production", "selector": "env=pro", **(production or {})},
        ]
        common = {"namespace": self.namespace, "name": "web", "applications": [self.template(**template or {})]}
        return {**common, "waves": waves, "wait_timeout": 120, **options}

    def existing(self, **options):
        """Options of `rollout_plan` for the Applications that `generate` makes."""
        rollout = {key: value for key, value in self.rollout(**options).items() if key != "applications"}
        return {**rollout, "existing": "product=web"}

    def applicationset(self, revision="main", policy=None, **fields):
        """The spec of a set with an Application for each cluster."""
        source = {"repoURL": self.git.url, "path": "{{metadata.labels.env}}", "targetRevision": revision}
        destination = {"server": "{{server}}", "namespace": self.space("{{name}}")}
        spec = {"project": "default", "source": source, "destination": destination, "syncPolicy": policy}
        template = {"metadata": {"name": "{{name}}-web", "labels": {"product": "web"}}, "spec": spec}
        selector = {"matchExpressions": [{"key": "env", "operator": "Exists"}]}
        return {"generators": [{"clusters": {"selector": selector}}], "template": template, **fields}

    def generate(self, revision="main", policy=None, **fields):
        """It does not wait for the set's controller."""
        spec = self.applicationset(revision, policy, **fields)
        if self.hub.api.get("ApplicationSet", "web", self.namespace):
            self.hub.api.patch("ApplicationSet", "web", self.namespace, {"spec": spec})
        else:
            metadata = {"name": "web", "namespace": self.namespace}
            kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet"}
            self.hub.api.create({**kind, "metadata": metadata, "spec": spec})

    def has(self, name, kind, resource):
        found = self._homes[name].get(kind, resource, self.space(name))
        return bool(found) and "deletionTimestamp" not in found["metadata"]

    def application(self, name):
        return self.hub.get("Application", f"{name}-web", self.namespace)

    def history(self, name):
        return [entry["revision"] for entry in self.application(name)["status"].get("history", [])]

    def versions(self, *names):
        """What each cluster runs."""
        found = [self._homes[name].get("ConfigMap", "web", self.space(name)) for name in names]
        return [config and config["data"]["version"] for config in found]

    def set_health(self, name, health):
        labels = {"metadata": {"labels": {"lab/health": health}}}
        self._homes[name].api.patch("Deployment", "web", self.space(name), labels)

    def lease(self):
        return self.hub.api.get("Lease", LEASE, self.namespace)

    def holder(self):
        return (self.lease() or {}).get("spec", {}).get("holderIdentity")

    def round(self):
        annotations = (self.lease() or {}).get("metadata", {}).get("annotations", {})
        return json.loads(annotations.get("gitops.argocd/round", '{"waves": {}}'))

    def state(self, wave):
        return self.round()["waves"].get(wave, {}).get("state")
