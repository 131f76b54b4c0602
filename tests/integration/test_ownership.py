"""What argocd_owner notes and argocd_exclusive removes, with the modules called as the playbook site calls them."""

import json
import secrets
from functools import partial
from pathlib import Path

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._features.ownership.amendments import amend, as_items
from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import LISTS, MAPS, MAPS_OR_LISTS

from lab.pki import Authority
from lab.reader import decoded
from support import helm
from support.calls import Runner
from support.clusters import secrets_of, store_secret
from support.keys import ssh_key

MODULES = {name.removeprefix("argocd_"): module for name, module in {**MAPS, **LISTS, **MAPS_OR_LISTS}.items()}
OWNER = "gitops.argocd/owner"
INVENTORY = "gitops-argocd-owner-platform"
GPG_KEY = (Path(__file__).parents[1] / "data/one.asc").read_text()
RULES = [{"apiGroups": [""], "resources": ["configmaps"], "verbs": ["get"]}]


class Site:
    def __init__(self, run, namespace):
        self.run, self.namespace = run, namespace

    def step(self, step, variables, **options):
        lists = {name: as_items(value) for name, value in variables.items()}
        options = {"owner": "platform", "exclusive": True, "namespace": self.namespace, **options}
        return self.run("ownership", step=step, variables=lists, **options)

    def write(self, variables, claimed):
        for name, value in variables.items():
            place = {} if name == "subscription_env" else {"namespace": self.namespace}
            self.run(MODULES[name], each=amend(value, name, claimed["amendments"]), **place)

    def __call__(self, variables, **options):
        claimed = self.step("claim", variables, **options)
        self.write(variables, claimed)
        if claimed["changed"]:
            self.step("settle", variables, **options)
        return claimed

    def settles(self, cluster, variables, **options):
        claimed = self(variables, **options)
        with cluster.audit() as log:
            assert not self(variables, **options)["changed"]
        assert log.writes == []
        return claimed


@pytest.fixture
def site(run, namespace):
    return Site(run, namespace)


@pytest.fixture
def data(hub, namespace):
    return lambda name="argocd-cm": (hub.get("ConfigMap", name, namespace) or {}).get("data") or {}


def application(name, **options):
    source = {"repo": "https://git.example.com/apps.git", "path": name}
    return {"name": name, **source, "dest_name": "in-cluster", "dest_namespace": "default", **options}


def cluster(name, **options):
    return {"name": name, "server": f"https://{name}.example.com", "credentials": {"bearer_token": "t0ken"}, **options}


def settings(**keys):
    return {"extra_config": {"settings": {f"help.{key}": value for key, value in keys.items()}}}


def names(objects):
    return sorted(obj["metadata"]["name"] for obj in objects)


