"""An instance is exported, and `site` with that file sends no write."""

import csv
import json

import pytest
import yaml

from lab import wait_until
from lab.crd_files import upstream_folder
from lab.pki import Authority
from support import helm
from support.calls import ROOT, Player, Runner
from support.checks import assert_hidden
from support.clusters import LOCAL, new_namespace, store_secret
from support.keys import ssh_key
from support.snippets import Loader

REPO = "https://git.example.com/shop.git"
SPEC = {
    "project": "default",
    "source": {"repoURL": REPO, "path": "shop", "targetRevision": "1.10"},
    "destination": {"name": "in-cluster", "namespace": "shop"},
}
MARK = "marked-s3cret"
HOOK = "https://chat.example.com/hooks/x8d7f6g5h4j3k2l1m0n9b8v7c6"
CA, HOST_KEY = Authority("git").pem, ssh_key()[1]
GPG_KEY = (ROOT / "tests/data/one.asc").read_text()
MODULES = {
    "argocd_instance": "instance",
    "argocd_notifications": "notifications",
    "argocd_user_rbac": "user_rbac",
    "argocd_trust": "trust",
    "argocd_accounts": "account",
    "argocd_repositories": "repository",
    "argocd_clusters": "cluster",
}
MERGED = {
    "argocd_projects": "project",
    "argocd_applications": "application",
    "argocd_applicationsets": "applicationset",
}


class Instance:
    def __init__(self, cluster, namespace, folder):
        self.cluster, self.namespace, self.path = cluster, namespace, folder / "fleet.yml"
        self.options = {"context": cluster.name, "namespace": namespace, "dest": str(self.path)}
        self.run = Runner({"KUBECONFIG": str(cluster.kubeconfig)})
        self.play = Player(folder, {"KUBECONFIG": str(cluster.kubeconfig)})

    def add(self, kind, name, spec, **metadata):
        metadata = {"name": name, "namespace": self.namespace, **metadata}
        return self.cluster.create(
            {"apiVersion": "argoproj.io/v1alpha1", "kind": kind, "metadata": metadata, "spec": spec}
        )

    def configure(self, name, data):
        head = {"name": name, "namespace": self.namespace, "labels": {"app.kubernetes.io/part-of": "argocd"}}
        if self.cluster.get("ConfigMap", name, self.namespace):
            self.cluster.patch("ConfigMap", name, self.namespace, {"data": data})
        else:
            self.cluster.create({"apiVersion": "v1", "kind": "ConfigMap", "metadata": head, "data": data})

    def store(self, name, kind, /, **data):
        store_secret(self.cluster, self.namespace, name, data, kind)

    def export(self, *, site=False):
        """The file's variables, once a run with them has written nothing. `site` is slower than its modules."""
        with self.cluster.audit() as log:
            self.result = self.run("export", **self.options)
            self.text = self.path.read_text()
            fleet = yaml.load(self.text, Loader)
            if site:
                assert self.play.playbook("gitops.argocd.site", "-e", "@fleet.yml").count("changed") == 0
            else:
                self._run_modules(fleet)
        assert log.writes == []
        assert not self.run("export", **self.options)["changed"]
        assert_hidden(self.text + json.dumps(self.result), MARK, HOOK)
        assert "********" not in self.text
        return fleet

    def _run_modules(self, fleet):
        tasks = [("extra_config", {"settings": fleet.get("argocd_extra_config")})]
        tasks += [("cmd_params", {"params": fleet.get("argocd_cmd_params")})]
        for name, module in {**MODULES, **MERGED}.items():
            items = [fleet[name]] if isinstance(fleet.get(name), dict) else fleet.get(name)
            tasks.append((module, {"each": items, **({"strategy": "merge"} if name in MERGED else {})}))
        for module, options in tasks:
            if all(options.values()):
                result = self.run(module, namespace=self.namespace, **fleet["argocd_connection"], **options)
                assert not result["changed"], result["diff"]

    def why(self, subject):
        (note,) = (note for note in self.result["left_out"] if subject in note.split(": ")[1].split(", "))
        return note


