"""Speed is measured by `make bench`. What it rests on is pinned here: how many requests each piece of work sends."""

from collections import Counter

from bench import data
from bench.controller import instant_controller
from bench.single import NAMESPACE, single_tasks

UNCHANGED = {
    "subscription": 10,
    "subscription_env": 8,
    "instance": 7,
    "extra_config": 3,
    "user_rbac": 3,
    "application": 1,
    "project": 1,
    "applicationset": 1,
    "repository": 1,
    "cluster": 1,
    "trust": 1,
    "controller_rbac": 7,
    "account": 4,
}


def requests(cluster, task):
    with cluster.audit() as log:
        task()
    return Counter("dry run" if request.dry_run else request.verb for request in log.requests)


def test_one_unchanged_task(run, olm):
    counts = {}
    for module, (options, _kind, _name) in single_tasks(olm.cluster).items():
        scope = {} if module == "subscription_env" else {"namespace": NAMESPACE}
        options = {"context": olm.cluster.name, **scope, **options}
        run(module, **options)
        with olm.cluster.audit() as log:
            assert not run(module, **options)["changed"]
        counts[module] = len(log.requests)
    assert {module: count for module, count in counts.items() if count > UNCHANGED[module]} == {}


def test_many_applications(run, hub, namespace, tmp_path):
    src = data.write_manifests(tmp_path / "applications.yaml", 30, namespace)

    def apply():
        run("apply", namespace=namespace, src=src, owner="counted")

    def wait():
        run("application_sync", namespace=namespace, selector="gitops.argocd/owner", action="wait")

    created = requests(hub, apply)
    assert (created.pop("create"), created.pop("dry run")) == (30, 1)
    assert sum(created.values()) <= 3
    assert requests(hub, apply) == {"list": 1}

    for name in data.names_in(hub, namespace):
        hub.api.patch("Application", name, namespace, {"status": {"sync": {"status": "Synced"}}})
    with instant_controller(hub, namespace):
        assert requests(hub, wait) == {"list": 1, "patch": 30, "watch": 1}
