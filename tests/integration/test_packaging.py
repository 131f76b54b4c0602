"""The tarball, as Galaxy, ansible-builder and a user of molecule meet it."""

import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
import yaml
from ansible_collections.gitops.argocd.tools.documentation import PLUGIN_FOLDERS, plugin_names

from lab import Lab
from lab.fleet import NAMESPACE, Fleet
from support.calls import ROOT

TOOLS = Path(sys.executable).parent
RELEASE_TOOLS = ROOT / ".cache/venv-release/bin"
VERSION = yaml.safe_load((ROOT / "galaxy.yml").read_text())["version"]


def call(program, *arguments, cwd, env=os.environ, fails=False):
    path = f"{program.parent}{os.pathsep}{env['PATH']}"
    done = subprocess.run(
        [program, *arguments],
        cwd=cwd,
        env={**env, "PATH": path, "PYTHONPATH": "", "ANSIBLE_HOME": str(cwd / ".ansible")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    assert bool(done.returncode) == fails, done.stdout[-6000:]
    return done.stdout


@pytest.fixture(scope="module")
def tarball(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    call(TOOLS / "ansible-galaxy", "collection", "build", ROOT, cwd=folder)
    return folder / f"gitops-argocd-{VERSION}.tar.gz"


@pytest.fixture
def release_tools():
    if not (RELEASE_TOOLS.parent / ".done").exists():
        pytest.skip("needs the release tools, which `make test-full` installs")
    return RELEASE_TOOLS


def test_the_tarball_holds_the_product_alone(tarball):
    with tarfile.open(tarball) as archive:
        files = [member.name for member in archive if not member.isdir()]
    folders = {"changelogs", "docs", "examples", "meta", "playbooks", "plugins", "roles", "schemas"}
    assert {name.partition("/")[0] for name in files if "/" in name} == folders
    assert {"CHANGELOG.md", "LICENSE", "bindep.txt", "requirements.txt", "schemas/fleet.json"} <= set(files)
    assert [name for name in files if "cache" in name or name.endswith((".pyc", ".tar.gz"))] == []


def test_the_changelog_has_this_version_and_every_plugin():
    releases = yaml.safe_load((ROOT / "changelogs/changelog.yaml").read_text())["releases"]
    assert VERSION in releases
    for kind in PLUGIN_FOLDERS:
        lists = [
            one.get("modules") if kind == "module" else one.get("plugins", {}).get(kind) for one in releases.values()
        ]
        listed = sorted(plugin["name"] for plugins in lists for plugin in plugins or [])
        assert listed == plugin_names(kind), "Run `make release-files`."


@pytest.mark.full
def test_galaxy_importer_accepts_it(tarball, release_tools, tmp_path):
    # The importer gives ansible-lint a fixed time, too short for a busy machine. `make lint` runs the same profile.
    environment = {**os.environ, "GALAXY_IMPORTER_RUN_ANSIBLE_LINT": "false"}
    output = call(release_tools / "python", "-m", "galaxy_importer.main", tarball, cwd=tmp_path, env=environment)
    assert "Importer processing completed successfully" in output
    assert [line for line in output.splitlines() if "ERROR" in line] == []


@pytest.mark.full
def test_the_reference_builds_from_clean_docs(release_tools, tmp_path):
    call(release_tools / "python", ROOT / "tools/reference.py", tmp_path / "docs", cwd=tmp_path)
    assert "token_ttl" in (tmp_path / "docs/cluster_module.rst").read_text()
    assert (tmp_path / "docs/rollout_role.rst").exists()


@pytest.mark.full
def test_ansible_builder_accepts_the_execution_environment(tarball, release_tools, tmp_path):
    folder = shutil.copytree(ROOT / "examples/execution-environment", tmp_path / "definition")
    shutil.copy(tarball, folder)
    call(release_tools / "ansible-builder", "create", "--output-filename", "Containerfile", cwd=folder)
    assert (folder / "context/Containerfile").exists()

    # What the image's build does, in the folder where it does it.
    target = tmp_path / "collections"
    install = ["collection", "install", "-r", "requirements.yml", "-p", target]
    environment = {**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(target)}
    call(TOOLS / "ansible-galaxy", *install, cwd=folder / "context/_build", env=environment)
    lists = ["--write-pip", "python.txt", "--write-bindep", "system.txt"]
    call(release_tools / "ansible-builder", "introspect", *lists, target, cwd=tmp_path)
    for library in ("kubernetes", "bcrypt", "pyrage"):
        assert library in (tmp_path / "python.txt").read_text()
    assert "ca-certificates" in (tmp_path / "system.txt").read_text()


@pytest.mark.full
def test_the_molecule_example(tmp_path):
    project = shutil.copytree(ROOT / "examples/molecule", tmp_path / "project")
    with Lab() as lab:
        fleet = Fleet(lab)
        environment = {**fleet.environment(), "TEST_GIT_URL": fleet.git.url}
        environment.pop("TEST_KUBECONFIG", None)

        def molecule(*arguments, **keywords):
            return call(TOOLS / "molecule", "test", *arguments, cwd=project, env=environment, **keywords)

        # KUBECONFIG has the right contexts, and must not be used.
        assert "/set/TEST_KUBECONFIG" in molecule(fails=True)
        assert fleet.hub.get("Namespace", "openshift-gitops") is None

        environment["TEST_KUBECONFIG"] = str(lab.kubeconfig)
        molecule("--all")
        assert fleet.spokes[1].get("ConfigMap", "builds", NAMESPACE)["data"]["overlay"] == "pro"

        (project / "fleet.yml").write_text((project / "fleet.yml").read_text().replace("selector:", "selectr:"))
        # Molecule wraps Ansible's lines, in a coloured box.
        words = re.sub(r"\x1b\[\d+m|\u2502", "", molecule("-s", "offline", fails=True)).split()
        assert "Did you mean 'selector'?" in " ".join(words)