@pytest.fixture
def live(hub, namespace, tmp_path):
    return Instance(hub, namespace, tmp_path)


def names(items):
    return [item["name"] for item in items]


def with_helm(**helm):
    return {**SPEC, "source": {**SPEC["source"], "helm": helm}}


def a_set(generator=None):
    template = {"metadata": {"name": "{{ .name }}-shop"}, "spec": SPEC}
    return {"goTemplate": True, "generators": [generator or {"list": {"elements": []}}], "template": template}


def test_the_playbook_exports_all_that_site_then_leaves_alone(live, hub, namespace):
    oidc = "name: Okta\nissuer: https://okta.example.com\nclientID: argo\nclientSecret: $oidc.okta.clientSecret\n"
    settings = {"url": "https://argo.example.com", "exec.enabled": "true", "oidc.config": oidc}
    accounts = {"accounts.ci": "login,apiKey", "accounts.ci.enabled": "false", "admin.enabled": "false"}
    live.configure("argocd-cm", {**settings, **accounts})
    policy = "p, role:dev, applications, get, */*, allow\ng, devs, role:dev"
    live.configure("argocd-rbac-cm", {"policy.csv": policy, "policy.default": "", "scopes": "[groups, email]"})
    team = new_namespace(hub, f"team-{namespace}")
    live.configure("argocd-cmd-params-cm", {"application.namespaces": team, "server.insecure": "true"})
    notifications = {
        "service.webhook.ci": "url: https://ci.example.com\nheaders:\n- {name: Authorization, value: Bearer $ci}\n",
        "template.done": "message: |\n  {{ .app.metadata.name }} is done.\n",
        "trigger.on-done": "- when: 'true'\n  send: [done]\n",
        "subscriptions": "- recipients: [ci]\n  triggers: [on-done]\n",
        "context": "argocdUrl: https://argo.example.com\n",
    }
    live.configure("argocd-notifications-cm", notifications)
    live.configure("argocd-ssh-known-hosts-cm", {"ssh_known_hosts": f"github.com {HOST_KEY}\ngit,mirror {HOST_KEY}"})
    live.configure("argocd-tls-certs-cm", {"git.example.com": CA.strip()})
    live.configure("argocd-gpg-keys-cm", {"1F001DD2A08A1BF9": GPG_KEY})
    live.store("shop", "repository", url=REPO, username="bot", password=MARK, insecure="True", project="")
    live.store("charts", "repository", url="ghcr.io/team/charts", type="helm", name="team", enableOCI="true")
    live.store("team", "repo-creds", url="https://git.example.com", username="bot", password=MARK)
    config = json.dumps({"bearerToken": MARK})
    data = {"name": "pre", "server": "https://pre.example.com/", "namespaces": "a, b", "shard": "0", "config": config}
    store_secret(hub, namespace, "pre", data, labels={"env": "pre"}, annotations={"managed-by": "argocd.argoproj.io"})
    roles = [{"name": "ci", "policies": ["p,proj:shop:ci,applications,sync,shop/*,allow"]}]
    issued = [{**roles[0], "jwtTokens": [{"iat": 1, "id": "a"}]}]
    live.add("AppProject", "shop", {"sourceRepos": [REPO], "destinations": [{"name": "pre"}], "roles": issued})
    values = {"alert": "{{ .Labels.pod }} is down", "since": "2024-01-31", "off": None, "list": "[1]", "{{ a }}": 1}
    spec = {**with_helm(valuesObject=values), "syncPolicy": {"automated": {"prune": True, "allowEmpty": True}}}
    marks = {"labels": {"tier": "1"}, "annotations": {"notified.notifications.argoproj.io": "{}"}}
    live.add("Application", "shop", spec, finalizers=["resources-finalizer.argocd.argoproj.io"], **marks)
    live.add("Application", "shop", SPEC, namespace=team)
    live.add("ApplicationSet", "shops", a_set())

    variables = {"argocd_namespace": namespace, "argocd_export": {"dest": "fleet.yml"}}
    played = live.play.playbook("gitops.argocd.export", "--diff", variables=variables)
    assert "\n+argocd_strategy: merge\n" in played.output
    assert played.count("changed") == 1
    assert "default: as Argo CD makes it" in played.output
    fleet = live.export(site=True)

    assert not live.result["changed"]
    assert live.result["left_out"] == ["argocd_projects: default: as Argo CD makes it."]
    short = {"project": "default", "repo": REPO, "path": "shop", "revision": "1.10"}
    short |= {"dest_name": "in-cluster", "dest_namespace": "shop"}
    automated = {"auto_sync": True, "auto_prune": True, "spec": {"syncPolicy": {"automated": {"allowEmpty": True}}}}
    assert fleet.pop("argocd_trust") == {
        "ssh_known_hosts": [f"git,mirror {HOST_KEY}"],
        "tls_certs": {"git.example.com": CA},
        "gpg_keys": [GPG_KEY],
    }
    assert fleet == {
        "argocd_connection": {"context": hub.name, "host": hub.server},
        "argocd_namespace": namespace,
        "argocd_install": {"method": "existing"},
        "argocd_strategy": "merge",
        "argocd_extra_config": settings,
        "argocd_cmd_params": {"application.namespaces": team, "server.insecure": "true"},
        "argocd_notifications": {
            "services": {"webhook.ci": yaml.safe_load(notifications["service.webhook.ci"])},
            "templates": {"done": {"message": "{{ .app.metadata.name }} is done.\n"}},
            "triggers": {"on-done": [{"when": "true", "send": ["done"]}]},
            "subscriptions": [{"recipients": ["ci"], "triggers": ["on-done"]}],
            "template_context": {"argocdUrl": "https://argo.example.com"},
        },
        "argocd_user_rbac": {"policy": policy, "default_policy": "", "scopes": ["groups", "email"]},
        "argocd_accounts": [
            {"name": "admin", "enabled": False},
            {"name": "ci", "capabilities": ["apiKey", "login"], "enabled": False},
        ],
        "argocd_repositories": [
            {"url": "https://git.example.com", "template": True},
            {"url": "ghcr.io/team/charts", "type": "helm", "name": "team", "enable_oci": True},
            {"url": REPO, "insecure": True},
        ],
        "argocd_clusters": [
            {
                "name": "pre",
                "server": "https://pre.example.com",
                "namespaces": ["a", "b"],
                "shard": 0,
                "labels": {"env": "pre"},
            }
        ],
        "argocd_projects": [
            {"name": "shop", "source_repos": [REPO], "destinations": [{"name": "pre"}], "spec": {"roles": roles}}
        ],
        "argocd_applications": [
            {"name": "shop", **short, "helm": {"valuesObject": values}, **automated}
            | {"cascade": True, "labels": {"tier": "1"}},
            {"name": "shop", "app_namespace": team, **short},
        ],
        "argocd_applicationsets": [{"name": "shops", "spec": a_set()}],
    }


