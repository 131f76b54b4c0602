"""A working call of every module, for the tests of promises that all modules keep.

An entry is a function with the module's name. It takes the fixtures that it needs, and returns a `Call`.
"""

import inspect
import json
from collections.abc import Callable
from dataclasses import dataclass, field

import bcrypt

from lab import Cluster, pki
from support.applications import Shop
from support.calls import ROOT, Runner
from support.clusters import manager_objects, registered, secrets_of, status_with, store_secret
from support.keys import ssh_key
from support.operators import csvs
from support.rolling import roll

# Every secret in a call holds this.
MARK = "marked-s3cret"
REPO = "https://git.example.com/shop.git"
ARGO = "argoproj.io/v1alpha1"
ABSENT = {"state": "absent"}
# It reads variables on the controller and sends no request. The roles call it.
WITHOUT_CALL = {"preflight"}


@dataclass
class Call:
    cluster: Cluster
    options: dict
    # Given the result, reads the effect back with the lab's own client.
    done: Callable[[dict], bool]
    # At least so many writes change a cluster. With none, the call only reads.
    writes: int = 1
    changes: bool = True
    # Options that edit and then remove what the call made, each laid over `options`.
    later: list = field(default_factory=list)
    # Secrets that cannot hold the mark. Asked after the call.
    secrets: Callable[[], list] = list
    # A second cluster that the call writes to.
    target: Cluster | None = None


@dataclass(frozen=True)
class Entry:
    build: Callable[..., Call]
    role: str | None
    variable: str | None

    @property
    def fixtures(self):
        return list(inspect.signature(self.build).parameters)

    @property
    def is_quick(self):
        """Needs no controller or operator, and can share its namespace with the other quick calls."""
        return "namespace" in self.fixtures

    def call(self, request):
        return self.build(*map(request.getfixturevalue, self.fixtures))


CATALOG = {}


def entry(role=None, variable=None):
    def register(build):
        CATALOG[build.__name__] = Entry(build, role, variable)
        return build

    return register


def module_names():
    return {path.stem for path in (ROOT / "plugins/modules").glob("[a-z]*.py")}


def runner_for(cluster):
    return Runner({"KUBECONFIG": str(cluster.kubeconfig), "K8S_AUTH_CONTEXT": cluster.name})


def reading(cluster, options, done):
    return Call(cluster, options, done, writes=0, changes=False)


def login(name):
    return {"username": "bot", "password": f"{MARK}-{name}"}


def helm(name):
    values = {"replicas": 2, "database": {"password": f"{MARK}-{name}"}}
    return {"valuesObject": values, "valueFiles": ["values.yaml"], "parameters": [{"name": "a", "value": "b"}]}


def application_spec(name):
    return {
        "project": "default",
        "sources": [{"repoURL": REPO, "path": name, "targetRevision": "main", "helm": helm(name)}],
        "destination": {"name": "in-cluster", "namespace": "shop"},
        "syncPolicy": {"automated": {"prune": True}, "syncOptions": ["CreateNamespace=true"], "retry": {"limit": 2}},
    }


