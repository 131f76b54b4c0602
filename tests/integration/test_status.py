"""The module `status_info` and the playbook `status`."""

import json
import re
import shlex
from concurrent.futures import ThreadPoolExecutor

import pytest
import yaml

from lab import wait_until
from support.applications import Shop, refused_object
from support.calls import ROOT, Runner
from support.clusters import store_secret
from support.recipes import documented_roles
from support.rolling import roll
from support.status import A, B, recorded

GUIDE = (ROOT / "docs/guides/status.md").read_text()
HOSTILE = "<img src=x onerror=alert(1)>{{ 7 * 7 }}\x1b[2J"
# It cannot be decrypted.
VAULTED = "!vault |\n        $ANSIBLE_VAULT;1.1;AES256\n        3031"


def add(hub, namespace, name, *arguments, metadata=None, **keywords):
    obj = recorded(name, namespace, *arguments, **keywords)
    return hub.create({**obj, "metadata": {**obj["metadata"], **(metadata or {})}})


def add_cluster(hub, namespace, name, **labels):
    data = {"name": name, "server": f"https://{name}.example.com", "config": "{}"}
    store_secret(hub, namespace, name, data, "cluster")
    hub.patch("Secret", name, namespace, {"metadata": {"labels": labels}})


def by_name(result, *keys):
    return {row["name"]: tuple(row[key] for key in keys) for row in result["applications"]}


def pairs(entries):
    return {(entry["kind"], entry["name"]) for entry in entries}


def test_the_live_commit_and_drift_follow_argo_cd(run, hub, argocd, git):
    shop, place = Shop(hub, argocd.namespace, git), {"namespace": argocd.namespace}

    def seen():
        run("application_sync", **place, name="shop", action="refresh")
        (row,), (info,) = run("status_info", **place)["applications"], run("application_info", **place)["applications"]
        assert (info["revision"], info["compared_revision"]) == (row["commit"], row["compared_commit"])
        return row["commit"], row["compared_commit"], row["drift"]

    first = shop.commit("1")
    shop.create()
    assert seen() == (None, first, "behind")
    run("application_sync", **place, name="shop")
    assert seen() == (first, first, "none")
    hub.patch("ConfigMap", "shop", shop.target, {"data": {"version": "by hand"}})
    wait_until(lambda: seen() == (first, first, "drifted"), "the drift")
    run.fails("status_info", "Drifted: shop.", **place, fail_on_drift=True)
    second = shop.commit("2")
    assert seen() == (first, second, "behind")
    run("application_sync", **place, name="shop")
    run("application_sync", **place, name="shop", action="rollback")
    assert shop.version() == "1"
    assert seen()[:2] == (first, second)


@pytest.mark.full
def test_without_a_history_and_after_a_failed_sync(run, hub, argocd, git):
    shop, place = Shop(hub, argocd.namespace, git), {"namespace": argocd.namespace}
    first = shop.commit("1")
    shop.create(revisionHistoryLimit=0)
    run("application_sync", **place, name="shop")
    shop.commit("2")
    run("application_sync", **place, name="shop", action="refresh")
    assert (shop.history(), by_name(run("status_info", **place), "commit", "drift")) == (
        [],
        {"shop": (first, "behind")},
    )
    last = shop.commit_object(refused_object())
    run.fails("application_sync", "refused", **place, name="shop")
    assert shop.version() == "2"
    assert by_name(run("status_info", **place), "commit", "drift") == {"shop": (None, "drifted")}
    assert run("application_info", **place)["applications"][0]["partial_revisions"] == [last]


