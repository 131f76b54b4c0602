"""Writes, lists and watches when the server or other writers get in the way."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._kube import client as client_module
from ansible_collections.gitops.argocd.plugins.module_utils._kube.kinds import CONFIG_MAP
from ansible_collections.gitops.argocd.plugins.module_utils._kube.session import Session
from ansible_collections.gitops.argocd.plugins.module_utils._kube.watch import Watch

from lab import wait_until

REPO = "https://git.example.com/config.git"


@pytest.fixture
def app(namespace):
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", "dest_name": "in-cluster"}


@pytest.fixture
def client(proxy):
    session = Session(Runtime({}), proxy.options)
    yield session.client
    session.close()


def config_map(name, namespace):
    metadata = {"name": name, "namespace": namespace, "labels": {"watched": "yes"}}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}


def test_ten_writers_lose_no_edit(run, hub, app, namespace):
    run("application", **app)

    def write(number):
        helm = {"valuesObject": {f"key{number}": number}}
        return run("application", namespace=namespace, name="shop", helm=helm, strategy="merge")["changed"]

    with ThreadPoolExecutor(10) as pool:
        assert all(pool.map(write, range(10)))
    values = hub.get("Application", "shop", namespace)["spec"]["source"]["helm"]["valuesObject"]
    assert values == {f"key{number}": number for number in range(10)}


@pytest.mark.parametrize("fault", [409, 500, 503, "reset", "lost", 429, "stall"])
def test_a_spoilt_write_still_ends_right_and_counts_as_a_change(run, hub, proxy, app, namespace, fault):
    steps = [({"revision": "v1"}, "v1"), ({"revision": "v2"}, "v2"), ({"state": "absent"}, None)]
    for options, revision in steps[: 1 if fault in (429, "stall") else None]:
        proxy.inject(fault, when=lambda request: request.is_write)
        assert run("application", **app, **options, **proxy.options, request_timeout=3)["changed"]
        stored = hub.get("Application", "shop", namespace)
        assert (stored and stored["spec"]["source"]["targetRevision"]) == revision
        assert proxy.injected.pop() == fault


@pytest.mark.parametrize(
    ("fault", "expected"), [(500, "answered 500"), (503, "answered 503"), ("reset", "Cannot reach")]
)
def test_a_lasting_fault_gives_one_message(run, proxy, app, fault, expected):
    proxy.decide = lambda request: fault
    run.fails("application", expected, proxy.url, **app, **proxy.options, request_timeout=1)
    assert len(proxy.seen) < 10


def test_an_outage_during_a_batch_is_not_waited_out_for_each_object(run, proxy, app):
    proxy.decide = lambda request: "reset" if request.is_write else None
    items = [{"name": f"app-{number}"} for number in range(200)]
    run.fails("application", "Cannot reach", **app, each=items, **proxy.options, request_timeout=1)
    assert len(proxy.injected) < 100


def test_a_list_starts_again_when_its_token_expires(hub, proxy, client, namespace, monkeypatch):
    monkeypatch.setattr(client_module, "PAGE_SIZE", 2)
    proxy.inject(None, 410, when=lambda request: "continue=" in request.path)
    names = [obj["metadata"]["name"] for obj in client.list(CONFIG_MAP, namespace)]
    assert names == [obj["metadata"]["name"] for obj in hub.list("ConfigMap", namespace)]
    assert proxy.injected == [410]


def test_a_short_look_at_a_quiet_watch_returns(client, namespace):
    def look(watch):
        for timeout in (0, 1e-6, 5e-6) * 1000:
            # The look that follows an update is the one that could block.
            watch._updates.put({})
            seen.extend(watch.changes(0) + watch.changes(timeout))

    seen = []
    with Watch(client, CONFIG_MAP, namespace, selector="nothing-has-this") as watch:
        looking = threading.Thread(target=look, args=(watch,), daemon=True)
        looking.start()
        looking.join(20)
        assert not looking.is_alive()
    assert seen == []


@pytest.mark.parametrize("fault", ["expired", "reset", 410, 503])
def test_a_watch_misses_nothing(hub, proxy, client, namespace, fault):
    hub.create(config_map("goes", namespace))
    with Watch(client, CONFIG_MAP, namespace, selector="watched") as watch:
        hub.delete("ConfigMap", "goes", namespace)
        hub.create(config_map("comes", namespace))
        proxy.inject(fault, fault, when=lambda request: request.is_watch)
        seen = []
        wait_until(lambda: seen.extend(watch.changes(0.2)) or len(seen) >= 2)
        hub.create(config_map("later", namespace))
        wait_until(lambda: seen.extend(watch.changes(0.2)) or len(seen) >= 3)
    assert [(ref.name, obj is not None) for ref, obj in seen] == [("goes", False), ("comes", True), ("later", True)]
    assert proxy.injected == [fault, fault]


def random_values(rng, depth=0):
    leaves = [None, True, False, 0, 1, "", "text", [], [1, None], {}]
    return {
        key: random_values(rng, depth + 1) if depth < 2 and rng.random() < 0.4 else rng.choice(leaves)
        for key in rng.sample("abcd", rng.randint(0, 3))
    }


def random_options(rng):
    choices = {
        "revision": ["v1", "v2"],
        "auto_sync": [True, False],
        "sync_options": [[], ["Validate=false"]],
        "labels": [{"a": "1"}, {"a": None, "b": "2"}],
        "helm": [{"valuesObject": {"own": random_values(rng)}}, {"skipCrds": False}, {"skipCrds": True}],
        "spec": [{"revisionHistoryLimit": 0}, {"revisionHistoryLimit": None}, {"info": [{"name": "a", "value": "b"}]}],
    }
    options = {key: rng.choice(values) for key, values in choices.items() if rng.random() < 0.5}
    return {**options, "strategy": rng.choice(["apply", "apply", "merge", "replace"])}


@pytest.mark.parametrize("seed", range(3))
def test_check_mode_predicts_twice_equals_once_and_foreign_fields_survive(run, hub, app, namespace, seed):
    rng = random.Random(seed)
    run("application", **app)
    for step in range(12):
        foreign = {"parameters": [{"name": "tag", "value": str(step)}]}
        patch = {"metadata": {"labels": {"foreign": str(step)}}, "spec": {"source": {"helm": foreign}}}
        hub.patch("Application", "shop", namespace, patch)
        options = {**app, **random_options(rng)}

        predicted = run("application", **options, check=True)
        done = run("application", **options)
        assert (predicted["changed"], predicted.get("diff")) == (done["changed"], done.get("diff")), options
        stored = hub.get("Application", "shop", namespace)
        assert not run("application", **options)["changed"], options
        assert hub.get("Application", "shop", namespace) == stored

        assert stored["metadata"]["labels"]["foreign"] == str(step)
        helm = stored["spec"]["source"].get("helm", {})
        assert helm.get("parameters") == (None if options["strategy"] == "replace" else foreign["parameters"])
        if options["strategy"] != "merge":
            assert helm.get("valuesObject") == options.get("helm", {}).get("valuesObject"), options


@pytest.mark.parametrize("kind", ["Application", "AppProject"])
def test_an_object_adopted_just_before_its_deletion_stays(run, hub, proxy, namespace, kind):
    application = {"project": "default", "source": {"repoURL": REPO, "path": "a"}, "destination": {"name": "b"}}
    spec = application if kind == "Application" else {}
    kept, dropped = (
        {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": {"name": name}, "spec": spec}
        for name in ("kept", "dropped")
    )
    task = {"namespace": namespace, "owner": "first", "exclusive": True}
    run("apply", **task, definitions=[kept, dropped])

    def adopt(request):
        if request.method == "DELETE":
            hub.patch(kind, "dropped", namespace, {"metadata": {"labels": {"gitops.argocd/owner": "second"}}})

    proxy.decide = adopt
    run.fails("apply", "'second' has just taken", **task, definitions=[kept], **proxy.options)
    assert hub.get(kind, "dropped", namespace)
