import json
import secrets

import pytest
import yaml

from lab import manifests, wait_until
from lab.operator.objects import new
from support import helm
from support.checks import assert_hidden
from support.manifests import workload
from support.webhook import Webhook

MAP, SECRET = "argocd-notifications-cm", "argocd-notifications-secret"
TOKEN = "hush-hook-value"
BODY = '{\n  "app": "{{.app.metadata.name}}",\n  "hub": "{{.context.hub}}"\n}\n'
HOOK = {"url": "http://127.0.0.1:9/hook", "headers": [{"name": "Authorization", "value": "Bearer $hook-token"}]}
OPTIONS = {
    "secrets": {"hook-token": TOKEN},
    "services": {"webhook.ci": HOOK},
    "templates": {"synced": {"webhook": {"ci": {"method": "POST", "body": BODY}}}},
    "triggers": {"on-synced": [{"when": "app.status.sync.status == 'Synced'", "send": ["synced"]}]},
    "subscriptions": [{"recipients": ["ci"], "triggers": ["on-synced"]}],
    "template_context": {"hub": "lab: #1"},
}
PARSED = {
    "service.webhook.ci": HOOK,
    "template.synced": OPTIONS["templates"]["synced"],
    "trigger.on-synced": OPTIONS["triggers"]["on-synced"],
    "subscriptions": OPTIONS["subscriptions"],
    "context": OPTIONS["template_context"],
}


def parsed(cluster, namespace):
    data = cluster.get("ConfigMap", MAP, namespace).get("data") or {}
    return {key: yaml.safe_load(text) for key, text in data.items()}


def add_workload(hub, namespace, component, *args, version="v3.5.1"):
    obj = workload("Deployment", f"cd-argocd-{component}", f"registry.example.com/argocd:{version}")
    obj["metadata"]["labels"]["app.kubernetes.io/component"] = component
    obj["spec"]["template"]["spec"]["containers"][0]["args"] = list(args)
    hub.create({**obj, "metadata": {**obj["metadata"], "namespace": namespace}})


@pytest.fixture
def task(hub, namespace):
    add_workload(hub, namespace, "notifications-controller")
    return {"namespace": namespace}


def test_entries_come_and_go_beside_those_of_others(run, hub, namespace, task):
    hub.create(new("v1/ConfigMap", MAP, namespace, data={"template.theirs": "message: hi", "context": "a: b"}))
    result = run.converges(hub, "notifications", **OPTIONS, **task)
    assert result["changed_keys"] == sorted(PARSED)
    assert "warnings" not in result
    assert_hidden(result, TOKEN)
    theirs = {"template.theirs": {"message": "hi"}, "context": {"a": "b"}}
    assert parsed(hub, namespace) == {**PARSED, **theirs, "context": {"a": "b", "hub": "lab: #1"}}
    assert hub.secret(SECRET, namespace) == {"hook-token": TOKEN}

    assert_hidden(run.converges(hub, "notifications", **OPTIONS, **task, state="absent"), TOKEN)
    assert parsed(hub, namespace) == theirs
    assert hub.secret(SECRET, namespace) == {}
    run.converges(hub, "notifications", templates={"theirs": None}, template_context={"a": None}, **task)
    assert parsed(hub, namespace) == {}


def test_what_would_not_work_is_refused_before_any_write(run, hub, namespace, task):
    run("notifications", **OPTIONS, **task)
    refused = [
        ({"triggers": {"a": [{"when": "true", "send": ["sinced"]}]}}, "Did you mean 'synced'"),
        ({"subscriptions": [{"recipients": ["ci"], "triggers": ["on-sync"]}]}, "the trigger 'on-sync'"),
        ({"subscriptions": [{"recipients": ["webhook:ci"], "triggers": ["on-synced"]}]}, "the service 'webhook'"),
        ({"subscriptions": [{"recipients": ["ci"]}]}, "'default_triggers'"),
        ({"default_triggers": ["nothing"]}, "the trigger 'nothing'"),
        ({"services": {"slack": {"token": "$slack-token"}}}, "the secret 'slack-token'"),
        ({"services": {"slack": {"token": "$a.b"}}, "secrets": {"a.b": "hush-dotted"}}, "ends at a dot"),
        ({"services": {"email": {"password": "hush$second-half"}}}, "'$' inside a value"),
        ({"templates": {"a": {"message": "{{ .secrets.key }}"}}}, "the secret 'key'"),
        ({"services": {"ci2": {"url": "http://127.0.0.1:9"}}}, "TYPE.NAME"),
        ({"services": {"slack.ci": {"token": "$hook-token"}}}, "have one name"),
        ({"templates": {"a": {"mesage": "hi"}}}, "Did you mean 'message'"),
        ({"templates": {"synced": None}}, "'trigger.on-synced' refers to it"),
        ({"triggers": {"on-synced": None}}, "'subscriptions' refers to it"),
        ({"services": {"webhook.ci": None}}, "'subscriptions' refers to it"),
        ({"secrets": {"hook-token": None}}, "'service.webhook.ci' refers to it"),
    ]
    with hub.audit() as log:
        for options, expected in refused:
            assert_hidden(run.fails("notifications", expected, **options, **task), TOKEN, "second-half")
    assert log.writes == []

    annotations = {"notifications.argoproj.io/subscribe.on-synced.ci": ""}
    hub.patch("AppProject", "default", namespace, {"metadata": {"annotations": annotations}})
    run.fails("notifications", f"AppProject {namespace}/default refers to it", **OPTIONS, **task, state="absent")
    assert parsed(hub, namespace) == PARSED


