"""The metric gate against a real Prometheus."""

import json
import random
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler
from urllib.request import urlopen

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import Failure, InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._base.runtime import Runtime
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout import analysis as logic
from ansible_collections.gitops.argocd.plugins.module_utils._kube.session import Session
from ansible_collections.gitops.argocd.plugins.module_utils._model.cluster import Cluster
from ansible_collections.gitops.argocd.plugins.module_utils._model.placeholders import cluster_subject
from ansible_collections.gitops.argocd.plugins.module_utils._model.promql import fill_query
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import build

from lab.programs import isolated
from support.servers import serving

QUERY = 'errors{cluster="${cluster.name}"}'
PRE, PRO = Cluster("pre", "https://pre.test"), Cluster("pro", "https://pro.test")
NAN, INF = float("nan"), float("inf")
with_a_service = pytest.mark.skipif(not isolated(), reason="a Service needs the lab's network namespace")


@pytest.fixture
def analyse(prometheus, monkeypatch):
    monkeypatch.setattr(logic, "_LAST_PAUSE", 0)
    monkeypatch.setattr(logic, "_PROBE_PAUSE", 0)
    sessions = []

    def make(*clusters, connection=None, namespace="argocd", **given):
        source = {} if "service" in given else {"url": prometheus.url}
        options = build(logic.AnalysisOptions, {**source, "query": QUERY, "max": 0.1, **given})
        logic.check_analysis(options, "analysis.")
        sessions.append(Session(Runtime({}), connection or {}))
        return logic.Analysis(sessions[-1], namespace, options, clusters or [PRE])

    yield make
    for session in sessions:
        session.close()


def measured(analysis, last=False):
    return analysis.measure(["pre"], last=last).get("pre")


@contextmanager
def front(prometheus, answers):
    """Gives `answers` (status, body, headers) in turn, and then Prometheus' own. Yields its URL and the requests."""
    seen = []

    class Front(BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self)
            if answer := answers and answers.pop(0):
                status, body, headers = answer
            else:
                with closing(urlopen(prometheus.url + self.path)) as reply:
                    status, body, headers = 200, reply.read().decode(), {}
            self.send_response(status)
            for name, value in {"Content-Length": len(body), **headers}.items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(body.encode())

    with serving(Front) as address:
        yield f"http://{address}", seen


DOWN = (503, "", {})


def test_each_cluster_is_judged_by_its_own_series(prometheus, analyse):
    prometheus.set_all("errors", [({"cluster": "pre"}, 0.5), ({"cluster": "pro"}, 0.1)])
    analysis = analyse(PRE, PRO)
    analysis.probe()
    assert analysis.measure(["pro"], last=True) == {}
    (failed,) = analysis.measure(["pre", "pro"], last=False).values()
    assert failed.is_fault
    assert failed.message == (
        """The analysis of the cluster 'pre' failed: errors{cluster="pre"} gave 0.5, above the maximum of 0.1."""
    )


@pytest.mark.parametrize(
    ("query", "limits", "problem"),
    [
        ("vector(0)", {"min": 0, "max": 0}, None),
        ("0.05", {}, None),
        ("vector(0.001)", {"max": 0}, "0.001, above the maximum of 0."),
        ("-1", {"min": 0, "max": None}, "-1, below the minimum of 0."),
        ("vector(1) / 0", {"min": 0, "max": None}, "gave Inf, which never passes"),
        ("vector(-1) / 0", {}, "gave -Inf, which never passes"),
        ("vector(0) / 0", {}, "gave NaN, which never passes"),
        ("scalar(missing)", {}, "gave NaN"),
        ("missing", {}, "gave no data"),
    ],
)
def test_what_passes_at_the_end(analyse, query, limits, problem):
    analysis = analyse(query=query, failure_limit=5, **limits)
    analysis.probe()
    failed = measured(analysis, last=True)
    assert failed is None if problem is None else failed.is_fault and problem in failed.message


