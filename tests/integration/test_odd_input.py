"""Every module's call, with one value at a time replaced by a wrong type or by text that tries to be more than text."""

import random
from urllib.parse import parse_qs, urlsplit

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._kube.objects import Kind

from support.calls import Runner
from support.catalog import CATALOG, MARK, REPO, application_spec, manifest
from support.checks import assert_hidden
from support.mutations import WRONG, places, replaced

SLY = ["..", "a/../sly", "a?sly=1", "a&sly=1", "a#sly", "a%2Fsly", "a,sly", "a\nsly", "a sly", "a\x00sly", "ä\ud83dsly"]
QUERY_KEYS = {
    "limit",
    "continue",
    "labelSelector",
    "fieldSelector",
    "dryRun",
    "fieldValidation",
    "fieldManager",
    "force",
}


def samples(count):
    """A seeded sample for the modules that need no controller, and everything as `full`."""
    quick = [pytest.param(name, count) for name, entry in CATALOG.items() if entry.is_quick]
    whole = [pytest.param(name, None, marks=pytest.mark.full) for name in CATALOG]
    return pytest.mark.parametrize(("module", "count"), quick + whole)


def crashes(module, call, connection, mutations, count):
    """Each place in the code that met something unforeseen, with one input that leads there."""
    Runner({})(module, check=True, **call.options, **connection)
    found = {}
    for path, value in random.Random(module).sample(mutations, min(count or len(mutations), len(mutations))):
        result = Runner({}).raw(module, check=True, **replaced(call.options, path, value), **connection)
        assert_hidden(result.get("msg", ""), MARK)
        if "report this as a bug" in result.get("msg", ""):
            found[result["msg"].rpartition(", at ")[2].partition(")")[0]] = (path, value, result["msg"][52:-56])
    return found


def connection_to(cluster):
    return {"host": cluster.server, "ca_cert": cluster.ca_pem, "api_key": cluster.token}


@samples(12)
def test_a_wrong_type_anywhere_gets_a_message(request, module, count):
    call = CATALOG[module].call(request)
    mutations = [(path, value) for path, old in places(call.options) for value in WRONG]
    found = crashes(module, call, connection_to(call.cluster), mutations, count)
    assert not found, "\n".join(map(repr, found.items()))


@samples(8)
def test_text_never_alters_a_path_or_a_query(request, module, count):
    call = CATALOG[module].call(request)
    mutations = [(path, text) for path, old in places(call.options) if isinstance(old, str) for text in SLY]
    mutations = [(path, text) for path, text in mutations if path != ("selector",)]
    with call.cluster.audit() as log:
        found = crashes(module, call, connection_to(call.cluster), mutations, count)
    assert not found, "\n".join(map(repr, found.items()))
    assert log.writes == []
    for sent in log.requests:
        url = urlsplit(sent.uri)
        query = parse_qs(url.query)
        assert not {"..", "sly", ""} & set(url.path.split("/")[1:]), sent.uri
        # The helm program adds these two to its own requests.
        assert query.keys() <= QUERY_KEYS | ({"timeout", "hash"} if module == "helm_install" else set()), sent.uri
        assert "sly" not in str(query.get("labelSelector")), sent.uri
        assert ",sly" not in str(query.get("fieldSelector")).replace("\\,", ""), sent.uri


LOCAL = {"server": "https://kubernetes.default.svc"}
APP = {"name": "${tenant.name}", "repo": REPO, "path": "a", "dest_name": "in-cluster"}
WAVE = {"applications": [{"name": "a", "repo": REPO, "path": "a"}], "clusters": ["a"]}


@pytest.mark.parametrize("text", ["a,kube-system", "a\np, a, *, *, *, allow"])
@pytest.mark.parametrize(
    ("module", "options"),
    [
        ("cluster", lambda text: {**LOCAL, "namespaces": [text]}),
        ("subscription", lambda text: {"cluster_config_namespaces": [text]}),
        ("subscription_env", lambda text: {"cluster_config_namespaces": [text]}),
        ("controller_rbac", lambda text: {"managed_namespaces": [text]}),
        ("account", lambda text: {"name": text}),
        ("account", lambda text: {"name": "a", "capabilities": [text]}),
        ("user_rbac", lambda text: {"default_policy": text}),
        ("user_rbac", lambda text: {"scopes": [text]}),
        ("project", lambda text: {"name": "a", "spec": {"roles": [{"name": text}]}}),
        ("project", lambda text: {"name": "a", "spec": {"roles": [{"name": "a", "groups": [text]}]}}),
        ("apply", lambda text: {"definitions": [manifest("Application", "a", application_spec("a"))], "owner": text}),
        ("rollout_wave", lambda text: {**WAVE, "rollout": text}),
        ("tenant_applications", lambda text: {"application": APP, "tenants": [{"name": text}]}),
        (
            "tenant_applications",
            lambda text: {
                "application": {**APP, "labels": {"a": "${tenant.vars.a}"}},
                "tenants": [{"name": "a", "vars": {"a": text}}],
            },
        ),
    ],
)
def test_text_never_adds_an_entry_to_a_list_or_a_line_to_a_policy(offline, module, options, text):
    refused = offline.fails(module, **options(text))["msg"]
    assert refused != offline.fails(module, **options("login" if module == "account" else "a"))["msg"]
    assert "/nonexistent" not in refused


@pytest.mark.parametrize(("api_version", "plural"), [("../v1", "a"), ("a/b/v1", "a"), ("a/..", "a"), ("v1", "a/../b")])
def test_a_kind_from_a_manifest_never_alters_a_path(api_version, plural):
    with pytest.raises(InvalidInput, match="cannot be a Kubernetes name"):
        Kind(api_version, "Any", plural).path("default")


def test_bytes_that_are_not_text(offline):
    credentials = {"username": "bot", "password": b"caf\xe9".decode(errors="surrogateescape")}
    offline.fails("repository", "'credentials' holds text that is not UTF-8", url=REPO, credentials=credentials)
    offline.fails("restore", "NUL", src="a\0b", plaintext=True)