def manifest(kind, name, spec, **metadata):
    return {"apiVersion": ARGO, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def names(cluster, kind, namespace):
    return {obj["metadata"]["name"] for obj in cluster.list(kind, namespace)}


def setting(cluster, namespace, config_map, key):
    return (cluster.get("ConfigMap", config_map, namespace).get("data") or {}).get(key, "")


def passwords(cluster, namespace):
    found = secrets_of(cluster, namespace, "repository")
    return [cluster.secret(one["metadata"]["name"], namespace).get("password") for one in found]


@entry("install", "argocd_install")
def subscription(olm):
    def done(result):
        return list(csvs(olm.cluster).values()) == ["Succeeded"]

    env = {"HTTPS_PROXY": f"http://bot:{MARK}-proxy@127.0.0.1:9"}
    options = {"flavor": "community", "channel": "alpha", "approval": "manual", "env": env}
    return Call(olm.cluster, options, done, writes=2, later=[{"env": {"LOG_LEVEL": "info"}}, ABSENT])


@entry("install", "argocd_install")
def upstream_install(upstream, shared_olm):
    cluster = shared_olm.cluster
    options = {key: value for key, value in upstream.items() if key != "context"}
    options["images"] = {"registry.example.com/argoproj/argocd": "mirror.example.com/argocd"}

    def done(result):
        return names(cluster, "Deployment", options["namespace"]) == {"argocd-server", "argocd-redis"}

    return Call(cluster, options, done, writes=10, later=[{"route": {}}])


@entry("install", "argocd_install")
def helm_install(charted):
    cluster, namespace = charted.cluster, charted.namespace
    values = {"configs": {"secret": {"extra": {"webhook": f"{MARK}-helm"}}}}
    options = charted.options(values, namespace=namespace, release="prod")

    def done(result):
        return cluster.secret("argocd-secret", namespace)["webhook"] == f"{MARK}-helm"

    return Call(cluster, options, done, writes=10, later=[charted.options({"server": {"replicas": 2}})])


@entry("install", "argocd_instance")
def instance(operated):
    certificate, key = pki.Authority("public").issue("argocd.example.com")
    options = {
        "namespace": operated.namespace,
        "spec": {
            "server": {"route": {"enabled": True}, "env": [{"name": "API_TOKEN", "value": f"{MARK}-env"}]},
            "extraConfig": {"exec.enabled": "true"},
            "rbac": {"defaultPolicy": "role:readonly"},
        },
        "sso_secrets": {"oidc.clientSecret": f"{MARK}-sso"},
        "tls_secrets": [{"name": "public", "certificate": certificate, "key": key}],
    }

    def done(result):
        stored = operated.cluster.secret("public", operated.namespace)
        return stored["tls.key"] == key and operated.cluster.get("Route", "example-server", operated.namespace)

    later = [{"sso_secrets": {"oidc.clientSecret": f"{MARK}-next"}}, ABSENT]
    return Call(operated.cluster, options, done, writes=3, later=later, secrets=lambda: key.splitlines()[1:2])


@entry("configure", "argocd_subscription_env")
def subscription_env(community):
    def done(result):
        (found,) = community.cluster.list("Subscription")
        return sorted(item["name"] for item in found["spec"]["config"]["env"]) == ["API_TOKEN", "LOG_LEVEL"]

    return Call(community.cluster, {"env": {"LOG_LEVEL": "info", "API_TOKEN": f"{MARK}-env"}}, done, later=[ABSENT])


@entry("configure", "argocd_extra_config")
def extra_config(hub, namespace):
    settings = {
        "statusbadge.enabled": True,
        "resource.exclusions": [{"apiGroups": ["a.example.com"], "kinds": ["Job"]}],
        "oidc.config": {"name": "sso", "issuer": "https://sso.example.com", "clientID": "argocd"},
    }
    options = {"namespace": namespace, "settings": settings, "sso_secrets": {"oidc.clientSecret": f"{MARK}-sso"}}

    def done(result):
        return setting(hub, namespace, "argocd-cm", "statusbadge.enabled") == "true"

    return Call(hub, options, done, writes=2, later=[{"sso_secrets": {"oidc.clientSecret": f"{MARK}-next"}}, ABSENT])


@entry("configure", "argocd_cmd_params")
def cmd_params(hub, namespace):
    params = {"controller.status.processors": 50, "otlp.headers": {"authorization": f"{MARK}-otlp"}}

    def done(result):
        for argocd in hub.list("ArgoCD", namespace) if result["restarted"] else ():
            return argocd["spec"]["controller"]["processors"]["status"] == 50
        return setting(hub, namespace, "argocd-cmd-params-cm", "controller.status.processors") == "50"

    later = [{"params": {"controller.status.processors": 60}}, ABSENT]
    return Call(hub, {"namespace": namespace, "params": params}, done, later=later)


@entry("configure", "argocd_notifications")
def notifications(hub, namespace):
    options = {
        "namespace": namespace,
        "secrets": {"slack-token": f"{MARK}-slack"},
        "services": {"slack": {"token": "$slack-token"}},
        "templates": {"failed": {"message": "A sync failed."}},
        "triggers": {"on-failed": [{"when": "app.status.operationState.phase == 'Failed'", "send": ["failed"]}]},
        "subscriptions": [{"recipients": ["slack:platform"], "triggers": ["on-failed"]}],
    }

    def done(result):
        return "A sync failed." in setting(hub, namespace, "argocd-notifications-cm", "template.failed")

    return Call(hub, options, done, writes=2, later=[{"secrets": {"slack-token": f"{MARK}-next"}}, ABSENT])


@entry("configure", "argocd_controller_rbac")
def controller_rbac(hub, namespace):
    hub.create(
        {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "controller", "namespace": namespace}}
    )
    options = {
        "namespace": namespace,
        "name": "quotas",
        "namespaces": [namespace],
        "service_account": {"name": "controller", "namespace": namespace},
        "rules": [{"apiGroups": [""], "resources": ["resourcequotas"], "verbs": ["get", "list"]}],
    }

    def done(result):
        return [binding["subjects"][0]["name"] for binding in hub.list("RoleBinding", namespace)] == ["controller"]

    later = [{"rules": [{"apiGroups": [""], "resources": ["limitranges"], "verbs": ["get"]}]}, ABSENT]
    return Call(hub, options, done, writes=2, later=later)


