"""50 clusters registered, and again. Each is a namespace of one real API server, under an address of its own."""

import base64
import json

from . import data
from .meter import OURS, PEER
from .results import Target, Work, rotated

COUNT = 50
LOOPED = 3
STEPS = f"{PEER} (from {LOOPED})"
RBAC = "rbac.authorization.k8s.io"


def measure(meter, hub, rounds):
    target = meter.lab.cluster("pre")
    goal = [Target(f"faster than the same steps in {PEER}", (STEPS,), OURS, at_least=10)]
    first, again = Work("Register 50 clusters", goal), Work("50 unchanged clusters", goal)
    contenders = [(OURS, _ours, COUNT), (STEPS, _peer, LOOPED)]
    for number in range(rounds):
        for name, tasks_for, count in rotated(contenders, number):
            namespace = data.instance(hub)
            names = [f"{namespace}-{index}" for index in range(count)]
            for one in names:
                target.api.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": one}})
            for work in (first, again):
                tasks = tasks_for(target, namespace, names)
                work.add(name, meter.play(*tasks, changed=work is first).times(COUNT / count))
            assert len(hub.api.list("Secret", namespace, "argocd.argoproj.io/secret-type=cluster")) == count
    return [first, again]


def _ours(target, namespace, names):
    each = [
        {"name": name, "server": f"{target.server}/{name}", "system_namespace": name, "namespaces": [name]}
        for name in names
    ]
    return [{f"{OURS}.cluster": {"namespace": namespace, "target": {"context": target.name}, "each": each}}]


def _peer(target, namespace, names):
    """The fewest tasks that can do it: all of a cluster's objects in one list, then its token, then the Secret."""
    tasks = []
    for name in names:
        token = {"context": target.name, "kind": "Secret", "name": "argocd-manager-token", "namespace": name}
        tasks += [
            {f"{PEER}.k8s": {"context": target.name, "namespace": name, "definition": _account(name)}},
            {f"{PEER}.k8s_info": token, "register": "token", "until": "token.resources[0].data.token is defined"},
            {f"{PEER}.k8s": {"namespace": namespace, "definition": _secret(target, name)}},
        ]
    return tasks


def _account(namespace):
    head = {"apiVersion": f"{RBAC}/v1", "metadata": {"name": "argocd-manager"}}
    token = {"name": "argocd-manager-token", "annotations": {"kubernetes.io/service-account.name": "argocd-manager"}}
    return [
        {**head, "apiVersion": "v1", "kind": "ServiceAccount"},
        {**head, "kind": "Role", "rules": [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]},
        {
            **head,
            "kind": "RoleBinding",
            "roleRef": {"apiGroup": RBAC, "kind": "Role", "name": "argocd-manager"},
            "subjects": [{"kind": "ServiceAccount", "name": "argocd-manager", "namespace": namespace}],
        },
        {"apiVersion": "v1", "kind": "Secret", "type": "kubernetes.io/service-account-token", "metadata": token},
    ]


def _secret(target, name):
    tls = json.dumps({"caData": base64.b64encode(target.ca_pem.encode()).decode()})
    config = f"{{'bearerToken': token.resources[0].data.token | b64decode, 'tlsClientConfig': {tls} }}"
    plain = {"name": name, "server": f"{target.server}/{name}", "namespaces": name}
    return {
        "apiVersion": "v1",
        "kind": "Secret",
        "metadata": {"name": name, "labels": {"argocd.argoproj.io/secret-type": "cluster"}},
        "data": {
            **{key: base64.b64encode(value.encode()).decode() for key, value in plain.items()},
            "config": f"{{{{ {config} | to_json | b64encode }}}}",
        },
    }