def test_what_is_unknown_does_not_pass(run, hub, namespace):
    add(hub, namespace, "fine", A, "Synced", A)
    add(hub, namespace, "forgotten", A, "Synced", A, at="2020-01-01T00:00:00Z")
    result = run.fails("status_info", "Unknown: forgotten.", namespace=namespace, fail_on_drift=True)
    assert by_name(result, "drift", "named") == {"forgotten": ("unknown", None), "fine": ("none", None)}
    assert run("status_info", namespace=namespace, fail_on_drift=True, stale_after=0)["counts"]["in_order"] == 2
    hub.patch("ConfigMap", "argocd-cm", namespace, {"data": {"timeout.reconciliation": "0s"}})
    assert run("status_info", namespace=namespace)["counts"]["in_order"] == 2
    run.fails("status_info", "was checked", namespace=namespace, fail_on_drift=True, selector="team=none")
    run.fails("status_info", "Did you mean 'in-cluster'?", namespace=namespace, clusters=["incluster"])
    run.fails("status_info", "has no Argo CD instance", namespace="default")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"report": "status.md"}, "ends in .html"),
        ({"clusters": []}, "'clusters' is empty"),
        ({"selector": "a in (b"}, "selector"),
        ({"max_rows": -1}, "negative"),
        ({"stale_after": 10**20}, "must be from 0"),
    ],
)
def test_bad_input(offline, options, message):
    offline.fails("status_info", message, **options)


def test_a_large_fleet_is_summarised_and_its_text_stays_text(run, hub, namespace, tmp_path):
    add_cluster(hub, namespace, "eu")
    summary = {"images": ["registry.example.com/shop/web:1.4"]}

    def add_alike(number):
        add(hub, namespace, f"web-{number}", A, "Synced", A, cluster="https://eu.example.com/", summary=summary)

    add_alike(0)
    with hub.audit() as few:
        run("status_info", namespace=namespace)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_alike, range(1, 60)))
    error = {"type": "ComparisonError", "message": f"{HOSTILE} at https://bot:hunter2-hunter2@git.example.com"}
    add(hub, namespace, "zebra", B, "Unknown", A, cluster=HOSTILE, conditions=[error], summary={"images": [HOSTILE]})
    with hub.audit() as many:
        result = run("status_info", namespace=namespace, max_rows=2, report=str(tmp_path / "status.html"))
    assert (len(many.requests), many.writes) == (len(few.requests), [])
    assert list(by_name(result, "cluster").items()) == [("zebra", (HOSTILE,)), ("web-0", ("eu",))]
    assert (result["counts"]["applications"], result["counts"]["omitted"]) == (61, 59)
    assert result["table"][2].split() == ["web-0", "+59", "eu", A[:10], "main", "web:1.4", "Synced", "Healthy", "none"]
    assert all(line.isprintable() for line in result["table"])
    page = (tmp_path / "status.html").read_text()
    assert "<img" not in page and "&lt;img src=x onerror=alert(1)&gt;{{ 7 * 7 }}" in page and "web-59" in page
    assert "hunter2" not in page + json.dumps(result)


def test_applications_in_other_namespaces_count(run, hub, namespace):
    team = f"{namespace}-team"
    hub.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": team}})
    hub.patch("ConfigMap", "argocd-cmd-params-cm", namespace, {"data": {"application.namespaces": team}})
    add(hub, team, "ours", controllerNamespace=namespace)
    add(hub, team, "stray", controllerNamespace=namespace)
    add(hub, team, "theirs", controllerNamespace="another")
    result = run("status_info", namespace=namespace, named={"applications": [f"{team}/ours"]})
    assert by_name(result, "namespace", "named") == {"ours": (team, True), "stray": (team, False)}
    assert (pairs(result["unnamed"]), result["missing"]) == ({("Application", f"{team}/stray")}, [])


def test_the_optional_rights_leave_notes(hub, namespace):
    add(hub, namespace, "eu-web", metadata={"labels": {"gitops.argocd/owner": "web"}})
    (role,) = documented_roles("status")
    login = {"host": hub.server, "ca_cert": hub.ca_pem, "api_key": hub.token_for(role["rules"][:-3], namespace)}
    named = {"clusters": ["eu"], "projects": ["shop"], "rollouts": [{"name": "web"}]}
    result = Runner({})("status_info", namespace=namespace, named=named, **login)
    assert [note.split()[5] for note in result["notes"]] == ["Leases", "Secrets", "AppProjects", "ApplicationSets"]
    assert (by_name(result, "named"), result["missing"]) == ({"eu-web": (True,)}, [])


