"""How soon a wait for 1,000 Applications returns after the last one becomes Healthy."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

from lab import wait_until

from . import data
from .controller import instant_controller
from .meter import OURS
from .results import Work

COUNT = 1000


def measure(meter, hub, rounds):
    work = Work("Wait for 1,000 Applications")
    namespace = data.instance(hub)
    data.in_parallel(lambda number: hub.api.create(_application(number, namespace)), range(COUNT))
    for _round in range(rounds):
        whole, last_healthy, watches = _wait(meter, hub, namespace)
        work.add("the whole task", whole)
        work.add("after the last one; watches", replace(whole, seconds=whole.end - last_healthy, requests=watches))
    return [work]


def _application(number, namespace):
    app = data.manifest(number, namespace)
    app["metadata"]["labels"] = {"awaited": "yes"}
    return {**app, "status": {"sync": {"status": "Synced"}}}


def _wait(meter, hub, namespace):
    last = data.options(COUNT - 1)["name"]
    task = {f"{OURS}.application_sync": {"namespace": namespace, "selector": "awaited", "action": "wait"}}
    hub.api.patch("Application", last, namespace, {"status": {"reconciledAt": None}})
    with hub.audit() as log, instant_controller(hub, namespace, {last}), ThreadPoolExecutor(1) as pool:
        play = pool.submit(meter.play, task, changed=False)
        wait_until(lambda: play.done() or "reconciledAt" in hub.api.get("Application", last, namespace)["status"])
        # The others' answers are still on their way.
        time.sleep(2)
        last_healthy = time.time()
        hub.api.patch("Application", last, namespace, {"status": {"health": {"status": "Healthy"}}})
        whole = play.result()
    return whole, last_healthy, sum(request.verb == "watch" for request in log.requests)
