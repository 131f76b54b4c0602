"""A gate that cannot run fails before any write, or as a failed gate."""

import sys

import pytest

from support.rolling import roll

PLAYBOOK = "gitops.argocd.rollout"
MISSPELT = "- ansible.builtin.debgu: {msg: hello}\n"
full = pytest.mark.full


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"smoke.yml": "- name: [\n"}, "smoke.yml, line 2, is not YAML"),
        pytest.param({"smoke.yml": MISSPELT}, "ansible.builtin.debgu", marks=full),
        (
            {"smoke.yml": '- include_tasks: "checks/{{ argocd_wave.name }}.yml"\n', "checks/production.yml": MISSPELT},
            "ansible.builtin.debgu",
        ),
        pytest.param(
            {"smoke.yml": "- include_role: {name: ./smoke}\n", "smoke/tasks/main.yml": MISSPELT},
            "ansible.builtin.debgu",
            marks=full,
        ),
        pytest.param({"smoke.yml": "---\n# Later.\n"}, "has no tasks", marks=full),
        pytest.param({"smoke.yml": "- meta: end_play\n"}, "would end the rollout", marks=full),
    ],
)
def test_a_broken_gate_fails_before_any_write(play, hub, rollout_fleet, files, message):
    fleet = rollout_fleet
    fleet.add("a", "pre")
    fleet.add("b", "pro")
    fleet.commit("1")
    write(play, files)
    played = play.playbook(
        PLAYBOOK, variables={"argocd_rollout": fleet.rollout(production={"gate": "smoke.yml"})}, fails=True
    )
    assert (fleet.application("a"), fleet.lease()) == (None, None)
    assert message in played.output


def write(play, files):
    for name, text in files.items():
        (play.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (play.folder / name).write_text(text)


REMOTE = """
- name: Ask a host that answers
  ansible.builtin.debug:
    msg: ["{{ lookup('file', '../../expected.txt') }}", !unsafe "{{ as written }}"]
  delegate_to: near
- name: Ask each cluster's host
  ansible.builtin.ping:
  delegate_to: "{{ item }}"
  loop: "{{ argocd_wave.clusters }}"
- name: Go on
  ansible.builtin.debug:
    msg: All hosts answered.
"""


@pytest.mark.parametrize("is_down", [True, pytest.param(False, marks=full)])
def test_an_unreachable_host_fails_the_gate(run, play, rollout_fleet, is_down):
    fleet = rollout_fleet
    fleet.add("a", "pre")
    rollout = fleet.rollout(waves=[{"name": "canary", "selector": "env=pre"}], on_failure="revert")
    fleet.commit("1")
    roll(run, rollout)
    fleet.commit("2")
    # This ssh connects to nothing, and ends as the real one does for a host that is down.
    route = f"ansible_ssh_executable={play.folder}/ssh" if is_down else "ansible_connection=local"
    files = {
        "ssh": "#!/bin/sh\nexit 255\n",
        "hosts": f"near ansible_connection=local\na {route} ansible_python_interpreter={sys.executable}\n",
        "gates/smoke.yml": "- block:\n    - include_tasks: hosts/remote.yml\n",
        "gates/hosts/remote.yml": REMOTE,
        "expected.txt": "read beside the gate",
    }
    write(play, files)
    (play.folder / "ssh").chmod(0o755)

    variables = {"argocd_rollout": {**rollout, "gate": "gates/smoke.yml"}}
    played = play.playbook(PLAYBOOK, "-i", "hosts", variables=variables, fails=is_down)
    assert (fleet.versions("a"), fleet.holder()) == (["1" if is_down else "2"], None)
    assert "read beside the gate" in played.output
    assert "{{ as written }}" in played.output
    assert ("All hosts answered" in played.output) != is_down
    assert "WAVE    CLUSTER  APPLICATION" in played.output
