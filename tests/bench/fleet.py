"""Large fleets on one API server, and a rollout to them."""

import base64
import json
import os
from contextlib import closing, contextmanager
from unittest.mock import patch

from lab.instance import create_instance
from support.fleet import Relay

from . import data
from .controller import instant_controller
from .meter import OURS
from .results import Target


class LargeFleet:
    def __init__(self, meter, hub, servers):
        self.meter, self.hub, self._servers = meter, hub, servers
        self.clusters = list(servers)

    def instance(self, namespace):
        create_instance(self.hub, namespace)
        secrets = [self._cluster(namespace, name, number % 10) for number, name in enumerate(self.clusters)]
        data.in_parallel(self.hub.api.create, secrets)
        return namespace

    def task(self, module, namespace, *, changed, **options):
        return self.meter.play({f"{OURS}.{module}": {"namespace": namespace, **options}}, changed=changed)

    def roll_out(self, namespace, per_cluster):
        applications = [
            {"name": f"${{cluster.name}}-{number}", "repo": data.REPO, "path": f"apps/{number}", "revision": "main"}
            for number in range(per_cluster)
        ]
        waves = [{"name": "canary", "selector": "ring=0"}, {"name": "rest", "selector": "ring!=0,ring"}]
        rollout = {"name": "bench", "applications": applications, "waves": waves}
        variables = {"argocd_namespace": namespace, "argocd_rollout": rollout}
        with instant_controller(self.hub, namespace):
            sample = self.meter.play({"import_role": {"name": f"{OURS}.rollout"}}, changed=True, variables=variables)
        assert len(data.names_in(self.hub, namespace)) == per_cluster * len(self.clusters)
        return sample

    def _cluster(self, namespace, name, ring):
        tls = {"caData": base64.b64encode(self.hub.ca_pem.encode()).decode()}
        config = json.dumps({"bearerToken": self.hub.token, "tlsClientConfig": tls})
        labels = {"argocd.argoproj.io/secret-type": "cluster", "ring": str(ring)}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": name, "namespace": namespace, "labels": labels},
            "stringData": {"name": name, "server": self._servers[name], "config": config},
        }


@contextmanager
def large_fleet(meter, name, clusters):
    """On a new server, since emptying one takes longer than starting another."""
    meter.lab.remove(name)
    # Upstream's large schema would hide the collection's share behind the server's.
    with patch.dict(os.environ, LAB_CRDS=""):
        hub = meter.lab.cluster(name, crds=["argocd"])
    with closing(Relay()) as relay:
        yield LargeFleet(meter, hub, {f"c{number}": relay.url_for(hub) for number in range(clusters)})


def at_two_sizes(meter, hub, work, run, counts, per_cluster):
    """`run` takes a fleet and a number of Applications, and yields each job with its sample. Time should be linear."""
    samples = {}
    for count in counts:
        with large_fleet(meter, hub.name, count // per_cluster) as fleet:
            for job, sample in run(fleet, count):
                samples.setdefault(job, {}).setdefault(f"{job}: {count:,}", []).append(sample)
                print(f"{job}, {count}: {sample.seconds:.1f} s, {sample.peak_mb:.0f} MB", flush=True)
    for job, sizes in samples.items():
        smaller, larger = sizes
        work.samples.update(sizes)
        work.targets.append(Target(f"the time of {min(counts):,}: {job}", (larger,), smaller, at_most=12))
    return [work]