def test_secrets_stay_in_the_cluster(live):
    oidc = f"issuer: https://okta.example.com\nclientID: argo\nclientSecret: {MARK}-oidc\n"
    live.configure("argocd-cm", {"oidc.config": oidc, "url": "https://argo.example.com"})
    live.configure("argocd-cmd-params-cm", {"otlp.headers": f"x-team={MARK}-otlp"})
    services = {
        "service.slack": f"token: {MARK}-slack",
        "service.mattermost.a": f"apiURL: {HOOK.replace('hooks', 'in')}",
        "service.webhook.a": f"url: {HOOK.replace('/hooks/', '?id=')}",
        "template.jenkins": f"webhook: {{a: {{path: '/job/shop/build?token={MARK}-query'}}}}",
        "template.telegram": f"webhook: {{a: {{path: '/bot123:{'x' * 35}/sendMessage'}}}}",
    }
    live.configure("argocd-notifications-cm", services)
    live.store("inline", "repository", url=f"https://bot:{MARK}-url@git.example.com/a.git")
    live.store("proxied", "repository", url=REPO, proxy=f"http://bot:{MARK}-proxy@proxy.example.com", password=MARK)
    values = {"db": {"host": "db", "password": f"{MARK}-db"}, "alerts": {"webhook": HOOK}, "copy": MARK}
    parameters = [{"name": "replicas", "value": "2"}, {"name": "auth.token", "value": f"{MARK}-parameter"}]
    helm = {"valuesObject": values, "values": f"a: 1\napiKey: {MARK}-text\n", "parameters": parameters}
    live.add("Application", "values", with_helm(**helm), annotations={"example.com/api-token": f"{MARK}-note"})
    live.add("Application", "weak", with_helm(valuesObject={"password": "postgres", "again": "postgres"}))
    live.add("Application", "word", with_helm(valuesObject={"host": "postgres"}))
    sources = [with_helm(parameters=parameters)["source"]]
    live.add("Application", "sources", {"project": "default", "destination": SPEC["destination"], "sources": sources})
    live.add("ApplicationSet", "listed", a_set({"list": {"elements": [{"name": "a", "password": f"{MARK}-list"}]}}))

    fleet = live.export()

    assert fleet["argocd_extra_config"] == {"url": "https://argo.example.com"}
    assert fleet["argocd_repositories"] == [{"url": REPO}]
    assert {item["name"]: item.get("helm") for item in fleet["argocd_applications"]} == {
        "values": {"valuesObject": {"db": {"host": "db"}}},
        "weak": None,
        "word": {"valuesObject": {"host": "postgres"}},
    }
    assert fleet.keys().isdisjoint(("argocd_cmd_params", "argocd_notifications", "argocd_applicationsets"))
    for subject in ("oidc.config", "otlp.headers", *services, "inline", "repo_proxy of proxied", "sources", "listed"):
        assert "may hold a secret" in live.why(subject)
    assert "spec.source.helm.valuesObject.db.password" in live.text.partition("\nargocd_applications:")[2]


