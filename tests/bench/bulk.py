"""1,000 Applications: created, unchanged, and through the role."""

import json
import sys
from pathlib import Path

from lab.programs import program

from . import data
from .meter import OURS, PEER
from .results import Target, Work, rotated

COUNT = 1000
LOOPED = 20
# These two take seconds, which a busy moment can double, so each round has several of each.
QUICK = (OURS, "floor") * 2
LOOP = f"{PEER}, loop (from {LOOPED})"
PEER_FORMS = (f"{PEER}, src", f"{PEER}, one list", LOOP)


def measure(meter, hub, rounds):
    create = Work(
        "Create 1,000 Applications",
        [
            Target(f"faster than {PEER}'s fastest form", PEER_FORMS, OURS, at_least=2.5),
            Target("faster than kubectl", ("kubectl",), OURS, at_least=1),
            Target("the floor's time", (OURS,), "floor", at_most=1.5),
        ],
    )
    unchanged = Work(
        "1,000 unchanged Applications, each with 20 KB of status",
        [
            Target(f"faster than {PEER}'s fastest form", PEER_FORMS, OURS, at_least=8),
            Target("faster than kubectl", ("kubectl",), OURS, at_least=3),
        ],
    )
    role = Work(
        "Create 1,000 items of argocd_applications through the role",
        [Target("faster than the loop", (LOOP,), OURS, at_least=50)],
    )
    namespace = data.instance(hub)
    contenders = _contenders(meter, hub, namespace)
    # The server's first thousand writes are its slowest.
    contenders["floor"](True)
    data.empty(hub, namespace)
    for number in range(rounds):
        for name in (*rotated(contenders, number), *QUICK):
            create.add(name, contenders[name](True))
            assert len(data.names_in(hub, namespace)) == (LOOPED if name == LOOP else COUNT), name
            data.empty(hub, namespace)
        role.add(LOOP, create.samples[LOOP][-1])
        role.add(OURS, _role(meter, namespace))
        data.empty(hub, namespace)

    # Each tool leaves its own annotation, after which none has anything to change.
    contenders[OURS](True)
    contenders["kubectl"](True)
    data.add_status(hub, namespace)
    for number in range(rounds):
        for name in (*rotated(contenders, number), *QUICK):
            unchanged.add(name, contenders[name](False))
    return [create, unchanged, role]


def _contenders(meter, hub, namespace):
    manifests = [data.manifest(number, namespace) for number in range(COUNT)]
    src = data.write_manifests(meter.folder / "applications.yaml", COUNT, namespace)
    (meter.folder / "applications.json").write_text(json.dumps(manifests))
    (meter.folder / "token").write_text(hub.token)
    floor = [sys.executable, "-S", Path(__file__).with_name("floor.py"), hub.server, hub.folder / "ca.crt"]
    k8s = f"{PEER}.k8s"
    loop = {k8s: {"definition": "{{ item }}"}, "loop": manifests[:LOOPED]}
    return {
        OURS: lambda changed: meter.play({f"{OURS}.apply": {"namespace": namespace, "src": src}}, changed=changed),
        PEER_FORMS[0]: lambda changed: meter.play({k8s: {"src": src}}, changed=changed),
        PEER_FORMS[1]: lambda changed: meter.play({k8s: {"definition": manifests}}, changed=changed),
        LOOP: lambda changed: meter.play(loop, changed=changed).times(COUNT / LOOPED),
        "kubectl": lambda changed: meter.command(program("kubectl"), "apply", "-f", src),
        "floor": lambda changed: meter.command(*floor, meter.folder / "token", meter.folder / "applications.json"),
    }


def _role(meter, namespace):
    variables = {"argocd_namespace": namespace, "argocd_applications": [data.options(n) for n in range(COUNT)]}
    return meter.play({"import_role": {"name": f"{OURS}.applications"}}, changed=True, variables=variables)
