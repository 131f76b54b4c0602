import json
import re

import pytest
import yaml
from ansible_collections.gitops.argocd.tools import schema
from jsonschema import Draft7Validator

from support.calls import ROOT

VALIDATOR = Draft7Validator(json.loads(schema.FILE.read_text()))


class Loader(yaml.SafeLoader):
    pass


Loader.add_constructor("!unsafe", Loader.construct_scalar)
Loader.add_constructor("!vault", Loader.construct_scalar)


def fleet_files():
    """The demo's, the examples', and each block of the docs that sets an argocd_ variable."""
    for path in [*sorted(ROOT.glob("tests/lab/*_fleet.yml")), *sorted(ROOT.glob("examples/**/*.yml"))]:
        yield str(path.relative_to(ROOT)), path.read_text()
    for path in sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("roles/*/README.md")]):
        for number, block in enumerate(re.findall(r"```yaml\n(.*?)```", path.read_text(), re.DOTALL)):
            yield f"{path.relative_to(ROOT)}:{number}", block


FILES = {name: text for name, text in fleet_files() if re.search(r"^argocd_\w+:", text, re.MULTILINE)}


def test_it_is_a_schema():
    Draft7Validator.check_schema(VALIDATOR.schema)


@pytest.mark.parametrize("name", FILES)
def test_it_accepts_our_fleet_files(name):
    VALIDATOR.validate(yaml.load(FILES[name], Loader))


@pytest.mark.parametrize(
    ("right", "wrong"),
    [
        ("argocd_clusters: []", "argocd_clustres: []"),
        ("argocd_clusters: [{name: a}]", "argocd_clusters: {name: a}"),
        ("argocd_clusters: '{{ mine }}'", "argocd_clusters: mine"),
        ("argocd_clusters: [{target: {context: a}}]", "argocd_clusters: [{target: {contxt: a}}]"),
        ("argocd_clusters: [{rotate: never}]", "argocd_clusters: [{rotate: nevr}]"),
        ("argocd_clusters: [{token_ttl: '{{ ttl }}'}]", "argocd_clusters: [{token_ttl: soon}]"),
        ("argocd_connection: {verify_ssl: true}", "argocd_connection: {verify: true}"),
        ("argocd_applications: [{name: a, revision: '1.10'}]", "argocd_applications: [{name: a, revision: 1.10}]"),
        ("argocd_applications: [{name: a, sync_options: x}]", "argocd_applications: [{sync_options: x}]"),
        ("argocd_install: {channel: a}", "argocd_install: {method: upstream, channel: a}"),
        ("argocd_install: {method: upstream, crds: false}", "argocd_install: {crds: false}"),
        ("argocd_install: {method: existing}", "argocd_install: {method: exists}"),
        ("argocd_extra_config: {exec.enabled: true}", "argocd_extra_config: {settings: {}, restrt: true}"),
        ("argocd_apply: [{src: a}]", "argocd_apply: {scr: a}"),
        ("argocd_doctor: {fail_on: error}", "argocd_doctor: {fail_on: errors}"),
        ("argocd_rollout: {}", "argocd_rollout: {name: a, applications: [], waves: [{saok: 1}]}"),
        ("my_own: 1", "argocd_rollout_restart: maybe"),
    ],
)
def test_it_refuses_typos(right, wrong):
    VALIDATOR.validate(yaml.safe_load(right))
    assert not VALIDATOR.is_valid(yaml.safe_load(wrong))


def test_descriptions_are_plain_text():
    token_ttl = VALIDATOR.schema["properties"]["argocd_clusters"]["anyOf"][0]["items"]["anyOf"][0]["properties"]
    assert "token" in token_ttl["token_ttl"]["description"].lower()
    assert not re.findall(r"\b(?:RV|[CEMOV])\(.{,30}", schema.FILE.read_text())
