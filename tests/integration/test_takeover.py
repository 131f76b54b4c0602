"""Takes over an Argo CD that helm, Git and the argocd CLI built, as docs/getting-started-existing.md does."""

import json
import os
from urllib.error import HTTPError

import pytest
import yaml

from lab import kubeconfig, manifests, wait_until
from lab.argocd import ArgoCD
from lab.instance import settings
from lab.operator import pods
from lab.programs import SEARCH_PATH, real_program
from support import helm
from support.calls import Player
from support.sets import listed, spec_of

pytestmark = [pytest.mark.full, pytest.mark.skipif(not real_program("LAB_ARGOCD"), reason="needs LAB_ARGOCD")]

NAMESPACE = "argocd"
LOCAL = "https://kubernetes.default.svc"
GIT_PASSWORD, PASSWORD = "s3cret-word", "correct-horse-battery"
POLICY = "g, platform, role:admin\n"
VALUES = {
    "crds": {"install": True},
    "createClusterRoles": True,
    "configs": {"cm": {"statusbadge.enabled": True}, "rbac": {"create": False}},
}
KINDS = ("ConfigMap", "Secret", "AppProject", "Application", "ApplicationSet")
APPLICATIONS = {"root", "settings", "child", "team-a", "team-b", "shop"}


def resource(kind, name, spec):
    metadata = {"name": name, "namespace": NAMESPACE}
    return {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}


def synced_from(git, path, namespace):
    return {
        "project": "default",
        "source": {"repoURL": git.url, "path": path, "targetRevision": "main"},
        "destination": {"server": LOCAL, "namespace": namespace},
        "syncPolicy": {"automated": {"prune": True, "selfHeal": True}, "syncOptions": ["CreateNamespace=true"]},
    }


def build_by_hand(cluster, target, git):
    pods.start(cluster)
    helm.install(cluster, NAMESPACE, "prod", VALUES)
    cluster.patch("ConfigMap", "argocd-cm", NAMESPACE, {"data": {"accounts.alice": "apiKey, login"}})
    argocd = ArgoCD(cluster, NAMESPACE, installed=True)

    (rbac,) = (obj for obj in settings(NAMESPACE) if obj["metadata"]["name"] == "argocd-rbac-cm")
    files = {
        "settings/rbac.yaml": {**rbac, "data": {"policy.csv": POLICY}},
        "apps/settings.yaml": resource("Application", "settings", synced_from(git, "settings", NAMESPACE)),
        "apps/child.yaml": resource("Application", "child", synced_from(git, "web", "child")),
    }
    git.commit({path: yaml.safe_dump(obj) for path, obj in files.items()} | manifests("web"))
    git.require_auth("bot", GIT_PASSWORD)

    argocd.cli("repo", "add", git.url, "--username=bot", f"--password={GIT_PASSWORD}")
    cluster.create(resource("Application", "root", synced_from(git, "apps", NAMESPACE)))
    teams = spec_of("team-{{.app}}", listed("a", "b"), template=synced_from(git, "web", "team-{{.app}}"))
    cluster.create(resource("ApplicationSet", "teams", teams))
    argocd.cli("cluster", "add", target.name, "--name=pre", "--label=env=pre", "--yes")
    argocd.cli("proj", "create", "shop", f"--src={git.url}", f"--dest={target.server},default")
    source = (f"--repo={git.url}", "--path=web", "--revision=main", "--sync-policy=automated")
    argocd.cli("app", "create", "shop", "--project=shop", "--dest-name=pre", "--dest-namespace=default", *source)
    wait_until(lambda: healthy(cluster) == APPLICATIONS, "all Applications to be synced")
    return argocd


def healthy(cluster):
    def is_healthy(status):
        return (status.get("sync", {}).get("status"), status.get("health", {}).get("status")) == ("Synced", "Healthy")

    found = cluster.list("Application", NAMESPACE)
    return {one["metadata"]["name"] for one in found if is_healthy(one.get("status", {}))}


def contents(cluster):
    """Without Helm's records and what the collection notes for itself."""
    return {
        (kind, obj["metadata"]["name"]): (obj["metadata"]["uid"], obj.get("data") or obj.get("spec") or {})
        for kind in KINDS
        for obj in cluster.list(kind, NAMESPACE)
        if not obj["metadata"]["name"].startswith(("sh.helm.", "gitops-argocd-owner-"))
    }


def accounts(server):
    return server.cli("account", "list", "-o", "name").split()


def logs_in(server):
    try:
        return bool(server.login("ci", PASSWORD))
    except HTTPError:
        return False


class User:
    def __init__(self, cluster, folder):
        entry = kubeconfig.entry(cluster.name, cluster.server, cluster.ca_pem, cluster.token, None)
        config = kubeconfig.write(folder / "kubeconfig", [entry], cluster.name)
        env = {"KUBECONFIG": str(config), "PATH": f"{SEARCH_PATH}:{os.environ['PATH']}", "HOME": str(folder)}
        self._cluster, self._player, self.file = cluster, Player(folder, env), folder / "fleet.yml"

    def runs(self, playbook, *arguments, fails=False):
        played = self._player.playbook(f"gitops.argocd.{playbook}", *arguments, fails=fails)
        assert GIT_PASSWORD not in played.output
        assert PASSWORD not in played.output
        return played

    def runs_with(self, text, *arguments, playbook="site", fails=False):
        self.file.write_text(text)
        return self.runs(playbook, "-e", "@fleet.yml", *arguments, fails=fails)

    def writes_nothing_with(self, text, *arguments, **keywords):
        with self._cluster.audit() as log:
            played = self.runs_with(text, *arguments, **keywords)
        assert log.writes == []
        return played


