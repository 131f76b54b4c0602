"""Previews, through Argo CD's server or its stand-in."""

import http.server
import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lab import wait_until
from lab.operator.objects import new
from support.applications import UNREADABLE
from support.checks import assert_hidden
from support.manifests import CONTROLLER, workload
from support.previews import Previewed, actions, config_map, titles

S3CRET = "hush-preview-value"
READER = [{"apiGroups": ["argoproj.io"], "resources": ["*"], "verbs": ["get", "list", "watch"]}]


@pytest.fixture
def shop(hub, argocd, git, run):
    return Previewed(hub, argocd, git, run)


def secret(**data):
    return {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "db"}, "stringData": data}


def test_check_mode_shows_the_resources_of_a_push_that_argo_cd_has_not_seen(shop, hub, git, run):
    shop.commit("1")
    for obj in (config_map("old", a="1"), config_map("held", {"argocd.argoproj.io/sync-options": "Prune=false"})):
        shop.commit_object(obj)
    shop.commit_object(secret(password=S3CRET))
    shop.deploy()
    shop.commit("2")
    git.commit({"shop/old.yaml": None, "shop/held.yaml": None})
    shop.commit_object(config_map("new", url=f"https://bot:{S3CRET}-url@example.com", text="a\nb\n"))
    shop.commit_object(secret(password=f"{S3CRET}-2"))
    shop.commit_hook("1")

    with hub.audit() as log:
        result = shop.sync(check=True, prune=True)
    assert log.writes == [] and result["changed"] and "warnings" not in result
    at = shop.target
    assert titles(result) == [
        f"ConfigMap {at}/old would be pruned on in-cluster",
        f"ConfigMap {at}/shop would be changed on in-cluster",
        f"Deployment {at}/shop would be changed on in-cluster",
        f"ConfigMap {at}/new would be created on in-cluster",
        f"Secret {at}/db may change on in-cluster. Argo CD hides its values, so they may change.",
        f"ConfigMap {at}/held would be kept on in-cluster. It has left the source, but has Prune=false.",
        f"ConfigMap {at}/hook would run as a hook on in-cluster",
    ]
    assert_hidden(result, S3CRET)
    (image,) = [one for one in result["diff"] if one.get("before_header", "").startswith("Deployment")]
    assert image["before"].replace("shop:1", "shop:2") == image["after"] != image["before"]
    assert f"ConfigMap {at}/old would be kept" in " ".join(titles(shop.sync(check=True)))
    only = shop.sync(check=True, resources=[{"kind": "ConfigMap", "name": "shop"}])
    assert titles(only) == [f"ConfigMap {at}/shop would be changed on in-cluster"]

    shop.sync(prune=True)
    assert not shop.sync(check=True, prune=True)["changed"]
    back = shop.sync(check=True, action="rollback")
    assert f"ConfigMap {at}/old would be created on in-cluster" in titles(back)


def test_a_revision_that_is_absent_or_does_not_render_fails(shop, git, run, tmp_path):
    shop.commit("1")
    shop.deploy()
    task = {**shop.task, "name": "shop"}
    run.fails(
        "application_sync", "does not render at v9.9.9", "unable to resolve", **task, revision="v9.9.9", check=True
    )
    git.commit({"shop/broken.yaml": UNREADABLE}, "broken")
    failed = run.fails(
        "preview_info", "does not render at broken", **task, revision="broken", report=str(tmp_path / "r.md")
    )
    assert failed["applications"][0]["state"] == "failed"
    assert "**Error:**" in (tmp_path / "r.md").read_text()
    # Git has had this tag for a moment only.
    shop.commit("2")
    git.tag("v9.9.9")
    assert actions(shop.preview(revision="v9.9.9")) == {"ConfigMap/shop": "changed", "Deployment/shop": "changed"}
    run.fails("preview_info", "Did you mean 'shop'", **shop.task, name="shoop")


def test_ignored_fields_make_no_diff_and_drift_does(shop, hub, git):
    shop.commit_object(config_map("shop", a="1", b="1"))
    shop.deploy(ignoreDifferences=[{"kind": "ConfigMap", "jsonPointers": ["/data/a", "/data/c"]}])
    shop.commit_object(config_map("shop", a="2", b="1", c="2"))
    result = shop.preview()
    assert (actions(result), result["summary"]) == ({}, ["1 Application: 1 unchanged."])
    hub.patch("ConfigMap", "shop", shop.target, {"data": {"b": "by hand", "theirs": "1"}})
    shop.wait_for("OutOfSync")
    (change,) = shop.preview()["changes"]
    assert [line for line in change["diff"].splitlines() if line[0] in "+-"] == ["-  b: by hand", "+  b: '1'"]


