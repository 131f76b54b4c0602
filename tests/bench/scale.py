"""1,000 Applications on 50 clusters against 10,000 on 500. The larger size takes minutes, so it runs once."""

from . import data
from .fleet import large_fleet
from .results import Target, Work

SIZES = (1000, 10_000)
PER_CLUSTER = 20
JOBS = ("diagnosis_info", "tenant_applications", "rollout")


def measure(meter, hub, rounds):
    small, large = SIZES
    work = Work("Ten times the fleet", most_mb=400)
    work.samples = {f"{job}: {count:,}": [] for job in JOBS for count in SIZES}
    for count in [*[small] * rounds, large]:
        with large_fleet(meter, hub.name, count // PER_CLUSTER) as fleet:
            for job, sample in _run(fleet, count):
                work.add(f"{job}: {count:,}", sample)
                print(f"{job}, {count}: {sample.seconds:.1f} s, {sample.peak_mb:.0f} MB", flush=True)
    for job in JOBS:
        slower, faster = f"{job}: {large:,}", f"{job}: {small:,}"
        work.targets.append(Target(f"the time of {small:,}: {job}", (slower,), faster, at_most=12))
    return [work]


def _run(fleet, count):
    clusters, namespace = fleet.clusters, fleet.instance("tenants")
    template = {"name": "${tenant.name}", "repo": data.REPO, "path": "${tenant.name}", "dest_name": "${tenant.vars.on}"}
    tenants = [{"name": f"tenant-{n}", "vars": {"on": clusters[n % len(clusters)]}} for n in range(count)]
    yield (
        "tenant_applications",
        fleet.task("tenant_applications", namespace, changed=True, application=template, tenants=tenants),
    )
    data.add_status(fleet.hub, namespace)
    yield "diagnosis_info", fleet.task("diagnosis_info", namespace, changed=False)
    yield "rollout", fleet.roll_out(fleet.instance("rollout"), PER_CLUSTER)