def test_keys_of_every_kind_go_and_others_stay(site, hub, namespace, data):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"ui.cssurl": "/by-hand.css", "accounts.anna": "login"}})
    old, new, pem = ssh_key()[1], ssh_key()[1], Authority("git").pem
    kept = {
        "extra_config": {"settings": {"help.chatText": "Ask"}},
        "cmd_params": {"params": {"server.insecure": True}},
        "notifications": {"templates": {"kept": {"message": "kept"}}},
        "user_rbac": {"policy": "p, role:ci, applications, get, */*, allow\n"},
        "accounts": [{"name": "admin"}],
        "trust": {"ssh_known_hosts": f"new.example.com {new}"},
    }
    notifications = {
        "services": {"service.slack": {"token": "$slack-token"}},
        "templates": {"kept": {"message": "kept"}, "done": {"message": "done"}},
        "triggers": {"on-done": [{"when": "true", "send": ["done"]}]},
        "subscriptions": [{"recipients": ["slack:ops"], "triggers": ["on-done"]}],
        "default_triggers": ["on-done"],
        "template_context": {"region": "east"},
        "secrets": {"slack-token": "marked-slack-token"},
    }
    rbac = {"admin_groups": ["ops"], "default_policy": "role:readonly", "scopes": ["email"]}
    full = {
        "extra_config": {
            "settings": {"help.chatText": "Ask", "help.chatUrl": "https://chat.example.com"},
            "sso_secrets": {"clientSecret": "marked-client-secret"},
        },
        "cmd_params": {"params": {"server.insecure": True, "server.log.level": "debug"}},
        "notifications": notifications,
        "user_rbac": {**kept["user_rbac"], **rbac},
        "accounts": [{"name": "admin", "enabled": False}, {"name": "ci", "account_password": "marked-password"}],
        "trust": {
            "ssh_known_hosts": [f"new.example.com {new}", f"old.example.com {old}", f"github.com {old}"],
            "tls_certs": {"git.example.com": pem},
            "gpg_keys": GPG_KEY,
        },
    }
    assert site.settles(hub, full)["removed"] == []
    assert "marked" not in json.dumps(data(INVENTORY))

    claimed = site.settles(hub, kept)
    assert claimed["counted"] == ["account ci"]
    assert not claimed.get("warnings")
    others = {"ui.cssurl": "/by-hand.css", "accounts.anna": "login", "admin.enabled": "false"}
    assert data() == {**others, "help.chatText": "Ask"}
    assert [key for key in decoded(hub.get("Secret", "argocd-secret", namespace)) if "accounts.ci" in key] == []
    assert data("argocd-cmd-params-cm") == {"server.insecure": "true"}
    assert list(data("argocd-notifications-cm")) == ["template.kept"]
    for name in ("argocd-sso", "argocd-notifications-secret"):
        assert not hub.get("Secret", name, namespace).get("data")
    defaults = {"policy.default": "", "scopes": "[groups]"}
    assert data("argocd-rbac-cm") == {"policy.csv": kept["user_rbac"]["policy"], **defaults}
    hosts = data("argocd-ssh-known-hosts-cm")["ssh_known_hosts"].splitlines()
    assert hosts == [f"new.example.com {new}", f"github.com {old}"]
    assert data("argocd-tls-certs-cm") == data("argocd-gpg-keys-cm") == {}


def test_the_policy_goes_and_the_admin_groups_stay(site, hub, data):
    site({"user_rbac": {"policy": "p, role:ci, applications, get, team/web, allow", "match_mode": "regex"}})
    site.settles(hub, {"user_rbac": {"admin_groups": ["ops"]}})
    stored = data("argocd-rbac-cm")
    assert stored["policy.matchMode"] == "glob"
    assert [line for line in stored["policy.csv"].splitlines() if not line.startswith("#")] == ["g, ops, role:admin"]


def test_objects_and_labels_go(site, run, hub, namespace):
    store_secret(
        hub, namespace, "by-hand", {"url": "https://git.example.com/a", "password": "p", "username": "u"}, "repository"
    )
    run("application", namespace=namespace, **application("by-hand"))
    urls = [f"https://git.example.com/{name}" for name in ("a.git", "b.git", "c/")]
    site.settles(
        hub,
        {
            "repositories": [
                {"url": urls[0], "labels": {"team": "a", "tier": "1"}},
                {"url": urls[1], "project": "shop"},
                {"url": urls[2], "template": True},
            ],
            "clusters": [cluster("pre", labels={"env": "pre", "gpu": "yes"}, annotations={"a": "b"}), cluster("old")],
            "projects": [{"name": name} for name in ("default", "shop", "old")],
            "applications": [application("web", labels={"tier": "1"}, strategy="merge"), application("old")],
        },
    )
    # A task without an owner, as in the playbook `applications`.
    assert not run("application", namespace=namespace, **application("old"))["changed"]

    claimed = site.settles(
        hub,
        {
            "repositories": [{"url": urls[0].removesuffix(".git"), "labels": {"team": "a"}}],
            "clusters": [{"name": "renamed", "server": "https://pre.example.com", "labels": {"env": "pre"}}],
            "projects": [{"name": "shop"}],
            "applications": [application("web", strategy="merge")],
        },
    )
    assert len(claimed["counted"]) == 5
    assert names(hub.list("Application", namespace)) == ["by-hand", "web"]
    assert "tier" not in hub.get("Application", "web", namespace)["metadata"]["labels"]
    assert names(hub.list("AppProject", namespace)) == ["default", "shop"]
    assert secrets_of(hub, namespace, "repo-creds") == []
    (repository,), (pre,) = secrets_of(hub, namespace, "repository"), secrets_of(hub, namespace)
    assert decoded(repository)["password"] == "p"
    assert repository["metadata"]["labels"].keys() & {"team", "tier", OWNER} == {"team", OWNER}
    assert pre["metadata"]["labels"].keys() & {"env", "gpu", OWNER} == {"env", OWNER}
    assert "a" not in pre["metadata"]["annotations"]


