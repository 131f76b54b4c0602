"""The stand-in's event loop: which Application needs a pass, and the caches that passes share."""

from __future__ import annotations

import threading
import time
from collections import defaultdict
from functools import partial

from ..api import Json
from ..cluster import Cluster
from ..values import dig
from ..watching import Key, WorkQueue, follow, key_of
from . import applicationsets
from .applications import Memory, Pass
from .comparison import Subject
from .destinations import Destination
from .objects import API, FINALIZER, IN_CLUSTER, SECRET_TYPE
from .rendering import Renderer
from .resources import Ref
from .settings import Settings, allows_namespace

# Between an event and the reaction to it, status is stale, as it is with the real controller.
DELAY_SECONDS = 0.15


class StandIn:
    def __init__(self, hub: Cluster) -> None:
        self._hub = hub
        self.renderer = Renderer(hub.lab.new_folder("renders"))
        self._lock = threading.Lock()
        self._reading = threading.Lock()
        self._instances: dict[str, Json] = {}
        self._apps: dict[Key, tuple[Json, float]] = {}
        self._sets: set[Key] = set()
        self._memory: dict[str, Memory] = defaultdict(Memory)
        self._known: dict[Key, set[Ref]] = defaultdict(set)
        self._settings: dict[str, Settings] = {}
        self._destinations: dict[tuple[str, str], Destination] = {}
        self._watched: set[tuple[Cluster, str]] = set()
        self._followers: dict[tuple[Cluster, Ref], set[Key]] = defaultdict(set)
        self._app_queue = WorkQueue(hub, self._reconcile, workers=4)
        self._set_queue = WorkQueue(hub, self._reconcile_set)
        self._project_queue = WorkQueue(hub, self._release_project)
        follow(hub, f"{API}/applications", self._app_changed)
        follow(hub, f"{API}/applicationsets", self._set_changed)
        follow(hub, f"{API}/appprojects", lambda _event, project: self._project_queue.add(key_of(project), 0.1))
        follow(hub, "/api/v1/secrets", lambda _event, secret: self._wake_sets(key_of(secret)[0]), SECRET_TYPE)

    def start(self, namespace: str, parameters: Json) -> None:
        """Serve an instance, or take its new argocd-cmd-params-cm."""
        self._instances[namespace] = parameters
        for key in list(self._apps):
            self._app_queue.add(key, DELAY_SECONDS)
        self._wake_sets(namespace)

    def stop(self, namespace: str) -> None:
        self._instances.pop(namespace, None)

    def subject(self, app: Json, instance: str) -> Subject:
        """For a look at an Application outside a pass."""
        settings = Settings(self._hub.api, instance)
        known = set(self._known[key_of(app)])
        return Subject(app, settings, self.renderer, partial(self._connect, settings), lambda *_: None, known)

    def _app_changed(self, event: str, app: Json) -> None:
        key = key_of(app)
        if app["metadata"].get("ownerReferences"):
            self._wake_sets(key[0])
        if event == "DELETED":
            with self._lock:
                self._apps.pop(key, None)
                self._memory.pop(app["metadata"]["uid"], None)
        else:
            with self._lock:
                self._apps[key] = (app, time.monotonic())
            self._app_queue.add(key, DELAY_SECONDS)

    def _set_changed(self, _event: str, appset: Json) -> None:
        self._sets.add(key_of(appset))
        self._set_queue.add(key_of(appset), DELAY_SECONDS)

    def _wake_sets(self, namespace: str) -> None:
        for key in list(self._sets):
            if key[0] == namespace:
                self._set_queue.add(key, 2 * DELAY_SECONDS)

    def _reconcile(self, key: Key) -> None:
        app, seen_at = self._apps.get(key, ({}, 0))
        instance = self._instance_of(key[0])
        if (
            not app
            or not instance
            or dig(app, "metadata", "annotations", "argocd.argoproj.io/skip-reconcile") == "true"
        ):
            return
        settings = self._settings_since(instance, seen_at)
        connect = partial(self._connect, settings)
        subject = Subject(app, settings, self.renderer, connect, partial(self._follow, key), self._known[key])
        self._app_queue.add(key, Pass(self._hub.api, subject, self._memory[app["metadata"]["uid"]]).run())
        with self._lock:
            # The watch may lag behind the pass's own writes.
            if self._apps.get(key, (None, 0))[0] is app:
                self._apps[key] = (subject.app, seen_at)

    def _reconcile_set(self, key: Key) -> None:
        namespace, name = key
        appset = self._hub.api.get("ApplicationSet", name, namespace)
        if appset is None:
            self._sets.discard(key)
        elif namespace in self._instances:
            applicationsets.reconcile(self._hub.api, appset, self._settings_since(namespace, time.monotonic()))

    def _release_project(self, key: Key) -> None:
        """The resources finalizer holds a deleted project until no Application uses it."""
        namespace, name = key
        metadata = dig(self._hub.api.get("AppProject", name, namespace), "metadata") or {}
        if namespace not in self._instances or not metadata.get("deletionTimestamp"):
            return
        if any(app["spec"]["project"] == name for app in self._hub.api.list("Application", namespace)):
            self._project_queue.add(key, 0.5)
        else:
            others = [finalizer for finalizer in metadata.get("finalizers", []) if finalizer != FINALIZER]
            self._hub.api.patch("AppProject", name, namespace, {"metadata": {"finalizers": others}})

    def _instance_of(self, namespace: str) -> str | None:
        instances = dict(self._instances)
        if namespace in instances:
            return namespace
        return next((name for name, parameters in instances.items() if allows_namespace(parameters, namespace)), None)

    def _settings_since(self, namespace: str, moment: float) -> Settings:
        """Settings no older than an event, so that whatever was written before it is seen."""
        with self._reading:
            if namespace not in self._settings or self._settings[namespace].read_at < moment:
                self._settings[namespace] = Settings(self._hub.api, namespace)
            return self._settings[namespace]

    def _connect(self, settings: Settings, secret: Json) -> Destination:
        key = (settings.namespace, secret["server"])
        if key not in self._destinations or self._destinations[key].secret != secret:
            self._destinations[key] = Destination(self._hub, secret, "resource.respectRBAC" in settings.config)
        return self._destinations[key]

    def _follow(self, key: Key, destination: Destination, ref: Ref) -> None:
        """Compare again when a resource changes. One watch for each kind serves every address of a cluster."""
        path = destination.api.path(ref.full_kind)
        running = self._hub.lab.running()
        server = self._hub.server if destination.server == IN_CLUSTER else destination.server
        for cluster in [one for one in running if one.server == server] or running:
            with self._lock:
                self._followers[cluster, ref].add(key)
                if (cluster, path) not in self._watched:
                    self._watched.add((cluster, path))
                    follow(cluster, path, partial(self._resource_changed, cluster, ref))

    def _resource_changed(self, cluster: Cluster, like: Ref, _event: str, obj: Json) -> None:
        with self._lock:
            for key in self._followers.get((cluster, Ref(like.api_version, like.kind, *key_of(obj))), ()):
                if key in self._apps:
                    self._memory[self._apps[key][0]["metadata"]["uid"]].drifted = True
                    self._app_queue.add(key, DELAY_SECONDS)
