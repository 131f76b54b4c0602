"""An unchanged `site` with four variables, as a whole process and with Ansible's default configuration."""

import json
import re
import sys
from pathlib import Path

from . import data
from .meter import OURS, PEER
from .results import Target, Work, rotated
from .single import stored_definition

SITE, BARE, EMPTY = f"{OURS}.site", "the same tasks in a bare play", "an empty playbook"
# For each variable: its module, its value, and the kind and part of the name of the object that the peer states.
VARIABLES = {
    "argocd_extra_config": ("extra_config", {"settings": {"exec.enabled": True}}, "ConfigMap", "argocd-cm"),
    "argocd_repositories": ("repository", [{"url": data.REPO}], "Secret", "repo-"),
    "argocd_projects": ("project", [{"name": "bench", "source_repos": ["*"]}], "AppProject", "bench"),
    "argocd_applications": ("application", [data.options(0)], "Application", ""),
}
REPEATS = 2


def measure(meter, hub, rounds):
    namespace = data.instance(hub)

    def written(name, content):
        (meter.folder / name).write_text(json.dumps(content))
        return meter.folder / name

    def play(name, tasks):
        return [written(f"{name}.json", [{"hosts": "localhost", "gather_facts": False, "tasks": tasks}])]

    def run(contender, *arguments):
        # Only the peer gets its best setting.
        settings = ["ANSIBLE_PIPELINING=1"] if contender == PEER else []
        plain = ["env", "-u", "ANSIBLE_CALLBACK_PLUGINS", "-u", "ANSIBLE_PIPELINING", *settings]
        return meter.command(*plain, Path(sys.executable).with_name("ansible-playbook"), *arguments)

    fleet = {name: value for name, (_module, value, _kind, _name) in VARIABLES.items()}
    fleet |= {"argocd_namespace": namespace, "argocd_connection": {"context": hub.name}}
    site = [SITE, "-e", f"@{written('fleet.json', fleet)}"]
    run(SITE, *site)

    ours, theirs = [], []
    for module, value, kind, name in VARIABLES.values():
        options = value[0] if isinstance(value, list) else value
        ours.append({f"{OURS}.{module}": {"context": hub.name, "namespace": namespace, **options}})
        definition = stored_definition(hub, kind, name, namespace)
        theirs.append({f"{PEER}.k8s": {"context": hub.name, "definition": definition}})
    contenders = {SITE: site, BARE: play("bare", ours), EMPTY: play("empty", []), PEER: play("peer", theirs)}

    work = Work("An unchanged site, as a whole process", shows_cpu=True)
    # The first run warms the peer's cache of the API's discovery.
    run(PEER, *contenders[PEER])
    for number in range(rounds * REPEATS):
        for name, arguments in rotated(contenders.items(), number):
            sample = run(name, *arguments)
            assert not re.search(r"changed=[1-9]", sample.output), sample.output
            work.add(name, sample)
    work.targets += [
        Target(f"the time of {BARE}", (SITE,), BARE, at_most=1.25),
        Target(f"the time of {EMPTY}", (SITE,), EMPTY, at_most=2.4),
        Target(f"faster than {PEER}", (PEER,), SITE, at_least=5),
    ]
    return [work]
