"""5,000 Applications on 100 clusters against 50,000 on 1,000, once each."""

import pyrage

from . import data
from .fleet import large_fleet
from .results import Target, Work

SIZES = (5000, 50_000)
PER_CLUSTER = 50
JOBS = ("apply", "apply, unchanged", "status_info", "backup")


def measure(meter, hub, rounds):
    small, large = SIZES
    work = Work("50,000 Applications on 1,000 clusters", most_mb=1000)
    work.samples = {f"{job}: {count:,}": [] for job in JOBS for count in SIZES}
    for count in SIZES:
        with large_fleet(meter, hub.name, count // PER_CLUSTER) as fleet:
            for job, sample in _run(fleet, count):
                work.add(f"{job}: {count:,}", sample)
                print(f"{job}, {count}: {sample.seconds:.1f} s, {sample.peak_mb:.0f} MB", flush=True)
    for job in JOBS:
        slower, faster = f"{job}: {large:,}", f"{job}: {small:,}"
        work.targets.append(Target(f"the time of {small:,}: {job}", (slower,), faster, at_most=12))
    return [work]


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
