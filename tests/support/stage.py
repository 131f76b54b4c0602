"""A lab in which the docs' examples run as written, with their addresses replaced by ones on loopback."""

import json
import subprocess
import sys
from pathlib import Path

from lab import argocd, manifests, olm
from lab.operator import pods
from lab.operator.objects import new
from lab.programs import program

from .calls import ROOT, Player, Runner
from .examples import GIT_HOST, write_kubeconfig
from .helm import SMALL_CHART
from .manifests import as_yaml, release, workload
from .recipes import sections
from .samples import sample_files, sample_variables
from .snippets import OTHER_ROLES, OURS, Snippet, dump

NAMESPACE = "openshift-gitops"
PEERS = ROOT / ".cache/peers"
IMAGES = {
    "tools": "quay.io/argoproj/argocd:1",
    "dex": "ghcr.io/dex:1",
    "cache": "public.ecr.aws/docker/library/redis:1",
}
FOLDERS = {
    "platform/config": ("builds/overlays/pre", "builds/overlays/pro", "shop", "shop/overlays/pro", "monitoring"),
    "platform/tenants": ("teams/shop", "teams/search"),
    "billing/deploy": ("deploy",),
}


class Theatre:
    """What all pages share: two clusters to deploy to, a hub with a controller, Git, and a mirror of releases."""

    def __init__(self, lab, mirror):
        self.lab, self.mirror = lab, mirror
        self.hub, self.pre, self.pro = lab.clusters("hub", "pre", "pro")
        for spoke in (self.pre, self.pro):
            spoke.api.create(new("v1/Namespace", "openshift-config"))
        self.hub.load_crds("argocd")
        self.argocd = argocd.ArgoCD(self.hub, NAMESPACE)
        for name, folders in FOLDERS.items():
            repository = lab.git.repository(name)
            repository.commit({path: text for folder in folders for path, text in manifests(folder).items()})
            repository.tag("v1.4.0")
            repository.tag("v2.1.0")
        self.extra_workloads = [workload("Deployment", f"argocd-{name}", image) for name, image in IMAGES.items()]
        mirror.publish("v3.5.1", self.extra_workloads)
        self.closed_address = f"127.0.0.1:{lab.free_port()}"

    def reset(self):
        if any(cluster.name == "own" for cluster in self.lab.running()):
            self.lab.remove("own")
        self.argocd.reset()
        self.hub.api.request("DELETE", self.hub.api.path("Lease", None, NAMESPACE))