@entry("configure", "argocd_user_rbac")
def user_rbac(hub, namespace):
    options = {
        "namespace": namespace,
        "policy": "p, role:dev, applications, get, */*, allow\n",
        "admin_groups": ["platform"],
        "scopes": ["groups"],
    }
    return Call(hub, options, lambda result: json.dumps(rbac_of(hub, namespace)).count("role:admin") == 1)


def rbac_of(hub, namespace):
    return hub.get("ConfigMap", "argocd-rbac-cm", namespace)["data"]


@entry("configure", "argocd_accounts")
def account(hub, namespace):
    password = f"{MARK}-account"

    def stored():
        return hub.secret("argocd-secret", namespace).get("accounts.ci.password", "no hash")

    def done(result):
        is_listed = setting(hub, namespace, "argocd-cm", "accounts.ci") == "login"
        return is_listed and bcrypt.checkpw(password.encode(), stored().encode())

    options = {"namespace": namespace, "name": "ci", "account_password": password, "capabilities": ["login"]}
    later = [{**ABSENT, "account_password": None, "capabilities": None}]
    return Call(hub, options, done, writes=2, later=later, secrets=lambda: [stored()])


@entry("configure", "argocd_trust")
def trust(hub, namespace):
    line = f"git.example.com {ssh_key()[1]}"

    def done(result):
        hosts = setting(hub, namespace, "argocd-ssh-known-hosts-cm", "ssh_known_hosts")
        return hosts.count(line) == 1 and setting(hub, namespace, "argocd-tls-certs-cm", "git.example.com")

    options = {"namespace": namespace, "ssh_known_hosts": [line], "tls_certs": {"git.example.com": hub.ca_pem}}
    return Call(hub, options, done, writes=2, later=[ABSENT])


@entry("configure", "argocd_repositories")
def repository(hub, namespace):
    options = {"namespace": namespace, "url": REPO, "name": "shop", "credentials": login("git"), "labels": {"a": "b"}}

    def done(result):
        return passwords(hub, namespace).count(f"{MARK}-git") == 1

    return Call(hub, options, done, later=[{"credentials": login("next")}, ABSENT])


@entry("clusters", "argocd_clusters")
def cluster(hub, namespace, target):
    def token():
        return registered(hub, namespace)["config"]["bearerToken"]

    def done(result):
        homes = [name for kind, space, name in manager_objects(target) if kind == "Secret"]
        return len(homes) == 1 and status_with(target, token(), "/api/v1/nodes") == 200

    reach = {"host": target.server, "ca_cert": target.ca_pem, "api_key": target.token}
    options = {"namespace": namespace, "name": "edge", "target": reach, "server": target.server, "labels": {"a": "b"}}
    later = [{"rotate": "always"}, {"token_ttl": 3600}, {"namespaces": ["default"]}, ABSENT]
    return Call(hub, options, done, later=later, secrets=lambda: [target.token, token()], target=target)