FLEET = f"""
argocd_clusters:
  - name: eu
    credentials:
      token: {VAULTED}
  - {{name: us, target: {{api_key: "{{{{ vault_missing }}}}"}}}}
  - {{name: planned}}
argocd_projects: "{{{{ [{{'name': 'shop', 'description': vault_missing}}] }}}}"
argocd_applications:
  - {{name: "{{{{ 'ro' ~ 'ot' }}}}", helm: {{values: {{password: "{{{{ vault_missing }}}}"}}}}}}
  - {{name: lost}}
  - {{name: retired, state: absent}}
  - {{name: elsewhere, namespace: another}}
argocd_applicationsets: [{{name: teams}}]
argocd_apply:
  - src: apps
  - definitions: [{{kind: Application, metadata: {{name: defined}}, spec: "{{{{ vault_missing }}}}"}}]
argocd_tenants:
  application: {{name: "${{tenant.vars.tier}}-${{tenant.name}}"}}
  tenants:
    - {{name: blue, vars: {{tier: gold, key: "{{{{ vault_missing }}}}"}}, credentials: "{{{{ vault_missing }}}}"}}
    - {{name: red, enabled: false}}
argocd_rollout:
  - name: web
    applications: [{{name: "${{cluster.name}}-web"}}]
    waves: [{{name: all, selector: env=pro, analysis: {{token: "{{{{ vault_missing }}}}"}}}}]
  - {{name: taken, existing: tier=taken, waves: [{{name: all, clusters: [eu]}}]}}
"""


def test_the_playbook_knows_what_the_file_names_without_its_vault(play, hub, namespace):
    for name in ("eu", "us", "stray"):
        add_cluster(hub, namespace, name, env="old" if name == "stray" else "pro")

    def deploying(kind, name):
        return {"resources": [{"group": "argoproj.io", "kind": kind, "name": name, "namespace": namespace}]}

    def generated_by(name):
        owner = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": name}
        spec = {"generators": [], "template": {"metadata": {}, "spec": {"project": "default", "destination": {}}}}
        obj = {**owner, "metadata": {"name": name, "namespace": namespace}, "spec": spec}
        uid = hub.create({key: value for key, value in obj.items() if key != "name"})["metadata"]["uid"]
        return {"ownerReferences": [{**owner, "uid": uid}]}

    add(hub, namespace, "root", **deploying("Application", "child"))
    add(hub, namespace, "child", **deploying("ApplicationSet", "nested"))
    for name in ("teams", "nested", "foreign"):
        add(hub, namespace, f"of-{name}", metadata=generated_by(name))
    add(hub, namespace, "adopted", metadata={"labels": {"tier": "taken"}})
    for name in ("retired", "filed", "defined", "gold-blue", "eu-web", "stray-web"):
        add(hub, namespace, name)
    (play.folder / "apps").mkdir()
    (play.folder / "apps/filed.yaml").write_text(yaml.safe_dump(recorded("filed", namespace)))
    (play.folder / "fleet.yml").write_text(f"argocd_namespace: {namespace}{FLEET}")

    options = "{argocd_status: {report: status.html, fail_on_drift: true}}"
    arguments = ("gitops.argocd.status", "-e", "@fleet.yml", "-e", options)
    output = play.playbook(*arguments, environment={"ANSIBLE_SHOW_CUSTOM_STATS": "1"}, fails=True).output
    assert [line for line in output.splitlines() if line.startswith(("Missing, ", "Not named"))] == [
        "Missing, 2 Applications: lost, us-web.",
        "Missing, 1 cluster: planned.",
        "Not named by the file, 3 Applications: of-foreign, retired, stray-web.",
        "Not named by the file, 1 ApplicationSet: foreign.",
        "Not named by the file, 1 cluster: stray.",
    ]
    assert "What argocd_projects names is not known" in output
    assert "stray-web" in (play.folder / "status.html").read_text()
    stats = json.loads(output.partition("RUN: ")[2])
    assert stats["argocd_status_counts"]["localhost"]["missing"] == 3
    assert {"hub": "localhost", "kind": "cluster", "name": "stray"} in stats["argocd_status_unnamed"]
    assert len(stats["argocd_status_applications"]) == 12


