"""What a person sees of a playbook, with Ansible's default configuration."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret

from support.catalog import REPO

DEFAULTS = {"ANSIBLE_LOCALHOST_WARNING": "1", "ANSIBLE_INVENTORY_UNPARSED_WARNING": "1"}
PROJECT = {"name": "shop", "source_repos": ["*"], "destinations": [{"name": "in-cluster", "namespace": "shop"}]}
SHOP = {"name": "shop", "repo": REPO, "path": ".", "dest_name": "in-cluster", "dest_namespace": "shop"}


def tasks_of(output):
    return [title.rpartition(" : ")[2] for title in re.findall(r"^TASK \[(.*)\]", output, re.MULTILINE)]


def result_of(output):
    """ansible-core 2.19 itself quotes `msg` once more, in a block above this line."""
    (line,) = [line for line in output.splitlines() if line.startswith("fatal: ")]
    return line


def test_an_unchanged_site_prints_its_work_in_40_lines(run, play, namespace):
    run("extra_config", namespace=namespace, settings={"exec.enabled": True})
    run("repository", namespace=namespace, url=REPO)
    run("project", namespace=namespace, **PROJECT)
    run("application", namespace=namespace, **SHOP)
    variables = {
        "argocd_namespace": namespace,
        "argocd_extra_config": {"exec.enabled": True},
        "argocd_repositories": [{"url": REPO}],
        "argocd_projects": [PROJECT],
        "argocd_applications": [SHOP],
    }
    played = play.playbook("gitops.argocd.site", variables=variables, environment=DEFAULTS)
    assert len(played.output.splitlines()) <= 40, played.output
    assert (played.count("changed"), played.count("skipped")) == (0, 0)
    work = ["Set keys of argocd-cm", "Manage repositories", "Manage projects", "Manage Applications"]
    assert tasks_of(played.output)[2:] == work


@pytest.mark.parametrize(
    ("variables", "errors"),
    [
        ({"argocd_projects": [{**PROJECT, "descripton": "a", "state": "gone"}]}, ["'descripton'", "'gone'"]),
        ({"argocd_clusters": [{"name": "pre", "target": {"context": "no-such-context"}}]}, ["no-such-context"]),
        (
            {"argocd_repositories": [{"url": REPO, "credentials": {"username": "bot", "password": "{{ vault_git }}"}}]},
            ["'vault_git' is undefined", "--ask-vault-pass"],
        ),
        (
            {"vault": {"git": "x"}, "argocd_repositories": [{"url": REPO, "name": "{{ vault['gti'] }}"}]},
            ["'gti'", "has no such key"],
        ),
    ],
)
def test_an_error_appears_once(play, namespace, variables, errors):
    output = play.playbook(
        "gitops.argocd.site", variables={"argocd_namespace": namespace, **variables}, fails=True
    ).output
    for error in errors:
        assert result_of(output).count(error) == 1, output
        assert output.count(error) == 1 + output.count("[ERROR]"), output


def test_a_playbook_can_read_the_errors(play):
    wrong = {"gitops.argocd.preflight": {"variables": {"argocd_projects": [{"nmae": "a", "wait_timeout": "soon"}]}}}
    tasks = [
        {**wrong, "register": "checked", "ignore_errors": True},
        {"block": [wrong], "rescue": [{"assert": {"that": "ansible_failed_result.errors == checked.errors"}}]},
        {"assert": {"that": "checked.errors | length == 2"}},
    ]
    assert play(tasks).count("rescued") == 1


def test_hosts_with_different_files_each_keep_the_order(play, hub, namespace):
    """Ansible runs the includes of several hosts in the order in which it first met them."""
    hosts = {
        "east": {"argocd_repositories": [{"url": REPO}], "argocd_applications": [{**SHOP, "name": "east"}]},
        "west": {"argocd_projects": [PROJECT], "argocd_applications": [{**SHOP, "project": "shop"}]},
    }
    common = {"ansible_connection": "local", "argocd_namespace": namespace}
    (play.folder / "hosts.yml").write_text(yaml.safe_dump({"all": {"hosts": hosts, "vars": common}}))
    output = play.playbook("gitops.argocd.site", "-i", "hosts.yml", "-f", "1", "-e", "argocd_hosts=all").output
    west = [task for part in output.split("\n\n") if "changed: [west]" in part for task in tasks_of(part)]
    assert west == ["Manage projects", "Manage Applications"]
    assert hub.get("Application", "east", namespace)


def test_a_role_takes_its_own_variables_and_the_tags_of_its_import(play, hub, namespace):
    def role(name, tag):
        variables = {"applications_projects": [{**PROJECT, "name": name}], "applications_namespace": namespace}
        return {"import_role": {"name": "gitops.argocd.applications"}, "vars": variables, "tags": [tag]}

    play([role("chosen", "now"), role("other", "later")], "--tags", "now")
    assert {one["metadata"]["name"] for one in hub.list("AppProject", namespace)} - {"default"} == {"chosen"}


def check_file(play, text):
    (play.folder / "fleet.yml").write_text(text)
    command = [Path(sys.executable).with_name("ansible"), "localhost", "-m", "gitops.argocd.preflight", "-e@fleet.yml"]
    done = subprocess.run(command, cwd=play.folder, env=play.env, input="", capture_output=True, text=True)
    return done.returncode, " ".join((done.stdout + done.stderr).split())


def sealed_file(**options):
    sealed = VaultLib([("default", VaultSecret(b"unknown"))]).encrypt("a-secret").decode()
    repositories = [
        {"url": REPO, "credentials": {"username": "bot", "password": "{{ vault_git }}"}, **options},
        {"url": "git@git.example.com:a/b.git", "credentials": {"ssh_private_key": "SEALED"}, **options},
        {"url": f"{REPO}/other", "credentials": "{{ vault_login }}", "project": "{{ omit }}"},
    ]
    variables = {
        "argocd_connection": {"host": "https://hub.example.com", "api_key": "{{ vault_token }}"},
        "argocd_repositories": repositories,
        "argocd_clusters": "{{ vault_clusters }}",
    }
    return yaml.safe_dump(variables).replace("SEALED", f"!vault {sealed!r}".replace("'", '"'))


def test_the_check_of_a_file_needs_no_vault(play):
    code, output = check_file(play, sealed_file())
    assert code == 0, output
    for place in ("argocd_repositories[1].credentials.ssh_private_key", "argocd_clusters", "argocd_connection.api_key"):
        assert place in output.partition("Not checked")[2]


def test_it_reports_every_error_of_each_item(play):
    code, output = check_file(play, sealed_file(projcet="a", state="gone", insecure="perhaps"))
    assert code != 0
    for item in (1, 2):
        for error in ("Unknown option 'projcet'", "'state' cannot be 'gone'", "argument 'insecure'"):
            assert f"argocd_repositories: Item {item}: {error}" in output


@pytest.mark.full
def test_it_refuses_a_broken_expression(play):
    assert check_file(play, "argocd_projects: [{name: '{{ a b }}'}]")[0] != 0


def test_site_needs_every_value(play, hub, namespace):
    variables = {"argocd_namespace": namespace, "argocd_projects": [PROJECT], "argocd_applications": "{{ vault_a }}"}
    with hub.audit() as log:
        assert "vault_a" in play.playbook("gitops.argocd.site", variables=variables, fails=True).output
    assert log.requests == []
