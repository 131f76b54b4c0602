"""1,000 Applications on 50 clusters against 10,000 on 500. One round, since the larger size takes minutes."""

import base64
import json

import pyrage

from lab.instance import create_instance

from . import data
from .controller import instant_controller
from .meter import OURS
from .results import Target, Work

SIZES = (1000, 10_000)
PER_CLUSTER = 20
JOBS = ("apply", "apply, unchanged", "backup", "diagnosis_info", "tenant_applications", "rollout")


def measure(meter, hub, rounds):
    work = Work("Ten times the fleet")
    small, large = samples = ({}, {})
    for count, found in zip(SIZES, samples, strict=True):
        for job, sample in _run(meter, hub, count):
            found[job] = sample
            print(
                f"{job}, {count}: {sample.seconds:.1f} s, {sample.requests} requests, {sample.peak_mb:.0f} MB",
                flush=True,
            )
    for job in JOBS:
        work.add(f"{job}: 1,000", small[job])
        work.add(f"{job}: 10,000", large[job])
        work.targets.append(Target(f"the time of 1,000: {job}", (f"{job}: 10,000",), f"{job}: 1,000", at_most=12))
    return [work]


def _run(meter, hub, count):
    """Nothing is deleted in between, which takes too long. So the larger size meets a fuller server."""

    def instance(name):
        namespace = f"{name}-{count}"
        create_instance(hub, namespace)
        data.in_parallel(lambda number: hub.api.create(_cluster(hub, namespace, number)), range(count // PER_CLUSTER))
        return namespace

    def task(module, changed, **options):
        return meter.play({f"{OURS}.{module}": {"namespace": namespace, **options}}, changed=changed)

    namespace = instance("apply")
    src = data.write_manifests(meter.folder / "applications.yaml", count, namespace)
    yield "apply", task("apply", True, src=src)
    data.add_status(hub, namespace)
    yield "apply, unchanged", task("apply", False, src=src)
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    yield "backup", task("backup", True, dest=str(meter.folder / f"{namespace}.age"), recipients=[recipient])
    yield "diagnosis_info", task("diagnosis_info", False)

    namespace = instance("tenants")
    template = {"name": "${tenant.name}", "repo": data.REPO, "path": "${tenant.name}", "dest_name": "in-cluster"}
    tenants = [{"name": f"tenant-{number}"} for number in range(count)]
    yield "tenant_applications", task("tenant_applications", True, application=template, tenants=tenants)

    namespace = instance("rollout")
    with instant_controller(hub, namespace):
        yield "rollout", _rollout(meter, namespace)
    assert len(data.names_in(hub, namespace)) == count


def _rollout(meter, namespace):
    applications = [
        {"name": f"${{cluster.name}}-{number}", "repo": data.REPO, "path": f"apps/{number}", "revision": "main"}
        for number in range(PER_CLUSTER)
    ]
    waves = [{"name": "canary", "selector": "ring=0"}, {"name": "rest", "selector": "ring!=0,ring"}]
    rollout = {"name": "bench", "applications": applications, "waves": waves}
    variables = {"argocd_namespace": namespace, "argocd_rollout": rollout}
    return meter.play({"import_role": {"name": f"{OURS}.rollout"}}, changed=True, variables=variables)


def _cluster(hub, namespace, number):
    config = {"bearerToken": hub.token, "tlsClientConfig": {"caData": base64.b64encode(hub.ca_pem.encode()).decode()}}
    labels = {"argocd.argoproj.io/secret-type": "cluster", "ring": str(number % 10)}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": f"cluster-{number}", "namespace": namespace, "labels": labels},
        "stringData": {"name": f"c{number}", "server": f"{hub.server}/c{number}", "config": json.dumps(config)},
    }
