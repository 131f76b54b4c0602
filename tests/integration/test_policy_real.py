"""Policies and settings, judged by what the real argocd-server answers. These run only where LAB_ARGOCD names it."""

import base64
import json
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import ProxyHandler, Request, build_opener

import pytest

from lab import manifests, wait_until
from support.clusters import store_secret
from support.definitions import application, definition, project, set_spec
from support.policies import LINES, policy_of
from support.snippets import all_snippets


class Server:
    def __init__(self, argocd):
        self.url, self.admin = argocd.api_server().url, argocd.api_server().login()

    def ask(self, token, method, path, body=None):
        headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with build_opener(ProxyHandler({})).open(
                Request(f"{self.url}/api/v1/{path}", data, headers, method=method), timeout=60
            ) as reply:
                return reply.status, reply.read().decode()
        except HTTPError as error:
            return error.code, error.read().decode()

    def token(self, path):
        def issue():
            status, text = self.ask(self.admin, "POST", f"{path}/token", {})
            return status == 200 and json.loads(text)["token"]

        return wait_until(issue, f"a token of {path}", 60)

    def allows(self, token, *request):
        text = self.ask(token, *request)[1]
        return not any(refusal in text for refusal in ("permission denied", '"items":null', '"no"'))


def create(hub, namespace, *objects):
    for obj in objects:
        hub.create({**obj, "metadata": {"namespace": namespace, **obj["metadata"]}})


def requests_for(url):
    """A request for each question that a line of LINES is about. The last three have no simple one."""
    part = "namespace=shop&resourceName=absent&version=v1"
    fleet = definition("ApplicationSet", "fleet", set_spec("one", project="shop", repo=url))
    return [
        ("GET", "applications/web"),
        ("GET", "applications/web?appNamespace=team"),
        ("POST", "applications/web/sync", {"dryRun": True}),
        ("DELETE", f"applications/web/resource?{part}&kind=Pod"),
        ("POST", f"applications/web/resource/actions?{part}&group=apps&kind=Deployment", "restart"),
        ("GET", "applications/web/logs?podName=absent"),
        ("POST", "applicationsets?dryRun=true", fleet),
        ("GET", "projects/shop"),
        ("GET", "clusters"),
        ("GET", f"repositories/{quote(url, safe='')}"),
        ("GET", "certificates"),
        ("POST", "gpgkeys", {"keyData": "none"}),
        ("GET", "account/ci"),
        ("POST", "account/ci/token", {}),
        ("GET", "account/can-i/exec/create/shop/web"),
        ("GET", "account/can-i/extensions/invoke/metrics"),
        ("GET", f"account/can-i/write-repositories/update/{quote(url, safe='')}"),
    ]


@pytest.mark.parametrize("mode", LINES)
def test_the_server_follows_the_same_lines(run, hub, real_argocd, git, mode):
    namespace, lines = real_argocd.namespace, LINES[mode]
    real_argocd.set_parameters({"application.namespaces": "team"})
    hub.api.apply({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "team"}})
    git.commit(manifests("web"))
    source = {"source": {"repoURL": git.url, "path": "."}}
    create(hub, namespace, project("shop", {"sourceNamespaces": ["team"]}), application("web", "shop", source))
    create(hub, "team", application("web", "shop", source))
    store_secret(hub.api, namespace, "own", {"name": "own", "server": hub.server, "project": "shop", "config": "{}"})
    store_secret(hub.api, namespace, "shop", {"url": git.url}, "repository")
    trusted = {"data": {"127.0.0.1": hub.ca_pem}}
    hub.patch("ConfigMap", "argocd-tls-certs-cm", namespace, trusted)
    accounts = ["ci", "nobody", "reader", *(f"user{number}" for number in range(1, len(lines) + 1))]
    run("extra_config", namespace=namespace, settings={f"accounts.{name}": "apiKey" for name in accounts})
    # Argo CD 3 always does.
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"server.rbac.log.enforce.enable": "true"}})
    server = Server(real_argocd)
    tokens = {name: server.token(f"account/{name}") for name in accounts}

    # Logs are shown only to those who may read the Application.
    readers = {f"user{number}" for number, line in enumerate(lines, 1) if line.startswith("logs")} | {"reader"}
    grants = [f"g, user{number}, role:{number}" for number in range(1, len(lines) + 1)]
    grants += [f"p, {name}, applications, get, shop/web, allow" for name in readers]
    run("user_rbac", namespace=namespace, policy=policy_of(mode, namespace) + "\n".join(grants), match_mode=mode)
    wait_until(lambda: server.allows(tokens["reader"], "GET", "applications/web"), "the policy", 60)

    answers = {name: [server.allows(token, *one) for one in requests_for(git.url)] for name, token in tokens.items()}
    assert not any(answers["nobody"])
    followed = {
        line: answers[f"user{number}"] != answers["reader" if f"user{number}" in readers else "nobody"]
        for number, line in enumerate(lines, 1)
    }
    assert followed == lines