def test_a_new_spec_is_rendered_through_a_copy_that_leaves_nothing(shop, hub, run):
    shop.commit("1")
    shop.commit("2", name="other")
    shop.deploy()
    own = {key: value for key, value in shop.options().items() if key != "namespace"}
    stated = [{**own, "path": "other", "auto_sync": True}, {**own, "name": "fresh"}]
    with hub.audit() as log:
        result = shop.preview(applications=stated)
    assert not result["changed"]
    assert actions(result) == {
        **dict.fromkeys(("ConfigMap/other", "Deployment/other"), "created"),
        **dict.fromkeys(("ConfigMap/shop", "Deployment/shop"), "pruned"),
    }
    assert [(one["name"], one["state"]) for one in result["applications"]] == [("fresh", "new"), ("shop", "changes")]
    assert sorted(write.verb for write in log.writes) == ["create", "create", "delete", "delete"]
    assert "preview-" not in json.dumps(result["changes"])

    run.fails("preview_info", "app path does not exist", **shop.task, applications=[{**own, "path": "nowhere"}])
    assert [one["metadata"]["name"] for one in hub.list("Application", shop.namespace)] == ["shop"]
    assert hub.get("ConfigMap", "other", shop.target) is None

    with hub.audit() as log:
        result = shop.preview(applications=stated, check=True)
    assert log.writes == [] and {one["state"] for one in result["applications"]} == {"not_rendered"}
    run.fails(
        "preview_info", "no such revision", **shop.task, applications=[{**stated[1], "revision": "v8"}], check=True
    )


def test_a_rollout_shows_its_resources_and_plans_before_the_canary(rollout_fleet, argocd, run, hub, git):
    fleet, api = rollout_fleet, {"api": argocd.publish()}
    for name, env in (("a", "pre"), ("b", "pro"), ("c", "pro")):
        fleet.add(name, env)
    fleet.commit("1")
    git.tag("v1.0.0")
    for env in ("pre", "pro"):
        run("rollout_wave", **fleet.wave(env, {"revision": "v1.0.0"}), **api)
    fleet.commit("2")
    git.tag("v1.1.0")
    git.commit({"pro/broken.yaml": UNREADABLE})
    git.tag("v1.2.0")
    # It has no Application yet, so the server cannot render for it.
    fleet.add("aa", "pro")

    with hub.audit() as log:
        for check in (True, False):
            run.fails("rollout_plan", "unable to resolve", **fleet.rollout({"revision": "v7.0.0"}), **api, check=check)
            run.fails(
                "rollout_plan",
                "b-web does not render at v1.2.0",
                **fleet.rollout({"revision": "v1.2.0"}),
                **api,
                check=check,
            )
        table = run("rollout_plan", **fleet.rollout({"revision": "v1.1.0"}), **api)["table"]
        assert [line.split()[0] for line in table] == ["The", "WAVE", "canary", "production"]
        result = run("rollout_wave", **fleet.wave("pro", {"revision": "v1.1.0"}, after=[]), **api, check=True)
    assert log.writes == []
    assert titles(result) == [
        f"{kind} {fleet.space(name)}/web would be changed on {name}"
        for kind in ("ConfigMap", "Deployment")
        for name in "bc"
    ]


def test_a_login_that_is_still_to_come_fails_no_check(shop, git):
    shop.commit("1")
    git.require_auth("bot", S3CRET)
    own = {key: value for key, value in shop.options().items() if key != "namespace"}
    assert shop.preview(applications=[own], check=True)["applications"][0]["state"] == "not_rendered"
    assert "authentication required" in shop.preview(applications=[own])["applications"][0]["msg"].lower()


def test_an_applications_own_prune_option_counts_from_3_4(shop, hub, git, argocd):
    shop.commit("1")
    shop.deploy(syncPolicy={"syncOptions": ["Prune=false"]})
    git.commit({"shop/shop-config.yaml": None})
    controller = workload("StatefulSet", CONTROLLER, "registry.example.com/argocd:v2.14.21")
    hub.create({**controller, "metadata": {**controller["metadata"], "namespace": shop.namespace}})
    try:
        assert actions(shop.preview()) == {"ConfigMap/shop": "pruned"}
        image = {"containers": [{"name": "main", "image": "registry.example.com/argocd:v3.5.1"}]}
        hub.patch("StatefulSet", CONTROLLER, shop.namespace, {"spec": {"template": {"spec": image}}})
        assert actions(shop.preview()) == {"ConfigMap/shop": "kept"}
    finally:
        hub.delete("StatefulSet", CONTROLLER, shop.namespace)


