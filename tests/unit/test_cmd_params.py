import pytest
import yaml
from ansible_collections.gitops.argocd.plugins.module_utils._model.cmd_params import (
    KNOWN_PARAMS,
    clean_params,
    keys_read_at_start,
)
from ansible_collections.gitops.argocd.plugins.module_utils._model.operator_params import undone_by, with_params

MAP = "argocd-cmd-params-cm"


@pytest.mark.parametrize(
    ("key", "given", "stored"),
    [
        ("server.insecure", "On", "true"),
        ("server.log.level", "WARN ", "warn"),
        ("server.tls.minversion", 1.2, "1.2"),
        ("controller.k8s.client.qps", 12.5, "12.5"),
        ("controller.repo.error.grace.period.seconds", "300", "300s"),
        ("controller.metrics.cache.expiration", "24h0m0s", "24h0m0s"),
        ("reposerver.plugin.tar.exclusions", [".git/*", "*.md"], ".git/*;*.md"),
        ("otlp.attrs", {"env": "pro", "shard": 1}, "env:pro,shard:1"),
        ("server.x.frame.options", " as it is ", " as it is "),
        ("controller.status.processors", "", ""),
        # A later release may have it.
        ("reposerver.k8s.client.qps", 5, "5"),
    ],
)
def test_values_are_stored_as_argo_cd_reads_them(key, given, stored):
    assert clean_params({key: given}) == {key: stored}


def test_upstreams_workloads_read_only_known_keys(shared):
    objects = yaml.safe_load_all((shared / "manifests/argo-cd-v3.5.1/namespace-install.yaml").read_text())
    uses = [use for obj in objects for use in keys_read_at_start(obj, [])]
    assert len(uses) > 150
    assert [key for key, counts in uses if not counts or key not in KNOWN_PARAMS] == []


def test_a_later_variable_wins_and_a_whole_map_gives_only_variables():
    source = {"configMapKeyRef": {"name": MAP, "key": "server.insecure"}}
    container = {
        "env": [{"name": "A", "valueFrom": source}, {"name": "A", "value": "false"}],
        "envFrom": [{"configMapRef": {"name": MAP}}],
    }
    workload = {"spec": {"template": {"spec": {"containers": [container]}}}}
    uses = dict(keys_read_at_start(workload, ["server.rootpath", "ARGOCD_EXEC_TIMEOUT"]))
    assert uses == {"server.insecure": False, "ARGOCD_EXEC_TIMEOUT": True}


def test_a_removal_starts_no_component_and_takes_a_copy_without_effect():
    params = {"applicationsetcontroller.log.level": None, "redis.db": None}
    assert with_params({"cmdParams": {"redis.db": "1"}}, params) == ({"cmdParams": {}}, ["redis.db"])


def test_kubernetes_expands_nothing_in_a_value():
    spec, _changed = with_params({}, {"server.basehref": "/$(REDIS_PASSWORD)"})
    assert spec == {"server": {"env": [{"name": "ARGOCD_SERVER_BASEHREF", "value": "/$$(REDIS_PASSWORD)"}]}}


def test_a_spec_that_states_the_same_place_undoes_a_parameter():
    spec = {"repo": {"env": [], "logLevel": "warn"}, "server": {"insecure": True}}
    params = {"reposerver.parallelism.limit": "2", "reposerver.log.level": "warn", "server.insecure": "false"}
    assert [str(slot) for slot in undone_by(spec, params)] == ["spec.repo.env", "spec.server.insecure"]