def test_grants_and_their_parts_go(site, hub, namespace):
    def bindings():
        return [name for name in names(hub.list("ClusterRoleBinding")) if f":{namespace}:" in name]

    site.settles(hub, {"controller_rbac": [{"rules": RULES, "cluster_admin": True}, {"name": "old", "rules": RULES}]})
    assert len(bindings()) == 3
    assert site.settles(hub, {"controller_rbac": {"rules": RULES}})["counted"] == ["grant old"]
    assert bindings() == [f"gitops.argocd:{namespace}:default"]


@pytest.mark.parametrize("emptied", [{}, {"extra_config": {"settings": {}}, "accounts": [], "applications": []}])
def test_an_empty_variable_removes_nothing(site, hub, namespace, data, emptied):
    site({**settings(chatText="Ask"), "accounts": [{"name": "ci"}], "applications": [application("web")]})
    claimed = site.step("claim", emptied)
    assert (claimed["changed"], claimed["removed"]) == (False, [])
    for variable, kept in (("extra_config", "help.chatText"), ("accounts", "account ci"), ("applications", "web")):
        assert any(f"argocd_{variable} is undefined" in text and kept in text for text in claimed["warnings"])

    absent = {"state": "absent"}
    last = {
        **settings(chatText=None),
        "accounts": [{"name": "ci", **absent}],
        "applications": [{"name": "web", **absent}],
    }
    site.settles(hub, last)
    assert (data(), hub.list("Application", namespace)) == ({}, [])
    assert not site.settles(hub, emptied).get("warnings")


def test_an_empty_option_removes_nothing(site):
    full = {"clusters": [cluster("pre", labels={"env": "pre"})], "user_rbac": {"policy": "", "admin_groups": ["ops"]}}
    site(full)
    claimed = site({"clusters": [cluster("pre", labels={})], "user_rbac": {"policy": "", "admin_groups": None}})
    assert (claimed["removed"], len(claimed["warnings"])) == ([], 2)


def test_what_others_have_taken_over_stays(site, run, hub, namespace, data):
    applications = [application(name) for name in ("kept", "anew", "adopted", "generated")]
    site({**settings(chatText="Ask", chatUrl="https://a.example.com", download="x"), "applications": applications})
    site(settings(download="x"), owner="Team_B")
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"help.chatUrl": "https://b.example.com"}})
    hub.delete("Application", "anew", namespace)
    run("application", namespace=namespace, **application("anew"))
    taking = {"applications": [application("adopted")]}
    run.fails("ownership", "adopted (platform)", "argocd_adopt", namespace=namespace, owner="b", variables=taking)
    site(taking, owner="b", adopt=True)
    controller = {"apiVersion": "v1", "kind": "ConfigMap", "name": "argocd-cm"}
    controller["uid"] = hub.get("ConfigMap", "argocd-cm", namespace)["metadata"]["uid"]
    hub.patch("Application", "generated", namespace, {"metadata": {"ownerReferences": [controller]}})

    claimed = site.settles(hub, {**settings(chatText="Ask"), "applications": applications[:1]})
    assert claimed["removed"] == []
    assert [any(name in text for text in claimed["warnings"]) for name in ("help.chatUrl", "generated")] == [True] * 2
    assert len(hub.list("Application", namespace)) == 4
    # The last of its owners takes a shared key along.
    site(settings(chatText="Ask"), owner="Team_B")
    assert sorted(data()) == ["help.chatText", "help.chatUrl"]


def test_a_copy_with_the_owners_labels_stays(site, hub, namespace):
    file = {
        "repositories": [{"url": "https://git.example.com/a.git"}],
        "clusters": [cluster("pre")],
        "applications": [application("web")],
    }
    site(file)
    for original, data in (
        (hub.get("Application", "web", namespace), {}),
        (*secrets_of(hub, namespace, "repository"), {"url": "https://git.example.com/b.git"}),
        (*secrets_of(hub, namespace), {"name": "pro", "server": "https://pro.example.com"}),
    ):
        metadata = {"name": f"{original['metadata']['name']}-copy", "labels": original["metadata"]["labels"]}
        hub.create(
            {**original, "metadata": {**metadata, "namespace": namespace}} | ({"stringData": data} if data else {})
        )

    assert site(file)["removed"] == []


