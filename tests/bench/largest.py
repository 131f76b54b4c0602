"""5,000 Applications on 100 clusters against 50,000 on 1,000, once each."""

import pyrage

from . import data
from .fleet import at_two_sizes
from .results import Work

SIZES = (5000, 50_000)
PER_CLUSTER = 50


def measure(meter, hub, rounds):
    work = Work("50,000 Applications on 1,000 clusters", most_mb=1000)
    return at_two_sizes(meter, hub, work, _run, SIZES, PER_CLUSTER)


def _run(fleet, count):
    folder, namespace = fleet.meter.folder, fleet.instance("apply")
    src = data.write_manifests(folder / "applications.yaml", count, namespace, fleet.clusters)
    yield "apply", fleet.task("apply", namespace, changed=True, src=src)
    data.add_synced_status(fleet.hub, namespace, count, fleet.clusters)
    yield "apply, unchanged", fleet.task("apply", namespace, changed=False, src=src)
    yield "status_info", fleet.task("status_info", namespace, changed=False, fail_on_drift=True)
    recipient = str(pyrage.x25519.Identity.generate().to_public())
    yield (
        "backup",
        fleet.task("backup", namespace, changed=True, dest=str(folder / f"{count}.age"), recipients=[recipient]),
    )
