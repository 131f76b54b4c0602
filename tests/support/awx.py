"""Plays AWX's part for examples/awx: reads the configuration, and launches its job templates with ansible-runner."""

import json
import os
import shutil
import sys
from dataclasses import dataclass
from pathlib import Path

import ansible_runner
import requests
import yaml
from jinja2 import StrictUndefined
from jinja2.sandbox import ImmutableSandboxedEnvironment

from .calls import ROOT, Player

EXAMPLE = ROOT / "examples/awx"
PEERS = ROOT / ".cache/peers"

RECORDER = """
import json, os
from ansible.plugins.action import ActionBase

class ActionModule(ActionBase):
    def run(self, tmp=None, task_vars=None):
        with open(os.environ["RECORD"], "a") as record:
            print(json.dumps([self._task.action.removeprefix("awx.awx."), self._task.args]), file=record)
        return {}
"""
API_LOOKUP = """
import json, os
from ansible.plugins.lookup import LookupBase

class LookupModule(LookupBase):
    def run(self, terms, variables=None, **options):
        return json.loads(os.environ["STORED"]).get(terms[0], [])
"""
SECRETS = {"vault_kubeconfig": "config", "vault_git_token": "token"}


def record_configuration(folder, *arguments, variables=SECRETS, stored=None):
    """Runs configure.yml against a collection that only notes each call. Returns (module, arguments) in order.

    `stored` is what AWX already holds: a list of objects for each endpoint.
    """
    plugins = folder / "ansible_collections/awx/awx/plugins"
    (plugins / "action").mkdir(parents=True)
    for module in (PEERS / "ansible_collections/awx/awx/plugins/modules").glob("*.py"):
        (plugins / "action" / module.name).write_text(RECORDER)
    (plugins / "lookup").mkdir()
    (plugins / "lookup/controller_api.py").write_text(API_LOOKUP)
    environment = {"RECORD": str(folder / "calls"), "STORED": json.dumps(stored or {})}
    player = Player(folder, {"ANSIBLE_COLLECTIONS_PATH": str(folder), **environment})
    player.playbook(EXAMPLE / "configure.yml", *arguments, variables=variables)
    return [json.loads(line) for line in (folder / "calls").read_text().splitlines()]


class Configuration:
    def __init__(self, calls):
        self.calls = calls

    def named(self, module, key="name"):
        """A later call for the same object adds to it."""
        found = {}
        for called, arguments in self.calls:
            if called == module and arguments.get("state") != "absent":
                found.setdefault(arguments[key], {}).update(arguments)
        return found

    def workflow(self):
        """The rollout workflow's nodes, from its one root along the successes."""
        nodes = self.named("workflow_job_template_node", "identifier")
        following = {name for node in nodes.values() for name in node.get("success_nodes", [])}
        upcoming = nodes.keys() - following
        while upcoming:
            (name,) = upcoming
            yield nodes[name]
            upcoming = nodes[name].get("success_nodes")


def survey_answers(template, answers):
    """With the defaults. As in AWX, only what the survey asks for is accepted."""
    questions = {question["variable"]: question for question in template["survey_spec"]["spec"]}
    assert answers.keys() <= questions.keys()
    filled = {name: question["default"] for name, question in questions.items() if "default" in question} | answers
    for name, question in questions.items():
        assert filled.get(name) or not question["required"], f"{name} needs an answer"
        assert filled[name] in question.get("choices", [filled[name]])
        assert isinstance(filled[name], str)
    return filled


class _UnsafeDumper(yaml.SafeDumper):
    """AWX tags all text in answers and artifacts, so that Ansible never evaluates it."""


_UnsafeDumper.add_representer(str, lambda dumper, text: dumper.represent_scalar("!unsafe", text))


@dataclass
class Job:
    artifacts: dict
    changed: dict
    output: str