def test_what_git_deploys_now_stays(site, run, hub, namespace, data):
    site({**settings(chatText="Ask", chatUrl="https://a.example.com", download="x"), "projects": [{"name": "shop"}]})
    # The marks stay on the hub, where a real controller would claim them for another test's root.
    run("application", namespace=namespace, **application("parent"))
    deployed = [("", "ConfigMap", "argocd-cm"), ("argoproj.io", "AppProject", "shop")]
    resources = [{"group": group, "kind": kind, "name": name, "namespace": namespace} for group, kind, name in deployed]
    hub.patch("Application", "parent", namespace, {"status": {"resources": resources}})
    for group, kind, name in deployed:
        mark = {"argocd.argoproj.io/tracking-id": f"parent:{group}/{kind}:{namespace}/{name}"}
        manifest = {"metadata": {"annotations": mark}, "data": {"help.chatUrl": "https://a.example.com"}}
        applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(manifest)}
        hub.patch(kind, name, namespace, {"metadata": {"annotations": {**mark, **applied}}})

    claimed = site.settles(hub, {**settings(chatText="Ask"), "projects": [{"name": "other"}]})
    assert claimed["removed"] == ["extra_config.settings 'help.download'"]
    assert hub.get("AppProject", "shop", namespace) and "help.chatUrl" in data()


@pytest.mark.full
def test_what_a_helm_release_renders_now_stays(run, hub):
    namespace = f"helm-{secrets.token_hex(4)}"
    helm.install(hub, namespace, values={"configs": {"cm": {"help.chatUrl": "https://a.example.com"}}})
    site, install = Site(run, namespace), {"install": [{"method": "helm"}]}
    site(settings(chatText="Ask", chatUrl="https://a.example.com", download="x"))
    options = {"namespace": namespace, "owner": "platform", "exclusive": True, "variables": install}
    run.fails("ownership", "the Helm release would lose", "help.chatUrl", **options)

    claimed = site.settles(hub, settings(chatText="Ask"))
    assert (claimed["removed"], claimed.get("warnings")) == (["extra_config.settings 'help.download'"], None)
    assert "help.chatUrl" in hub.get("ConfigMap", "argocd-cm", namespace)["data"]

    # The write after this claim is refused, so the user sets the chart's value and drops the line.
    site.step("claim", settings(chatText="Ask", chatUrl="https://b.example.com"))
    helm.install(hub, namespace, values={"configs": {"cm": {"help.chatUrl": "https://b.example.com"}}})
    assert site.step("check", settings(chatText="Ask") | {"install": {"method": "helm"}})["withdrawn"] == []


@pytest.mark.full
def test_a_thousand_applications_cost_a_few_requests(site, hub):
    applications = [application(f"app-{number}") for number in range(1000)]
    site({"applications": applications})
    with hub.audit() as log:
        claimed = site.step("claim", {"applications": applications[2:]})
    assert len(claimed["removed"]) == 2
    assert len(log.requests) < 15


def test_instances_and_tasks_of_one_name_stay_apart(site, run, hub, namespace, other_hub):
    Site(run, other_hub)({**settings(chatUrl="https://a.example.com"), "applications": [application("far")]})
    manifest = {"apiVersion": "argoproj.io/v1alpha1", "kind": "AppProject", "metadata": {"name": "applied"}, "spec": {}}
    run("apply", namespace=namespace, owner="platform", definitions=[manifest])
    file = {**settings(chatText="Ask"), "applications": [application("web")], "projects": [{"name": "shop"}]}
    assert site(file)["removed"] == []
    stray = {"projects": [{"name": "shop", "namespace": other_hub}]}
    run.fails("ownership", "for one instance", namespace=namespace, owner="platform", variables=stray)


def test_a_run_that_is_cut_short_loses_no_debt(site, hub, namespace, data):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"help.download": "by hand"}})
    kept = {**settings(chatText="Ask"), "accounts": [{"name": "admin"}], "applications": [application("web")]}
    site({**kept, **settings(chatText="Ask", chatUrl="https://a.example.com")})

    written = {
        **settings(chatText="Ask", chatUrl="https://b.example.com"),
        "accounts": [{"name": "ci"}],
        "applications": [application("web"), application("new")],
    }
    # It ends after these writes, and before the one of help.download.
    planned = {**written, **settings(chatText="Ask", chatUrl="https://b.example.com", download="ours")}
    site.write(written, site.step("claim", planned))
    # The next one ends before its first removal.
    assert len(site.step("claim", kept)["removed"]) == 3

    site.settles(hub, kept)
    assert data() == {"help.chatText": "Ask", "help.download": "by hand"}
    assert names(hub.list("Application", namespace)) == ["web"]


