"""The memory that a large fleet takes, measured in a process of its own."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pyrage
import pytest

from support.backups import HISTORY, application, new_instance
from support.calls import ROOT

COUNT = 10_000
LIMIT_MB = 400
TASK = """
import json, re, sys
from support.calls import Runtime, execute, load_module
result = execute(load_module(sys.argv[1]), json.load(sys.stdin), Runtime({}))
peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
print(json.dumps({**result, "peak_mb": int(peak) // 1024}))
"""


def measured(module, **options):
    env = {**os.environ, "PYTHONPATH": f"{ROOT / 'tests'}:{ROOT / '.cache/collections'}"}
    output = subprocess.check_output(
        [sys.executable, "-c", TASK, module], input=json.dumps(options), env=env, text=True
    )
    result = json.loads(output)
    assert not result.get("failed"), result["msg"]
    print(module, result["peak_mb"], "MB")
    return result


@pytest.mark.full
def test_ten_thousand_applications(blank, tmp_path):
    blank.load_crds("argocd")
    source, target = new_instance(blank), new_instance(blank)
    resources = [{"kind": "ConfigMap", "name": f"{number}-{'x' * 200}", "status": "Synced"} for number in range(75)]
    status = {"resources": resources, "history": [{**HISTORY[0], "id": number} for number in range(10)]}
    assert len(json.dumps(status)) > 20_000
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(blank.api.create, (application(f"app-{n}", source, status=status) for n in range(COUNT))))

    key, file = pyrage.x25519.Identity.generate(), str(tmp_path / "fleet.age")
    where = {"kubeconfig": str(blank.kubeconfig), "context": blank.name, "request_timeout": 120}
    saved = measured("backup", **where, namespace=source, dest=file, recipients=[str(key.to_public())])
    assert saved["counts"]["applications"] == COUNT
    assert saved["peak_mb"] < LIMIT_MB
    restored = measured("restore", **where, namespace=target, src=file, identity=str(key))
    assert len(restored["created"]) == COUNT
    assert restored["peak_mb"] < LIMIT_MB
