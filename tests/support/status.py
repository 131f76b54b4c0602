"""Applications with the status that a controller would have recorded."""

from datetime import datetime, timezone

A, B, C = (letter * 40 for letter in "abc")


def recorded(name, namespace, compared=A, sync="Synced", *history, at=None, cluster="in-cluster", **status):
    at = at or datetime.now(timezone.utc).strftime("%Y-%m-%dT%H:%M:%SZ")
    source = {"repoURL": "https://git.example.com/shop.git", "path": "web", "targetRevision": "main"}
    destination = {"server" if "://" in cluster else "name": cluster, "namespace": "shop"}
    compared_to = {"source": dict(source), "destination": destination}
    return {
        "apiVersion": "argoproj.io/v1alpha1",
        "kind": "Application",
        "metadata": {"name": name, "namespace": namespace, "creationTimestamp": at},
        "spec": {"project": "default", "source": dict(source), "destination": destination},
        "status": {
            "sync": {"status": sync, "revision": compared, "comparedTo": compared_to},
            "health": {"status": "Healthy"},
            "reconciledAt": at,
            "history": [
                {"id": number, "revision": commit, "source": source, "deployedAt": at}
                for number, commit in enumerate(history)
            ],
            **status,
        },
    }