def test_without_exclusive_the_debt_waits(site, hub, data):
    site(settings(chatText="Ask", chatUrl="https://a.example.com"), exclusive=False)
    assert site.settles(hub, settings(chatText="Ask"), exclusive=False)["removed"] == []
    site(settings(chatText="Ask"))
    assert data() == {"help.chatText": "Ask"}


def test_a_key_that_moves_to_another_variable_stays(site, hub, data):
    site({**settings(chatText="Ask"), "accounts": [{"name": "ci"}]})
    moved = {
        "extra_config": {"settings": {"help.chatText": "Ask", "accounts.ci": "login"}},
        "accounts": [{"name": "b"}],
    }
    assert site.settles(hub, moved)["removed"] == []
    assert site.settles(hub, {**settings(chatText="Ask"), "accounts": [{"name": "ci"}, {"name": "b"}]})["removed"] == []
    assert data()["accounts.ci"] == "login"


def test_a_team_needs_rights_on_its_applications_alone(hub, namespace):
    rules = [{"apiGroups": ["argoproj.io"], "resources": ["applications"], "verbs": ["*"]}]
    login = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(rules, namespace)}
    site = Site(partial(Runner({}), **login), namespace)
    site({"applications": [application("web"), application("old")]})
    site.settles(hub, {"applications": [application("web")]})
    assert names(hub.list("Application", namespace)) == ["web"]


def test_a_backup_holds_the_inventory(site, run, namespace, tmp_path):
    site(settings(chatText="Ask"))
    run("backup", namespace=namespace, dest=str(tmp_path / "backup.yaml"), plaintext=True)
    assert INVENTORY in (tmp_path / "backup.yaml").read_text()


def test_an_unreadable_inventory_stops_the_run(site, run, hub, namespace):
    site(settings(chatText="Ask"))
    for change, message in (({"keys": "[]"}, "is damaged"), ({"version": "2"}, "Upgrade gitops.argocd")):
        hub.patch("ConfigMap", INVENTORY, namespace, {"data": change})
        run.fails("ownership", INVENTORY, message, namespace=namespace, owner="platform")
    hub.delete("ConfigMap", INVENTORY, namespace)


@pytest.mark.full
def test_under_an_operator(operate, operated):
    cluster, site = operated.cluster, Site(operate, operated.namespace)
    kept = {
        "subscription_env": {"env": {"KEPT": "1"}},
        **settings(chatText="Ask"),
        "cmd_params": {"params": {"server.log.level": "debug"}},
        "user_rbac": {"policy": "g, dev, role:readonly\n"},
        "accounts": [{"name": "admin"}],
        "controller_rbac": {"rules": RULES},
    }
    full = {
        "subscription_env": {"env": {"KEPT": "1", "OLD": "1"}, "cluster_config_namespaces": ["elsewhere"]},
        **settings(chatText="Ask", download="x"),
        "cmd_params": {"params": {"server.log.level": "debug", "controller.status.processors": 30}},
        "user_rbac": {**kept["user_rbac"], "admin_groups": ["ops"]},
        "accounts": [{"name": "ci"}],
        "controller_rbac": {
            "rules": RULES,
            "managed_namespaces": [f"{operated.namespace}-a"],
            "create_namespaces": True,
        },
    }
    site(full)
    assert len(site(kept)["removed"]) == 7
    assert not site(kept)["changed"]
    spec = operated.resource()["spec"]
    assert (spec["extraConfig"], spec["rbac"]["policy"]) == ({"help.chatText": "Ask"}, kept["user_rbac"]["policy"])
    assert "30" not in json.dumps(spec.get("controller"))
    (subscription,) = cluster.list("Subscription", operated.olm.global_namespace)
    assert subscription["spec"]["config"]["env"] == [{"name": "KEPT", "value": "1"}]
    labels = cluster.get("Namespace", f"{operated.namespace}-a")["metadata"]["labels"]
    assert "argocd.argoproj.io/managed-by" not in labels
