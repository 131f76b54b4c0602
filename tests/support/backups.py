"""An instance full of made-up data, and a way to compare two instances."""

import base64
import json
import random
import secrets
from urllib.request import ProxyHandler, Request, build_opener

from lab.instance import create_instance
from support import manifests

FINALIZER = "resources-finalizer.argocd.argoproj.io"
SECRET_TYPE = "argocd.argoproj.io/secret-type"
REPO = "https://git.example.com/config.git"
GIT_PASSWORD = "made-up-git-password"
TOKEN = {"iat": 1700000000, "id": "ci-token"}
HISTORY = [{"id": 1, "revision": "a" * 40, "deployedAt": "2024-01-31T12:30:00Z", "source": {"repoURL": REPO}}]
# Text that a YAML writer or reader might change.
AWKWARD = ["=", "12:30", "2024-01-31", "no", "1.10", "0123", "null", "", " a ", "a\n---\n#+ b\n", "é😀\u2028\x85\x7f\t"]
AWKWARD += ["{{ .Labels.pod }}", "# end of backup, 1 objects", "\\n\"'", "\ufeff", "<<", "x" * 2000]


def new_instance(cluster):
    """Its argocd-cm must be deleted after the test, or it would count as an instance."""
    name = f"argocd-{secrets.token_hex(4)}"
    create_instance(cluster, name)
    return name


def resource(kind, name, namespace, spec, metadata=None, **content):
    head = {"apiVersion": "argoproj.io/v1alpha1", "kind": kind}
    return {**head, "metadata": {"name": name, "namespace": namespace, **(metadata or {})}, "spec": spec, **content}


def application(name, namespace, source=None, metadata=None, **content):
    spec = {
        "project": "default",
        "source": {"repoURL": REPO, "path": name, **(source or {})},
        "destination": {"name": "in-cluster", "namespace": name},
    }
    return resource("Application", name, namespace, spec, metadata, **content)


def secret(name, namespace, labels, /, **data):
    metadata = {"name": name, "namespace": namespace, "labels": labels}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "stringData": data}


def random_value(chance, texts, depth=0):
    shapes = [
        lambda: chance.choice(texts),
        lambda: chance.choice([None, True, False, 0, -7, 2**40, 0.5, 1e-07]),
        lambda: [random_value(chance, texts, depth + 1) for _ in range(chance.randrange(3))],
        lambda: {chance.choice(texts[:-1]): random_value(chance, texts, depth + 1) for _ in range(chance.randrange(4))},
    ]
    return chance.choice(shapes if depth < 3 else shapes[:2])()


def populate(cluster, namespace, seed=0, applications=3, settings=True, texts=AWKWARD):
    chance = random.Random(seed)
    maps = {
        "argocd-cm": {"application.resourceTrackingMethod": "label", "help.chatText": chance.choice(texts) + "?"},
        "argocd-rbac-cm": {"policy.csv": "g, admins, role:admin\n", "policy.team.csv": "g, team, role:readonly\n"},
        "argocd-cmd-params-cm": {"server.insecure": "true"},
    }
    maps = maps if settings else {}
    maps["argocd-ssh-known-hosts-cm"] = {"ssh_known_hosts": "git.example.com ssh-ed25519 AAAA\n"}
    maps["argocd-gpg-keys-cm"] = {"0123456789ABCDEF": "".join(texts)}
    for name, data in maps.items():
        cluster.api.patch("ConfigMap", name, namespace, {"data": data})
    key = base64.b64encode(chance.randbytes(32)).decode()
    cluster.api.patch("Secret", "argocd-secret", namespace, {"data": {"server.secretkey": key}})

    template = application("generated", namespace)["spec"]
    generating = {"generators": [{"list": {"elements": []}}], "template": {"metadata": {}, "spec": template}}
    tokens = {"jwtTokensByRole": {"ci": {"items": [TOKEN]}}}
    objects = [
        secret("repo", namespace, {SECRET_TYPE: "repository"}, url=REPO, password=GIT_PASSWORD),
        secret("pro", namespace, {SECRET_TYPE: "cluster"}, name="pro", server="https://pro.example.com", config="{}"),
        secret("sso", namespace, {"app.kubernetes.io/part-of": "argocd"}, clientSecret="made-up-sso-secret"),
        secret("argocd-notifications-secret", namespace, {}, chat="made-up-chat-token"),
        resource("AppProject", "team", namespace, {"roles": [{"name": "ci", "jwtTokens": [TOKEN]}]}, status=tokens),
        resource("ApplicationSet", "fleet", namespace, generating),
    ]
    for number in range(applications):
        values = {"valuesObject": {"value": random_value(chance, texts), "text": chance.choice(texts)}}
        metadata = {"annotations": {"note": chance.choice(texts)}, "finalizers": [FINALIZER] * (number % 2)}
        objects.append(application(f"app-{number}", namespace, {"helm": values}, metadata, status={"history": HISTORY}))
    for obj in objects:
        cluster.api.create(obj)


def workload(kind, program, namespace, **container):
    found = manifests.workload(kind, f"argocd-{program}", "registry.example.com/argoproj/argocd:v1.0.0")
    found["metadata"]["namespace"] = namespace
    found["spec"]["template"]["spec"]["containers"][0].update(container)
    return found


def owner_of(obj):
    return {
        **{key: obj[key] for key in ("apiVersion", "kind")},
        **{key: obj["metadata"][key] for key in ("name", "uid")},
    }


def saved(run, folder, **where):
    """Takes a backup, and returns the options that restore it."""
    run("backup", **where, dest=str(folder / "backup.yaml"), plaintext=True)
    return {"src": str(folder / "backup.yaml"), "plaintext": True}


def contents(cluster, namespace, kinds=("ConfigMap", "Secret", "AppProject", "Application", "ApplicationSet")):
    found = {}
    for kind in kinds:
        for obj in cluster.list(kind, namespace):
            metadata = {key: obj["metadata"].get(key) or None for key in ("labels", "annotations", "finalizers")}
            content = {key: obj.get(key) or None for key in ("data", "spec", "status", "operation")}
            found[kind, obj["metadata"]["name"]] = {**metadata, **content}
    return found


def accepts(address, token):
    """Whether the real argocd-server there takes the token for a login."""
    request = Request(f"http://{address}/api/v1/session/userinfo", headers={"Authorization": f"Bearer {token}"})
    with build_opener(ProxyHandler({})).open(request, timeout=120) as response:
        return bool(json.load(response).get("loggedIn"))