def test_applications_in_other_namespaces_are_previewed_too(hub, argocd, git, run):
    argocd.set_parameters({"application.namespaces": "shop-*"})
    shop = Previewed(hub, argocd, git, run)
    hub.patch("AppProject", "default", shop.namespace, {"spec": {"sourceNamespaces": ["shop-*"]}})
    shop.commit("1")
    shop.create(namespace=shop.target)
    shop.sync(app_namespace=shop.target)
    shop.commit("2")
    assert actions(shop.preview()) == {"ConfigMap/shop": "changed", "Deployment/shop": "changed"}


def git_set(shop, *paths, **source):
    generator = {"git": {"repoURL": shop.git.url, "revision": "main", "directories": [{"path": one} for one in paths]}}
    spec = shop.definition(source={**shop.source(), "path": "{{path}}", **source})["spec"]
    return {"generators": [generator], "template": {"metadata": {"name": "{{path.basename}}"}, "spec": spec}}


def test_the_server_tells_a_harmless_edit_of_a_git_generator_from_a_typo(shop, hub, git, run, argocd):
    git.commit({f"apps/{name}/c.yaml": yaml.safe_dump(config_map(name)) for name in ("one", "two")})
    git.commit({"more/three/c.yaml": yaml.safe_dump(config_map("three"))})
    owner = hub.create(new("argoproj.io/v1alpha1/ApplicationSet", "many", shop.namespace, spec=git_set(shop, "apps/*")))
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"name": "many", "uid": owner["metadata"]["uid"]}
    for name in () if argocd.real else ("one", "two"):
        app = shop.definition(name, source={**shop.source(), "path": f"apps/{name}"})
        app["metadata"] |= {"ownerReferences": [reference], "finalizers": ["resources-finalizer.argocd.argoproj.io"]}
        hub.create(app)
    wait_until(lambda: len(hub.list("Application", shop.namespace)) == 2, "the Applications")

    task = {**shop.task, "name": "many"}
    harmless, typo = git_set(shop, "*/*"), git_set(shop, "apps/o*")
    run.fails(
        "applicationset",
        "count as at risk",
        "'api.enabled' is false",
        **{**task, "api": {"enabled": False}},
        spec=harmless,
    )
    refusal = run.fails("applicationset", "would make", **task, spec=typo)
    assert refusal["would_delete"] == ["two"]
    edited = git_set(shop, "apps/o*", "more/*", targetRevision="next")
    result = run("applicationset", **task, spec=edited, cascade=True, check=True)
    assert [result[key] for key in ("created", "updated", "deleted")] == [["three"], ["one"], ["two"]]
    result = run("applicationset", **task, spec=harmless)
    assert result["changed"] and result["deleted"] == [] and "warnings" not in result


def test_a_failed_wait_names_the_unhealthy_resource(shop, run, argocd):
    shop.commit("1", "Degraded")
    shop.create()
    result = run.fails("application_sync", f"Deployment {shop.target}/shop is Degraded", **shop.task, name="shop")
    assert "health.persist" not in result["msg"]


def test_without_the_server_or_the_rights_one_line_says_so(shop, hub, run, lab):
    shop.commit("1")
    shop.deploy()
    shop.commit("2")
    shop.refresh()
    hub.patch("ConfigMap", "argocd-cm", shop.namespace, {"data": {"accounts.viewer": "login"}})
    api = shop.task["api"]

    def reason(expected, **options):
        task = {**shop.task, "name": "shop", **options}
        result = run("preview_info", **task)
        return (
            result["applications"][0]["state"] == "not_rendered"
            and [expected in line for line in result["warnings"]][-1]
        )

    assert reason("does not answer at", api={"url": f"http://127.0.0.1:{lab.free_port()}"})
    assert reason("refuses the token in api.token", api={**api, "token": "a.b.c"})
    assert reason("refuses a session for the account nobody", api={**api, "account": "nobody"})
    wait_until(lambda: reason("RBAC does not let", api={**api, "account": "viewer"}), "the server to know the account")
    assert reason("this user may not", api_key=hub.token_for(READER, shop.namespace))
    result = run("application_sync", **{**shop.task, "api": {**api, "token": "a.b.c"}}, name="shop", check=True)
    assert result["changed"] and len(result["warnings"]) == 1 and titles(result) == []


def test_a_service_that_leads_nowhere_or_may_not_be_proxied(hub, namespace, run):
    spec = {"project": "default", "source": {"repoURL": "https://git.example.com/a.git", "path": "."}}
    hub.create(new("argoproj.io/v1alpha1/Application", "shop", namespace, spec={**spec, "destination": {"name": "a"}}))

    def reason(**options):
        (line,) = run("preview_info", namespace=namespace, **options)["warnings"]
        return line

    assert "has no Service of Argo CD's server" in reason()
    labels = {"app.kubernetes.io/part-of": "argocd", "app.kubernetes.io/component": "server"}
    ports = {"ports": [{"name": "https", "port": 443}]}
    hub.create(new("v1/Service", "cd-argocd-server", namespace, metadata={"labels": labels}, spec=ports))
    assert "has not started yet" in reason()
    assert "does not answer through Kubernetes" in reason(api={"token": "a.b.c"})
    rules = [*READER, {"apiGroups": [""], "resources": ["services"], "verbs": ["list"]}]
    assert "services/proxy" in reason(api={"token": "a.b.c"}, api_key=hub.token_for(rules, namespace))