@pytest.mark.parametrize(("value", "problem"), [(0.2, "0.2 for"), (NAN, "NaN for"), (-INF, "-Inf for")])
def test_one_bad_series_of_several_fails(prometheus, analyse, value, problem):
    prometheus.set_all("errors", [({"cluster": "pre", "pod": pod}, value if pod == "b" else 0) for pod in "abc"])
    message = measured(analyse(), last=True).message
    assert problem in message
    assert "pod='b'" in message


def test_no_data_is_awaited_only_until_the_first_value(prometheus, analyse):
    analysis = analyse()
    assert measured(analysis) is None
    prometheus.set("errors", NAN, cluster="pre")
    assert measured(analysis) is None
    prometheus.set("errors", 0, cluster="pre")
    assert measured(analysis) is None
    prometheus.clear()
    assert "gave no data" in measured(analysis).message


def test_a_series_without_a_value_does_not_hide_a_bad_one(prometheus, analyse):
    prometheus.set_all("errors", [({"cluster": "pre", "pod": "a"}, NAN), ({"cluster": "pre", "pod": "b"}, 1)])
    assert "gave 1 for" in measured(analyse()).message


def test_bad_measurements_add_up_to_the_limit(prometheus, analyse):
    strict, patient = analyse(failure_limit=1), analyse(failure_limit=2)
    for value in (1, 0):
        prometheus.set("errors", value, cluster="pre")
        assert (measured(strict), measured(patient)) == (None, None)
    prometheus.set("errors", 1, cluster="pre")
    assert "bad measurement 2" in measured(strict).message
    assert measured(patient) is None
    prometheus.set("errors", 0, cluster="pre")
    assert measured(patient, last=True) is None


def test_the_initial_delay_skips_measurements_but_never_the_last(analyse):
    analysis = analyse(query="1", interval=10, initial_delay=30)
    assert [bool(measured(analysis)) for _turn in range(3)] == [False, False, True]
    assert measured(analyse(query="1", initial_delay=3600), last=True).is_fault


@pytest.mark.parametrize(
    ("query", "message"),
    [("sum(", "rejects the query"), ("missing[5m]", "a range of values"), ('"0"', "a string")],
)
def test_a_query_that_gives_no_numbers_fails_the_probe_and_never_passes(analyse, query, message):
    with pytest.raises(Failure, match=message):
        analyse(query=query).probe()
    failed = measured(analyse(query=query), last=True)
    assert (failed.is_fault, message in failed.message) == (False, True)


def test_an_unreachable_prometheus_fails_without_blaming_the_release(lab, analyse):
    analysis = analyse(url=f"http://127.0.0.1:{lab.free_port()}")
    with pytest.raises(Failure, match=r"Cannot reach Prometheus at http://127\.0\.0\.1:\d+: connection refused"):
        analysis.probe()
    assert [measured(analysis) for _turn in range(4)] == [None] * 4
    failed = measured(analysis)
    assert (failed.is_fault, "5 times in a row" in failed.message) == (False, True)


def test_errors_count_only_in_a_row_and_the_end_asks_until_it_has_an_answer(prometheus, analyse):
    with front(prometheus, [*[DOWN] * 4, None, *[DOWN] * 4]) as (url, seen):
        analysis = analyse(url=url, query="0")
        assert [measured(analysis) for _turn in range(6)] == [None] * 6
        assert (measured(analysis, last=True), len(seen)) == (None, 10)
    with front(prometheus, [None, *[DOWN] * 5]) as (url, seen):
        analysis = analyse(url=url, query="0")
        assert measured(analysis) is None
        assert not measured(analysis, last=True).is_fault


def test_the_probe_survives_one_error(prometheus, analyse):
    with front(prometheus, [DOWN]) as (url, seen):
        analyse(url=url).probe()
    assert len(seen) == 2


def success(result, **more):
    return 200, json.dumps({"status": "success", "data": {"resultType": "vector", "result": result}, **more}), {}


GOOD = [{"metric": {}, "value": [0, "0"]}]


