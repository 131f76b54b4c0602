"""A backup holds all that the instance serves and refers to."""

import re

import pytest

from support.backups import REPO, application, owner_of, resource, saved, secret, workload
from support.clusters import new_namespace

VARIABLE = "ARGOCD_APPLICATION_NAMESPACES"
STARTS = {
    "variable": lambda team: {"env": [{"name": VARIABLE, "value": f"x,{team}"}]},
    "flag": lambda team: {"args": ["--application-namespaces", team], "env": [{"name": VARIABLE, "value": "*"}]},
    "shell": lambda team: {"command": ["sh", "-c", f"controller --application-namespaces='{team[:-1]}*'"]},
    "map": lambda team: {"envFrom": [{"prefix": "ARGOCD_", "configMapRef": {"name": "own"}}]},
    "expanded": lambda team: {
        "args": ["--application-namespaces=$(TEAMS)"],
        "env": [{"name": "TEAMS", "valueFrom": {"configMapKeyRef": {"name": "own", "key": "APPLICATION_NAMESPACES"}}}],
    },
}


def config_map(name, namespace, data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name, "namespace": namespace}, "data": data}


def names_in(backup):
    with open(backup["src"]) as file:
        return set(
            re.findall(r'"name": "([^"]+)"(?:, "namespace": "[^"]+")?}(?:, "(?:spec|type)"|}$)', file.read(), re.M)
        )


@pytest.mark.parametrize("start", STARTS)
def test_namespaces_that_the_controller_is_started_with(run, hub, namespace, tmp_path, start):
    team, other = (new_namespace(hub, f"{namespace}-{end}") for end in ("team", "other"))
    hub.create(application("served", team))
    hub.create(application("ignored", other))
    hub.create(config_map("own", namespace, {"APPLICATION_NAMESPACES": team}))
    hub.create(workload("StatefulSet", "application-controller", namespace, **STARTS[start](team)))
    backup = saved(run, tmp_path, namespace=namespace)
    assert names_in(backup) & {"served", "ignored"} == {"served"}

    hub.delete("Application", "served", team)
    hub.delete("StatefulSet", "argocd-application-controller", namespace)
    run.fails("restore", f"ignores the applications in {team}", **backup, namespace=namespace)
    assert hub.get("Application", "served", team)


@pytest.mark.full
def test_namespaces_in_the_spec_of_an_operators_controllers(patient, tmp_path):
    cluster, namespace = patient.hub, patient.namespace
    team = new_namespace(cluster, f"{namespace}-team")
    spec = {
        "controller": {"env": [{"name": VARIABLE, "value": team}]},
        "applicationSet": {"extraCommandArgs": ["--applicationset-namespaces", team]},
    }
    cluster.create({**resource("ArgoCD", "example", namespace, spec), "apiVersion": "argoproj.io/v1beta1"})
    template = {"metadata": {}, "spec": application("served", team)["spec"]}
    cluster.create(application("served", team))
    cluster.create(resource("ApplicationSet", "fleet", team, {"generators": [], "template": template}))
    assert names_in(saved(patient.run, tmp_path, context=cluster.name, namespace=namespace)) >= {"served", "fleet"}


def test_what_settings_workloads_and_sets_refer_to(run, hub, namespace, tmp_path):
    secrets = {"sso", "legacy", "sops-key", "scm-token", "plugin-token"}
    for name in (*secrets, "unrelated"):
        obj = secret(name, namespace, {}, key="value")
        obj["metadata"]["ownerReferences"] = [owner_of(hub.get("AppProject", "default", namespace))]
        hub.create(obj)
    settings = {
        "oidc.config": "clientSecret: $sso:key",
        "repositories": f"- url: {REPO}\n  passwordSecret: {{name: legacy, key: key}}",
    }
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": settings})
    key = {"name": "SOPS_AGE_KEY", "valueFrom": {"secretKeyRef": {"name": "sops-key", "key": "key"}}}
    hub.create(workload("Deployment", "repo-server", namespace, env=[key]))
    hub.create(config_map("plugin", namespace, {"token": "$plugin-token:key"}))
    generators = [
        {"scmProvider": {"github": {"organization": "a", "tokenRef": {"secretName": "scm-token", "key": "key"}}}},
        {"plugin": {"configMapRef": {"name": "plugin"}}},
    ]
    template = {"metadata": {}, "spec": application("a", namespace)["spec"]}
    hub.create(resource("ApplicationSet", "fleet", namespace, {"generators": generators, "template": template}))
    names = names_in(saved(run, tmp_path, namespace=namespace))
    assert names >= {*secrets, "plugin"} and "unrelated" not in names