def test_what_a_module_would_refuse_or_rewrite_is_left_out(live):
    live.configure("argocd-cm", {"exec.enabled": "True", "server.insecure": "true", "accounts.a": "sudo"})
    live.configure("argocd-rbac-cm", {"policy.csv": "p, broken", "policy.team.csv": "", "scopes": "[a,b]"})
    live.configure("argocd-ssh-known-hosts-cm", {"ssh_known_hosts": f"broken\ngit {HOST_KEY}\n"})
    live.configure("argocd-tls-certs-cm", {"git": "none"})
    live.configure("argocd-notifications-cm", {"trigger.a": "{", "other": "a: 1", "defaultTriggers": "[1]"})
    live.store("first", "repository", url=REPO)
    live.store("second", "repository", url=REPO.removesuffix(".git"))
    live.store("switch", "repository", url=f"{REPO}/a", insecure="maybe")
    live.store("nameless", "cluster", server="https://a.example.com")
    live.store("unreadable", "cluster", name="b", server="https://b.example.com", config="{")
    live.store("pattern", "cluster", name="c", server="https://c.example.com", namespaces="team-*")
    live.store("local", "cluster", name="in-cluster", server=LOCAL)
    live.add("AppProject", "twice", {"sourceRepos": [REPO, REPO], "destinations": [{"namespace": "a"}]})
    live.add("Application", "forced", {**SPEC, "syncPolicy": {"syncOptions": ["Force=true"]}})
    live.add("Application", "nowhere", {**SPEC, "destination": {}})

    fleet = live.export()

    assert fleet["argocd_trust"] == {"ssh_known_hosts": [f"git {HOST_KEY}"]}
    assert fleet["argocd_clusters"] == [{"name": "in-cluster", "server": LOCAL}]
    assert fleet["argocd_projects"] == [{"name": "twice", "spec": {"destinations": [{"namespace": "a"}]}}]
    assert names(fleet["argocd_applications"]) == ["forced"]
    reasons = {
        **{"exec.enabled": "another form", "server.insecure": "argocd-cmd-params-cm", "accounts.a": "sudo"},
        **{"policy.csv": "Line 1", "policy.team.csv": "no option", "scopes": "another form", "git": "PEM"},
        **{"trigger.a": "invalid YAML", "other": "no option", "defaultTriggers": "another form"},
        **{"second": "another Secret", "switch": "'insecure'", "nameless": "add a name", "unreadable": "not JSON"},
        **{"pattern": "no patterns", "spec.sourceRepos of twice": "twice", "nowhere": "no destination"},
        "spec.syncPolicy.syncOptions of forced": "ignore",
    }
    for subject, reason in reasons.items():
        assert reason in live.why(subject)


