"""Applications that are synced, and what a preview says of them."""

from lab import wait_until

from .applications import Shop


class Previewed(Shop):
    """With Argo CD's server. `task` is the options that every task takes."""

    def __init__(self, hub, argocd, git, run, **server):
        super().__init__(hub, argocd.namespace, git)
        self.run = run
        self.task = {"namespace": argocd.namespace, "api": argocd.publish(**server)}

    def deploy(self, name="shop", **spec):
        self.create(name, **spec)
        self.sync(name)

    def sync(self, name="shop", **options):
        return self.run("application_sync", **self.task, name=name, wait_timeout=120, **options)

    def preview(self, **options):
        return self.run("preview_info", **self.task, **options)

    def refresh(self, name="shop"):
        self.sync(name, action="refresh")

    def wait_for(self, sync, name="shop"):
        wait_until(lambda: self.stored(name)["status"]["sync"]["status"] == sync, sync)


def actions(result, name="shop"):
    """By `KIND/NAME`."""
    (entry,) = [one for one in result["applications"] if one["name"] == name]
    assert entry["state"] not in ("failed", "not_rendered"), entry["msg"]
    return {f"{one['kind']}/{one['name']}": one["action"] for one in entry["resources"]}


def titles(result):
    """Of the resources in a task's diff."""
    found = [one.get("before_header") or one["prepared"] for one in result.get("diff", ())]
    return [title.strip() for title in found if " on " in title]


def config_map(name, annotations=None, **data):
    metadata = {"name": name, **({"annotations": annotations} if annotations else {})}
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata, "data": data}