@entry("applications", "argocd_projects")
def project(hub, namespace):
    role = {"name": "ci", "policies": ["p, proj:shop:ci, applications, sync, shop/*, allow"], "groups": ["ci"]}
    window = {"kind": "deny", "schedule": "0 22 * * *", "duration": "1h", "applications": ["*"]}
    options = {
        "namespace": namespace,
        "name": "shop",
        "source_repos": [REPO],
        "destinations": [{"name": "in-cluster", "namespace": "shop"}],
        "spec": {"roles": [role], "syncWindows": [window], "clusterResourceWhitelist": [{"group": "", "kind": "*"}]},
    }
    later = [{"description": "The shop"}, ABSENT]
    return Call(hub, options, lambda result: "shop" in names(hub, "AppProject", namespace), later=later)


@entry("applications", "argocd_applications")
def application(hub, namespace):
    options = {"namespace": namespace, "name": "shop", "spec": application_spec("shop"), "labels": {"team": "shop"}}

    def done(result):
        return hub.get("Application", "shop", namespace)["spec"] == options["spec"]

    return Call(hub, options, done, later=[{"labels": {"team": "web"}}, ABSENT])


@entry("applications", "argocd_applicationsets")
def applicationset(hub, namespace):
    generators = [{"list": {"elements": [{"env": "pre"}]}}, {"clusters": {"selector": {"matchLabels": {"a": "b"}}}}]
    spec = {"generators": generators, "template": {"metadata": {"name": "set"}, "spec": application_spec("set")}}

    def done(result):
        return hub.get("ApplicationSet", "fleet", namespace)["spec"]["generators"] == generators

    later = [{"labels": {"a": "b"}}, {**ABSENT, "cascade": False}]
    return Call(hub, {"namespace": namespace, "name": "fleet", "spec": spec}, done, later=later)


@entry("applications", "argocd_apply")
def apply(hub, namespace):
    definitions = [
        manifest("AppProject", "team", {"sourceRepos": ["*"]}, labels={"a": "b"}),
        manifest("Application", "one", application_spec("one"), annotations={"a": "b"}, finalizers=[]),
        manifest("Application", "two", {**application_spec("two"), "sources": [{"repoURL": REPO, "path": "two"}]}),
    ]

    def done(result):
        return {"one", "two"} <= names(hub, "Application", namespace) and hub.get("AppProject", "team", namespace)

    options = {"namespace": namespace, "definitions": definitions, "owner": "team", "exclusive": True}
    return Call(hub, options, done, writes=3, later=[{"definitions": definitions[1:2]}])


@entry("applications", "argocd_tokens")
def token(hub, namespace):
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"accounts.robot": "apiKey"}})
    hub.patch("Secret", "argocd-secret", namespace, {"stringData": {"server.secretkey": f"{MARK}-key"}})
    options = {"namespace": namespace, "name": "ci", "account": "robot", "token_ttl": 900, "secret": {"name": "ci"}}

    def delivered():
        return [hub.secret("ci", namespace)["token"]] if hub.get("Secret", "ci", namespace) else []

    return Call(
        hub, options, lambda result: bool(delivered()), 2, later=[{"token_ttl": 1800}, ABSENT], secrets=delivered
    )


@entry("tenants", "argocd_tenants")
def tenant_applications(hub, namespace):
    template = {
        "repo": "https://git.example.com/${tenant.name}.git",
        "path": "${tenant.vars.size}",
        "dest_name": "in-cluster",
        "dest_namespace": "${tenant.name}",
        "labels": {"size": "${tenant.vars.size}"},
        "helm": helm("tenant-values"),
    }
    tenants = [
        {"name": "red", "vars": {"size": "small"}, "credentials": login("tenant")},
        {"name": "blue", "vars": {"size": "large"}, "spec": {"revisionHistoryLimit": 3}},
    ]

    def done(result):
        has_login = passwords(hub, namespace).count(f"{MARK}-tenant") == 1
        return has_login and len(hub.list("Application", namespace, "size")) == 2

    later = [
        {"tenants": [{**tenant, "vars": {"size": "huge"}, "credentials": login("next")} for tenant in tenants]},
        {"enabled_by_default": False},
    ]
    return Call(hub, {"namespace": namespace, "application": template, "tenants": tenants}, done, writes=3, later=later)


