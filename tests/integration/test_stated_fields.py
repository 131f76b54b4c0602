"""What counts as stated: nulls in `each`, and the record of fields at any size."""

import hashlib
import json

import pytest

from support.definitions import REPO, names

RECORD = "gitops.argocd/fields"


@pytest.fixture
def shop(namespace):
    return {"namespace": namespace, "name": "shop", "repo": REPO, "path": "shop", "dest_name": "in-cluster"}


def test_a_null_in_an_item_leaves_the_tasks_option_in_force(run, hub, namespace, shop):
    run("application", **shop, dest_namespace="shop")
    item = {"strategy": None, "state": None, "dest_server": None, "repo": None}
    assert not run("application", **shop, strategy="merge", each=[item])["changed"]
    run("application", **shop, state="absent", cascade=False, each=[item])
    assert names(hub, "Application", namespace) == []


def test_an_unknown_option_is_refused_also_with_a_null(offline):
    offline.fails("application", "Did you mean 'state'", each=[{"name": "shop", "stat": None}])


def values_of(hub, namespace):
    return hub.get("Application", "shop", namespace)["spec"]["source"]["helm"]["valuesObject"]


def add_their_value(hub, namespace, **annotations):
    theirs = {"spec": {"source": {"helm": {"releaseName": "theirs", "valuesObject": {"theirs": 1}}}}}
    hub.patch("Application", "shop", namespace, {**theirs, "metadata": {"annotations": annotations}})


@pytest.mark.full
def test_long_values_are_stored_and_only_the_omitted_ones_go(run, hub, namespace, shop):
    values = {f"feature-switch-{number:05}": 1 for number in range(15_000)}
    run.converges(hub, "application", **shop, helm={"valuesObject": values})
    add_their_value(hub, namespace)
    values.popitem()
    run.converges(hub, "application", **shop, helm={"valuesObject": values})
    assert values_of(hub, namespace) == {**values, "theirs": 1}


@pytest.mark.full
def test_values_whose_keys_fit_in_no_annotation_are_owned_whole(run, hub, namespace, shop):
    values = {hashlib.sha256(str(number).encode()).hexdigest(): 1 for number in range(8000)}
    run.converges(hub, "application", **shop, helm={"valuesObject": values})
    values.popitem()
    run.converges(hub, "application", **shop, helm={"valuesObject": values})
    assert values_of(hub, namespace) == values
    add_their_value(hub, namespace)
    run.converges(hub, "application", **shop)
    assert hub.get("Application", "shop", namespace)["spec"]["source"]["helm"] == {"releaseName": "theirs"}


def test_a_long_record_in_plain_json_is_read(run, hub, namespace, shop):
    values = {f"feature-switch-{number:05}": 1 for number in range(5000)}
    run("application", **shop, helm={"valuesObject": values})
    record = {"spec": {"source": {"helm": {"valuesObject": {key: {} for key in values}}}}}
    add_their_value(hub, namespace, **{RECORD: json.dumps(record)})
    run.converges(hub, "application", **shop, helm={"valuesObject": {"mine": 1}})
    assert values_of(hub, namespace) == {"mine": 1, "theirs": 1}
