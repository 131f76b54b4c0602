"""An instance to make ill, to diagnose, and to mend with the tasks that the diagnosis offers."""

import base64
import json
import secrets
from datetime import datetime, timedelta, timezone

import jinja2
from cryptography import x509
from cryptography.hazmat.primitives import hashes

from lab import pki, wait_until
from support.clusters import LOCAL, store_secret

RBAC = "rbac.authorization.k8s.io"
CONTROLLER = "argocd-application-controller"
PART_OF = {"app.kubernetes.io/part-of": "argocd"}
EVERYTHING = {"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}
READING = {**EVERYTHING, "verbs": ["get", "list", "watch"]}
# Nothing is ever sent there.
URL = "https://git.example.com/shop.git"


def stamp(**offset):
    return (datetime.now(timezone.utc) + timedelta(**offset)).strftime("%Y-%m-%dT%H:%M:%SZ")


def token(issued_days, expires_days):
    now = datetime.now(timezone.utc).timestamp()
    claims = {"iat": int(now + issued_days * 86400), "exp": int(now + expires_days * 86400)}
    return f"e30.{base64.urlsafe_b64encode(json.dumps(claims).encode()).decode().rstrip('=')}.c2ln"


def certificate(expires_days, issued_days=-400):
    key, now = pki.new_key(), datetime.now(timezone.utc)
    builder = x509.CertificateBuilder(
        pki.subject("test"),
        pki.subject("test"),
        key.public_key(),
        x509.random_serial_number(),
        (now + timedelta(days=issued_days)).replace(tzinfo=None),
        (now + timedelta(days=expires_days)).replace(tzinfo=None),
    )
    return builder.sign(key, hashes.SHA256()).public_bytes(pki.PEM).decode()


def b64(text):
    return base64.b64encode(text.encode()).decode()


def resource(kind, namespace=None, name="web", status="OutOfSync", **fields):
    """An entry of status.resources."""
    group = {"Deployment": "apps", "ClusterRole": RBAC, "Role": RBAC}.get(kind, "")
    entry = {"group": group, "version": "v1", "kind": kind, "namespace": namespace, "name": name, "status": status}
    return {key: value for key, value in {**entry, **fields}.items() if value}


def conditions(message, kind="ComparisonError"):
    return {"conditions": [{"type": kind, "message": message}], "sync": {"status": "Unknown"}}


def failed_sync(message, phase="Failed", started=None):
    state = {"operation": {"sync": {}}, "phase": phase, "message": message, "startedAt": started or stamp()}
    return {"operationState": state, "sync": {"status": "OutOfSync"}}


def new_namespace(cluster, prefix="shop", **labels):
    name = f"{prefix}-{secrets.token_hex(4)}"
    cluster.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}})
    return name


def grant(cluster, home, account, rules, namespace=None):
    """Returns once the authorizer knows of it."""
    role, name = "Role" if namespace else "ClusterRole", f"test-{secrets.token_hex(4)}"
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": name, "namespace": namespace}}
    subject = {"kind": "ServiceAccount", "name": account, "namespace": home}
    cluster.api.create({**head, "kind": role, "rules": rules})
    cluster.api.create(
        {**head, "kind": f"{role}Binding", "roleRef": {"kind": role, "name": name}, "subjects": [subject]}
    )
    group, plural, verb = (rules[-1][key][0] for key in ("apiGroups", "resources", "verbs"))
    wait_until(lambda: may(cluster, home, account, verb, group, plural, namespace), "the role")


def may(cluster, home, account, verb, group, plural, namespace=None):
    attributes = {"verb": verb, "group": group, "resource": plural, "namespace": namespace or ""}
    spec = {"user": f"system:serviceaccount:{home}:{account}", "resourceAttributes": attributes}
    reply = cluster.api.request("POST", "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": spec})
    return reply["status"]["allowed"]


def ids_in(result, *severities):
    return {finding["id"] for finding in result["findings"] if not severities or finding["severity"] in severities}


def only(result, finding_id):
    found = [finding for finding in result["findings"] if finding["id"] == finding_id]
    assert len(found) == 1, "\n".join([f"{len(found)} findings are {finding_id}", *result["summary"]])
    return found[0]