@entry()
def application_sync(hub, argocd, git):
    shop = Shop(hub, argocd.namespace, git)
    commit = shop.commit("1")
    shop.create(info=[{"name": "password", "value": f"{MARK}-info"}])

    def done(result):
        return shop.version() == "1" and shop.history() == [commit] and "operation" not in shop.stored()

    return Call(hub, {"namespace": argocd.namespace, "name": "shop", "wait_timeout": 120}, done)


def rolled_out_once(fleet):
    commit = fleet.commit("1")
    fleet.add("a", "pre")
    fleet.add("b", "pro")

    def done(result):
        is_idle = "operation" not in fleet.application("a")
        return is_idle and fleet.versions("a", "b") == ["1", None] and fleet.history("a") == [commit]

    return done


ROLLOUT_TEMPLATE = {"spec": {"info": [{"name": "password", "value": f"{MARK}-rollout"}]}, "labels": {"a": "b"}}


@entry("rollout")
def rollout_wave(hub, rollout_fleet):
    done = rolled_out_once(rollout_fleet)
    return Call(hub, rollout_fleet.wave("pre", ROLLOUT_TEMPLATE, lock_timeout=10), done, writes=2)


@entry("rollout")
def rollout_step(hub, rollout_fleet):
    done = rolled_out_once(rollout_fleet)
    rollout = rollout_fleet.rollout(ROLLOUT_TEMPLATE)
    holder = runner_for(hub)("rollout_step", **rollout, step="start")["run"]
    return Call(hub, {**rollout, "step": "wave", "run": holder, "position": 0}, done, writes=2)


@entry("rollout", "argocd_rollout")
def rollout_plan(hub, rollout_fleet):
    rolled_out_once(rollout_fleet)
    options = rollout_fleet.rollout(ROLLOUT_TEMPLATE)
    return reading(hub, options, lambda result: [wave["clusters"] for wave in result["waves"]] == [["a"], ["b"]])


@entry("rollback", "argocd_rollback")
def rollback(hub, rollout_fleet):
    rolled_out_once(rollout_fleet)
    rollout = rollout_fleet.rollout(ROLLOUT_TEMPLATE)
    assert roll(runner_for(hub), rollout)["finished"]
    rollout_fleet.commit("2")
    assert roll(runner_for(hub), rollout)["finished"]
    options = {"namespace": rollout_fleet.namespace, "name": "web", "lock_timeout": 5}
    return Call(hub, options, lambda result: rollout_fleet.versions("a", "b") == ["1", "1"], writes=2)


