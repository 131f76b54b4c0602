"""What the tests of examples/ and of the docs share: the examples' addresses and contexts, made the lab's."""

from lab import kubeconfig

from .calls import ROOT

EXAMPLES = ROOT / "examples"
GIT_HOST = "https://git.example.com"
CONFIG_REPO = f"{GIT_HOST}/platform/config.git"
GIT_TOKEN = "marked-git-token"


def files_in(folder, repository):
    """For `repository.commit`, with the examples' repository replaced by this one."""
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {str(path.relative_to(folder)): path.read_text().replace(CONFIG_REPO, repository.url) for path in paths}


def write_kubeconfig(path, **clusters):
    """Each keyword is a context. The first is the current one."""
    entries = [kubeconfig.entry(name, one.server, one.ca_pem, one.token) for name, one in clusters.items()]
    return kubeconfig.write(path, entries, next(iter(clusters)))


def for_the_lab(path, repository):
    return path.read_text().replace(CONFIG_REPO, repository.url).replace("soak: 60", "soak: 1")


def state_of(hub, name, namespace):
    status = hub.get("Application", name, namespace)["status"]
    return status["sync"]["status"], status["health"]["status"]
