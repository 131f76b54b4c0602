"""The Applications that all contenders work on."""

import secrets
import time
from concurrent.futures import ThreadPoolExecutor

import yaml

from lab.instance import create_instance

REPO = "https://git.example.com/platform/config.git"

# About 20 KB, as an Application with a hundred resources has.
STATUS = {
    "health": {"status": "Healthy"},
    "resources": [
        {
            "version": "v1",
            "kind": "ConfigMap",
            "namespace": "a-namespace-of-usual-length",
            "name": f"a-rather-long-generated-name-as-helm-charts-make-them-for-their-settings-{number:03}",
            "status": "Synced",
            "health": {"status": "Healthy"},
        }
        for number in range(97)
    ],
}


def options(number):
    return {
        "name": f"app-{number:05}",
        "repo": REPO,
        "path": f"apps/{number}",
        "revision": "main",
        "dest_name": "in-cluster",
        "dest_namespace": f"team-{number}",
    }


def manifest(number, namespace, cluster="in-cluster"):
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": f"app-{number:05}", "namespace": namespace},
        "spec": {
            "project": "default",
            "source": {"repoURL": REPO, "path": f"apps/{number}", "targetRevision": "main"},
            "destination": {"name": cluster, "namespace": f"team-{number}"},
        },
    }


def write_manifests(path, count, namespace, clusters=("in-cluster",)):
    manifests = [manifest(number, namespace, clusters[number % len(clusters)]) for number in range(count)]
    path.write_text(yaml.dump_all(manifests, Dumper=yaml.CSafeDumper))
    return str(path)


def in_parallel(work, items):
    with ThreadPoolExecutor(4) as pool:
        return list(pool.map(work, items))


def names_in(hub, namespace):
    accept = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
    listed = hub.api.request("GET", hub.api.path("Application", None, namespace), accept=accept)
    return [item["metadata"]["name"] for item in listed["items"] or ()]


def add_status(hub, namespace):
    in_parallel(
        lambda name: hub.api.patch("Application", name, namespace, {"status": STATUS}), names_in(hub, namespace)
    )


def add_synced_status(hub, namespace, count, clusters):
    """About 3 KB each, with ten resources. With `STATUS`, 50,000 would fill etcd's default 2 GB."""
    now, commit = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime()), "a" * 40

    def add(number):
        application = manifest(number, namespace, clusters[number % len(clusters)])
        compared = {key: application["spec"][key] for key in ("source", "destination")}
        status = {
            **STATUS,
            "resources": STATUS["resources"][:10],
            "reconciledAt": now,
            "sync": {"status": "Synced", "revision": commit, "comparedTo": compared},
            "history": [{"id": 0, "revision": commit, "source": compared["source"], "deployedAt": now}],
        }
        hub.api.patch("Application", application["metadata"]["name"], namespace, {"status": status})

    in_parallel(add, range(count))


def empty(hub, namespace):
    hub.api.request("DELETE", hub.api.path("Application", None, namespace))


def instance(hub):
    namespace = f"bench-{secrets.token_hex(4)}"
    create_instance(hub, namespace)
    return namespace
