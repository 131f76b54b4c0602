"""Previews against what the real Argo CD then does."""

import random

import pytest
import yaml

from lab import wait_until
from lab.workloads import deployment
from support.previews import Previewed, actions, config_map
from support.webhook import Webhook

KINDS = ("ConfigMap", "Deployment", "Service", "Secret", "Role")
# Pairs that the API server stores alike.
SIZES = [("500m", 0.5), ("1", "1000m"), ("250m", "0.25")]


@pytest.fixture
def shop(hub, real_argocd, git, run):
    return Previewed(hub, real_argocd, git, run)


def initial(kind, name):
    head = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}}
    rules = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}]
    return {
        "ConfigMap": config_map(name, a="0"),
        "Deployment": deployment(name),
        "Service": {**head, "spec": {"ports": [{"name": "p0", "port": 80}]}},
        "Secret": {**head, "stringData": {"a": "0"}},
        "Role": {**head, "apiVersion": "rbac.authorization.k8s.io/v1", "rules": rules},
    }[kind]


def toggle(holder, key, value):
    if holder.pop(key, None) is None:
        holder[key] = value


def edit(rng, obj):
    """Some of these change the text and not the object."""
    number = rng.randrange(1, 4)
    if rng.random() < 0.15:
        toggle(obj["metadata"], "annotations", {"team": f"t{number}"})
    elif obj["kind"] in ("ConfigMap", "Secret"):
        data = obj.get("stringData") or obj["data"]
        rng.choice([lambda: toggle(data, f"k{number}", "x"), lambda: data.update(a=str(number))])()
    elif obj["kind"] == "Service":
        obj["spec"]["ports"] = [{"name": f"p{n}", "port": 80 + n} for n in range(number)]
    elif obj["kind"] == "Role":
        obj["rules"][0]["verbs"] = ["get", "list", "watch"][:number]
    else:
        container = obj["spec"]["template"]["spec"]["containers"][0]
        rng.choice(
            [
                lambda: container.update(image=f"registry.example.com/web:{number}"),
                lambda: container.update(env=[{"name": f"E{n}", "value": "1"} for n in range(number - 1)]),
                lambda: container.update(resources={"requests": {"cpu": rng.choice(SIZES[number // 3])}}),
                lambda: toggle(container, "readinessProbe", {"httpGet": {"port": 80}}),
                lambda: container.update(ports=[{"containerPort": 80 + n} for n in range(number)]),
                lambda: obj["spec"].update(replicas=number),
            ]
        )()


class Source:
    """One Application's objects, and the files that render them in its way."""

    def __init__(self, name):
        self.name = name
        self.objects = {(kind, name): initial(kind, name) for kind in KINDS}

    def release(self, rng):
        for _step in range(rng.randrange(4)):
            key = (rng.choice(KINDS), rng.choice([self.name, self.name, f"{self.name}-extra"]))
            if key not in self.objects:
                self.objects[key] = initial(*key)
            elif key[1] != self.name and rng.random() < 0.5:
                del self.objects[key]
            else:
                edit(rng, self.objects[key])

    def files(self):
        objects, name = list(self.objects.values()), self.name
        if name in ("plain", "ssa"):
            return {f"{name}/all.yaml": yaml.safe_dump_all(objects)}
        if name == "kustomize":
            # Each change of the generated one creates one ConfigMap, prunes another, and changes no other.
            generated = [{"name": "generated", "literals": [f"count={len(objects)}"]}]
            plan = {"resources": ["all.yaml"], "configMapGenerator": generated, "labels": [{"pairs": {"by": "k"}}]}
            return {f"{name}/all.yaml": yaml.safe_dump_all(objects), f"{name}/kustomization.yaml": yaml.safe_dump(plan)}
        values = f"{name}/values.yaml" if name == "helm" else "values/multi.yaml"
        return {
            f"{name}/Chart.yaml": f"apiVersion: v2\nname: {name}\nversion: 1.0.0\n",
            f"{name}/templates/all.yaml": "{{ range .Values.objects }}---\n{{ toYaml . }}\n{{ end }}",
            values: yaml.safe_dump({"objects": objects}),
        }


def live(hub, namespace):
    """What a sync can change of each object."""
    found = {}
    for kind in KINDS:
        for obj in hub.list(kind, namespace):
            metadata = obj.pop("metadata")
            notes = {key: text for key, text in metadata.get("annotations", {}).items() if "kubectl" not in key}
            found[f"{kind}/{metadata['name']}"] = [{**obj, "status": None}, metadata.get("labels"), notes]
    return found


def done(before, after):
    changed = (key for key in {*before, *after} if before.get(key) != after.get(key))
    return {
        key: "changed" if key in before and key in after else "created" if key in after else "pruned" for key in changed
    }


@pytest.mark.parametrize("count", [4, pytest.param(20, marks=pytest.mark.full)])
def test_a_preview_names_exactly_what_the_sync_changes(shop, hub, git, run, count):
    rng, sources = random.Random(count), [Source(name) for name in ("plain", "ssa", "kustomize", "helm", "multi")]
    git.commit({path: text for source in sources for path, text in source.files().items()})
    labels = {"set": "seeded"}
    for name in ("plain", "kustomize", "helm"):
        shop.create(name, labels=labels)
    shop.create("ssa", labels=labels, syncPolicy={"syncOptions": ["ServerSideApply=true"]})
    chart = {**shop.source("multi"), "helm": {"valueFiles": ["$values/values/multi.yaml"]}}
    shop.create(
        "multi", labels=labels, sources=[chart, {"repoURL": git.url, "targetRevision": "main", "ref": "values"}]
    )
    everything = {**shop.task, "selector": "set=seeded"}
    run("application_sync", **everything, wait_timeout=180)

    seen = set()
    for number in range(count):
        for source in sources:
            source.release(rng)
        commit = git.commit({path: text for source in sources for path, text in source.files().items()})
        if number % 4 == 3:
            hub.patch("ConfigMap", "plain", shop.target, {"data": {"a": "by hand"}})
            shop.wait_for("OutOfSync", "plain")
        result = run("preview_info", **everything, **({"revision": commit} if number % 2 else {}))
        foreseen = {key: action for source in sources for key, action in actions(result, source.name).items()}
        before = live(hub, shop.target)
        run("application_sync", **everything, prune=True, wait_timeout=180)
        happened = done(before, live(hub, shop.target))

        # A Secret's values are the one thing that Argo CD's server does not show.
        hidden = {key for key, action in foreseen.items() if action == "unknown"}
        assert all(key.startswith("Secret/") for key in hidden)
        certain = {key: action for key, action in foreseen.items() if key not in hidden}
        assert certain == {key: action for key, action in happened.items() if key not in hidden}, (
            number,
            result["changes"],
        )
        seen.update(certain.values())
    assert seen == {"created", "changed", "pruned"}


def test_a_copy_has_the_release_name_and_notifies_nobody(shop, real_argocd, hub, git, run):
    template = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: '{{ .Release.Name | sha1sum | trunc 8 }}x'}\n"
    files = {"Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "templates/a.yaml": template}
    files["templates/a.yaml"] += "data: {size: '{{ .Values.size }}', release: '{{ .Release.Name }}'}\n"
    git.commit({f"{folder}/{name}": text for folder in ("shop", "moved") for name, text in files.items()})
    shop.deploy()
    with Webhook() as webhook:
        real_argocd.start_notifications()
        run(
            "notifications",
            namespace=shop.namespace,
            services={"webhook.ci": {"url": webhook.url}},
            templates={"any": {"webhook": {"ci": {"method": "POST", "body": '{"app": "{{.app.metadata.name}}"}'}}}},
            triggers={"on-created": [{"when": "true", "oncePer": "app.metadata.name", "send": ["any"]}]},
            subscriptions=[{"recipients": ["ci"], "triggers": ["on-created"]}],
        )
        shop.refresh()
        wait_until(lambda: webhook.bodies, "the first notification")
        own = {key: value for key, value in shop.options().items() if key != "namespace"}
        assert actions(shop.preview(applications=[{**own, "path": "moved"}])) == {}
        (change,) = shop.preview(applications=[{**own, "helm": {"valuesObject": {"size": "large"}}}])["changes"]
        assert [line for line in change["diff"].splitlines() if line[0] in "+-"] == ["-  size: ''", "+  size: large"]
        shop.create("last")
        wait_until(lambda: {"app": "last"} in webhook.bodies, "a later notification")
        assert {body["app"] for body in webhook.bodies} == {"shop", "last"}


def test_a_server_with_tls_below_a_path_and_the_least_rights(hub, real_argocd, git, run):
    real_argocd.set_parameters({"server.rootpath": "/cd"})
    shop = Previewed(hub, real_argocd, git, run, tls=True, root="/cd")
    shop.commit("1")
    shop.deploy()
    commit = shop.commit("2")
    policy = "p, viewer, applications, get, */*, allow"
    run("user_rbac", namespace=shop.namespace, policy=policy)
    run("account", namespace=shop.namespace, name="viewer", capabilities=["apiKey"])
    token = run("token", namespace=shop.namespace, name="pr", account="viewer", reveal=True)["token"]
    rules = [
        {"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["services", "configmaps"], "verbs": ["get", "list"]},
        {"apiGroups": [""], "resources": ["services/proxy"], "verbs": ["get"]},
    ]
    reader = {"api_key": hub.token_for(rules, shop.namespace), "environment": {"ARGOCD_AUTH_TOKEN": token}}
    wait_until(lambda: "warnings" not in shop.preview(revision=commit, **reader), "the server to know the token")
    assert len(actions(shop.preview(revision=commit, **reader))) == 2
    assert "may miss a push" in shop.preview(**reader)["warnings"][0]


def test_rules_that_only_argo_cd_can_evaluate(shop, hub, git):
    def web(sidecar, main):
        obj = deployment("shop", version=main)
        obj["spec"]["template"]["spec"]["containers"].append({"name": "sidecar", "image": f"example.com/s:{sidecar}"})
        return obj

    rule = '.spec.template.spec.containers[] | select(.name == "sidecar") | .image'
    shop.commit_object(web(1, "1"))
    shop.deploy(ignoreDifferences=[{"group": "apps", "kind": "Deployment", "jqPathExpressions": [rule]}])
    shop.commit_object(web(2, "1"))
    assert actions(shop.preview()) == {}
    shop.commit_object(web(2, "2"))
    assert "example.com/s:" not in shop.preview()["changes"][0]["diff"]


def test_a_set_whose_project_has_a_parameter(shop, run):
    spec = {**shop.definition()["spec"], "project": "{{team}}"}
    generators = [{"list": {"elements": [{"name": "a", "team": "default"}]}}]
    applicationset = {"generators": generators, "template": {"metadata": {"name": "{{name}}"}, "spec": spec}}
    result = run("applicationset", **shop.task, name="many", spec=applicationset, check=True)
    assert result["created"] == ["a"] and result["diff"][-1]["after"]["spec"]["project"] == "default"
