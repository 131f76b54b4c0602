"""Every module and role with marked secrets, through ansible-runner as AWX runs it, at the highest verbosity."""

import sys
from pathlib import Path

import ansible_runner
import pytest
import yaml

from support.calls import ROOT, Player
from support.catalog import CATALOG, MARK
from support.checks import assert_hidden

QUICK = [name for name, entry in CATALOG.items() if entry.is_quick]
GROUPS = {"quick": QUICK, **{name: [name] for name in CATALOG if name not in QUICK}}
REFUSED = f"{MARK}-refused-token"


def kubeconfig_for(cluster, token):
    server = {"server": cluster.server, "certificate-authority": str(cluster.folder / "ca.crt")}
    return {
        "current-context": "a",
        "clusters": [{"name": "a", "cluster": server}],
        "users": [{"name": "a", "user": {"token": token}}],
        "contexts": [{"name": "a", "context": {"cluster": "a", "user": "a"}}],
    }


def connected(task, kubeconfig):
    defaults = {"group/gitops.argocd.all": {"kubeconfig": f"{{{{ kubeconfigs.{kubeconfig} }}}}"}}
    return {"module_defaults": defaults, "block": [task]}


def failing(block):
    """The play goes on, and the recap counts the failure as rescued."""
    return {**block, "rescue": [{"debug": {"var": "ansible_failed_result"}}]}


def tasks_for(name, call):
    """Secrets stay in variables, as they would in a vault: Ansible quotes the playbook's lines in its errors."""
    module, entry = f"gitops.argocd.{name}", CATALOG[name]
    options = {key: f"{{{{ calls.{name}['{key}'] }}}}" for key in call.options}
    tasks = [
        failing(connected({module: {**options, "pasword": "{{ misplaced }}"}}, "working")),
        failing(connected({module: options}, "refused")),
        connected({module: options}, "working"),
    ]
    if entry.variable:
        value = f"{{{{ variables.{name} }}}}"
        variables = {entry.variable: value, "argocd_namespace": call.options.get("namespace")}
        role = {"include_role": {"name": f"gitops.argocd.{entry.role}"}, "vars": variables}
        tasks += [failing(connected(role, "refused")), connected(role, "working")]
    return tasks


def variable_for(name, call):
    options = {key: value for key, value in call.options.items() if key != "namespace"}
    if name in ("upstream_install", "helm_install"):
        return {**options, "method": name.removesuffix("_install")}
    is_list = name in ("account", "repository", "cluster", "project", "application", "applicationset", "token")
    return [options] if is_list else options


def leftovers(folder, inputs):
    for path in folder.rglob("*"):
        if path.is_file() and path not in inputs:
            yield path, path.read_bytes().decode(errors="replace")


def test_every_role_is_in_the_catalog():
    roles = {entry.role for entry in CATALOG.values() if entry.variable}
    assert roles == {path.name for path in (ROOT / "roles").iterdir()}


@pytest.mark.parametrize(
    ("names", "in_process"),
    [
        pytest.param(["repository", "cluster", "account", "tenant_applications"], True, id="sample"),
        *(
            pytest.param(names, in_process, id=f"{group}-{in_process}", marks=pytest.mark.full)
            for group, names in GROUPS.items()
            for in_process in (True, False)
        ),
    ],
)
def test_no_secret_is_shown_or_left_behind(request, tmp_path_factory, names, in_process):
    calls = {name: CATALOG[name].call(request) for name in names}
    cluster = calls[names[0]].cluster
    folder = tmp_path_factory.mktemp("runner")
    for part in ("project", "tmp"):
        (folder / part).mkdir()
    variables = {
        "argocd_in_process": in_process,
        "misplaced": f"{MARK}-misplaced",
        "kubeconfigs": {"working": kubeconfig_for(cluster, cluster.token), "refused": kubeconfig_for(cluster, REFUSED)},
        "calls": {name: call.options for name, call in calls.items()},
        "variables": {name: variable_for(name, call) for name, call in calls.items()},
    }
    tasks = [task for name, call in calls.items() for task in tasks_for(name, call)]
    play = {"hosts": "localhost", "gather_facts": False, "vars_files": ["secrets.yml"], "tasks": tasks}
    (folder / "project/secrets.yml").write_text(yaml.safe_dump(variables))
    (folder / "project/play.yml").write_text(yaml.safe_dump([play]))
    env = Player(folder, {"TMPDIR": str(folder / "tmp"), "ANSIBLE_LOG_PATH": str(folder / "ansible.log")}).env
    env["PATH"] = f"{Path(sys.executable).parent}:{env['PATH']}"

    job = ansible_runner.run(
        private_data_dir=str(folder), playbook="play.yml", envvars=env, cmdline="--diff", verbosity=4, quiet=True
    )

    output = Path(job.config.artifact_dir, "stdout").read_text()
    assert job.status == "successful", output[-6000:]
    assert job.stats["rescued"]["localhost"] == sum("rescue" in task for task in tasks)
    assert "report this as a bug" not in output
    assert ("AnsiballZ" in output) != in_process
    secrets = [MARK, cluster.token, *(secret for call in calls.values() for secret in call.secrets())]
    searched = dict(leftovers(folder, inputs=[folder / "project/secrets.yml"]))
    assert {"ansible.log", "job_events"} <= {part for path in searched for part in path.parts}
    for path, text in searched.items():
        shown = [line[:300] for line in text.splitlines() if any(secret in line for secret in secrets)]
        assert not shown, path
        assert_hidden(text, *secrets)
