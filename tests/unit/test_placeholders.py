import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._base.errors import InvalidInput
from ansible_collections.gitops.argocd.plugins.module_utils._model.cluster import Cluster
from ansible_collections.gitops.argocd.plugins.module_utils._model.placeholders import (
    cluster_subject,
    fill,
    tenant_subject,
)

CLUSTER = cluster_subject(
    Cluster(
        "pre",
        "https://pre.example.com",
        labels={"env": "pre", "example.com/zone.name": "a"},
        annotations={"note": "x: [1]\n${cluster.name} \\1"},
        facts={"infra_id": "pre-x7"},
    )
)
TENANT = tenant_subject("shop", {"size": 3, "paid": True, "version": 1.10, "nothing": None, "list": [1]})


@pytest.mark.parametrize(
    ("subject", "template", "filled"),
    [
        (CLUSTER, "${cluster.name}-${cluster.labels.env} at ${cluster.server}", "pre-pre at https://pre.example.com"),
        (CLUSTER, "${cluster.labels.example.com/zone.name}", "a"),
        (CLUSTER, {"a": [{"b": "${cluster.infra_id}"}, 1, None, True]}, {"a": [{"b": "pre-x7"}, 1, None, True]}),
        (CLUSTER, "${cluster.annotations.note}", "x: [1]\n${cluster.name} \\1"),
        (CLUSTER, {"${cluster.name}": 1}, {"${cluster.name}": 1}),
        (CLUSTER, "${ARGOCD_APP_NAME} ${clusters.x} $cluster.name {{ .x }}", None),
        (CLUSTER, "${X:-${cluster.name}}", "${X:-pre}"),
        (TENANT, ["${tenant.name}", "${tenant.vars.size}", "${tenant.vars.paid}"], ["shop", "3", "true"]),
    ],
)
def test_filled(subject, template, filled):
    assert fill(template, subject) == (filled or template)


@pytest.mark.parametrize(
    ("subject", "template", "message"),
    [
        (CLUSTER, "${cluster.nmae}", "Did you mean 'name'"),
        (CLUSTER, "${cluster.label.env}", "Did you mean 'labels.env'"),
        (CLUSTER, "${cluster.labels.evn}", "labels lack 'evn'. Did you mean 'env'"),
        (CLUSTER, "${cluster.apps_domain}", "has not recorded this fact"),
        (CLUSTER, "${cluster.}", "is not a placeholder"),
        (CLUSTER, "${tenant.name}", "has no value here"),
        (TENANT, "${cluster.name}", "has no value here"),
        (TENANT, "${tenant.vars.sise}", "Did you mean 'size'"),
        (TENANT, "${tenant.vars.version}", "Quote it"),
        (TENANT, "${tenant.vars.nothing}", "not null"),
        (TENANT, "${tenant.vars.list}", "not a list or a map"),
    ],
)
def test_refused(subject, template, message):
    with pytest.raises(InvalidInput, match=message):
        fill(template, subject)
