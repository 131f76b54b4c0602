"""Whole rollouts with `analysis`. test_rollout_analysis.py has the rules of a measurement."""

import json
from http.server import BaseHTTPRequestHandler

import pytest

from lab import manifests
from support.calls import ROOT
from support.examples import GIT_HOST
from support.rolling import roll
from support.servers import serving
from support.snippets import in_page

QUERY = 'errors{cluster="${cluster.name}"}'
full = pytest.mark.full


@pytest.fixture
def fleet(rollout_fleet):
    rollout_fleet.add("a", "pre")
    rollout_fleet.add("b", "pro")
    return rollout_fleet


def gated(fleet, soak=1, **analysis):
    canary = {"soak": soak, "analysis": {"query": QUERY, "max": 0, "interval": 1, **analysis}}
    return fleet.rollout(canary=canary, on_failure="revert")


def test_a_good_metric_passes_and_a_bad_one_stops_and_reverts_the_canary(run, fleet, prometheus):
    prometheus.set("errors", 0, cluster="a")
    fleet.commit("1")
    assert roll(run, gated(fleet, **prometheus.secured))["msg"] is None
    assert fleet.versions("a", "b") == ["1", "1"]

    prometheus.set("errors", 0.5, cluster="a")
    bad = fleet.commit("2")
    # The first measurement ends the soak.
    result = roll(run, gated(fleet, soak=3600, **prometheus.secured))
    assert 'errors{cluster="a"} gave 0.5, above the maximum of 0' in result["msg"]
    assert (bad in fleet.history("a"), bad in fleet.history("b")) == (True, False)
    assert fleet.versions("a", "b") == ["1", "1"]
    assert prometheus.secured["token"] not in json.dumps([result, run.progress, fleet.lease(), fleet.application("a")])


def test_an_unreachable_prometheus_fails_the_plan(run, lab, hub, idle_fleet):
    idle_fleet.add("a", "pre")
    idle_fleet.add("b", "pro")
    idle_fleet.commit("1")
    analysis = {"url": f"http://127.0.0.1:{lab.free_port()}", "query": QUERY, "max": 0}
    rollout = idle_fleet.rollout(production={"soak": 1, "analysis": analysis})
    with hub.audit() as log:
        run.fails("rollout_plan", "Cannot reach Prometheus", **rollout)
        assert "Cannot reach Prometheus" in " ".join(run("rollout_plan", check=True, **rollout)["warnings"])
    assert log.writes == []


@full
def test_no_data_at_the_end_reverts_but_a_prometheus_that_fails_does_not(run, fleet, prometheus):
    fleet.commit("1")
    assert roll(run, fleet.rollout())["msg"] is None
    fleet.commit("2")
    assert "gave no data" in roll(run, gated(fleet, url=prometheus.url))["msg"]
    assert fleet.versions("a", "b") == ["1", "1"]

    class DownOnceReleased(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(503 if fleet.versions("a") == ["3"] else 200)
            self.end_headers()
            self.wfile.write(json.dumps(prometheus.query("0")).encode())

    fleet.commit("3")
    with serving(DownOnceReleased) as address:
        result = roll(run, gated(fleet, url=f"http://{address}", error_limit=1))
    assert "no usable answer" in result["msg"]
    assert fleet.versions("a", "b") == ["3", "1"]


@full
@pytest.mark.parametrize("in_process", [True, False])
def test_the_token_is_not_in_a_playbooks_output(play, fleet, prometheus, in_process):
    secured = prometheus.secured
    login = {"tokens": {"a": secured["token"]}, "token": None} if in_process else {}
    prometheus.set("errors", 0.5, cluster="a")
    fleet.commit("1")
    variables = {"argocd_rollout": gated(fleet, **secured | login), "argocd_in_process": in_process}
    played = play.playbook("gitops.argocd.rollout", "-vvv", "--diff", variables=variables, fails=True)
    assert "gave 0.5" in played.output
    assert secured["token"].removeprefix("sha256~") not in played.output


@full
def test_the_guides_examples_run(play, rollout_fleet, prometheus):
    fleet, secured = rollout_fleet, prometheus.secured
    fleet.add("pre", "pre", annotations={"gitops.argocd/apps-domain": "0.0.1"})
    fleet.add("pro", "pro")
    fleet.git.commit({**manifests("shop", version="1"), **manifests("monitoring", name="monitoring")})
    replacements = {
        f"{GIT_HOST}/platform/config.git": fleet.git.url,
        "https://prometheus.example.com": prometheus.url,
        "thanos-querier-openshift-monitoring.${cluster.apps_domain}": "127.${cluster.apps_domain}:"
        + secured["url"].rpartition(":")[2],
        "soak: 600": "soak: 1",
        "dest_namespace: default": f"dest_namespace: {fleet.space('${cluster.name}')}",
        "dest_namespace: openshift-config": f"dest_namespace: {fleet.space('${cluster.name}')}",
    }
    given = {"argocd_namespace": fleet.namespace, "vault_prometheus_token": secured["token"]}
    (play.folder / "given.json").write_text(json.dumps({**given, "company_ca_pem": secured["ca_cert"]}))

    def release(snippet, **keywords):
        text = snippet.text
        for old, new in replacements.items():
            text = text.replace(old, new)
        return play.playbook("gitops.argocd.rollout", "-e", "@given.json", variables=text, **keywords)

    page = ROOT / "docs/guides/metric-gates.md"
    shop, openshift = [snippet for snippet in in_page(page) if snippet.kind == "fleet"]
    prometheus.set("shop:errors:ratio_rate2m", 0, cluster="pre")
    release(shop)
    assert fleet.versions("pre", "pro") == ["1", "1"]
    prometheus.set("shop:errors:ratio_rate2m", 0.5, cluster="pre")
    fleet.git.commit(manifests("shop", version="2"))
    sentence = 'shop:errors:ratio_rate2m{cluster="pre"} gave 0.5, above the maximum of 0.01.'
    assert sentence in page.read_text()
    assert sentence in release(shop, fails=True).output.replace('\\"', '"')
    assert fleet.versions("pre", "pro") == ["1", "1"]
    release(openshift)
    assert fleet.hub.get("ConfigMap", "monitoring", fleet.space("pre"))
