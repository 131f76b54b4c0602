"""`site` is killed again and again, each time just after a seeded write. Each run is the rerun of the one before."""

import base64
import json
import os
import random
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from operator import attrgetter
from pathlib import Path

import pytest
import yaml

from lab import Lab, kubeconfig
from lab.demo import VARIABLES
from lab.fleet import NAMESPACE, Fleet
from lab.reader import decoded
from support.calls import Player
from support.clusters import manager_objects, secrets_of, status_with
from support.faults import FaultProxy

HOME = "openshift-gitops"
DAY = 86400


class Site:
    """Blank clusters behind proxies. Each edition has a new release, Git password and kind of token."""

    def __init__(self, stack, folder):
        self.fleet = Fleet(stack.enter_context(Lab()))
        self.hub, self.spokes = self.fleet.hub, self.fleet.spokes
        proxies = [stack.enter_context(FaultProxy(one, secure=True)) for one in (self.hub, *self.spokes)]
        entries = [
            kubeconfig.entry(one.cluster.name, one.url, one.cluster.ca_pem, one.cluster.token) for one in proxies
        ]
        self.player = Player(folder, {"KUBECONFIG": str(kubeconfig.write(folder / "config", entries, "hub"))})
        self.proxies = proxies
        self.commits = []
        self.registered = set()

    def next_edition(self):
        number = len(self.commits)
        release = f"v2.{number}.0"
        self.commits.append(self.fleet.release(release))
        variables = yaml.safe_load(VARIABLES.read_text())
        variables.update(release=release, git_url=self.fleet.git.url, vault_git=f"password-{number}")
        variables["argocd_accounts"] = [{"name": "ci", "account_password": f"account-password-{number}"}]
        variables["argocd_rollout"]["waves"][0]["soak"] = 0
        for item, spoke in zip(variables["argocd_clusters"], self.spokes, strict=True):
            # Argo CD goes past the proxies.
            item.update(server=spoke.server, token_ttl=DAY * (number % 2))
        self.variables = variables
        (self.player.folder / "fleet.yml").write_text(yaml.safe_dump(variables))

    def run_and_kill(self, after, counts):
        """The write after which the run died, or None if it ended first. Its reply never arrives."""
        writes = []

        def on_stored(request):
            if counts(request):
                writes.append(request)
                if len(writes) >= after and process.returncode is None:
                    kill(process)

        command = [Path(sys.executable).with_name("ansible-playbook"), "gitops.argocd.site", "-e", "@fleet.yml"]
        for proxy in self.proxies:
            proxy.on_stored = on_stored
        process = subprocess.Popen(
            command,
            cwd=self.player.folder,
            env=self.player.env,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )
        output = process.communicate(timeout=600)[0]
        if process.returncode == -signal.SIGKILL:
            return writes[after - 1]
        assert process.returncode == 0, output[-6000:]
        return None

    def tokens(self):
        stored = [decoded(secret) for secret in secrets_of(self.hub, HOME)]
        ours = [data for data in stored if data["name"] != "in-cluster"]
        assert len({data["name"] for data in ours}) == len(ours), "a cluster is registered twice"
        return {data["name"]: json.loads(data["config"])["bearerToken"] for data in ours}

    def assert_no_credential_lost(self):
        tokens = self.tokens()
        assert self.registered <= tokens.keys()
        self.registered = set(tokens)
        for spoke in (spoke for spoke in self.spokes if spoke.name in tokens):
            token = tokens[spoke.name]
            assert status_with(spoke, token, "/api/v1/nodes") == 200
            # The server accepts a token for some seconds after its Secret has gone.
            if home := claims(token).get("kubernetes.io/serviceaccount/secret.name"):
                assert spoke.secret(home, "kube-system")["token"] == token
        if len(self.commits) > 1:
            (repository,) = secrets_of(self.hub, HOME, "repository")
            assert decoded(repository)["password"] in [f"password-{len(self.commits) - back}" for back in (1, 2)]
            assert self.hub.secret("argocd-secret", HOME)["accounts.ci.password"]

    def assert_converged(self):
        self.assert_no_credential_lost()
        assert self.registered == {"pre", "pro"}
        (repository,) = secrets_of(self.hub, HOME, "repository")
        assert decoded(repository)["password"] == self.variables["vault_git"]
        for kind in ("Subscription", "ClusterServiceVersion", "argoproj.io/v1beta1/ArgoCD"):
            assert len(self.hub.list(kind)) == 1
        assert len(self.hub.list("OperatorGroup", "openshift-gitops-operator")) == 1
        for spoke, item in zip(self.spokes, self.variables["argocd_clusters"], strict=True):
            homes = [name for kind, namespace, name in manager_objects(spoke) if kind == "Secret"]
            # It holds the token, or is the empty one that an expiring token is bound to.
            assert [bool(spoke.secret(name, "kube-system")) for name in homes] == [not item["token_ttl"]]
            assert spoke.get("ConfigMap", "builds", NAMESPACE)["data"]["release"] == self.variables["release"]
            app = self.hub.get("Application", f"{spoke.name}-builds", HOME)
            assert [entry["revision"] for entry in app["status"]["history"]] == self.commits[-10:]
            assert "gitops.argocd/before-rollout" not in app["metadata"]["annotations"]
        leases = self.hub.list("Lease", HOME)
        # The others are its parts, which hold the history.
        (lock,) = [lease for lease in leases if not lease["metadata"].get("ownerReferences")]
        assert lock["spec"].get("holderIdentity") is None
        owners = {owner["uid"] for lease in leases for owner in lease["metadata"].get("ownerReferences", ())}
        assert owners == {lock["metadata"]["uid"]}


def claims(token):
    return json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))


def kill(process):
    """From 2.19, Ansible's workers leave its process group. A container or machine that dies takes them along."""
    for pid in [process.pid, *descendants(process.pid)]:
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)


def descendants(pid):
    found = []
    for file in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            found += map(int, file.read_text().split())
    return found + [grandchild for child in found for grandchild in descendants(child)]


@pytest.mark.full
@pytest.mark.parametrize(("kills", "stride"), [(3, (5, 9)), (50, (1, 2))])
def test_a_rerun_converges_wherever_site_is_killed(tmp_path, kills, stride):
    chance = random.Random(kills)
    with ExitStack() as stack:
        site = Site(stack, tmp_path)
        site.next_edition()
        while kills:
            # A rollout's lock and its refresh requests recur in every run, so counting them always would get nowhere.
            counts = attrgetter("is_write" if chance.random() < 0.3 else "is_change")
            if last := site.run_and_kill(chance.randint(*stride), counts):
                print("Killed after", last.method, last.path)
                kills -= 1
                site.assert_no_credential_lost()
            else:
                site.assert_converged()
                site.next_edition()
        assert site.run_and_kill(1, lambda request: False) is None
        site.assert_converged()
