"""Random edits of sets, clusters and manifest folders under default options, with a controller at work."""

import json
import random
import shutil
from collections import Counter

import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._model.generators import Clusters, expand
from ansible_collections.gitops.argocd.plugins.module_utils._model.templates import is_known, may_equal

from lab import wait_until
from support.clusters import secrets_of
from support.definitions import FINALIZER, application, application_spec, definition, write
from support.sets import ENVS, random_generator, server_of, spec_of

REFRESH = "argocd.argoproj.io/application-set-refresh"
CONFIG = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "workload", "labels": {"workload": "yes"}}}
FILES = {f"{path}/config.yaml": yaml.safe_dump(CONFIG) for path in ("shop", "envs/pro/db", "envs/pre/web")}
NAMES = ("{{ .name }}-{{ .values.part }}", "{{.name}}-{{.values.part}}", "{{ .name }}-{{ .values.part }}-v2")


class Fleet:
    """Each Application deploys one ConfigMap to a namespace of its own name."""

    def __init__(self, run, hub, argocd, git, folder, seed):
        self.run, self.hub, self.namespace, self.repo, self.folder = run, hub, argocd.namespace, git.url, folder
        self.rng = random.Random(seed)
        # The stand-in has two kinds of generator.
        self.generator_repo = git.url if argocd.real else None
        self.outcomes = Counter()
        self.seen = {}
        self.clusters = [f"edge-{number}" for number in range(3)]
        git.commit(FILES)
        for number, name in enumerate(self.clusters):
            labels = {"env": ENVS[number % 2], "tier": "1"}
            self.task("cluster", name=name, server=server_of(name), labels=labels, credentials={"bearer_token": "none"})
        self.specs = {}
        for prefix in ("s", "f"):
            wide = {"matchExpressions": [{"key": "env", "operator": "In", "values": list(ENVS)}]}
            first = {"clusters": {"selector": wide, "values": {"part": "a"}}}
            self.specs[prefix] = spec_of(f"{prefix}-{NAMES[0]}", first, template=self.spec(f"{prefix}-{NAMES[0]}"))
        self.task("applicationset", name="s", spec=self.specs["s"])
        write(folder / "f.yaml", definition("ApplicationSet", "f", self.specs["f"]))
        for name in ("one", "two"):
            self.add_file(name)
        self.apply()
        wait_until(lambda: len(self.workloads()) == 8, "the first workloads", timeout=180)

    def spec(self, name):
        policy = {"automated": {"prune": True}, "syncOptions": ["CreateNamespace=true"]}
        return {**application_spec(repo=self.repo, target=name), "syncPolicy": policy}

    def add_file(self, name):
        write(self.folder / f"{name}.yaml", application(name, spec=self.spec(name), finalizers=[FINALIZER]))

    def task(self, module, **options):
        result = self.run.raw(module, namespace=self.namespace, **options)
        assert "report this as a bug" not in result.get("msg", ""), result["msg"]
        self.outcomes[module, "refused" if result.get("failed") else "changed" if result["changed"] else "same"] += 1
        return not result.get("failed")

    def apply(self):
        return self.task("apply", src=str(self.folder), owner="files", exclusive=True)

    def edited(self, prefix):
        spec, rng = json.loads(json.dumps(self.specs[prefix])), self.rng
        generators, action = spec["generators"], rng.choice(["add", "replace", "replace", "drop", "rename", "label"])
        if action == "add":
            generators.append(random_generator(rng, self.generator_repo))
        elif action == "replace":
            generators[rng.randrange(len(generators))] = random_generator(rng, self.generator_repo)
        elif action == "drop":
            del generators[rng.randrange(len(generators))]
        elif action == "rename":
            spec["template"]["metadata"]["name"] = f"{prefix}-{rng.choice(NAMES)}"
        else:
            spec["template"]["metadata"]["labels"] = {"note": str(rng.random())}
        return spec

    def edit_set(self):
        spec = self.edited("s")
        if self.task("applicationset", name="s", spec=spec):
            self.specs["s"] = spec

    def edit_clusters(self):
        items = []
        for name in self.rng.sample(self.clusters, self.rng.choice([1, 1, 2])):
            edits = [
                {"labels": {"env": self.rng.choice([*ENVS, None])}},
                {"labels": {"tier": self.rng.choice(["1", "2", None])}},
                {"labels": {"zone": str(self.rng.random())}},
                {"name": f"{name}-new"},
                {"state": "absent"},
            ]
            items.append({"name": name, "server": server_of(name), **self.rng.choice(edits)})
        self.task("cluster", each=items)

    def edit_folder(self):
        before = shutil.copytree(self.folder, self.folder.with_name("before"))
        file, other = self.rng.sample(sorted(self.folder.iterdir()), 2)
        spec, action = (
            self.specs["f"],
            self.rng.choice(["set", "set", "add", "remove", "empty", "move", "case", "join"]),
        )
        if action == "set":
            spec = self.edited("f")
            write(next(self.folder.glob("f.*")), definition("ApplicationSet", "f", spec))
        elif action == "add":
            self.add_file(f"new-{self.rng.randrange(10**6)}")
        elif action == "empty":
            file.write_text("")
        elif action == "move":
            (self.folder / "sub").mkdir()
            file.rename(self.folder / "sub" / file.name)
        elif action == "case":
            file.rename(file.with_suffix(".YAML"))
        else:
            if action == "join":
                other.write_text(other.read_text() + file.read_text())
            file.unlink()
        if self.apply():
            self.specs["f"] = spec
            shutil.rmtree(before)
        else:
            shutil.rmtree(self.folder)
            before.rename(self.folder)

    def settle(self):
        """A pass that began before the edit may answer the first refresh."""

        def answered(name):
            stored = self.hub.get("ApplicationSet", name, self.namespace)
            conditions = stored.get("status", {}).get("conditions", [])
            is_broken = any(one["reason"].endswith("ParamsError") and one["status"] == "True" for one in conditions)
            return is_broken or REFRESH not in stored["metadata"].get("annotations", {})

        for _ in range(2):
            for name in self.specs:
                self.hub.patch("ApplicationSet", name, self.namespace, {"metadata": {"annotations": {REFRESH: "true"}}})
            wait_until(lambda: all(map(answered, self.specs)), "the ApplicationSet controller")

    def workloads(self):
        return self.hub.list("ConfigMap", None, "workload=yes")

    def missing(self):
        """An Application's deletion comes before its workloads', so this does not depend on the controller's pace."""
        live = {
            obj["metadata"]["uid"]: f"{obj['kind']} {obj['metadata']['namespace']}/{obj['metadata']['name']}"
            for obj in (*self.hub.list("Application", self.namespace), *self.workloads())
            if "deletionTimestamp" not in obj["metadata"]
        }
        self.seen |= live
        return [name for uid, name in self.seen.items() if uid not in live]


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.full) for seed in range(2, 6))])
def test_no_workload_disappears(run, hub, argocd, git, tmp_path, seed):
    fleet = Fleet(run, hub, argocd, git, tmp_path / "manifests", seed)
    assert fleet.missing() == []
    fleet.outcomes.clear()
    for step, edit in enumerate([fleet.edit_set, fleet.edit_clusters, fleet.edit_folder] * 15):
        with hub.audit() as log:
            edit()
        if log.writes:
            fleet.settle()
        assert fleet.missing() == [], f"after step {step}, {edit.__name__}: {fleet.specs}"
    for module in ("applicationset", "cluster", "apply"):
        assert fleet.outcomes[module, "changed"] and fleet.outcomes[module, "refused"], fleet.outcomes


