import importlib
import json
import os
import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute

ROOT = Path(__file__).resolve().parents[2]


def load_module(name):
    return importlib.import_module(f"ansible_collections.gitops.argocd.plugins.modules.{name}").MODULE


class Runner:
    """Calls a module as the fast path does, always with --diff. Keywords are its options, beside two of its own:

    `check` for check mode, and `environment` for the task's environment.
    """

    def __init__(self, env):
        self.env = {"PATH": os.environ["PATH"], **env}
        self.progress = []

    def raw(self, module, /, *, check=False, environment=None, **options):
        runtime = Runtime({**self.env, **(environment or {})}, check, on_progress=self.progress.append)
        result = execute(load_module(module), json.loads(json.dumps(options)), runtime, diff=True)
        return json.loads(json.dumps(result))

    def __call__(self, module, /, **options):
        result = self.raw(module, **options)
        assert not result.get("failed"), result["msg"]
        return result

    def fails(self, module, /, *expected, **options):
        """The result of a task that must fail, with each of `expected` in its message."""
        result = self.raw(module, **options)
        assert result.get("failed"), f"{module} succeeded: {result}"
        assert "report this as a bug" not in result["msg"], result["msg"]
        for text in expected:
            assert text in result["msg"], result["msg"]
        return result

    def converges(self, cluster, module, /, **options):
        """Check mode predicts a change and writes nothing, the run makes it, and a second run sends no write."""
        with cluster.audit() as log:
            assert self(module, check=True, **options)["changed"], "check mode predicted no change"
        assert log.writes == [], f"check mode wrote {log.writes}"
        result = self(module, **options)
        assert result["changed"], "the first run changed nothing"
        with cluster.audit() as log:
            for again in (self(module, check=True, **options), self(module, **options)):
                assert not again["changed"], f"the second run changed {again.get('diff')}"
        assert log.writes == [], f"the second run wrote {log.writes}"
        return result


@dataclass
class Played:
    code: int
    output: str

    def count(self, outcome):
        """A figure of the recap, such as `changed`, summed over hosts."""
        recap = self.output.rpartition("PLAY RECAP")[2]
        return sum(int(number) for number in re.findall(rf"\b{outcome}=(\d+)", recap))


class Player:
    """Runs ansible-playbook in a folder of its own."""

    def __init__(self, folder, env):
        self.folder = folder
        inherited = {key: value for key, value in os.environ.items() if not key.startswith(("K8S_AUTH", "ARGOCD_"))}
        self.env = {
            **inherited,
            "ANSIBLE_COLLECTIONS_PATH": str(ROOT / ".cache/collections"),
            "ANSIBLE_HOME": str(folder / "ansible"),
            "ANSIBLE_REMOTE_TMP": str(folder / "ansible/remote"),
            "ANSIBLE_NOCOLOR": "1",
            "ANSIBLE_LOCALHOST_WARNING": "0",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "0",
            **env,
        }

    def __call__(self, tasks, *arguments, **keywords):
        """`tasks` is a list, or YAML text where tags such as !unsafe are needed."""
        (self.folder / "tasks.yml").write_text(_as_yaml(tasks))
        play = [{"hosts": "localhost", "gather_facts": False, "tasks": [{"import_tasks": "tasks.yml"}]}]
        (self.folder / "play.yml").write_text(yaml.safe_dump(play))
        return self.playbook("play.yml", *arguments, **keywords)

    def playbook(self, name, *arguments, variables=None, environment=None, fails=False):
        command = [str(Path(sys.executable).with_name("ansible-playbook")), str(name), *arguments]
        if variables:
            (self.folder / "variables.yml").write_text(_as_yaml(variables))
            command += ["-e", "@variables.yml"]
        done = subprocess.run(
            command,
            cwd=self.folder,
            env={**self.env, **(environment or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=600,
        )
        assert bool(done.returncode) == fails, done.stdout[-6000:]
        return Played(done.returncode, done.stdout)


def _as_yaml(data):
    return data if isinstance(data, str) else yaml.safe_dump(data, sort_keys=False)
