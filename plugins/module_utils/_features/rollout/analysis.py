"""A wave's metric gate: a Prometheus query for each cluster, judged again and again during the soak."""

from __future__ import annotations

import ipaddress
import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal
from urllib.parse import urlsplit

from ..._base.errors import Failure, InvalidInput, Unauthorized, counted, suggestion, summary
from ..._base.fields import Object
from ..._base.files import clean_pem, read_credential
from ..._base.threads import attempt_all, until_outage
from ..._instance.registry import destination, visiting
from ..._kube.connection import environment_proxy
from ..._kube.endpoint import Endpoint
from ..._kube.kinds import SERVICE
from ..._kube.names import check_name, check_namespace
from ..._kube.requester import Requester
from ..._kube.session import Session
from ..._model.cluster import Cluster
from ..._model.placeholders import Subject, any_cluster, cluster_subject, placeholders_in
from ..._model.promql import fill_query, fill_url
from ..._task.options import Options, option
from .prometheus import BadQuery, Prometheus, Sample

_LEAST = {"interval": 1, "timeout": 1, "initial_delay": 0, "failure_limit": 0, "error_limit": 0}
_MAX_QUERY = 8000
_TOKEN = re.compile(r"[!-~]+")
_PATH = re.compile(r"/?(?:[\w~-][\w.~-]*(?:/|\Z))*", re.ASCII)
# Seconds before a request that cannot wait for the next interval is sent again.
_PROBE_PAUSE, _LAST_PAUSE = 0.5, 5


