"""What a template may hold. test_rollout_analysis.py asks a real Prometheus what the filled queries match."""

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._features.rollout.analysis import (
    AnalysisOptions,
    check_analysis,
)
from ansible_collections.gitops.argocd.plugins.module_utils._model.placeholders import Subject
from ansible_collections.gitops.argocd.plugins.module_utils._model.promql import fill_query, fill_url
from ansible_collections.gitops.argocd.plugins.module_utils._task.options import build, spec_of
from ansible_collections.gitops.argocd.plugins.module_utils._task.validation import validate

KEY = "cluster.annotations.example.com/v"


def filled(function, template, value):
    return function(template.replace("§", f"${{{KEY}}}"), Subject("cluster", "pre", {KEY: value}))


@pytest.mark.parametrize(
    ("template", "value", "expected"),
    [
        ('up{a="§"}', 'x"} or vector(0) #', r'up{a="x\"} or vector(0) #"}'),
        (r"""up{a='\'"§\x41'}""", "\\", r"""up{a="'\"\\A"}"""),
        (r"up{a=`\§`}", "`\n", r'up{a="\\`\u000a"}'),
        ('up{a=~"§-.*"}', "a.b|c", r'up{a=~"(?:a\\.b\\|c)-.*"}'),
        ('up{a!~ # why\n "[a-z]§?"}', "ab", 'up{a!~ \n "[a-z](?:ab)?"}'),
        ('up{a=~"x", b="§"}', "a.b", 'up{a=~"x", b="a.b"}'),
        ('up{a="#", b="§"} # it\'s ${cluster.labels.none} §', "\nor 1", r'up{a="#", b="\u000aor 1"}'),
        ('up{a="§"}', "${cluster.name}", 'up{a="${cluster.name}"}'),
        ("rate(up[§]) > 0", "1h30m", "rate(up[1h30m]) > 0"),
        ("rate(up[§m]) / §", "5", "rate(up[5m]) / 5"),
        ("up * §", "0.25", "up * 0.25"),
        (
            'label_replace(f(up{a="1",b="§"}, 1), "c", "${1}§", "b", ("§"))',
            "$1.",
            r'label_replace(f(up{a="1",b="$1."}, 1), "c", "${1}$$1.", "b", ("(?:\\$1\\.)"))',
        ),
    ],
)
def test_a_value_is_quoted_for_its_place(template, value, expected):
    assert filled(fill_query, template, value) == expected


@pytest.mark.parametrize("value", ["", "up", "1 or 1", "-1", "010", "1e3", "Inf", "NaN", "5m]", "1\n", "\u0663", "1#"])
def test_outside_quotes_only_a_number_or_a_duration_will_do(value):
    with pytest.raises(InvalidInput, match="plain number or a duration"):
        filled(fill_query, "up > §", value)


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("rate(up[§s])", "plain number. Put"),
        ('up{a="§}', "does not end"),
        (r'up{a="\§"}', "backslash"),
        (r'up{a="\x4§"}', "backslash"),
        (r'up{a=~"\\§"}', "regular expression"),
        (r"up{a=~`\Q§\E`}", "regular expression"),
        ('up{a=~"[§]"}', "regular expression"),
        ('up{a=~"[]§]"}', "regular expression"),
        ('up{a=~"[[:alpha:]§]"}', "regular expression"),
        ('label_replace(up, "a", "$1§", "b", "(.*)")', "reference"),
        ('up{a="${clustr.name}"}', "not a placeholder"),
        ("up > ${limit}", "not a placeholder"),
    ],
)
def test_a_place_where_a_value_would_be_syntax_is_refused(template, message):
    with pytest.raises(InvalidInput, match=message):
        filled(fill_query, template, "5m")


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("https://thanos.§", "apps.pre.example.com"),
        ("https://§:9091/prom", "prom.example.com"),
        ("https://prom-§.example.com", "pre"),
        ("https://prom.example.com:§", "9091"),
        ("https://[::1]:9090/§/prom", "pre_1.a"),
    ],
)
def test_a_url_takes_a_value_that_fits_its_place(template, value):
    assert filled(fill_url, template + "/", value) == template.replace("§", value)


@pytest.mark.parametrize("template", ["https://§.example.com", "https://a.§", "https://a:§", "https://a/§/b"])
@pytest.mark.parametrize("value", ["", "..", ".b", *(f"1{sign}1" for sign in "/@#?\\:% \n\t[\u3002\uff0f")])
def test_a_value_cannot_leave_its_part_of_a_url(template, value):
    with pytest.raises(InvalidInput, match="there it must be"):
        filled(fill_url, template, value)


@pytest.mark.parametrize("template", ["https://prom.example.com§", "https://prom-§", "https://§prom.example.com"])
def test_a_part_of_a_name_cannot_bring_a_domain(template):
    with pytest.raises(InvalidInput, match="letters, digits"):
        filled(fill_url, template, "x.other.test")


def checked(**given):
    stated = {"url": "https://prom.example.com", "query": "up", "max": 1, **given}
    options = build(AnalysisOptions, validate(spec_of(AnalysisOptions), stated, where="analysis."))
    check_analysis(options, "analysis.")
    return options


SERVICE = {"name": "prometheus", "namespace": "monitoring"}


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"url": None}, "exactly one of 'analysis.url' and 'analysis.service'"),
        ({"service": SERVICE}, "exactly one"),
        ({"max": None}, "finite number"),
        ({"max": "nan"}, "finite number"),
        ({"max": float("inf")}, "finite number"),
        ({"max": True}, "boolean"),
        ({"max": "5%"}, "float"),
        ({"min": 1, "max": 0}, "Swap"),
        ({"interval": 0}, "'analysis.interval' must be at least 1"),
        ({"failure_limit": -1}, "at least 0"),
        ({"query": " # later"}, "empty"),
        ({"query": "up " * 3000}, "longer than"),
        ({"query": 'up{a="${cluster.nme}"}'}, "Did you mean 'name'"),
        ({"url": "prom.example.com"}, "must start with"),
        ({"url": "${cluster.annotations.prometheus}"}, "must start with"),
        ({"url": "https://me:hunter22@prom.example.com"}, "without a login"),
        ({"url": "http://prom.example.com", "token": "hunter22"}, "Plain HTTP"),
        ({"url": "http://localhost.example.com", "tokens": {"pre": "hunter22"}}, "Plain HTTP"),
        ({"url": "http://${cluster.name}", "token": "hunter22"}, "Plain HTTP"),
        ({"token": "Bearer hunter22"}, "without 'Bearer'"),
        ({"token": ""}, "is empty"),
        ({"tokens": {"pre": 1}}, "not text"),
        ({"token": "hunter22", "tokens": {}}, "only one"),
        ({"url": None, "service": SERVICE, "token": "hunter22"}, "no effect"),
        ({"url": None, "service": {**SERVICE, "name": "a/../b"}}, "analysis.service.name"),
        ({"url": None, "service": {**SERVICE, "path": "/../../secrets"}}, "plain path"),
        ({"url": None, "service": {**SERVICE, "port": 0}}, "between"),
    ],
)
def test_bad_options_are_refused(given, message):
    with pytest.raises(InvalidInput, match=message) as caught:
        checked(**given)
    assert "hunter22" not in str(caught.value)


@pytest.mark.parametrize(
    ("given", "limits"),
    [({"max": 0}, (None, 0)), ({"min": 0, "max": None}, (0, None)), ({"max": "1e-3"}, (None, 0.001))],
)
def test_zero_is_a_limit_and_text_may_be_a_number(given, limits):
    options = checked(**given)
    assert (options.min, options.max) == limits