@entry("rollback")
def rollout_info(hub, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    runner_for(hub)("rollout_step", **idle_fleet.rollout(ROLLOUT_TEMPLATE), step="start")
    options = {"namespace": idle_fleet.namespace, "name": "web"}
    return reading(hub, options, lambda result: [wave["clusters"] for wave in result["waves"]] == [["a"], ["b"]])


@entry()
def ownership(hub, namespace):
    variables = {"extra_config": [{"settings": {"help.chatText": "Ask"}}]}
    options = {"namespace": namespace, "owner": "platform", "step": "settle", "variables": variables}
    return Call(hub, options, lambda result: bool(hub.get("ConfigMap", "gitops-argocd-owner-platform", namespace)))


@entry("backup", "argocd_backup")
def backup(hub, namespace, tmp_path):
    store_secret(hub, namespace, "saved", {"url": f"{REPO}/saved", **login("saved")}, "repository")
    path = tmp_path / "backup.age"
    options = {"namespace": namespace, "dest": str(path), "passphrase": f"{MARK}-passphrase"}
    return Call(hub, options, lambda result: path.read_bytes().count(b"scrypt") == 1, writes=0)


@entry("export", "argocd_export")
def export(hub, namespace, tmp_path):
    store_secret(hub, namespace, "exported", {"url": f"{REPO}/exported", **login("exported")}, "repository")
    path = tmp_path / "fleet.yml"
    options = {"namespace": namespace, "dest": str(path), "force": True}
    return Call(hub, options, lambda result: f"{REPO}/exported" in path.read_text(), writes=0)


@entry("freeze", "argocd_freeze")
def freeze(hub, namespace):
    hub.create(manifest("AppProject", "frozen", {}, namespace=namespace))
    options = {"namespace": namespace, "name": "incident", "reason": "Checkout fails", "projects": ["frozen"]}

    def done(result):
        return [window["kind"] for window in hub.get("AppProject", "frozen", namespace)["spec"]["syncWindows"]] == [
            "deny"
        ]

    return Call(hub, options, done, later=[{"duration": 3600}, ABSENT])


@entry("restore", "argocd_restore")
def restore(hub, namespace, tmp_path):
    private, public = ssh_key()
    store_secret(hub, namespace, "lost", {"url": f"{REPO}/lost", **login("lost")}, "repository")
    hub.create(manifest("Application", "lost", application_spec("lost"), namespace=namespace))
    path = str(tmp_path / "restore.age")
    runner_for(hub)("backup", namespace=namespace, dest=path, recipients=[public])
    for kind in ("Secret", "Application"):
        hub.delete(kind, "lost", namespace)

    def done(result):
        return passwords(hub, namespace).count(f"{MARK}-lost") == 1 and hub.get("Application", "lost", namespace)

    options = {"namespace": namespace, "src": path, "identity": private}
    return Call(hub, options, done, writes=2, secrets=lambda: private.splitlines()[3:4])


@entry()
def export_job(operated):
    storage = {"bucket": "exports", "region": "eu-west-1", "access_key_id": "id", "secret_access_key": f"{MARK}-aws"}
    options = {"name": "nightly", "schedule": "0 2 * * *", "storage": {"backend": "aws", **storage}, "wait": False}
    options["overwrite"] = True

    def done(result):
        return operated.cluster.get("ArgoCDExport", "nightly", operated.namespace)["spec"]["schedule"] == "0 2 * * *"

    return Call(operated.cluster, {"namespace": operated.namespace, **options}, done, writes=2)


@entry("uninstall", "argocd_uninstall")
def uninstall(operated):
    cluster, namespace = operated.cluster, operated.namespace
    finalizers = ["resources-finalizer.argocd.argoproj.io"]
    cluster.create(
        manifest("Application", "shop", application_spec("shop"), namespace=namespace, finalizers=finalizers)
    )
    store_secret(cluster, namespace, "shop", {"url": REPO, **login("git")}, "repository")

    def done(result):
        return not any(cluster.list(kind) for kind in ("Application", "argoproj.io/v1beta1/ArgoCD", "Subscription"))

    return Call(cluster, {"namespace": namespace, "confirm": namespace, "cascade": False}, done, writes=4)


def found(key, name):
    return lambda result: name in json.dumps(result[key])


@entry()
def application_info(hub, namespace):
    for name in ("seen", "other"):
        hub.create(manifest("Application", name, application_spec(name), namespace=namespace, labels={"seen": "yes"}))
    return reading(hub, {"namespace": namespace, "selector": "seen"}, lambda result: len(result["applications"]) == 2)


@entry("preview", "argocd_preview")
def preview_info(hub, argocd, git):
    shop = Shop(hub, argocd.namespace, git)
    shop.commit_object({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": login("db")})
    stated = {key: value for key, value in shop.options().items() if key != "namespace"}
    options = {"namespace": argocd.namespace, "api": argocd.publish(), "applications": [stated]}
    return reading(hub, options, lambda result: result["counts"]["created"] == 1)


@entry()
def cluster_info(hub, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    return reading(hub, {"namespace": idle_fleet.namespace, "name": "b"}, found("clusters", "pro"))


@entry()
def instance_info(hub, namespace):
    return reading(hub, {"namespace": namespace}, found("instances", namespace))


@entry("status", "argocd_status")
def status_info(hub, namespace):
    hub.create(manifest("Application", "running", application_spec("running"), namespace=namespace))
    return reading(hub, {"namespace": namespace, "named": {"applications": ["lost"]}}, found("unnamed", "running"))


@entry("doctor", "argocd_doctor")
def diagnosis_info(hub, namespace):
    spec = {**application_spec("stray"), "project": "missing-project"}
    hub.create(manifest("Application", "stray", spec, namespace=namespace))
    store_secret(hub, namespace, "odd", {"url": f"{REPO}/odd", **login("odd"), "enableLfs": "maybe"}, "repository")

    def done(result):
        return found("findings", "missing-project")(result) and found("findings", "enableLfs")(result)

    return reading(hub, {"namespace": namespace, "applications": ["stray"]}, done)