@dataclass(frozen=True, kw_only=True, repr=False)
class PrometheusService(Options):
    name: str = option("The Service's name.", required=True)
    namespace: str = option("The Service's namespace.", required=True)
    port: int = option("The Service's port.", default=9090)
    scheme: Literal["http", "https"] = option("What the port speaks.", default="http")
    path: str | None = option("What comes before C(/api/v1), if Prometheus has a route prefix.")
    location: Literal["hub", "cluster"] = option(
        "Where the Service is.",
        default="hub",
        meanings={
            "hub": "In Argo CD's own cluster, with the metrics of all clusters.",
            "cluster": "In each cluster of the wave, reached with the token or certificate of its registration.",
        },
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class AnalysisOptions(Options):
    url: str | None = option(
        "Prometheus' address, without C(/api/v1). It may hold placeholders. State this or C(service)."
    )
    service: PrometheusService | None = option(
        "A Prometheus without a login, reached through Kubernetes' service proxy. That needs C(get) on "
        "C(services/proxy)."
    )
    query: str = option(
        "PromQL that gives a number, or one for each series. All must be within the limits.",
        "It may hold placeholders such as C(${cluster.name}). In quotes a value is matched literally. Elsewhere it "
        "must be a number or a duration.",
        required=True,
    )
    min: float | None = option("The lowest value that passes. State this, C(max) or both.")
    max: float | None = option("The highest value that passes.")
    interval: int = option("Seconds between measurements. The end of the soak is measured too.", default=30)
    initial_delay: int = option(
        "Seconds at the start of the soak without measurements, while the query still sees the earlier release.",
        default=0,
    )
    failure_limit: int = option(
        "How many bad measurements a cluster may have. The last one must be good in any case.",
        "No data and NaN count as bad once the cluster has had a value, and at the end.",
        default=0,
    )
    error_limit: int = option("How many times in a row Prometheus may fail to answer for a cluster.", default=4)
    timeout: int = option("Seconds to wait for one answer.", default=30)
    token: str | None = option("A bearer token for C(url). It needs HTTPS, except on loopback.", no_log=True)
    tokens: Object | None = option("A token for each cluster, by its name, in place of C(token).", no_log=True)
    ca_cert: str | None = option("The CA of C(url), or several, as a file or as PEM text.")
    validate_certs: bool = option("Whether to verify the certificate at C(url).", default=True)


@dataclass(frozen=True)
class FailedAnalysis:
    message: str
    # False where Prometheus gave no usable answer, which is no proof against the release.
    is_fault: bool


def check_analysis(options: AnalysisOptions, where: str) -> None:
    """`where` goes before an option's name in a message, as in "waves[0].analysis."."""
    where = f"{where.rstrip('.')}." if where else ""
    if (options.url is None) == (options.service is None):
        raise InvalidInput(f"State exactly one of '{where}url' and '{where}service'.")
    _check_numbers(options, where)
    if len(options.query) > _MAX_QUERY:
        raise InvalidInput(f"'{where}query' is longer than {_MAX_QUERY:,} characters. Move it to a recording rule.")
    with _about(f"'{where}query'"):
        if not fill_query(options.query, _sample_cluster(options.query)):
            raise InvalidInput("It is empty. Write the PromQL that judges a cluster.")
    if options.service:
        _check_service(options, options.service, where)
        return
    _check_tokens(options, where)
    with _about(f"'{where}url'"):
        _url(options, _sample_cluster(options.url))


def _check_numbers(options: AnalysisOptions, where: str) -> None:
    for key, least in _LEAST.items():
        if getattr(options, key) < least:
            raise InvalidInput(f"'{where}{key}' must be at least {least}.")
    limits = [limit for limit in (options.min, options.max) if limit is not None]
    if not limits or not all(map(math.isfinite, limits)):
        raise InvalidInput(f"Set '{where}min', '{where}max' or both to a finite number.")
    if limits != sorted(limits):
        raise InvalidInput(f"'{where}min' is above '{where}max', so no value could pass. Swap them.")


def _check_service(options: AnalysisOptions, service: PrometheusService, where: str) -> None:
    for key in ("token", "tokens", "ca_cert"):
        if getattr(options, key) is not None:
            raise InvalidInput(f"'{where}{key}' has no effect through the service proxy. Remove it, or use 'url'.")
    check_name(service.name, f"'{where}service.name'")
    check_namespace(service.namespace, f"'{where}service.namespace'")
    if not 0 < service.port < 65536:
        raise InvalidInput(f"'{where}service.port' must be between 1 and 65535.")
    if not _PATH.fullmatch(service.path or ""):
        raise InvalidInput(f"'{where}service.path' is not a plain path. Write it like /prometheus.")


def _check_tokens(options: AnalysisOptions, where: str) -> None:
    if options.token is not None and options.tokens is not None:
        raise InvalidInput(f"State only one of '{where}token' and '{where}tokens'.")
    given = {"token": [] if options.token is None else [options.token], "tokens": (options.tokens or {}).values()}
    for key, tokens in given.items():
        if not all(isinstance(token, str) and _TOKEN.fullmatch(token.strip()) for token in tokens):
            raise InvalidInput(
                f"A token in '{where}{key}' is empty, is not text or holds a space. Give it alone, without 'Bearer'."
            )


def _sample_cluster(template: str | None) -> Subject:
    """Its values are valid everywhere, so that only the template's own faults show."""
    subject = any_cluster(template)
    return replace(subject, known=dict.fromkeys(subject.known, "1"))


@contextmanager
def _about(what: str) -> Iterator[None]:
    try:
        yield
    except InvalidInput as error:
        raise InvalidInput(f"{what}: {error}") from None


def _url(options: AnalysisOptions, subject: Subject) -> str:
    url = fill_url(options.url or "", subject)
    if (options.token or options.tokens) and url.startswith("http://") and not _is_loopback(urlsplit(url).hostname):
        raise InvalidInput("Plain HTTP would show the token to the network. Use https://.")
    return url


def _is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return False


@dataclass
class _Gauge:
    """One cluster's query, and how its measurements went."""

    cluster: Cluster
    prometheus: Prometheus
    query: str
    turns: int = 0
    failures: int = 0
    # In a row.
    errors: int = 0
    has_had_value: bool = False

    @property
    def title(self) -> str:
        return f"The analysis of the cluster '{self.cluster.title}'"


class Analysis:
    def __init__(self, session: Session, namespace: str, options: AnalysisOptions, clusters: Sequence[Cluster]) -> None:
        self.interval = options.interval
        self._session, self._namespace, self._options = session, namespace, options
        # Whether one Prometheus serves all clusters.
        self._is_shared = (
            options.service.location == "hub" if options.service else not any(placeholders_in(options.url))
        )
        session.runtime.hide(options.token, *(options.tokens or {}).values())
        self._gauges = {cluster.title: self._gauge(cluster) for cluster in clusters}

    def probe(self) -> None:
        """Raises unless each query gets an answer. No data will do, since the release may bring the metric."""
        # A cluster that is only planned has no facts and no registration yet.
        gauges = [gauge for gauge in self._gauges.values() if self._is_shared or not gauge.cluster.planned]
        failed = self._failures(gauges)
        if passing := [self._gauges[name] for name, error in failed.items() if not _is_lasting(error)]:
            time.sleep(_PROBE_PAUSE)
            failed = {name: error for name, error in failed.items() if _is_lasting(error)} | self._failures(passing)
        if failed:
            problems = list(dict.fromkeys(map(str, failed.values())))
            raise Failure(f"The analysis cannot run. {summary(problems)}", errors=problems)

    def measure(self, clusters: Collection[str], *, last: bool) -> dict[str, FailedAnalysis]:
        """Call it after each interval, and with `last` at the end. Returns the clusters that have now failed."""
        gauges = [self._gauges[name] for name in clusters]
        for gauge in gauges:
            gauge.turns += 1
        due = [gauge for gauge in gauges if last or gauge.turns * self.interval >= self._options.initial_delay]
        failed = {}
        while due:
            for gauge, answer in zip(due, self._ask(due), strict=True):
                if outcome := self._judge(gauge, answer, last=last):
                    failed[gauge.cluster.title] = outcome
            # The end needs an answer, so an error that is still tolerated means another try.
            due = [gauge for gauge in due if last and gauge.errors and gauge.cluster.title not in failed]
            if due:
                time.sleep(min(self.interval, _LAST_PAUSE))
        return failed

    def _failures(self, gauges: list[_Gauge]) -> dict[str, Failure]:
        answers = zip(gauges, self._ask(gauges), strict=True)
        return {gauge.cluster.title: answer for gauge, answer in answers if isinstance(answer, Failure)}

    def _ask(self, gauges: list[_Gauge]) -> list[list[Sample] | Failure]:
        """Equal queries are sent once, and a Prometheus that is down is not waited for by each cluster."""
        outages: dict[Prometheus, list[Failure]] = defaultdict(list)
        requests: dict[tuple[Prometheus, str], Callable[[], list[Sample]]] = {}
        for gauge in gauges:
            send = partial(gauge.prometheus.query, timeout=self._options.timeout)
            requests[gauge.prometheus, gauge.query] = partial(
                until_outage(send, outages[gauge.prometheus]), gauge.query
            )
        answers = dict(zip(requests, attempt_all(lambda request: request(), list(requests.values())), strict=True))
        return [answers[gauge.prometheus, gauge.query] for gauge in gauges]

    def _judge(self, gauge: _Gauge, answer: list[Sample] | Failure, *, last: bool) -> FailedAnalysis | None:
        options = self._options
        if isinstance(answer, Failure):
            gauge.errors += 1
            if gauge.errors <= options.error_limit:
                return None
            message = f"{gauge.title} got no usable answer {counted(gauge.errors, 'time')} in a row. {answer}"
            return FailedAnalysis(message, is_fault=False)
        gauge.errors = 0
        problem = _out_of_limits(answer, options)
        gap = _gap(answer)
        if not problem and gap and not (gauge.has_had_value or last):
            # New pods have not been scraped yet, or have had no request.
            return None
        gauge.has_had_value = True
        if not (problem or gap):
            return None
        gauge.failures += 1
        if gauge.failures <= options.failure_limit and not last:
            return None
        when = " at the end of the soak" if last else ""
        count = f" That is bad measurement {gauge.failures}." if gauge.failures > 1 else ""
        query = re.sub(r"\s*\n\s*", " ", gauge.query)
        return FailedAnalysis(f"{gauge.title} failed{when}: {query} gave {problem or gap}.{count}", is_fault=True)

    def _gauge(self, cluster: Cluster) -> _Gauge:
        subject = cluster_subject(cluster)
        with _about(f"'analysis.query' for the cluster '{cluster.title}'"):
            query = fill_query(self._options.query, subject)
        service = self._options.service
        return _Gauge(cluster, self._behind(service, cluster.title) if service else self._at_url(subject), query)

    def _behind(self, service: PrometheusService, cluster: str) -> Prometheus:
        proxy = f"{SERVICE.path(service.namespace)}/{service.scheme}:{service.name}:{service.port}/proxy"
        base = f"{proxy}/{(service.path or '').strip('/')}".rstrip("/")
        where = f"behind the Service {service.namespace}/{service.name}"
        if self._is_shared:
            return Prometheus(where, lambda: nullcontext(self._session.client.requester), base)
        return Prometheus(f"{where} in the cluster '{cluster}'", partial(self._enter, cluster), base)

    @contextmanager
    def _enter(self, cluster: str) -> Iterator[Requester]:
        with destination(self._session, self._namespace, cluster) as visit:
            yield visit.client.requester

    def _at_url(self, subject: Subject) -> Prometheus:
        options = self._options
        with _about(f"'analysis.url' for the cluster '{subject.name}'"):
            url = _url(options, subject)
        if options.tokens is not None and subject.name not in options.tokens:
            raise InvalidInput(
                f"'analysis.tokens' has no token for the cluster '{subject.name}'. Add one. "
                f"{suggestion(subject.name, map(str, options.tokens))}".strip()
            )
        token = options.tokens[subject.name] if options.tokens else options.token
        proxy = environment_proxy(url, self._session.env)
        endpoint = Endpoint(url, ca_pem=self._ca, verify=options.validate_certs, proxy=proxy)
        return Prometheus(f"at {url}", partial(self._connect, endpoint), token=token and token.strip())

    @contextmanager
    def _connect(self, endpoint: Endpoint) -> Iterator[Requester]:
        if self._is_shared:
            yield self._session.once(endpoint, lambda: self._session.client_for(endpoint)).requester
            return
        with visiting(self._session, endpoint) as visit:
            yield visit.client.requester

    @cached_property
    def _ca(self) -> str | None:
        ca = self._options.ca_cert
        if ca and "-----BEGIN" not in ca:
            ca = read_credential(self._session.runtime.path(ca), "the file in 'analysis.ca_cert'", is_public=True)
        return ca and clean_pem(ca, "'analysis.ca_cert'")


def _is_lasting(error: Failure) -> bool:
    return isinstance(error, (BadQuery, Unauthorized))


def _out_of_limits(samples: list[Sample], options: AnalysisOptions) -> str | None:
    """Completes "The query gave …"."""
    bad = [(sample, breach) for sample in samples if (breach := _breach(sample.value, options))]
    if not bad:
        return None
    sample, breach = bad[0]
    others = f" ({len(bad)} of {len(samples)} series are bad)" if len(bad) > 1 else ""
    return f"{_number(sample.value)}{_series(sample, samples)}, {breach}{others}"


def _breach(value: float, options: AnalysisOptions) -> str | None:
    if options.max is not None and value > options.max:
        return f"above the maximum of {_number(options.max)}"
    if options.min is not None and value < options.min:
        return f"below the minimum of {_number(options.min)}"
    return "which never passes" if math.isinf(value) else None


def _gap(samples: list[Sample]) -> str | None:
    undefined = next((sample for sample in samples if math.isnan(sample.value)), None)
    if undefined:
        return f"NaN{_series(undefined, samples)}, which never passes"
    return None if samples else "no data, which never passes"


def _series(sample: Sample, samples: list[Sample]) -> str:
    labels = ", ".join(f"{key}={value[:60]!r}" for key, value in sample.labels.items() if key != "__name__")
    return f" for {{{labels}}}" if len(samples) > 1 else ""


def _number(value: float) -> str:
    return repr(float(value)).removesuffix(".0").replace("inf", "Inf")