class Stage:
    """One page's folder, kubeconfig and variables. The hub is the shared one, unless the page asks for its own."""

    def __init__(self, theatre, folder):
        self.theatre, self.folder = theatre, folder
        self.git = theatre.lab.git.repositories["platform/config"]
        self.clusters = {"hub": theatre.hub, "pre": theatre.pre, "pro": theatre.pro}
        self.variables = dict(sample_variables())
        # What a reader of a guide has in fleet.yml, and in the shell.
        self.fleet, self.environment = {}, {}
        self.write(sample_files())
        self.write({"files/install.yaml": as_yaml([*release(), *theatre.extra_workloads])})

    @property
    def hub(self):
        return self.clusters["hub"]

    def own_hub(self, *crds):
        """A blank cluster in which Argo CD's pods start, and a controller acts once it is installed."""
        self.clusters["hub"] = self.theatre.lab.cluster("own", crds)
        pods.start(self.hub)
        argocd.serve(self.hub)

    def own_openshift(self):
        self.own_hub()
        olm.start(self.hub, platform="openshift")
        self.hub.api.create(new("v1/Namespace", "openshift-config"))

    def write(self, files):
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(text)

    def run(self, module, /, **options):
        return Runner(self._environment())(module, **options)

    def perform(self, snippet):
        """Runs it as a user would. Returns how many tasks ran or, for an inventory, how many hosts it has."""
        (data,) = self.for_the_lab(snippet).documents
        play = Player(self.folder, self._environment())
        self.write({"samples.json": json.dumps(self.variables), "example.yml": dump(data)})
        if snippet.kind == "inventory":
            return len(self._inventory(play)["argocd"]["hosts"])
        if snippet.kind == "tasks":
            return play(dump(data), "-e", "@samples.json").count("ok")
        if snippet.kind == "plays":
            return play.playbook("example.yml", "-e", "@samples.json").count("ok")
        playbooks = ["site", *(playbook for name, (playbook, _module) in OTHER_ROLES.items() if name in data)]
        runs = [play.playbook(OURS + name, "-e", "@samples.json", "-e", "@example.yml") for name in playbooks]
        return sum(played.count("changed") for played in runs)

    def follow(self, page, heading):
        """Does what a section of a guide says: YAML goes into fleet.yml, and commands run in a shell.

        Returns what the commands printed.
        """
        output = ""
        for language, text in sections(page)[heading]:
            if language == "yaml":
                self.fleet.update(*self.for_the_lab(Snippet(page, 0, text)).documents)
            elif language == "sh":
                output += self.shell(self._with_local_addresses(text))
        return output

    def shell(self, commands):
        if self.fleet:
            self.write({"fleet.yml": dump({**self.variables, **self.fleet})})
        env = Player(self.folder, {**self._environment(), **self.environment}).env
        folders = [Path(sys.executable).parent, Path(program("kubectl")).parent, env["PATH"]]
        env.update(PATH=":".join(map(str, folders)), KUBECACHEDIR=str(self.folder / "kube"))
        command = ["bash", "-eo", "pipefail", "-c", f"exec 2>&1\n{commands}"]
        done = subprocess.run(command, cwd=self.folder, env=env, input="", capture_output=True, text=True, timeout=600)
        print(done.stdout)
        assert done.returncode == 0, done.stdout[-6000:]
        return done.stdout

    def _inventory(self, play):
        command = [Path(sys.executable).with_name("ansible-inventory"), "-i", "example.yml", "--list"]
        env = {**play.env, "ANSIBLE_INVENTORY_UNPARSED_FAILED": "1"}
        done = subprocess.run(command, cwd=self.folder, env=env, input="", capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    def _environment(self):
        for name, cluster in self.clusters.items():
            (self.folder / name / "auth").mkdir(parents=True, exist_ok=True)
            write_kubeconfig(self.folder / name / "auth/kubeconfig", admin=cluster)
        # A download that no replacement caught ends at a closed port.
        proxy = f"http://{self.theatre.closed_address}"
        proxies = {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}
        return {
            **proxies,
            **{name.upper(): value for name, value in proxies.items()},
            "KUBECONFIG": str(write_kubeconfig(self.folder / "kubeconfig", **self.clusters)),
            "ANSIBLE_COLLECTIONS_PATH": f"{ROOT / '.cache/collections'}:{PEERS}",
        }

    def _with_local_addresses(self, text):
        theatre = self.theatre
        replacements = {
            GIT_HOST: f"http://127.0.0.1:{theatre.lab.git.server_port}",
            "https://charts.example.com": theatre.mirror.url,
            "https://status.example.com": theatre.mirror.url,
            "https://gke.example.com": f"https://{theatre.closed_address}",
            "https://eks.example.com": f"https://{theatre.closed_address}",
            "soak: 60": "soak: 1",
        }
        for old, replacement in replacements.items():
            text = text.replace(old, replacement)
        return text

    def for_the_lab(self, snippet):
        (data,) = Snippet(snippet.source, snippet.line, self._with_local_addresses(snippet.text)).documents
        for options in _installs(data, "upstream"):
            if "version" in options:
                options["base_url"] = self.theatre.mirror.url
        for options in _installs(data, "helm"):
            options.update(chart=SMALL_CHART, version="1.0.0")
        return Snippet(snippet.source, snippet.line, dump(data))


def _installs(data, method):
    if isinstance(data, list):
        return [task[f"{OURS}{method}_install"] for task in data if f"{OURS}{method}_install" in task]
    install = data.get("argocd_install", {})
    return [install] if install.get("method") == method else []