@pytest.mark.full
def test_the_steps_of_the_guide(play, hub, namespace):
    add(hub, namespace, "web", A, "Synced", A, metadata={"labels": {"team": "shop"}})
    add(hub, namespace, "other", B, "OutOfSync", A)
    (play.folder / "fleet.yml").write_text(f"argocd_namespace: {namespace}")
    commands = [shlex.split(line) for line in re.findall(r"^ *ansible-playbook (.*)", GUIDE, re.MULTILINE)]
    whole, part, nightly = (play.playbook(*command).output for command in commands)
    assert "\n2 Applications on 1 cluster: 1 behind, 1 in order.\n" in whole
    assert "\n1 Application on 1 cluster: 1 in order.\n" in part
    assert "changed=0" in nightly and "other" in (play.folder / "status.html").read_text()


@pytest.mark.full
def test_a_rollouts_release_a_freeze_and_a_rollback(run, rollout_fleet):
    fleet, place = rollout_fleet, {"namespace": rollout_fleet.namespace}
    fleet.add("a", "pre")
    fleet.add("b", "pro")

    def seen():
        for name in ("a-web", "b-web"):
            run("application_sync", **place, name=name, action="refresh")
        rows = by_name(run("status_info", **place), "commit", "drift")
        return rows["a-web"], rows["b-web"]

    first = fleet.commit("1")
    assert not roll(run, fleet.rollout())["msg"]
    second = fleet.commit("2")
    assert seen() == ((first, "behind"), (first, "behind"))
    assert not roll(run, fleet.rollout(), only_wave="canary")["msg"]
    assert seen() == ((second, "changing"), (first, "behind"))
    assert not roll(run, fleet.rollout())["msg"]
    assert seen() == ((second, "none"), (second, "none"))

    run("freeze", **place, name="sale", reason="Black Friday", clusters=["b"])
    run("rollback", **place)
    assert (fleet.versions("a", "b"), seen()) == (["1", "1"], ((first, "held"), (first, "held")))
    result = run("status_info", **place, fail_on_drift=True)
    assert by_name(result, "freezes", "rollout") == {"a-web": ([], "web"), "b-web": (["sale"], "web")}
    assert "The freeze sale covers 1 Application: Black Friday (with no end)" in result["table"]
    run("freeze", **place, name="sale", state="absent")

    third = fleet.commit("3")
    assert not roll(run, fleet.rollout())["msg"]
    fourth = fleet.commit("4")
    run("application_sync", **place, name="b-web")
    assert seen() == ((third, "behind"), (fourth, "drifted"))


@pytest.mark.full
def test_a_release_that_needed_no_sync_is_no_drift(run, rollout_fleet):
    fleet, place = rollout_fleet, {"namespace": rollout_fleet.namespace}
    fleet.add("a", "pre")
    fleet.add("b", "pro")
    fleet.commit("1")
    assert not roll(run, fleet.rollout())["msg"]
    alike = fleet.git.commit({"README": "no manifest changes"})
    assert not roll(run, fleet.rollout())["msg"]
    assert by_name(run("status_info", **place), "commit", "drift")["b-web"] == (alike, "none")
    fleet.commit("2")
    run("application_sync", **place, name="b-web", action="refresh")
    assert by_name(run("status_info", **place), "commit", "drift")["b-web"] == (alike, "behind")


def test_an_application_that_a_rollback_holds_against_auto_sync(run, hub, argocd, git):
    shop, place = Shop(hub, argocd.namespace, git), {"namespace": argocd.namespace}
    first = shop.commit("1")
    shop.create(syncPolicy={"automated": {"selfHeal": True}})
    run("application_sync", **place, name="shop")
    shop.commit("2")
    run("application_sync", **place, name="shop")
    run("application_sync", **place, name="shop", action="rollback")
    result = run("status_info", **place, fail_on_drift=True)
    assert (shop.version(), by_name(result, "commit", "drift", "held")) == ("1", {"shop": (first, "held", True)})