def replaced(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


def with_item(text, variable, item):
    head, line = f"\n{variable}:\n", f"  - {json.dumps(item)}\n"
    return text.replace(head, head + line) if head in text else text + head + line


def test_a_release_with_settings_in_git_is_taken_over(blank, target, git, lab, tmp_path):
    argocd, user = build_by_hand(blank, target, git), User(blank, tmp_path)
    server = argocd.api_server()
    original = contents(blank)

    # Export.
    user.runs("export", "-e", "{argocd_export: {dest: fleet.yml}}")
    exported = user.file.read_text()
    fleet = yaml.load(exported, yaml.BaseLoader)
    lists = {name: value for name, value in fleet.items() if isinstance(value, list)}
    assert {name: [item.get("name") or item["url"] for item in items] for name, items in lists.items()} == {
        "argocd_accounts": ["alice"],
        "argocd_repositories": [git.url],
        "argocd_clusters": ["pre"],
        "argocd_projects": ["shop"],
        "argocd_applications": ["root", "shop"],
        "argocd_applicationsets": ["teams"],
    }
    assert not {"argocd_extra_config", "argocd_cmd_params", "argocd_user_rbac", "argocd_trust"} & fleet.keys()
    assert GIT_PASSWORD not in exported
    for flags in (("--check", "--diff"), ()):
        assert user.writes_nothing_with(exported, *flags).count("changed") == 0

    # Make the file the whole truth.
    whole = replaced(exported, "argocd_strategy: merge\n", "argocd_owner: platform\nargocd_exclusive: true\n")
    user.runs_with(whole)
    assert contents(blank) == original
    assert user.writes_nothing_with(whole).count("changed") == 0

    other = lab.git.repository()
    other.commit(manifests("web"))
    added = with_item(whole, "argocd_repositories", {"url": other.url})
    added = with_item(added, "argocd_accounts", {"name": "ci", "account_password": PASSWORD})
    user.runs_with(added, "--diff")
    # Few attempts, since five failures lock an account for minutes.
    wait_until(lambda: "ci" in accounts(server), "the account")
    assert logs_in(server)
    assert other.url in server.cli("repo", "list", "-o", "url")

    user.runs_with(whole, "--diff")
    assert other.url not in server.cli("repo", "list", "-o", "url")
    wait_until(lambda: "ci" not in accounts(server), "the account to go")
    assert not logs_in(server)
    assert contents(blank) == original

    # What others own.
    elsewhere = {"repo": git.url, "path": "other", "revision": "main", "dest_namespace": "default"}
    for text, place in (
        (whole + "argocd_user_rbac: {admin_groups: [sre]}\n", f"{git.url} (path settings, at main)"),
        (with_item(whole, "argocd_applications", {"name": "child", **elsewhere}), f"{git.url} (path apps, at main)"),
        (whole + "argocd_extra_config: {exec.enabled: true}\n", "the chart's value 'configs.cm'"),
        (with_item(whole, "argocd_applications", {"name": "team-a", **elsewhere}), "ApplicationSet argocd/teams"),
    ):
        assert place in user.runs_with(text, fails=True).output
        assert contents(blank) == original

    # Helm still works, by hand and as the method.
    kept = whole + "argocd_extra_config: {ui.bannercontent: Hello}\n"
    user.runs_with(kept)
    before = contents(blank)
    helm.install(blank, NAMESPACE, "prod", VALUES | {"server": {"replicas": 2}})
    assert contents(blank) == before
    assert user.writes_nothing_with(kept).count("changed") == 0

    charted = replaced(kept, "  method: existing\n", f"  method: helm\n  chart: {helm.CHART}\n")
    assert user.writes_nothing_with(charted, "--check", "--diff").count("changed") == 0
    charted = replaced(charted, "{ui.bannercontent: Hello}", "{ui.bannercontent: Hello, exec.enabled: true}")
    assert "exec.enabled" in user.writes_nothing_with(charted, "--check", "--diff").output
    user.runs_with(charted, "--diff")
    assert helm.revisions(blank, NAMESPACE) == ["superseded", "superseded", "deployed"]
    before["ConfigMap", "argocd-cm"][1]["exec.enabled"] = "true"
    assert contents(blank) == before
    assert user.writes_nothing_with(charted).count("changed") == 0

    user.writes_nothing_with(charted, "-e", "{argocd_doctor: {fail_on: warning}}", playbook="doctor")
    user.writes_nothing_with(charted, "-e", "{argocd_backup: {dest: backup.yml, plaintext: true}}", playbook="backup")
    assert '"name": "teams"' in (tmp_path / "backup.yml").read_text()
    assert healthy(blank) == APPLICATIONS