class Controller:
    def __init__(self, configuration, folder):
        self.configuration = configuration
        self.folder = folder
        self.project = shutil.copytree(EXAMPLE / "project", folder / "project")
        self.hosts = list(configuration.named("host"))
        self.environment = {}
        self.variables = {}
        self.output = ""

    def add_credential(self, type_name, **inputs):
        injectors = self.configuration.named("credential_type")[type_name]["injectors"]
        file = self.folder / f"credential-{len(self.environment)}"

        def render(template):
            jinja = ImmutableSandboxedEnvironment(undefined=StrictUndefined)
            return jinja.from_string(template).render(**inputs, tower={"filename": str(file)})

        if "file" in injectors:
            file.write_text(render(injectors["file"]["template"]))
        self.environment |= {name: render(value) for name, value in injectors.get("env", {}).items()}
        self.variables |= {name: render(value) for name, value in injectors.get("extra_vars", {}).items()}

    def add_bearer_token(self, cluster):
        """AWX's own credential type."""
        (self.folder / "ca.pem").write_text(cluster.ca_pem)
        self.environment |= {
            "K8S_AUTH_HOST": cluster.server,
            "K8S_AUTH_API_KEY": cluster.token,
            "K8S_AUTH_VERIFY_SSL": "True",
            "K8S_AUTH_SSL_CA_CERT": str(self.folder / "ca.pem"),
        }

    def launch(self, name, inherited=None, check=False, fails=False, **answers):
        """One job for each slice. `inherited` is what a workflow adds: its own answers, and earlier artifacts."""
        template = self.configuration.named("job_template")[name]
        answered = {**template.get("extra_vars", {}), **survey_answers(template, answers)}
        variables = {**answered, **(inherited or {}), **self.variables}
        count = min(int(template["job_slice_count"]), len(self.hosts))
        arguments = "--diff --check" if check else "--diff"
        slices = [self.hosts[number::count] for number in range(count)]
        return [self._run(template["playbook"], hosts, variables, arguments, fails) for hosts in slices]

    def _run(self, playbook, hosts, variables, arguments, fails):
        (inventory,) = self.configuration.named("inventory").values()
        content = {"all": {"hosts": dict.fromkeys(hosts), "vars": inventory["variables"]}}
        (self.folder / "hosts.yml").write_text(yaml.safe_dump(content))
        (self.folder / "extra.yml").write_text(yaml.dump(variables, Dumper=_UnsafeDumper))
        environment = {
            **Player(self.folder, {}).env,
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "KUBECONFIG": str(self.folder / "no-kubeconfig"),
            **self.environment,
        }
        config = ansible_runner.RunnerConfig(
            private_data_dir=str(self.folder),
            playbook=playbook,
            inventory=str(self.folder / "hosts.yml"),
            cmdline=f"{arguments} -e @{self.folder / 'extra.yml'}",
            envvars=environment,
            suppress_env_files=True,
            quiet=True,
            timeout=600,
        )
        config.prepare()
        # The runner adds this process's environment, which could name another cluster.
        for name in config.env.keys() - environment.keys():
            if name.startswith(("K8S_AUTH", "ARGOCD_")):
                del config.env[name]
        config.suppress_ansible_output = True
        runner = ansible_runner.Runner(config)
        runner.run()
        with runner.stdout as stdout:
            output = stdout.read()
        assert runner.status == ("failed" if fails else "successful"), output[-6000:]
        events = list(runner.events)
        self.output += output + json.dumps(events)
        (stats,) = [event["event_data"] for event in events if event["event"] == "playbook_on_stats"]
        return Job(stats["artifact_data"], stats["changed"], output)


class Server:
    """A real AWX. `awx.awx` writes to it, and plain HTTP reads the result."""

    def __init__(self, url, project_url, folder):
        self.url = url.rstrip("/")
        self.variables = {**SECRETS, "awx_project_url": project_url}
        self.player = Player(folder, {"ANSIBLE_COLLECTIONS_PATH": str(PEERS), "CONTROLLER_HOST": self.url})

    def configure(self, *arguments, **variables):
        return self.player.playbook(EXAMPLE / "configure.yml", *arguments, variables=self.variables | variables)

    def list(self, endpoint, **filters):
        headers = {"Authorization": f"Bearer {os.environ['CONTROLLER_OAUTH_TOKEN']}"}
        response = requests.get(f"{self.url}/api/v2/{endpoint}/", filters, headers=headers, timeout=60)
        response.raise_for_status()
        return response.json()["results"]
