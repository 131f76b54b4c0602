"""1,000 Applications on 50 clusters against 10,000 on 500. The larger size takes minutes, so it runs once."""

import base64
import json
import os
from contextlib import closing
from unittest.mock import patch

import pyrage

from lab.instance import create_instance
from support.fleet import Relay

from . import data
from .controller import instant_controller
from .meter import OURS
from .results import Target, Work

SIZES = (1000, 10_000)
PER_CLUSTER = 20
JOBS = ("apply", "apply, unchanged", "backup", "diagnosis_info", "tenant_applications", "rollout")


def measure(meter, hub, rounds):
    small, large = SIZES
    work = Work("Ten times the fleet", most_mb=400)
    work.samples = {f"{job}: {count:,}": [] for job in JOBS for count in SIZES}
    for count in [*[small] * rounds, large]:
        # Emptying a server takes longer than starting another.
        meter.lab.remove(hub.name)
        # Upstream's large schema would hide the collection's share behind the server's.
        with patch.dict(os.environ, LAB_CRDS=""):
            hub = meter.lab.cluster(hub.name, crds=["argocd"])
        with closing(Relay()) as relay:
            for job, sample in _run(meter, hub, relay, count):
                work.add(f"{job}: {count:,}", sample)
                print(f"{job}, {count}: {sample.seconds:.1f} s, {sample.peak_mb:.0f} MB", flush=True)
    for job in JOBS:
        slower, faster = f"{job}: {large:,}", f"{job}: {small:,}"
        work.targets.append(Target(f"the time of {small:,}: {job}", (slower,), faster, at_most=12))
    return [work]


def _run(meter, hub, relay, count):
    servers = {f"c{number}": relay.url_for(hub) for number in range(count // PER_CLUSTER)}
    clusters = list(servers)

    def instance(namespace):
        create_instance(hub, namespace)
        secrets = [_cluster(hub, namespace, name, servers[name], number % 10) for number, name in enumerate(clusters)]
        data.in_parallel(hub.api.create, secrets)
        return namespace

    def task(module, changed, **options):
        return meter.play({f"{OURS}.{module}": {"namespace": namespace, **options}}, changed=changed)

    namespace = instance("apply")
    src = data.write_manifests(meter.folder / "applications.yaml", count, namespace, clusters)
    yield "apply", task("apply", True, src=src)
    data.add_status(hub, namespace)
    yield "apply, unchanged", task("apply", False, src=src)
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    yield "backup", task("backup", True, dest=str(meter.folder / f"{namespace}.age"), recipients=[recipient])
    yield "diagnosis_info", task("diagnosis_info", False)

    namespace = instance("tenants")
    template = {"name": "${tenant.name}", "repo": data.REPO, "path": "${tenant.name}", "dest_name": "${tenant.vars.on}"}
    tenants = [{"name": f"tenant-{n}", "vars": {"on": clusters[n % len(clusters)]}} for n in range(count)]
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


def _cluster(hub, namespace, name, server, ring):
    config = {"bearerToken": hub.token, "tlsClientConfig": {"caData": base64.b64encode(hub.ca_pem.encode()).decode()}}
    labels = {"argocd.argoproj.io/secret-type": "cluster", "ring": str(ring)}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "namespace": namespace, "labels": labels},
        "stringData": {"name": name, "server": server, "config": json.dumps(config)},
    }