def test_what_others_manage_is_left_out(live, hub, namespace):
    uid = live.add("ApplicationSet", "shops", a_set())["metadata"]["uid"]
    owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "shops", "uid": uid}
    for number in range(12):
        live.add("Application", f"made-{number:02}", SPEC, ownerReferences=[owner])
    for number in range(25):
        live.add("AppProject", f"owned-{number:02}", {}, labels={"gitops.argocd/owner": f"team-{number}"})
    live.add("Application", "leaving", SPEC, finalizers=["example.com/hold"])
    hub.api.delete("Application", "leaving", namespace)
    tracked = {"argocd.argoproj.io/tracking-id": f"parent:argoproj.io/Application:{namespace}/child"}
    live.add("Application", "child", SPEC, annotations=tracked)
    live.add("Application", "copy", SPEC, annotations=tracked)
    live.add("Application", "parent", SPEC)
    applied = {"argocd.argoproj.io/tracking-id": f"parent:/ConfigMap:{namespace}/argocd-cm"}
    manifest = {"metadata": {"annotations": applied}, "data": {"url": "https://argo.example.com"}}
    annotations = {**applied, "kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}
    data = {**manifest["data"], "exec.enabled": "true"}
    hub.patch("ConfigMap", "argocd-cm", namespace, {"metadata": {"annotations": annotations}, "data": data})
    resources = [
        {"group": "argoproj.io", "kind": "Application", "namespace": namespace, "name": "child"},
        {"kind": "ConfigMap", "namespace": namespace, "name": "argocd-cm"},
    ]
    hub.api.patch("Application", "parent", namespace, {"status": {"resources": resources}})

    fleet = live.export()

    assert names(fleet["argocd_applications"]) == ["copy", "parent"]
    assert fleet["argocd_extra_config"] == {"exec.enabled": "true"}
    assert "made-09 and 2 more: made by ApplicationSet shops" in live.why("made-00")
    assert "the owner 'team-0'" in live.why("owned-00")
    assert "# NAME must not be 'team-0', " in live.text
    assert "other reasons" in live.why("owned-24")
    assert "being deleted" in live.why("leaving")
    for subject in ("child", "url"):
        assert f"Application {namespace}/parent" in live.why(subject)


def test_only_an_unedited_export_of_the_same_instance_is_replaced(live, run, hub, argocd):
    predicted = run("export", check=True, **live.options)
    assert not live.path.exists()
    run.converges(hub, "export", **live.options)
    first = live.path.read_text()
    assert (predicted["diff"][0]["before"], predicted["diff"][0]["after"]) == ("", first)

    live.path.chmod(0o640)
    live.add("Application", "shop", SPEC)
    diff = run.converges(hub, "export", **live.options)["diff"][0]
    assert (diff["before"], diff["after"]) == (first, live.path.read_text())
    assert live.path.stat().st_mode & 0o777 == 0o640
    run.fails("export", "another instance", "force: true", **{**live.options, "namespace": argocd.namespace})

    edited = f"{live.path.read_text()}argocd_repositories:\n  - credentials: {{password: {MARK} and more}}\n"
    live.path.write_text(edited)
    run.fails("export", "was edited", "force: true", **live.options)
    assert live.path.read_text() == edited
    assert_hidden(json.dumps(run.converges(hub, "export", force=True, **live.options)), MARK)
    assert [path.name for path in live.path.parent.iterdir()] == ["fleet.yml"]


def test_bad_places_fail(live, run, offline, tmp_path):
    offline.fails("export", "must name a file", dest="fleet/")
    offline.fails("export", "not an ordinary file", dest=str(tmp_path))
    offline.fails("export", "does not exist", dest=str(tmp_path / "missing/fleet.yml"))
    run.fails("export", "has no Argo CD instance", **{**live.options, "namespace": "default"})
    assert not live.path.exists()


def test_a_login_is_not_written_down(live, hub):
    login = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token}
    inline = {"kubeconfig": hub.kubeconfig.read_text(), "context": hub.name}
    by_path = {"kubeconfig": str(hub.kubeconfig), "context": hub.name}
    for given, expected in ((login, {}), (inline, {"context": hub.name}), (by_path, by_path)):
        Runner({})("export", namespace=live.namespace, dest=str(live.path), **given)
        assert yaml.safe_load(live.path.read_text())["argocd_connection"] == {**expected, "host": hub.server}


