"""A preview of a new commit for 500 Applications, beside `argocd app diff` in a loop. It needs the real Argo CD."""

import secrets

from lab import manifests, wait_until
from lab.argocd import ArgoCD
from lab.operator.objects import new
from lab.programs import real_program
from support.calls import Runner

from . import data
from .meter import OURS
from .results import Target, Work, rotated

COUNT = 500
SAMPLE = 25
LOOP = f"argocd app diff, loop (from {SAMPLE})"
# It exits with 1 where there is a diff.
_SCRIPT = 'for name in $NAMES; do "$0" app diff "$name" "$@" >/dev/null; [ $? = 1 ] || exit 2; done'


def measure(meter, hub, rounds):
    if not (binary := real_program("LAB_ARGOCD")):
        print("Skipping the preview, which needs the real Argo CD: add REAL=1.")
        return []
    work = Work(
        "Preview a commit for 500 Applications", [Target("faster than the CLI", (LOOP,), OURS, at_least=5)], most_mb=400
    )
    argocd, git = ArgoCD(hub), meter.lab.git.repository()
    names = [f"app-{number}" for number in range(COUNT)]

    def release():
        version = secrets.token_hex(4)
        return git.commit(
            {path: text for name in names for path, text in manifests(name, "Healthy", version, name).items()}
        )

    git.tag("v1.0.0", release())
    hub.api.create(new("v1/Namespace", "shop"))
    data.in_parallel(lambda name: hub.api.create(_application(name, git.url)), names)
    Runner({"KUBECONFIG": str(hub.kubeconfig)})("application_sync", selector="bench", wait_timeout=1800)
    argocd.publish()
    server = argocd.api_server()
    login = (f"--server={server.address}", "--plaintext", f"--auth-token={wait_until(server.login, 'a login')}")
    meter.env |= {"NAMES": " ".join(names[:SAMPLE]), "ARGOCD_BINARY_NAME": "argocd", "HOME": str(meter.folder)}

    def ours(commit):
        check = {"ansible.builtin.assert": {"that": f"preview.counts.changed == {2 * COUNT}", "quiet": True}}
        task = {f"{OURS}.preview_info": {"revision": commit}, "register": "preview"}
        return meter.tasks([task, check])[0][1]

    def loop(commit):
        return meter.command("sh", "-c", _SCRIPT, binary, f"--revision={commit}", *login).times(COUNT / SAMPLE)

    for number in range(rounds):
        # Each gets a commit that the repo server has not rendered.
        for name, contender in rotated([(OURS, ours), (LOOP, loop)], number):
            work.add(name, contender(release()))
    return [work]


def _application(name, url):
    source = {"repoURL": url, "path": name, "targetRevision": "v1.0.0"}
    spec = {"project": "default", "source": source, "destination": {"name": "in-cluster", "namespace": "shop"}}
    return new("argoproj.io/v1alpha1/Application", name, "argocd", metadata={"labels": {"bench": "yes"}}, spec=spec)
