"""Small manifests in the shape of an Argo CD release, and a loopback server that hands them out."""

import http.server
import threading

import yaml

CONTROLLER = "argocd-application-controller"
RBAC = "rbac.authorization.k8s.io"
IMAGE = "registry.example.com/argoproj/argocd"
SETTINGS = {"resource.exclusions": "- kinds: [Lease]\n", "timeout.reconciliation": "120s"}


def labelled(api_version, kind, name, **content):
    labels = {"app.kubernetes.io/name": name, "app.kubernetes.io/part-of": "argocd"}
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, "labels": labels}, **content}


def crd(kind):
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "argoproj.io",
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": "v1alpha1", "served": True, "storage": True, "schema": schema}],
    }
    return labelled("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.argoproj.io", spec=spec)


def workload(kind, name, image):
    labels = {"app.kubernetes.io/name": name}
    pod = {
        "securityContext": {"runAsNonRoot": True, "runAsUser": 999},
        "initContainers": [{"name": "prepare", "image": image}],
        "containers": [{"name": "main", "image": image, "ports": [{"containerPort": 8080}]}],
    }
    spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
    return labelled("apps/v1", kind, name, spec=spec)


def access(role, **account):
    subject = {"kind": "ServiceAccount", "name": CONTROLLER, **account}
    reference = {"apiGroup": RBAC, "kind": role, "name": CONTROLLER}
    return [
        labelled(f"{RBAC}/v1", role, CONTROLLER, rules=[{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]),
        labelled(f"{RBAC}/v1", f"{role}Binding", CONTROLLER, roleRef=reference, subjects=[subject]),
    ]


def crds():
    return [crd(kind) for kind in ("Application", "ApplicationSet", "AppProject")]


def release(version="v1.0.0", *, namespaced=False, ha=False, settings=SETTINGS, hosts="git.example.com key-1\n"):
    """The workloads come first, so that only the module can put things in order."""
    image = f"{IMAGE}:{version}"
    redis = ("StatefulSet", "argocd-redis-ha-server") if ha else ("Deployment", "argocd-redis")
    ports = [{"name": "http", "port": 80}, {"name": "https", "port": 443}]
    return [
        workload("StatefulSet", CONTROLLER, image),
        workload("Deployment", "argocd-server", image),
        workload(*redis, "cache.example.com:5000/redis:7"),
        labelled("v1", "Service", "argocd-server", spec={"ports": ports}),
        labelled("v1", "ServiceAccount", CONTROLLER),
        labelled("v1", "ConfigMap", "argocd-cm", data=settings),
        labelled("v1", "ConfigMap", "argocd-rbac-cm"),
        labelled("v1", "ConfigMap", "argocd-ssh-known-hosts-cm", data={"ssh_known_hosts": hosts}),
        labelled("v1", "Secret", "argocd-secret", type="Opaque"),
        *access("Role"),
        *([] if namespaced else [*access("ClusterRole", namespace="argocd"), *crds()]),
    ]


def as_yaml(objects):
    return yaml.safe_dump_all(objects)


class Mirror(http.server.ThreadingHTTPServer):
    """`files` maps a path to its text or bytes, or to a status and headers."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.server_port}"
        self.files = {}
        self.requests = []
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()

    def publish(self, version, extra=(), **content):
        folder = f"/{version}/manifests"
        variants = {
            f"{'ha/' * ha}{'namespace-' * namespaced}install": release(version, ha=ha, namespaced=namespaced, **content)
            for ha in (False, True)
            for namespaced in (False, True)
        }
        variants["core-install"] = [obj for obj in variants["install"] if obj["metadata"]["name"] != "argocd-server"]
        commit_server = as_yaml([workload("Deployment", "argocd-commit-server", f"{IMAGE}:{version}")])
        for name, objects in variants.items():
            self.files[f"{folder}/{name}.yaml"] = text = as_yaml([*objects, *extra])
            self.files[f"{folder}/{name}-with-hydrator.yaml"] = f"{text}---\n{commit_server}"
        for definition in crds():
            self.files[f"{folder}/crds/{definition['spec']['names']['kind'].lower()}-crd.yaml"] = as_yaml([definition])


class _Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append((self.path, self.headers.get("Authorization")))
        entry = self.server.files.get(self.path, (404, {}))
        entry = entry.encode() if isinstance(entry, str) else entry
        status, headers, body = (200, {}, entry) if isinstance(entry, bytes) else (*entry, b"")
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **headers}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *arguments):
        pass