@pytest.mark.full
def test_the_keys_of_a_helm_release_are_left_out(hub, tmp_path):
    live = Instance(hub, "export-helm", tmp_path)
    helm.install(hub, live.namespace)
    try:
        live.configure("argocd-cm", {"accounts.ci": "apiKey"})
        fleet = live.export(site=True)
    finally:
        helm.helm(hub, live.namespace, "uninstall", "prod", "--no-hooks")
    assert list(fleet)[4:] == ["argocd_accounts"]
    assert fleet["argocd_accounts"] == [{"name": "ci", "capabilities": ["apiKey"]}]
    assert "Helm release export-helm/prod" in live.why("admin.enabled")


@pytest.mark.full
def test_an_operators_instance(operated, operate, tmp_path):
    live, options = Instance(operated.cluster, operated.namespace, tmp_path), {"namespace": operated.namespace}
    operate("instance", spec={"server": {"insecure": True}, "disableAdmin": True}, **options)
    operate("extra_config", settings={"exec.enabled": True, "accounts.ci": "apiKey"}, **options)
    operate("user_rbac", admin_groups=["admins"], **options)
    operate("cmd_params", params={"controller.status.processors": 30}, **options)
    added = {"services": {"slack": {"token": "$slack"}}, "template_context": {"env": "pro"}}
    operate("notifications", secrets={"slack": MARK}, **added, **options)

    fleet = live.export(site=True)

    spec = fleet["argocd_instance"]["spec"]
    assert (spec["server"]["insecure"], spec["disableAdmin"], spec["notifications"]["enabled"]) == (True, True, True)
    assert spec["controller"]["processors"] == {"status": 30}
    assert fleet["argocd_extra_config"] == {"exec.enabled": "true"}
    assert names(fleet["argocd_accounts"]) == ["ci"]
    assert "g, admins, role:admin" in fleet["argocd_user_rbac"]["policy"]
    assert fleet["argocd_notifications"] == added
    assert "argocd_clusters" not in fleet


def corpus_of(shared, *kinds):
    if upstream_folder() is None:
        pytest.skip("needs the upstream CRDs")
    with (shared / "corpus/verdicts.tsv").open() as file:
        rows = [row for row in csv.DictReader(file, delimiter="\t") if row["kind"] in kinds and row["verdict"] == "ok"]
    return [one for row in rows for one in yaml.safe_load_all((shared / "corpus" / row["path"]).read_text()) if one]