class Patient:
    def __init__(self, run, hub, namespace):
        self.run, self.hub, self.namespace, self.api = run, hub, namespace, hub.api
        self.options = {"context": hub.name, "namespace": namespace}
        # What the tasks' variables hold.
        self.variables = {}

    def diagnose(self, **options):
        return self.run("diagnosis_info", **self.options, **options)

    def mend(self, tasks):
        """Runs tasks as a play would, with the hub's context from module_defaults."""
        for task in tasks:
            (module,) = (key for key in task if key.startswith("gitops.argocd."))
            for item in task.get("loop", [None]):
                options = _rendered(task[module], {**self.variables, "item": item})
                self.run(module.removeprefix("gitops.argocd."), **{"context": self.hub.name, **options})

    def clears(self, finding_id):
        """The authorizer learns of new roles a moment later."""
        return wait_until(lambda: (result := self.diagnose()) and finding_id not in ids_in(result) and result, "a cure")

    def create(self, api_version, kind, name, metadata=None, **content):
        head = {"name": name, "namespace": self.namespace, **(metadata or {})}
        return self.api.create({"apiVersion": api_version, "kind": kind, "metadata": head, **content})

    def app(self, name="shop", status=None, metadata=None, operation=None, url=URL, to="default", **spec):
        source = {"repoURL": url, "path": name}
        whole = {"project": "default", "source": source, "destination": {"server": LOCAL, "namespace": to}, **spec}
        content = {"spec": whole, "status": status, "operation": operation}
        return self.create("argoproj.io/v1alpha1", "Application", name, metadata, **content)

    def project(self, name="shop", metadata=None, **spec):
        whole = {"sourceRepos": ["*"], "destinations": [{"server": "*", "namespace": "*"}], **spec}
        return self.create("argoproj.io/v1alpha1", "AppProject", name, metadata, spec=whole)

    def secret(self, data, kind="cluster", name=None):
        return store_secret(self.api, self.namespace, name or f"{kind}-{secrets.token_hex(4)}", data, kind)

    def cluster(self, name="pre", server=None, config=None, **data):
        """Without `server`, one that no Application may use: the doctor contacts only those in use."""
        address = server or f"https://{name}.example.com"
        return self.secret({"name": name, "server": address, "config": json.dumps(config or {}), **data})

    def register(self, cluster, bearer_token, name="pre", **data):
        config = {"bearerToken": bearer_token, "tlsClientConfig": {"caData": b64(cluster.ca_pem)}}
        return self.cluster(name, cluster.server, config, **data)

    def configure(self, data, name="argocd-cm", **metadata):
        self.api.patch("ConfigMap", name, self.namespace, {"data": data, "metadata": metadata})

    def controller(self, rules=(EVERYTHING,), namespace=None, version="v3.5.1", ready=1):
        """A StatefulSet that only stands there, and its account's rights."""
        self.create("v1", "ServiceAccount", CONTROLLER)
        labels = {**PART_OF, "app.kubernetes.io/component": "application-controller"}
        pod = {"serviceAccountName": CONTROLLER, "containers": [{"name": "main", "image": f"argocd:{version}"}]}
        spec = {"selector": {"matchLabels": labels}, "template": {"metadata": {"labels": labels}, "spec": pod}}
        self.create("apps/v1", "StatefulSet", CONTROLLER, {"labels": labels}, spec=spec)
        status = {"status": {"replicas": 1, "readyReplicas": ready}}
        self.api.patch("StatefulSet", CONTROLLER, self.namespace, status, "status")
        if rules:
            grant(self.hub, self.namespace, CONTROLLER, list(rules), namespace)

    def controller_may(self, verb, group, plural, namespace=None):
        return may(self.hub, self.namespace, CONTROLLER, verb, group, plural, namespace)

    def argocd(self, name="example", status=None, metadata=None, **spec):
        self.create("argoproj.io/v1beta1", "ArgoCD", name, metadata, spec=spec)
        if status:
            self.api.patch("argoproj.io/v1beta1/ArgoCD", name, self.namespace, {"status": status}, "status")


def _rendered(value, variables):
    if isinstance(value, dict):
        return {key: _rendered(item, variables) for key, item in value.items()}
    if isinstance(value, list):
        return [_rendered(item, variables) for item in value]
    if isinstance(value, str) and value.startswith("{{"):
        environment = jinja2.Environment(undefined=jinja2.StrictUndefined)
        return environment.compile_expression(value[2:-2], undefined_to_none=False)(**variables)
    return value
