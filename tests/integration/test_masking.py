"""Secrets stay out of what modules show, also where Argo CD quotes them, and names stay as they are."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import yaml
from ansible.parsing.vault import VaultLib, VaultSecret
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._task.execution import execute

from lab import wait_until
from support.applications import Shop
from support.calls import load_module
from support.checks import assert_hidden
from support.clusters import store_secret
from support.doctor import URL, conditions, failed_sync, only

MASK = "********"
REFRESH = "argocd.argoproj.io/refresh"
SECRET = "Tr0ub4dor&3"
HELM = {"parameters": [{"name": "db.password", "value": SECRET}, {"name": "image.tag", "value": "v1.2.3"}]}
UNRENDERED = (
    "Failed to load target state: failed to generate manifest for source 1 of 1: rpc error: code = Unknown desc = "
    f"`helm template . --set image.tag=v1.2.3 --set db.password={SECRET} --include-crds` failed exit status 1: "
    f"Error: execution error at (shop/templates/a.yaml:1:3): {SECRET} is too weak"
)


@pytest.fixture
def app(namespace):
    return {"namespace": namespace, "name": "shop", "repo": URL, "path": "shop", "dest_name": "in-cluster"}


def test_a_chart_that_does_not_render(run, hub, real_argocd, git, tmp_path):
    shop, place = Shop(hub, real_argocd.namespace, git), {"namespace": real_argocd.namespace}
    template = '{{ fail (printf "%s is too weak" .Values.db.password) }}'
    git.commit({"shop/Chart.yaml": "apiVersion: v2\nname: shop\nversion: 1.0.0\n", "shop/templates/a.yaml": template})
    wave = {"rollout": "shop", "name": "all", "clusters": ["in-cluster"], "wait_timeout": 60}
    template = {"name": "rolled", "repo": git.url, "path": "shop", "dest_namespace": shop.target, "helm": HELM}

    results = [
        run.fails("application", **shop.options(), helm=HELM, auto_sync=True, wait=True, wait_timeout=60),
        run.fails("application_sync", **place, name="shop", wait_timeout=60),
        run("application_info", **place),
        run("diagnosis_info", **place, report=str(tmp_path / "page.html")),
        run.fails("rollout_wave", **place, **wave, applications=[template]),
    ]

    assert SECRET in json.dumps(hub.get("Application", "shop", real_argocd.namespace)["status"]["conditions"])
    for text in (*map(json.dumps, results), (tmp_path / "page.html").read_text()):
        assert f"{MASK} is too weak" in text
        assert_hidden(text, "Tr0ub4dor")
    assert_hidden(run.progress, "Tr0ub4dor")


@pytest.mark.parametrize("is_current", [True, False])
def test_the_doctor_quotes_no_secret_of_an_application(patient, tmp_path, is_current):
    source = {"repoURL": URL, "path": "shop", "helm": HELM}
    if is_current:
        patient.app(source=source, status=conditions(UNRENDERED))
    else:
        status = failed_sync(f"the webhook refused {SECRET}")
        status["operationState"]["syncResult"] = {"revision": "a" * 40, "source": source}
        patient.app(status=status)

    result = patient.diagnose(report=str(tmp_path / "page.html"))

    for text in (json.dumps(result), (tmp_path / "page.html").read_text()):
        assert (f"--set image.tag=v1.2.3 --set db.password={MASK}" if is_current else f"refused {MASK}") in text
        assert_hidden(text, "Tr0ub4dor")


def test_a_weak_password_of_one_application_is_no_secret_of_another(patient):
    patient.app("weak", source={"repoURL": URL, "path": "a", "helm": {"values": "password: refused\n"}})
    patient.app("ill", status=failed_sync("the webhook refused it"))
    assert only(patient.diagnose(), "sync-failed")["message"] == "the webhook refused it"


def test_a_wait_hides_a_secret_that_arrives_meanwhile(run, hub, namespace, app):
    run("application", **app)
    with ThreadPoolExecutor() as pool:
        task = pool.submit(run.fails, "application_sync", namespace=namespace, name="shop", wait_timeout=20)
        wait_until(lambda: REFRESH in hub.get("Application", "shop", namespace)["metadata"]["annotations"], "a request")
        answer = {"metadata": {"annotations": {REFRESH: None}}, "spec": {"source": {"helm": HELM}}}
        answer["status"] = conditions(f"{SECRET} is too weak", "InvalidSpecError")
        # The task asks again, since the spec has changed.
        wait_until(lambda: hub.patch("Application", "shop", namespace, answer) and task.done(), "the task's end")
    assert f"{MASK} is too weak" in task.result()["msg"]
    assert_hidden([task.result(), run.progress], "Tr0ub4dor")


def test_helm_values_are_masked_by_structure(run, hub, namespace, app):
    text = "tag: v1.2.3\npassword: |\n  §\nenv:\n- name: DB_PASSWORD\n  value: §\n"
    keyed = {"password": "$§", "dbPass": "§", "bindPW": "§", "clusterSecret": "§", "secrets": {"db": "§"}}
    forms = {"url": "https://db.example.com/?password=§", "connection": "Server=db;Password=§;", "tag": "v1.2.3"}
    pattern = json.dumps({"values": text, "valuesObject": {**keyed, **forms}}, ensure_ascii=False)
    helm = json.loads("".join(f"{part}marked{number}" for number, part in enumerate(pattern.split("§")))[:-7])
    shown = json.loads(pattern.replace("$§", "§").replace("§", MASK))

    result = run("application", **app, helm=helm)

    assert hub.get("Application", "shop", namespace)["spec"]["source"]["helm"] == helm
    assert result["resource"]["spec"]["source"]["helm"] == shown
    assert result["diff"][0]["after"]["spec"]["source"]["helm"] == shown
    assert run("application_info", namespace=namespace)["applications"][0]["spec"]["source"]["helm"] == shown


def test_the_inventory_groups_by_a_label_that_ends_in_secret(play, hub, namespace, tmp_path):
    for name in ("true", "false", "vault"):
        data = {"name": f"is-{name}", "server": f"https://{name}.example.com"}
        store_secret(hub, namespace, f"cluster-{name}", data, labels={"enable-external-secret": name})
    (tmp_path / "argocd.yml").write_text(yaml.safe_dump({"plugin": "gitops.argocd.clusters", "namespace": namespace}))
    command = [Path(sys.executable).with_name("ansible-inventory"), "-i", tmp_path / "argocd.yml", "--list"]

    done = subprocess.run(command, env=play.env, check=True, stdin=subprocess.DEVNULL, capture_output=True)

    groups = json.loads(done.stdout)
    for name in ("true", "false", "vault"):
        assert groups[f"enable_external_secret_{name}"]["hosts"] == [f"is-{name}"]


def test_a_short_password_alters_no_url(run, namespace):
    result = run("repository", namespace=namespace, url=URL, credentials={"username": "bot", "password": "git"})
    for secret in (result["resource"], result["diff"][0]["after"]):
        assert [secret["stringData"][key] for key in ("url", "type", "password")] == [URL, "git", MASK]


def test_a_short_passphrase_alters_no_path(run, namespace, tmp_path):
    dest = tmp_path / "argocd/argocd.yml.age"
    dest.parent.mkdir()
    assert run("backup", namespace=namespace, dest=str(dest), passphrase="argocd", check=True)["dest"] == str(dest)


def test_a_secret_that_is_also_a_name_stays_readable_in_messages(run, namespace):
    runtime = Runtime(run.env, secrets={"payments"})
    result = execute(load_module("application_sync"), {"namespace": namespace, "name": "payments"}, runtime)
    assert result["failed"]
    assert "payments" in result["msg"]
    assert MASK not in json.dumps(result)


@pytest.mark.parametrize("in_process", [True, False])
def test_a_vaulted_value_alters_no_gate(play, idle_fleet, tmp_path, in_process):
    idle_fleet.add("payments", "pre")
    template = {"name": "${cluster.name}", "repo": URL, "path": "a", "helm": {"valuesObject": {"team": "VAULTED"}}}
    waves = [{"name": "payments", "selector": "env=pre", "gate": "gates/payments.yml"}]
    rollout = {"namespace": idle_fleet.namespace, "name": "shop", "applications": [template], "waves": waves}
    tasks = [
        {"gitops.argocd.rollout_plan": rollout, "register": "plan"},
        {"copy": {"dest": "plan.json", "content": "{{ plan | to_json }}"}},
    ]
    (tmp_path / "vault-password").write_text("unlock")
    (tmp_path / "gates").mkdir()
    (tmp_path / "gates/payments.yml").write_text("- ansible.builtin.debug:\n")
    ciphertext = VaultLib([("default", VaultSecret(b"unlock"))]).encrypt("payments").decode()
    text = yaml.safe_dump(tasks).replace("VAULTED", f"!vault {json.dumps(ciphertext)}")

    play(text, "--vault-password-file", "vault-password", variables={"argocd_in_process": in_process})

    plan = json.loads((tmp_path / "plan.json").read_text())
    assert [plan["waves"][0][key] for key in ("name", "clusters", "gate")] == [
        "payments",
        ["payments"],
        waves[0]["gate"],
    ]
    assert MASK not in json.dumps(plan)


def test_an_items_name_that_is_also_its_password_stays_readable(offline):
    items = [{"name": "payments", "credentials": {"username": "bot", "password": "payments"}}, {"url": URL}]
    offline.fails("repository", "Item 1 (payments)", each=items)