@pytest.mark.full
def test_the_corpus_survives(shared, live, hub, namespace):
    if "tagPrefix" not in json.dumps(hub.get("CustomResourceDefinition", "applications.argoproj.io")):
        pytest.skip("needs the CRDs of Argo CD 3.5")
    manifests = corpus_of(shared, "Application", "AppProject", "ApplicationSet")
    for number, manifest in enumerate(manifests):
        metadata = {**manifest["metadata"], "namespace": namespace}
        # Several repositories use the same names.
        if hub.get(manifest["kind"], metadata["name"], namespace):
            metadata["name"] += f"-{number}"
        hub.create({**manifest, "metadata": metadata})

    fleet = live.export(site=True)

    assert sum(len(fleet[name]) for name in MERGED) == len(manifests), live.result["left_out"]


@pytest.mark.full
def test_the_instances_of_the_corpus_survive(shared, community, tmp_path):
    cluster = community.cluster
    for number, manifest in enumerate(corpus_of(shared, "ArgoCD")):
        namespace, name = new_namespace(cluster, f"export-{number}"), manifest["metadata"]["name"]
        (tmp_path / namespace).mkdir()
        cluster.api.create({**manifest, "metadata": {"name": name, "namespace": namespace}})

        def is_available(name=name, namespace=namespace):
            return cluster.get("ArgoCD", name, namespace).get("status", {}).get("phase") == "Available"

        wait_until(is_available, "the instance")
        fleet = Instance(cluster, namespace, tmp_path / namespace).export(site=True)
        assert fleet["argocd_instance"]["spec"]["controller"]["resources"]
        community.remove_instance(namespace)


def test_what_the_real_cli_made(real_argocd, hub, target, git, tmp_path):
    live, cli = Instance(hub, real_argocd.namespace, tmp_path), real_argocd.cli
    git.commit({"shop/a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"})
    git.require_auth("bot", MARK)
    (tmp_path / "ca.pem").write_text(CA)
    (tmp_path / "hosts").write_text(f"git.example.com {HOST_KEY}\n")
    (tmp_path / "set.json").write_text(
        json.dumps(
            {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "metadata": {"name": "shops"}}
            | {"spec": a_set({"list": {"elements": [{"name": "pre"}]}})}
        )
    )
    cli("repo", "add", git.url, "--username=bot", f"--password={MARK}")
    cli("repocreds", "add", "https://git.example.com/", "--username=bot", f"--password={MARK}")
    cli("cluster", "add", target.name, "--yes", "--name=pre", "--label=env=pre")
    cli("cert", "add-tls", "git.example.com", f"--from={tmp_path}/ca.pem")
    cli("cert", "add-ssh", "--batch", f"--from={tmp_path}/hosts")
    cli("proj", "create", "shop", f"--src={git.url}", "--dest=*,*", "--orphaned-resources")
    cli("proj", "role", "create", "shop", "ci")
    cli("proj", "role", "add-policy", "shop", "ci", "--action=sync", "--object=*")
    cli("proj", "role", "create-token", "shop", "ci")
    cli("proj", "windows", "add", "shop", "--kind=deny", "--schedule=0 22 * * *", "--duration=1h", "--applications=x")
    place = (f"--repo={git.url}", "--path=shop", "--dest-name=pre", "--dest-namespace=default", "--project=shop")
    cli("app", "create", "shop", *place, "--sync-policy=auto", "--self-heal", "--directory-recurse", "--set-finalizer")
    cli("appset", "create", f"{tmp_path}/set.json")
    wait_until(lambda: hub.get("Application", "pre-shop", live.namespace), "the generated Application")

    fleet = live.export(site=True)

    counts = {"accounts": 0, "repositories": 2, "clusters": 1, "projects": 1, "applications": 1, "applicationsets": 1}
    assert live.result["counts"] == counts
    assert fleet["argocd_trust"].keys() == {"ssh_known_hosts", "tls_certs"}
    assert len(live.result["left_out"]) == 2