def test_requests_are_bounded_and_a_failing_server_is_left_alone(hub, namespace, run, monkeypatch):
    monkeypatch.setattr(
        "ansible_collections.gitops.argocd.plugins.module_utils._instance.api.backoff", lambda *a, **k: 0.01
    )
    running, seen = [], []

    class Busy(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            running.append(self)
            seen.append(len(running))
            time.sleep(0.02)
            running.remove(self)
            is_login = self.path.endswith("userinfo")
            body = {"loggedIn": True} if is_login else {"message": "rpc error: code = Unavailable desc = busy"}
            self.send_response(200 if is_login else 500)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

        def log_message(self, *arguments):
            pass

    source = {"repoURL": "https://git.example.com/a.git", "path": ".", "targetRevision": "a" * 40}
    spec = {"project": "default", "source": source, "destination": {"name": "in-cluster"}}
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                hub.create, [new("argoproj.io/v1alpha1/Application", f"a{n}", namespace, spec=spec) for n in range(40)]
            )
        )
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Busy) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        api = {"url": f"http://127.0.0.1:{server.server_port}", "token": "a.b.c", "max_parallel": 3}
        result = run("preview_info", namespace=namespace, api=api)
        server.shutdown()
    assert max(seen) == 3 and len(seen) < 30
    assert result["summary"][0] == "40 Applications: 40 not rendered."
    assert all("overloaded" in line for line in result["warnings"])


@pytest.mark.parametrize("in_process", [True, pytest.param(False, marks=pytest.mark.full)])
def test_the_playbook_previews_a_whole_file(rollout_fleet, shop, play, hub, run, git, in_process):
    fleet = rollout_fleet
    fleet.add("a", "pre")
    fleet.add("b", "pro")
    fleet.commit("1")
    git.tag("v1.0.0")
    for name in ("shop", "gone", "fresh", "listed"):
        shop.commit("1", name=name)
    for env in ("pre", "pro"):
        run("rollout_wave", **fleet.wave(env, {"revision": "v1.0.0"}))
    shop.deploy()
    shop.deploy("gone")
    fleet.commit("2")
    git.tag("v1.1.0")
    template = {"metadata": {"name": "{{name}}"}, "spec": shop.definition("listed")["spec"]}
    rollout = fleet.rollout({"revision": "v1.1.0"})
    variables = {
        "argocd_namespace": rollout.pop("namespace"),
        "argocd_api": shop.task["api"],
        "argocd_in_process": in_process,
        "argocd_applications": [shop.options(), shop.options("fresh"), {"name": "gone", "state": "absent"}],
        "argocd_applicationsets": [
            {
                "name": "many",
                "spec": {"generators": [{"list": {"elements": [{"name": "listed"}]}}], "template": template},
            }
        ],
        "argocd_rollout": rollout,
        "argocd_preview": {"report": "preview.md"},
    }

    def played(**keywords):
        text = yaml.safe_dump(variables).replace("'{{name}}'", "!unsafe '{{name}}'")
        with hub.audit() as log:
            output = play.playbook("gitops.argocd.preview", "--diff", variables=text, **keywords).output
        assert all(write.verb == "create" or write.name.startswith("preview-") for write in log.writes), log.writes
        assert " changed=0 " in output
        return output, (play.folder / "preview.md").read_text()

    output, report = played()
    assert "6 Applications: 1 to be deleted, 2 new, 2 with changes, 1 unchanged." in report and "2 new" in output
    assert "-  version: '1'\n+  version: '2'" in report
    assert sorted(one["metadata"]["name"] for one in hub.list("Application", shop.namespace)) == [
        "a-web",
        "b-web",
        "gone",
        "shop",
    ]

    rollout["waves"][0]["selector"] = "env=nowhere"
    assert "site would fail" in played(fails=True)[1]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"report": "preview.txt"}, ".md or .html"),
        ({"revision": ""}, "'revision' is empty"),
        ({"name": "a", "selector": "a=b"}, "mutually exclusive"),
        ({"api": {"url": "ftp://a"}}, "'api.url'"),
        ({"api": {"max_parallel": 0}}, "between 1 and 16"),
        ({"api": {"token": "Bearer abc"}}, "without 'Bearer'"),
        ({"api": {"tokn": "abc"}}, "Did you mean 'token'"),
    ],
)
def test_bad_input(offline, options, expected):
    offline.fails("preview_info", expected, **options)