def documented(module):
    tasks = [task for one in all_snippets() if one.source == "docs/guides/grant-access.md" for task in one.documents[0]]
    return next(task[f"gitops.argocd.{module}"] for task in tasks if f"gitops.argocd.{module}" in task)


def test_the_documented_roles_can_sync(run, hub, real_argocd, git):
    namespace = real_argocd.namespace
    git.commit(manifests("web"))
    run("project", **{**documented("project"), "source_repos": [git.url]}, namespace=namespace)
    spec = {
        "source": {"repoURL": git.url, "path": "."},
        "destination": {"name": "in-cluster", "namespace": "shop-web"},
    }
    create(
        hub, namespace, *(application(name, "shop", spec) for name in ("web", "api")), application("other", spec=spec)
    )
    server = Server(real_argocd)

    def sync(token, name):
        return server.ask(token, "POST", f"applications/{name}/sync", {"dryRun": True})[0]

    role = server.token("projects/shop/roles/ci")
    wait_until(lambda: sync(role, "web") == 200, "the role's sync", 20)
    assert sync(role, "other") == 403

    # An account stands in for a member of the group.
    run("account", namespace=namespace, **{**documented("account")["each"][1], "name": "shop-developers"})
    run("user_rbac", namespace=namespace, **documented("user_rbac"))
    developer = server.token("account/shop-developers")
    wait_until(lambda: sync(developer, "api") == 200, "the developer's sync", 20)
    assert sync(developer, "other") == 403


def test_no_denial_takes_back_what_the_default_role_allows(run, hub, real_argocd):
    namespace = real_argocd.namespace
    run("account", namespace=namespace, name="ci", capabilities=["apiKey"])
    policy = {"policy.csv": "p, ci, projects, get, *, deny", "policy.default": "role:readonly"}
    hub.patch("ConfigMap", "argocd-rbac-cm", namespace, {"data": policy})
    server = Server(real_argocd)
    assert server.allows(server.token("account/ci"), "GET", "projects/default")


def test_the_regex_mode_breaks_the_built_in_roles(hub, real_argocd):
    hub.patch("ConfigMap", "argocd-rbac-cm", real_argocd.namespace, {"data": {"policy.matchMode": "regex"}})
    server = Server(real_argocd)
    assert not server.allows(server.admin, "GET", "projects/default")


def test_the_server_reads_the_stored_settings(run, real_argocd):
    settings = {"application.sync.impersonation.enabled": "True", "users.session.duration": "1h30m"}
    run("extra_config", namespace=real_argocd.namespace, settings=settings)
    server = Server(real_argocd)
    claims = json.loads(base64.urlsafe_b64decode(server.admin.split(".")[1] + "=="))
    assert claims["exp"] - claims["iat"] == 5400
    assert json.loads(server.ask(server.admin, "GET", "settings")[1])["impersonationEnabled"]