def test_stored_entries_cost_no_write_whatever_their_spelling_and_flaws(run, hub, namespace, task):
    data = {
        "service.slack": "# ours\ntoken:   $missing\nicon:\n",
        "template.a": '{"message": "{{.app.metadata.name}}", "colour": "red"}',
        "trigger.a": "- send:\n    - gone\n  when: >-\n    true\n",
        "subscriptions": "- recipients: ['slack:x']\n  triggers: [a]\n  selector: ''",
    }
    hub.create(new("v1/ConfigMap", MAP, namespace, data=data))
    options = {
        "services": {"slack": {"token": "$missing"}},
        "templates": {"template.a": data["template.a"]},
        "triggers": {"a": [{"when": "true", "send": ["gone"]}]},
        "subscriptions": [{"triggers": ["a"], "recipients": ["slack:x"]}],
    }
    with hub.audit() as log:
        result = run("notifications", **options, **task)
    assert (result["changed"], log.writes) == (False, [])
    assert [word in " ".join(result["warnings"]) for word in ("'missing'", "'gone'", "'colour'")] == [True] * 3
    assert run("notifications", templates={"b": {"message": "b"}}, **task)["changed_keys"] == ["template.b"]


def test_a_secret_inside_a_service_is_not_shown(run, hub, namespace, task):
    results = [
        run("notifications", services={"teams": {"recipientUrls": {"ops": f"https://example.com/hush{n}"}}}, **task)
        for n in ("one", "two")
    ]
    assert "Put it in 'secrets'" in results[0]["warnings"][0]
    assert_hidden([*results, run("notifications", services={"teams": None}, **task)], "hushone", "hushtwo")


def test_a_token_in_a_webhooks_path_is_not_shown(run, task):
    template = {"webhook": {"ci": {"method": "POST", "path": f"/job/shop/build?token={TOKEN}"}}}
    result = run("notifications", services={"webhook.ci": {"url": HOOK["url"]}}, templates={"build": template}, **task)
    assert_hidden(result, TOKEN)
    assert "/job/shop/build" in json.dumps(result)


def test_the_controller_decides_what_can_be_sent(run, hub, namespace):
    task = {"namespace": namespace, "templates": {"a": {"message": "a"}}}
    assert "No notifications controller" in run("notifications", **task)["warnings"][0]
    add_workload(hub, namespace, "server")
    assert "No notifications controller" in run("notifications", **task)["warnings"][0]
    run.fails("notifications", "No notifications controller", namespace=namespace, **OPTIONS)
    assert hub.get("Secret", SECRET, namespace) is None
    assert "warnings" not in run.converges(hub, "notifications", **task, state="absent")

    add_workload(hub, namespace, "notifications-controller", "--secret-name=own", version="v2.14.21")
    run.fails("notifications", "2.14.21 lacks", namespace=namespace, services={"nats": {"url": "nats://a"}})
    hub.patch("Deployment", "cd-argocd-notifications-controller", namespace, {"spec": {"replicas": 0}})
    assert "no replicas" in run("notifications", namespace=namespace, **OPTIONS)["warnings"][0]
    assert hub.secret("own", namespace) == {"hook-token": TOKEN}


def test_a_helm_upgrade_loses_nothing(run, hub):
    namespace = f"chart-{secrets.token_hex(4)}"
    helm.install(hub, namespace)
    with hub.audit() as log:
        run.fails("notifications", "Helm release", "'context'", namespace=namespace, **OPTIONS)
    assert log.writes == []
    options = {**OPTIONS, "template_context": None, "namespace": namespace}
    assert "warnings" not in run.converges(hub, "notifications", **options)
    helm.install(hub, namespace)
    assert not run("notifications", **options)["changed"]


