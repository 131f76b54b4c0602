"""Run `ansible-test sanity` on a copy of what the tarball ships. Arguments are passed on."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from fnmatch import fnmatch
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
WORK = ROOT / ".cache" / "sanity"

# ansible-test downloads get-pip.py unless it is cached. This does the same job with the pip that Python ships.
GET_PIP = """\
import ensurepip, glob, os, runpy, sys, sysconfig
folders = [os.path.join(os.path.dirname(ensurepip.__file__), "_bundled"), sysconfig.get_config_var("WHEEL_PKG_DIR")]
sys.path[:0] = [wheel for folder in folders if folder for wheel in glob.glob(os.path.join(folder, "pip-*.whl"))]
arguments = [argument for argument in sys.argv[1:] if argument not in ("--no-setuptools", "--no-wheel")]
sys.argv = ["pip", "install", "--ignore-installed", *arguments]
runpy.run_module("pip", run_name="__main__")
"""


def copy_collection() -> Path:
    target = WORK / "ansible_collections" / "gitops" / "argocd"
    shutil.rmtree(target, ignore_errors=True)
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    unshipped = yaml.safe_load((ROOT / "galaxy.yml").read_text())["build_ignore"]
    for name in subprocess.check_output(command, cwd=ROOT, text=True).split("\0"):
        shipped = not any(fnmatch(name, pattern) or name.startswith(f"{pattern}/") for pattern in unshipped)
        if (shipped or name == "tests/config.yml") and (ROOT / name).is_file():
            (target / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(ROOT / name, target / name, follow_symlinks=False)
    # Without a repository of its own, the copy would be ignored as a part of .cache.
    subprocess.run(["git", "init", "--quiet"], cwd=target, check=True)
    return target


def make_home() -> Path:
    """A home folder for ansible-test's caches, with the user's pip settings."""
    home = WORK / "home"
    source = Path(sysconfig.get_path("purelib"), "ansible_test/_internal/python_requirements.py").read_text()
    cache = home / ".ansible" / "test" / "cache"
    cache.mkdir(parents=True, exist_ok=True)
    for version in re.findall(r"pip='([\d.]+)'", source):
        (cache / f"get_pip_{version.replace('.', '_')}.py").write_text(GET_PIP)
    for name in (".pip", ".config/pip"):
        if (Path.home() / name).exists() and not (home / name).is_symlink():
            (home / name).parent.mkdir(exist_ok=True)
            (home / name).symlink_to(Path.home() / name)
    return home


def main() -> int:
    python = f"{sys.version_info.major}.{sys.version_info.minor}"
    command = [str(Path(sys.executable).with_name("ansible-test")), "sanity", "--python", python, *sys.argv[1:]]
    inherited = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTHONPATH"))}
    return subprocess.run(command, cwd=copy_collection(), env={**inherited, "HOME": str(make_home())}).returncode


if __name__ == "__main__":
    sys.exit(main())
