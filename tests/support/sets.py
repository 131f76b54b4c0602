"""ApplicationSets, cluster Secrets, and random ones of both."""

import base64

from support.definitions import REPO, application_spec

ENVS = ("pre", "pro", "dev")


def by_labels(**labels):
    return {"clusters": {"selector": {"matchLabels": labels}}}


def listed(*names, key="app"):
    return {"list": {"elements": [{key: name} for name in names]}}


def folders(*paths, repo=REPO, without=()):
    entries = [*({"path": path} for path in paths), *({"path": path, "exclude": True} for path in without)]
    return {"git": {"repoURL": repo, "revision": "main", "directories": entries}}


def matrix(*children):
    return {"matrix": {"generators": list(children)}}


def merge(keys, *children):
    return {"merge": {"mergeKeys": keys, "generators": list(children)}}


def spec_of(name, *generators, go=True, template=None, **fields):
    body = {"metadata": {"name": name}, "spec": template or application_spec()}
    return {"goTemplate": go, "generators": list(generators), "template": body, **fields}


def server_of(name):
    return f"https://{name}.example.com"


def cluster_secret(name, server=None, secret_name=None, **labels):
    data = {"name": name, "server": server or server_of(name.lower()), "config": "{}"}
    metadata = {"name": secret_name or name.lower(), "labels": {"argocd.argoproj.io/secret-type": "cluster", **labels}}
    encoded = {key: base64.b64encode(value.encode()).decode() for key, value in data.items()}
    return {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": encoded}


def random_selector(rng):
    envs = rng.sample(ENVS, rng.randint(1, 3))
    return rng.choice(
        [
            {"matchLabels": {"env": envs[0]}},
            {"matchLabels": {"evn": envs[0]}},
            {"matchExpressions": [{"key": "env", "operator": "In", "values": envs}]},
            {"matchExpressions": [{"key": "env", "operator": "In", "values": list(ENVS)}]},
            {"matchExpressions": [{"key": "tier", "operator": "Exists"}]},
        ]
    )


def random_generator(rng, repo=None):
    """One that gives `name` and `values.part`. With `repo`, it may be any kind, and look at the folders envs/*/*."""
    clusters = {"clusters": {"selector": random_selector(rng), "values": {"part": rng.choice(["a", "a", "b"])}}}
    elements = [{"name": name, "values": {"part": "a"}} for name in rng.sample("uvwx", rng.randint(2, 4))]
    choices = [clusters, {"list": {"elements": elements}}]
    if repo:
        git = folders("envs/{{ .metadata.labels.env }}/*", repo=repo)
        git["git"]["values"] = {"part": "{{ .path.basename }}"}
        envs = {"list": {"elements": [{"env": env} for env in rng.sample(ENVS, 2)]}}
        templated = {"clusters": {**by_labels(env="{{ .env }}")["clusters"], "values": {"part": "{{ .env }}"}}}
        choices += [
            {**clusters, "selector": {"matchLabels": {"metadata.labels.tier": rng.choice("12")}}},
            matrix({"clusters": {"selector": clusters["clusters"]["selector"]}}, git),
            matrix(envs, templated),
            merge(["name"], clusters, {"clusters": {**by_labels(tier="1")["clusters"], "values": {"part": "c"}}}),
        ]
    return rng.choice(choices)