def test_notifications_last_under_an_operator(operated, operate):
    cluster, namespace = operated.cluster, operated.namespace
    with cluster.audit() as log:
        operate.fails("notifications", "Did you mean 'on-deployed'", default_triggers=["on-deploied"])
        assert not operate("notifications", **OPTIONS, state="absent")["changed"]
    assert log.writes == []

    result = operate.converges(cluster, "notifications", **OPTIONS, default_triggers=["on-deployed"])
    assert "warnings" not in result
    assert operated.resource()["spec"]["notifications"]["enabled"]
    assert cluster.get("Deployment", "example-notifications-controller", namespace)["status"]["availableReplicas"]
    operated.settle()
    assert parsed(cluster, namespace).items() >= {**PARSED, "defaultTriggers": ["on-deployed"]}.items()
    assert cluster.secret(SECRET, namespace) == {"hook-token": TOKEN}

    # Beside a context, the operator would leave these in the ConfigMap.
    operate.converges(cluster, "notifications", subscriptions=[], triggers={"on-created": None})
    operated.settle()
    assert not {"subscriptions", "trigger.on-created"} & parsed(cluster, namespace).keys()
    operate.converges(cluster, "notifications", **OPTIONS, state="absent")
    assert not PARSED.keys() & parsed(cluster, namespace).keys()
    assert "template.app-deployed" in parsed(cluster, namespace)


@pytest.fixture
def webhook():
    with Webhook() as server:
        yield server.url, server.received


def test_a_notification_arrives(real_argocd, run, git, webhook):
    url, received = webhook
    namespace = real_argocd.namespace
    real_argocd.start_notifications()
    run("notifications", namespace=namespace, **{**OPTIONS, "services": {"webhook.ci": {**HOOK, "url": url}}})
    git.commit(manifests("web"))
    source = {"repoURL": git.url, "path": "web", "targetRevision": "main"}
    spec = {
        "project": "default",
        "source": source,
        "destination": {"name": "in-cluster", "namespace": "notified"},
        "syncPolicy": {"automated": {}, "syncOptions": ["CreateNamespace=true"]},
    }
    real_argocd.hub.create(new("argoproj.io/v1alpha1/Application", "web", namespace, spec=spec))
    wait_until(lambda: received, "the notification")
    assert received[0] == ("/hook", f"Bearer {TOKEN}", {"app": "web", "hub": "lab: #1"})


def test_go_templates_pass_through_site_when_marked(play, hub, namespace, task):
    variables = f"""
        argocd_namespace: {namespace}
        argocd_notifications:
          templates:
            a:
              message: !unsafe "{{{{.app.metadata.name}}}} is {{{{ .app.status.sync.status | lower }}}}"
              webhook: {{ci: {{body: !unsafe '{{"app": "{{{{.app.metadata.name}}}}"}}'}}}}
        """
    play([{"import_role": {"name": "gitops.argocd.configure"}}], variables=variables)
    assert parsed(hub, namespace)["template.a"] == {
        "message": "{{.app.metadata.name}} is {{ .app.status.sync.status | lower }}",
        "webhook": {"ci": {"body": '{"app": "{{.app.metadata.name}}"}'}},
    }


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"services": {"webhook.a.b": {}}}, "at most one dot"),
        ({"services": {"webhook.a": {"headers": {"A": "b"}}}}, "'headers' must be a list"),
        ({"services": {"email": {"port": "587"}}}, "whole number"),
        ({"templates": {"a b": {}}}, "no valid name"),
        ({"templates": {"a": "hello"}}, "must be a map"),
        ({"templates": {"a": ""}}, "is empty"),
        ({"templates": {"a": {"slack": {"attachments": [{}]}}}}, "'attachments' must be text"),
        ({"templates": {"a": {"message": "{{.app.metadata.name}"}}}, "not closed"),
        ({"templates": {"a": {"message": "{{if .app}}yes"}}}, "one 'end'"),
        ({"templates": {"a": {"message": "{{ argocd_url }}/{{.app}}"}}}, "'template_context'"),
        ({"triggers": {"a": {"when": "true"}}}, "must be a list"),
        ({"triggers": {"a": [{"when": "app.kind = 'a'"}]}}, "'=='"),
        ({"triggers": {"a": [{"when": "app.kind in ['a'"}]}}, "not closed"),
        ({"subscriptions": [{"recipients": [{"slack": "ops"}]}]}, "must be text"),
        ({"subscriptions": [{"selector": "a b c"}]}, "not a label selector"),
        ({"template_context": {"a": ["b"]}}, "must be text"),
        ({"secrets": {"a": ""}}, "not empty"),
        ({"secrets": {"a": "{{ vault_token }}"}}, "not filled in"),
    ],
)
def test_a_bad_value_fails_before_any_request(offline, options, expected):
    offline.fails("notifications", expected, **options)
