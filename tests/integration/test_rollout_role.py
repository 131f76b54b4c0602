import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from lab import wait_until

PLAYBOOK = "gitops.argocd.rollout"
GATE = """
- name: Note the visit
  ansible.builtin.shell: echo {{ argocd_wave.name }} {{ argocd_wave.applications[0].commit }} >> {{ visits }}
- name: Refuse on request
  ansible.builtin.fail:
    msg: The smoke test failed.
  when: refuse | default(false)
"""


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def stats_of(played):
    text = played.output.partition("CUSTOM STATS")[2].partition("RUN:")[2]
    return json.JSONDecoder().raw_decode(text.strip())[0]


def test_waves_with_a_gate_then_nothing_then_a_refusing_gate(play, hub, fleet):
    (play.folder / "smoke.yml").write_text(GATE)
    visits = play.folder / "visits"
    fleet.add("spare", "lab")
    first = fleet.commit("1")
    rollout = fleet.rollout(canary={"gate": "smoke.yml", "soak": 1}, on_failure="revert")
    rollout["applications"][0]["spec"] = {"info": [{"name": "alert", "value": "BRACES"}]}
    variables = yaml.safe_dump({"argocd_rollout": rollout, "visits": str(visits)})
    variables = variables.replace("BRACES", '!unsafe "{{ .Labels.pod }} on ${cluster.name}"')
    keywords = {"variables": variables, "environment": {"ANSIBLE_SHOW_CUSTOM_STATS": "1"}}

    played = play.playbook(PLAYBOOK, **keywords)
    assert fleet.versions("a", "b", "spare") == ["1", "1", None]
    assert fleet.application("b")["spec"]["info"][0]["value"] == "{{ .Labels.pod }} on b"
    assert "In no wave: spare" in played.output
    assert f"production  b        b-web        released  main      {first[:10]}  Synced  Healthy" in played.output
    stats = stats_of(played)
    assert [(row["cluster"], row["commit"]) for row in stats["argocd_rollout_applications"]] == [
        ("a", first),
        ("b", first),
    ]
    assert stats["argocd_rollout_rounds"] == {"localhost/web": fleet.round()["id"]}

    played = play.playbook(PLAYBOOK, **keywords)
    assert played.count("changed") == 0
    assert "soaks" not in played.output
    assert visits.read_text() == f"canary {first}\n"

    fleet.commit("2")
    played = play.playbook(PLAYBOOK, "-e", '{"refuse": true}', fails=True, **keywords)
    assert "The gate 'smoke.yml' of the wave 'canary' failed" in played.output
    assert fleet.versions("a", "b") == ["1", "1"]
    assert fleet.history("b") == [first]
    assert fleet.holder() is None
    assert f"canary      a        a-web        reverted     main      {first[:10]}" in played.output
    assert [wave["state"] for wave in stats_of(played)["argocd_rollout_waves"]] == ["reverted", "pending"]


def test_check_mode_on_a_blank_cluster_prints_the_plan(play, blank, idle_fleet):
    (play.folder / "smoke.yml").write_text(GATE)
    rollout = idle_fleet.rollout({"labels": {"infra": "${cluster.infra_id}"}}, gate="smoke.yml")
    del rollout["namespace"]
    clusters = [
        {"name": "a", "target": {"context": "hub"}, "labels": {"env": "pre"}},
        {
            "name": "b",
            "server": "https://b.example.com",
            "credentials": {"bearer_token": "x"},
            "labels": {"env": "pro"},
        },
    ]
    variables = {"argocd_connection": {"context": blank.name}, "argocd_rollout": rollout, "argocd_clusters": clusters}
    with blank.audit() as log:
        played = play.playbook(PLAYBOOK, "--check", "--diff", variables=variables)
    assert log.writes == []
    assert played.count("changed") == 2
    assert "canary      1             on_failure=stop gate=smoke.yml  a" in played.output
    assert "unknown-infra-id" in played.output
    assert "Note the visit" not in played.output


@pytest.mark.full
def test_a_missing_gate_fails_before_any_write(play, hub, fleet):
    with hub.audit() as log:
        variables = {"argocd_rollout": fleet.rollout(production={"gate": "clusters.yml"})}
        played = play.playbook(PLAYBOOK, variables=variables, fails=True)
    assert "The gate 'clusters.yml' is not a file" in played.output
    assert log.writes == []


@pytest.mark.full
def test_waves_one_by_one_as_ordinary_modules(play, fleet):
    first = fleet.commit("1")
    variables = {"argocd_rollout": fleet.rollout(), "argocd_in_process": False}
    played = play.playbook(PLAYBOOK, "-e", "argocd_rollout_wave=production", variables=variables, fails=True)
    assert "the wave 'canary' has not run" in played.output
    play.playbook(PLAYBOOK, "-e", "argocd_rollout_wave=canary", variables=variables)
    assert fleet.versions("a", "b") == ["1", None]
    fleet.commit("2")
    variables["argocd_rollout_rounds"] = {"localhost/web": fleet.round()["id"]}
    play.playbook(PLAYBOOK, "-e", "argocd_rollout_wave=production", variables=variables)
    assert fleet.history("b") == [first]


def descendants(pid):
    children = []
    for status in Path("/proc").glob("[0-9]*/status"):
        with contextlib.suppress(OSError):
            if f"\nPPid:\t{pid}\n".encode() in status.read_bytes():
                children.append(int(status.parent.name))
    return [*children, *(grandchild for child in children for grandchild in descendants(child))]


def test_a_killed_run_resumes_at_once_with_its_commit(play, fleet):
    first = fleet.commit("1")
    variables = {"argocd_rollout": fleet.rollout(canary={"soak": 600}, lock_timeout=3600)}
    (play.folder / "killed.yml").write_text(yaml.safe_dump(variables))
    command = [Path(sys.executable).with_name("ansible-playbook"), PLAYBOOK, "-e", "@killed.yml"]
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    with subprocess.Popen(command, cwd=play.folder, env=play.env, **quiet) as process:
        try:
            wait_until(lambda: fleet.round()["waves"].get("canary", {}).get("clusters"), "the soak")
        finally:
            for pid in [process.pid, *descendants(process.pid)]:
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
    assert fleet.holder()

    variables["argocd_rollout"]["waves"][0]["soak"] = 1
    played = play.playbook(PLAYBOOK, variables=variables)
    assert "soaks for 1 s" in played.output
    assert (fleet.history("a"), fleet.history("b")) == ([first], [first])
