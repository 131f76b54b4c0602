"""What only ansible-playbook can show: the fast path and the ordinary module treat a task alike."""

import base64
import json
import subprocess
import sys
from pathlib import Path

import pytest
from ansible.release import __version__ as ansible_version

from support.checks import assert_hidden

# From 2.19, Ansible tells which text came from a vault. Before, only its key can give a secret away.
KEY = "plain" if tuple(map(int, ansible_version.split(".")[:2])) >= (2, 19) else "password"
TASKS = """
- module_defaults:
    group/gitops.argocd.all: {kubeconfig: "{{ kubeconfig }}"}
    gitops.argocd.application: {repo: "https://git.example.com/a.git", path: a, dest_name: in-cluster}
  environment: {ARGOCD_NAMESPACE: "{{ space }}"}
  block:
    - gitops.argocd.application: &task
        name: pre-builds
        helm:
          valuesObject:
            alert: !unsafe "{{ .Labels.pod }} is down"
            since: 2024-01-31
            deep: [{KEY: "{{ vaulted }}"}]
      check_mode: true
      register: predicted
    - gitops.argocd.application: *task
      register: created
    - debug: {var: created}
    - gitops.argocd.application: {name: a, pasword: "{{ misplaced }}"}
      ignore_errors: true
      register: typo
    - gitops.argocd.application: {name: a, state: absent, kubeconfig: relative-config}
      register: relative
    - copy:
        dest: results.json
        content: "{{ [predicted, created, typo, relative] | to_json }}"
""".replace("KEY", KEY)


def vault_text(folder, secret):
    (folder / "vault-password").write_text("unlock")
    command = [Path(sys.executable).with_name("ansible-vault"), "encrypt_string", "--name", "vaulted", secret]
    command += ["--vault-password-file", folder / "vault-password"]
    return subprocess.run(command, check=True, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout


@pytest.mark.parametrize("in_process", [True, False])
def test_a_task_means_the_same(play, hub, namespace, tmp_path, in_process):
    certificate, key = hub.client_certificate()
    data = {name: base64.b64encode(pem.encode()).decode() for name, pem in (("crt", certificate), ("key", key))}
    kubeconfig = {
        "current-context": "pre",
        "clusters": [{"name": "pre", "cluster": {"server": hub.server, "insecure-skip-tls-verify": True}}],
        "contexts": [{"name": "pre", "context": {"cluster": "pre", "user": "pre"}}],
        "users": [
            {
                "name": "pre",
                "user": {"token": hub.token, "client-certificate-data": data["crt"], "client-key-data": data["key"]},
            }
        ],
    }
    (tmp_path / "relative-config").write_text(json.dumps(kubeconfig))
    plain = {"kubeconfig": kubeconfig, "space": namespace, "misplaced": "marked-typo", "argocd_in_process": in_process}
    variables = "".join(f"{name}: {json.dumps(value)}\n" for name, value in plain.items())
    variables += vault_text(tmp_path, "marked-vault-value")

    played = play(TASKS, "-vvvv", "--diff", "--vault-password-file", "vault-password", variables=variables)

    assert ("modules/application.py" in played.output) != in_process
    assert_hidden(played.output, hub.token, key.splitlines()[1], "marked-vault-value", "marked-typo")
    assert "{{ .Labels.pod }} is down" in played.output
    assert hub.get("Application", "pre-builds", namespace)["spec"]["source"]["helm"]["valuesObject"] == {
        "alert": "{{ .Labels.pod }} is down",
        "since": "2024-01-31",
        "deep": [{KEY: "marked-vault-value"}],
    }
    predicted, created, typo, relative = json.loads((tmp_path / "results.json").read_text())
    assert (predicted["changed"], created["changed"], relative["changed"]) == (True, True, False)
    assert predicted["diff"] == created["diff"]
    assert created["resource"]["metadata"]["name"] == "pre-builds"
    assert "Unknown option 'pasword'. Did you mean 'password'?" in typo["msg"]


@pytest.mark.full
def test_async_runs_the_ordinary_module(play, hub, namespace, tmp_path):
    options = {"namespace": namespace, "name": "a", "repo": "https://git.example.com/a", "path": "a", "dest_name": "b"}
    task = {"gitops.argocd.application": options, "async": 120, "poll": 1}
    assert play([task], variables={"ansible_async_dir": str(tmp_path / "async")}).count("changed") == 1
    assert hub.get("Application", "a", namespace)


def test_a_missing_library_gives_the_install_command(play, tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "bare"], check=True)
    python = tmp_path / "bare/bin/python"
    task = {"gitops.argocd.application": {"name": "a", "state": "absent"}}
    played = play([task], variables={"ansible_python_interpreter": str(python)}, fails=True)
    assert f"{python} -m pip install kubernetes PyYAML" in played.output
    assert "Traceback" not in played.output
