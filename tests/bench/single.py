"""One unchanged task for each single-object module, in one play with kubernetes.core.k8s on the same object."""

from lab import olm

from . import data
from .meter import OURS, PEER
from .results import Target, Work

NAMESPACE = "openshift-gitops"
ARGOCD = "argoproj.io/v1beta1/ArgoCD"
REPEATS = 3
# Two of the rows again, for the chart alone.
HEADLINE = "One unchanged application task"


def single_tasks(cluster):
    """For each module: its options, and the kind and part of the name of the object that the peer states."""
    source = {"repoURL": data.REPO, "path": "a"}
    template = {
        "metadata": {"name": "a"},
        "spec": {"project": "default", "source": source, "destination": {"name": "b"}},
    }
    login = {"server": f"{cluster.server}/a", "credentials": {"bearer_token": "a-token-of-some-length"}}
    rules = [{"apiGroups": [""], "resources": ["secrets"], "verbs": ["get"]}]
    return {
        "subscription": ({"channel": "gitops-1.20"}, "Subscription", ""),
        "subscription_env": ({"env": {"LOG_LEVEL": "info"}}, "Subscription", ""),
        "instance": ({"spec": {"resourceTrackingMethod": "annotation"}}, ARGOCD, ""),
        "extra_config": ({"settings": {"exec.enabled": True}}, ARGOCD, ""),
        "user_rbac": ({"admin_groups": ["platform"]}, ARGOCD, ""),
        "application": (data.options(0), "Application", ""),
        "project": ({"name": "bench", "source_repos": ["*"]}, "AppProject", "bench"),
        "applicationset": (
            {"name": "bench", "spec": {"generators": [{"list": {"elements": []}}], "template": template}},
            "ApplicationSet",
            "",
        ),
        "repository": ({"url": data.REPO}, "Secret", "repo-"),
        "cluster": ({"name": "bench", **login}, "Secret", "cluster-"),
        "trust": ({"tls_certs": {"git.example.com": cluster.ca_pem}}, "ConfigMap", "argocd-tls-certs-cm"),
        "controller_rbac": ({"name": "bench", "rules": rules}, "ClusterRole", "bench"),
        "account": ({"name": "admin", "account_password": "a-password-of-some-length"}, "Secret", "argocd-secret"),
    }


def measure(meter, hub, rounds):
    cluster = meter.lab.cluster("operated")
    olm.start(cluster, platform="openshift")
    tasks = single_tasks(cluster)
    ours = {}
    for module, (options, _kind, _name) in tasks.items():
        scope = {} if module == "subscription_env" else {"namespace": NAMESPACE}
        ours[module] = {"name": module, f"{OURS}.{module}": {"context": cluster.name, **scope, **options}}
    meter.play(*ours.values(), changed=True)

    one_round = []
    for module, (_options, kind, name) in tasks.items():
        theirs = {"context": cluster.name, "definition": stored_definition(cluster, kind, name)}
        one_round += [ours[module], {"name": f"{module} by {PEER}", f"{PEER}.k8s": theirs}]
    one_round.append({"name": "debug", "debug": {"msg": "nothing"}})

    work = Work("One unchanged task")
    # The first round warms caches, such as the peer's discovery.
    for name, sample in meter.tasks(one_round * (1 + rounds * REPEATS))[len(one_round) :]:
        assert not sample.changed, name
        work.add(name, sample)
    for module in tasks:
        least = {"account": None, "application": 25}.get(module, 15)
        work.targets.append(Target(f"faster than {PEER}: `{module}`", (f"{module} by {PEER}",), module, at_least=least))
    work.targets.append(Target("a `debug` task: `application`", ("application",), "debug", at_most=3))

    headline = Work(HEADLINE)
    headline.samples = {OURS: work.samples["application"], PEER: work.samples[f"application by {PEER}"]}
    return [headline, work]


def stored_definition(cluster, kind, name, namespace=NAMESPACE):
    stored = next(
        obj
        for obj in cluster.api.list(kind)
        if name in obj["metadata"]["name"]
        and (kind == "Subscription" or obj["metadata"].get("namespace") in (namespace, None))
    )
    metadata = {key: stored["metadata"][key] for key in ("name", "namespace") if key in stored["metadata"]}
    content = {key: stored[key] for key in ("spec", "data", "rules") if key in stored}
    head = {"apiVersion": cluster.api.kind(kind).api_version, "kind": kind.rpartition("/")[2]}
    return {**head, "metadata": metadata, **content}