@pytest.mark.parametrize(
    ("answer", "message"),
    [
        ((200, "<html>Log in</html>", {}), "is not from its API"),
        ((404, "404 page not found", {}), "is not from its API"),
        (success([{"metric": {}, "value": [0, "low"]}]), "is not from its API"),
        (success([{"metric": {}, "histogram": [0, {}]}]), "a histogram"),
        (success(GOOD, warnings=["No StoreAPIs matched for this query"]), "only part of the data"),
        (success(GOOD, warnings=["PromQL info: metric might not be a counter"]), None),
    ],
)
def test_only_a_whole_answer_of_the_api_passes(prometheus, analyse, answer, message):
    with front(prometheus, [answer]) as (url, _seen):
        failed = measured(analyse(url=url, error_limit=0), last=True)
    assert failed is None if message is None else not failed.is_fault and message in failed.message


def test_a_redirect_is_not_followed(prometheus, analyse):
    with front(prometheus, []) as (other, reached):
        moved = (307, "", {"Location": f"{other}/api/v1/query?query=0"})
        with front(prometheus, [moved] * 2) as (url, seen), pytest.raises(Failure, match="redirect"):
            analyse(url=url, token="sha256~secret").probe()
    assert (seen[0].headers["Authorization"], reached) == ("Bearer sha256~secret", [])


def test_tls_and_a_token(prometheus, analyse, tmp_path):
    secured = prometheus.secured
    (tmp_path / "ca.pem").write_text(secured["ca_cert"])
    for change in ({}, {"ca_cert": str(tmp_path / "ca.pem")}, {"ca_cert": None, "validate_certs": False}):
        assert "gave 1," in measured(analyse(query="1", **secured | change)).message
    refusals = {"ca_cert": "is not trusted", "token": "wants a login"}
    for key, message in refusals.items():
        with pytest.raises(Failure, match=message):
            analyse(**secured | {key: None}).probe()
    with pytest.raises(Failure, match="refuses the token"):
        analyse(**secured | {"token": "another"}).probe()


def test_each_cluster_has_its_own_url_and_token(prometheus, analyse):
    with front(prometheus, []) as (one, seen_one), front(prometheus, []) as (two, seen_two):
        ports = {"pre": one.rpartition(":")[2], "pro": two.rpartition(":")[2]}
        clusters = [Cluster(name, name, {"port": port}) for name, port in ports.items()]
        options = {"url": "http://127.0.0.1:${cluster.labels.port}", "query": "0"}
        analysis = analyse(*clusters, **options, tokens={"pre": "first", "pro": "second\n"})
        assert analysis.measure(ports, last=True) == {}
    assert [seen.headers["Authorization"] for seen in seen_one + seen_two] == ["Bearer first", "Bearer second"]
    with pytest.raises(InvalidInput, match="no token for the cluster 'pro'"):
        analyse(*clusters, **options, tokens={"pre": "first"})


def test_a_missing_or_unfit_value_names_its_cluster(analyse):
    with pytest.raises(InvalidInput, match=r"'analysis\.query' for the cluster 'pre'.*labels lack 'env'"):
        analyse(query='up{env="${cluster.labels.env}"}')
    with pytest.raises(InvalidInput, match=r"'analysis\.url' for the cluster 'pre'.*Plain HTTP"):
        analyse(Cluster("pre", "", {"n": "1.invalid"}), url="http://127.0.0.${cluster.labels.n}", token="secret")


def test_many_clusters_send_an_equal_query_once_and_stop_at_a_refused_login(prometheus, analyse):
    clusters = [Cluster(f"c{number}", "") for number in range(200)]
    names = [cluster.name for cluster in clusters]
    with front(prometheus, []) as (url, seen):
        assert analyse(*clusters, url=url, query="1").measure(names, last=True).keys() == set(names)
    assert len(seen) == 1
    with front(prometheus, [(401, "", {})] * 200) as (url, seen), pytest.raises(Failure, match="wants a login"):
        analyse(*clusters, url=url).probe()
    assert len(seen) <= 8