def test_the_local_expansion_agrees_with_the_servers(run, hub, real_argocd, git, tmp_path):
    namespace, rng = real_argocd.namespace, random.Random(1)
    git.commit(FILES)
    for number in range(5):
        labels = {"env": ENVS[number % 3], "tier": str(number % 2 + 1)}
        address = {"name": f"Edge_{number}", "server": server_of(f"edge-{number}")}
        run("cluster", namespace=namespace, **address, labels=labels, credentials={"bearer_token": "none"})
    clusters, exact = Clusters(secrets_of(hub, namespace)), 0
    for _ in range(30):
        name = rng.choice(["{{ .name }}", "{{ .name | normalize | trunc 6 }}", '{{ printf "%s.x" (lower .name) }}'])
        spec = spec_of(f"{name}-{{{{ .values.part }}}}", random_generator(rng, git.url))
        file = write(tmp_path / "set.yaml", definition("ApplicationSet", "sample", spec, namespace=namespace))
        output = json.loads(real_argocd.cli("appset", "generate", file, "-o", "json")) or []
        theirs = {obj["metadata"]["name"] for obj in (output if isinstance(output, list) else [output])}
        ours = expand(spec, clusters)
        sure = {one.name for one in ours if is_known(one.name) and not one.conditions}
        assert sure <= theirs, spec
        assert all(any(may_equal(one.name, name) for one in ours) for name in theirs), spec
        exact += bool(sure) and sure == theirs
    assert exact >= 10
