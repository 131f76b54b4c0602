"""A rollout of 1,000 Applications, beside release 1.0.0 from the repository's history."""

import subprocess
from unittest.mock import patch

from lab.programs import ROOT

from .fleet import large_fleet
from .results import Target, Work, rotated

CLUSTERS, PER_CLUSTER = 50, 20
EARLIER, COMMIT = "release 1.0.0", "26375aa"
NOW = "this checkout"


def measure(meter, hub, rounds):
    earlier = meter.folder / "earlier"
    (home := earlier / "ansible_collections/gitops/argocd").mkdir(parents=True)
    archive = subprocess.run(["git", "archive", COMMIT], cwd=ROOT, check=True, stdout=subprocess.PIPE).stdout
    subprocess.run(["tar", "-x", "-C", home], input=archive, check=True)
    paths = {NOW: meter.env["ANSIBLE_COLLECTIONS_PATH"], EARLIER: str(earlier)}
    work = Work("A rollout of 1,000 Applications", [Target(f"faster than {EARLIER}", (EARLIER,), NOW, at_least=2)])
    for number in range(rounds):
        for name in rotated(paths, number):
            # Or Python's own path would bring this checkout.
            env = {"ANSIBLE_COLLECTIONS_PATH": paths[name], "PYTHONPATH": ""}
            with large_fleet(meter, hub.name, CLUSTERS) as fleet, patch.dict(meter.env, env):
                work.add(name, fleet.roll_out(fleet.instance("rollout"), PER_CLUSTER))
    return [work]