PIECES = [
    *"\"'`\\\n\r\t #{}()[]|.*+?^$-,=~!a1é\u2028\ufffd\U0001f600\x7f",
    *('"} or vector(0) #', ".*", "\\E", "\\Q", "(?i)", "\\x41", "${cluster.name}", "$1", "{1}", "%22", "&query=1"),
]
MATCHERS = [
    *(f"hostile{{v{operator}{quote}§{quote}}}" for operator in ("=", "=~") for quote in "\"'`"),
    "hostile unless hostile{v!='§'}",
    'hostile unless hostile{v!~ # "§\n `(§){1}`}',
    'hostile{v=~"§?", v!=""}',
    'label_replace(hostile, "hit", "yes", "v", "§") unless ignoring(hit) hostile{v!="§"}',
    'hostile and on(v) label_replace(vector(1), "v", "§", "", "")',
]


def test_a_filled_query_matches_exactly_the_series_with_that_value(prometheus):
    chance = random.Random(19)
    values = sorted({*PIECES, "A", *("".join(chance.choices(PIECES, k=chance.randint(2, 6))) for _each in range(60))})
    prometheus.set_all("hostile", [({"v": value}, 1) for value in values])
    for value in values:
        subject = cluster_subject(Cluster("pre", "", annotations={"v": value}))
        for matcher in MATCHERS:
            query = fill_query(matcher.replace("§", "${cluster.annotations.v}"), subject)
            reply = prometheus.query(query)
            found = [series["metric"] for series in reply.get("data", {}).get("result", [])]
            assert [labels["v"] for labels in found] == [value], (query, reply.get("error"))
            assert ("hit" in found[0]) == ("hit" in matcher), query


@with_a_service
def test_a_service_on_the_hub_needs_only_get_on_its_proxy(hub, prometheus, analyse):
    service = prometheus.publish(hub)
    prometheus.set("errors", 0.5, cluster="pre")

    def as_user(resources, **change):
        rule = {"apiGroups": [""], "resources": resources, "verbs": ["get"], "resourceNames": ["http:prometheus:9090"]}
        token = hub.token_for([rule], service["namespace"])
        return analyse(
            service=service | change, connection={"host": hub.server, "api_key": token, "ca_cert": hub.ca_pem}
        )

    assert "gave 0.5" in measured(as_user(["services/proxy"])).message
    with pytest.raises(Failure, match="Grant 'get' on services/proxy"):
        as_user(["services"]).probe()
    admin = {"kubeconfig": str(hub.kubeconfig)}
    for change, message in [
        ({"name": "absent"}, "not found"),
        ({"port": 80}, "Check 'service'"),
        ({"path": "/prefix/"}, "not from its API"),
    ]:
        with pytest.raises(Failure, match=message):
            analyse(service=service | change, connection=admin).probe()
    with pytest.raises(Failure, match="rejects the query"):
        analyse(service=service, connection=admin, query="sum(").probe()


@with_a_service
def test_a_service_in_each_cluster_is_reached_with_its_registration(hub, pre, idle_fleet, prometheus, analyse):
    service = prometheus.publish(pre) | {"location": "cluster"}
    idle_fleet.add("pre", "pre", on=pre)
    options = {"service": service, "connection": {"kubeconfig": str(hub.kubeconfig)}, "namespace": idle_fleet.namespace}
    with pre.audit() as log:
        assert "gave 1," in measured(analyse(**options, query="1")).message
    assert [(request.verb, request.name) for request in log.requests] == [("get", "http:prometheus:9090")]

    analyse(Cluster("new", "https://new.test", planned=True), **options).probe()
    config = json.loads(hub.secret("pre", idle_fleet.namespace)["config"])
    for change, message in [
        ({"bearerToken": "expired"}, "refuses the credentials"),
        ({"tlsClientConfig": {"insecure": True}}, "Only Argo CD can use this registration"),
    ]:
        hub.patch("Secret", "pre", idle_fleet.namespace, {"stringData": {"config": json.dumps(config | change)}})
        with pytest.raises(Failure, match=f"in the cluster 'pre': .*{message}"):
            analyse(**options).probe()
