"""1,000 Applications on 50 clusters against 10,000 on 500. The larger size takes minutes, so it runs once."""

from . import data
from .fleet import at_two_sizes
from .results import Work

SIZES = (1000, 10_000)
PER_CLUSTER = 20


def measure(meter, hub, rounds):
    small, large = SIZES
    work = Work("Ten times the fleet", most_mb=400)
    return at_two_sizes(meter, hub, work, _run, [*[small] * rounds, large], PER_CLUSTER)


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
