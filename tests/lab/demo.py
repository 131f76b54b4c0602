"""The demo. It runs the collection as a user would, and checks each thing that it shows."""

from __future__ import annotations

import json
import secrets
from pathlib import Path

from .api import Json
from .cluster import Cluster
from .drill import Drill
from .fleet import FIRST_RELEASE, NAMESPACE, Fleet
from .lab import Lab
from .programs import argocd_version
from .terminal import Terminal, changed, expect, heading
from .values import dig

VARIABLES = Path(__file__).with_name("demo_fleet.yml")
INSTANCE = "openshift-gitops"
ROW = "{:<9}{:<11}{:<10}{:<9}{:<9}{:<9}{}"


def introduction() -> str:
    if version := argocd_version():
        return f"This demo runs the real Argo CD {version}, on real Kubernetes API servers."
    return (
        "In this demo, Argo CD's controller is a stand-in. The Kubernetes API servers are real.\n"
        "For the real Argo CD, run `make demo REAL=1`, which downloads the official release."
    )


class Demo:
    def __init__(self, lab: Lab) -> None:
        print(introduction(), flush=True)
        heading("Starting three blank clusters and a private Git repository")
        self.fleet = Fleet(lab)
        password = secrets.token_hex(12)
        self.fleet.git.require_auth("bot", password)
        self.terminal = Terminal(self.fleet)
        self.terminal.variables.update(git_url=self.fleet.git.url, vault_git=password)

    def run(self) -> None:
        heading(f"Taking them to a synced fleet with these variables\n{VARIABLES.read_text()}")
        self.play("site", FIRST_RELEASE)
        self.show_fleet(FIRST_RELEASE)

        heading("Running it again")
        expect(self.play("site", FIRST_RELEASE) == 0, "changed=0")

        heading("Rolling out v1.5.0, which is broken. This run should fail at the canary")
        self.fleet.release("v1.5.0", "Degraded")
        canary, production = self.fleet.spokes
        before = [self.config(canary), self.config(production), self.application(production)["spec"]]
        self.play("rollout", "v1.5.0", succeeds=False)
        expect(self.config(canary) != before[0], "the release to have reached the canary")
        expect([self.config(production), self.application(production)["spec"]] == before[1:], "no write to pro")
        heading(f"The canary is back on {FIRST_RELEASE}, and production was never touched")
        self.show_fleet(FIRST_RELEASE)

        heading("Previewing the fix, v1.5.1")
        self.fleet.release("v1.5.1")
        self.preview("v1.5.1")

        heading("Rolling it out")
        self.play("rollout", "v1.5.1")

        self.show_fleet("v1.5.1")

        Drill(self.fleet, self.terminal, INSTANCE).run()

        heading("What ran")
        for part, nature in self.fleet.lab.parts.items():
            print(f"{part}: {nature}")

    def preview(self, release: str) -> None:
        self.terminal.variables["argocd_api"] = self.fleet.argocd.publish(INSTANCE)
        report = self.fleet.lab.folder / "preview.md"
        before = [self.application(spoke)["spec"] for spoke in self.fleet.spokes]
        self.play("preview", release, "-e", json.dumps({"argocd_preview": {"report": str(report)}}))
        heading(f"The preview, as it would stand in a pull request\n{report.read_text()}")
        expect(report.read_text().count(f"+  release: {release}") == 1, "one diff for both clusters")
        expect(
            [self.application(spoke)["spec"] for spoke in self.fleet.spokes] == before, "a preview to change nothing"
        )

    def play(self, playbook: str, release: str, *more: str, succeeds: bool = True) -> int:
        return changed(self.terminal.play(playbook, VARIABLES, release, *more, succeeds=succeeds))

    def show_fleet(self, release: str) -> None:
        """Argo CD's view from the hub, beside what each cluster holds."""
        print(ROW.format("CLUSTER", "SYNC", "HEALTH", "COMMIT", "RELEASE", "OVERLAY", "MEMORY LIMIT"))
        for spoke in self.fleet.spokes:
            app, data = self.application(spoke), self.config(spoke)["data"]
            sync, health = dig(app, "status", "sync"), dig(app, "status", "health", "status")
            held = (data["release"], data["overlay"], data["memoryLimit"])
            print(ROW.format(spoke.name, sync["status"], health, sync["revision"][:7], *held), flush=True)
            expect((sync["status"], health) == ("Synced", "Healthy"), f"{spoke.name} to be Synced and Healthy")
            expect(held[:2] == (release, spoke.name), f"{spoke.name} to hold its own overlay of {release}")

    def application(self, spoke: Cluster) -> Json:
        api = self.fleet.hub.api
        return api.request("GET", api.path("Application", f"{spoke.name}-builds", INSTANCE))

    def config(self, spoke: Cluster) -> Json:
        return spoke.api.request("GET", spoke.api.path("ConfigMap", "builds", NAMESPACE))
