"""Runs playbooks for the demo as a user would, and shows what they print."""

from __future__ import annotations

import json
import re
import shlex
import subprocess
from pathlib import Path

from .api import Json
from .fleet import Fleet


def heading(text: str) -> None:
    print(f"\n=== {text}", flush=True)


def expect(holds: bool, what: str) -> None:
    if not holds:
        raise SystemExit(f"The demo failed: it expected {what}.")


def changed(output: str) -> int:
    """How many tasks changed something."""
    return int(re.findall(r"changed=(\d+)", output)[-1])


class Terminal:
    def __init__(self, fleet: Fleet) -> None:
        self._fleet = fleet
        # What a vault or an inventory would give.
        self.variables: Json = {}

    def play(self, playbook: str, file: Path, release: str, *more: str, succeeds: bool = True) -> str:
        inventory, secrets = self._fleet.lab.folder / "inventory", self._fleet.lab.folder / "secrets.json"
        inventory.touch()
        secrets.write_text(json.dumps(self.variables))
        command = ["ansible-playbook", f"gitops.argocd.{playbook}", "-e", f"@{file}", "-e", f"release={release}"]
        command += more
        print("$", shlex.join(command), flush=True)
        quiet = {
            "ANSIBLE_LOCALHOST_WARNING": "false",
            "ANSIBLE_INVENTORY_UNPARSED_WARNING": "false",
            "ANSIBLE_DISPLAY_SKIPPED_HOSTS": "false",
            "ANSIBLE_INVENTORY": str(inventory),
        }
        with subprocess.Popen(
            [*command, "-e", f"@{secrets}"],
            env=self._fleet.environment() | quiet,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as child:
            output = ""
            for line in child.stdout or ():
                print(line, end="", flush=True)
                output += line
        expect(child.returncode == (0 if succeeds else 2), f"{playbook} to {'succeed' if succeeds else 'fail'}")
        return output
