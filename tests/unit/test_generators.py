"""Which Applications an edit of a set or of the clusters drops, worked out without Argo CD."""

import pytest
from ansible_collections.gitops.argocd.plugins.module_utils._model import generators
from ansible_collections.gitops.argocd.plugins.module_utils._model.generators import Clusters, Regeneration, expand
from ansible_collections.gitops.argocd.plugins.module_utils._model.templates import is_known

from support.definitions import REPO, application_spec
from support.sets import by_labels, cluster_secret, folders, listed, matrix, merge, server_of, spec_of

ALL = {"clusters": {}}
TO_CLUSTER = {**application_spec(), "destination": {"server": "{{ .server }}"}}
FILES = {"git": {"repoURL": REPO, "revision": "main", "files": [{"path": "apps/*.json"}]}}
PULLS = {"pullRequest": {"github": {"owner": "shop", "repo": "web"}}}


def fleet(**pro):
    labels = {key: value for key, value in {"env": "pro", "tier": "1", **pro}.items() if value}
    return [cluster_secret("pre", env="pre", tier="2"), cluster_secret("Pro_1", server_of("pro"), "pro", **labels)]


def expanded(spec, secrets):
    return expand(spec, None if secrets is None else Clusters(secrets))


def names(spec):
    return sorted(one.name if is_known(one.name) else "?" for one in expanded(spec, fleet()))


def destination(cluster):
    return cluster if cluster == "in-cluster" else server_of(cluster)


def dropped(live, before, after=None, clusters=None, **keywords):
    """`live` maps each Application to its cluster."""
    comparison = Regeneration(expanded(before, fleet()), expanded(after or before, clusters or fleet()), **keywords)
    return [name for name, cluster in live.items() if comparison.may_drop(name, destination(cluster))]


@pytest.mark.parametrize(
    ("template", "expected"),
    [
        ("{{ .nameNormalized }}-{{.metadata.labels.env}}", "pro-1-pro"),
        ('{{ index .metadata.labels "env" }}', "pro"),
        ('x {{- .name | lower | replace "_" "" | trunc 3 -}} y', "xproy"),
        ('{{ printf "%s.%s" (normalize .name) $.metadata.labels.tier }}', "pro-1.1"),
        ('{{ default "none" .project }}-{{ .metadata.labels.zone | default "eu" }}', "none-eu"),
        ('{{ .server | trimPrefix "https://" | trimSuffix ".com" }}', "pro.example"),
        ("{{ .metadata.labels.zone }}", "?"),
        ("{{ .name | sha1sum }}", "?"),
        ("{{ if .project }}a{{ else }}b{{ end }}", "?"),
        ('{{ printf "%5s" .name }}', "?"),
        ("{{ " + "(" * 5000 + ".name" + ")" * 5000 + " }}", "?"),
        ("{{ .name" + " | lower" * 5000 + " }}", "?"),
    ],
    ids=lambda value: value[:40],
)
def test_go_templates(template, expected):
    assert names(spec_of(template, by_labels(env="pro"))) == [expected]


def test_plain_templates_keep_what_they_do_not_know():
    template = "{{nameNormalized}}-{{ metadata.labels.env }}-{{values.a}}-{{other}}"
    generator = {"clusters": {**by_labels(env="pro")["clusters"], "values": {"a": "t{{metadata.labels.tier}}"}}}
    assert names(spec_of(template, generator, go=False)) == ["pro-1-pro-t1-{{other}}"]


@pytest.mark.parametrize(
    ("name", "generator", "expected"),
    [
        ("{{ .nameNormalized }}", ALL, ["in-cluster", "pre", "pro-1"]),
        ("{{ .name }}", {**ALL, "selector": {"matchLabels": {"name": "pre"}}}, ["pre"]),
        ("{{ .app }}-{{ .name }}", matrix(listed("a", "b"), by_labels(env="pre")), ["a-pre", "b-pre"]),
        ("{{ .name }}", matrix(listed("pre", key="env"), by_labels(env="{{ .env }}")), ["pre"]),
        ("{{ .name }}", matrix(listed("first", key="name"), by_labels(env="pre")), ["first"]),
        (
            "{{ .app }}{{ .n }}",
            merge(["app"], listed("a", "b"), {"list": {"elements": [{"app": "a", "n": 2}, {"app": "c"}]}}),
            ["?", "a2"],
        ),
        ("x", {"list": {"elements": [{"a": 1}], "template": {"metadata": {"name": "own-{{ .a }}"}}}}, ["own-1"]),
        ("all", {"clusters": {"flatList": True}}, ["all"]),
    ],
)
def test_generators(name, generator, expected):
    assert names(spec_of(name, generator)) == expected


GIT = "{{ .path.basename }}"
OPAQUE = [folders("apps/*"), FILES, PULLS, {"plugin": {"configMapRef": {"name": "p"}}}, {"scmProvider": {}}]


@pytest.mark.parametrize("generator", OPAQUE, ids=lambda generator: next(iter(generator)))
def test_only_what_decides_the_names_of_a_remote_generator_is_a_risk(generator):
    ((kind, body),) = generator.items()
    name = "x-{{ .path.basename }}{{ .branch }}"
    before, live = spec_of(name, generator), {"x-one": "in-cluster"}
    harmless = [
        spec_of(name, generator, template=application_spec(path="other")),
        spec_of(name.replace("{{ .branch }}", "{{.branch}}"), generator),
        spec_of(name, listed("more"), generator),
        spec_of(name, {kind: {**body, "requeueAfterSeconds": 5, "values": {"new": "1"}}}),
        spec_of(name, generator, templatePatch="spec:\n  source:\n    helm: {name: a}\n"),
    ]
    risky = [
        spec_of(f"y{name}", generator),
        spec_of(name, {kind: {**body, "revision": "other"}}),
        spec_of(name, {**generator, "selector": {"matchLabels": {"path.basename": "a", "branch": "b"}}}),
        spec_of(name, generator, go=False),
        spec_of(name, generator, templatePatch="metadata:\n  name: b\n"),
        spec_of(name, generator, templatePatch="{{ toYaml .patch }}"),
        spec_of(name, listed("other")),
    ]
    assert [dropped(live, before, after) for after in harmless] == [[]] * len(harmless)
    assert [dropped(live, before, after) for after in risky] == [["x-one"]] * len(risky)


def test_more_folders_are_harmless_and_fewer_are_not():
    few, many = spec_of(GIT, folders("a/*", without=["a/old"])), spec_of(GIT, folders("a/*", "b/*"))
    assert (dropped({"one": "in-cluster"}, few, many), dropped({"one": "in-cluster"}, many, few)) == ([], ["one"])


def test_a_patch_that_sets_labels_under_a_condition_renames_nothing():
    patch = "{{- if .prune }}\nmetadata:\n  labels:\n    name: {{ .app }}\n{{- end }}\nspec:\n  project: a\n"
    assert names(spec_of("{{ .app }}", listed("a"), templatePatch=patch)) == ["a"]


LIVE = {"web-pre": "pre", "web-pro-1": "pro"}


@pytest.mark.parametrize(
    "generator",
    [
        matrix(by_labels(env="pro"), folders("apps/*")),
        matrix(ALL, folders("envs/{{ .metadata.labels.env }}/*")),
        matrix(folders("apps/*"), {**ALL, "selector": {"matchLabels": {"metadata.labels.env": "pro"}}}),
        matrix(folders("apps/*"), by_labels(env="{{ .path.basename }}")),
        matrix(ALL, {"plugin": {"input": {"parameters": {"env": '{{ index .metadata.labels "env" | upper }}'}}}}),
        matrix(ALL, folders('{{ if eq (index .metadata.labels "env") "pro" }}a{{ else }}b{{ end }}/*')),
    ],
)
def test_a_label_counts_wherever_a_set_uses_it(generator):
    spec = spec_of("{{ .path.basename }}-{{ .nameNormalized }}", generator, template=TO_CLUSTER)
    live = {"web-pro-1": "pro"}
    assert dropped(live, spec, clusters=fleet(env="dev")) == ["web-pro-1"]
    assert dropped(live, spec, clusters=fleet(tier="3", new="x")) == []


def test_other_clusters_applications_are_not_at_risk():
    generator = matrix(ALL, folders("envs/{{ .metadata.labels.env }}/*"))
    spec = spec_of(f"{GIT}-{{{{ .nameNormalized }}}}", generator, template=TO_CLUSTER)
    assert dropped(LIVE, spec, clusters=fleet(env="dev")) == ["web-pro-1"]


def test_a_merge_that_changes_the_name():
    override = {"clusters": {**by_labels(tier="1")["clusters"], "values": {"part": "big"}}}
    spec = spec_of("{{ .values.part }}", merge(["server"], by_labels(env="pro"), override))
    assert dropped({"big": "pro"}, spec, clusters=fleet(tier="2")) == ["big"]
    remote = spec_of("web-{{ .nameNormalized }}", merge(["name"], ALL, FILES), template=TO_CLUSTER)
    assert dropped(LIVE, remote, clusters=fleet(tier="2")) == []


def test_a_cluster_decision_goes_by_name():
    spec = spec_of("{{ .name }}", {"clusterDecisionResource": {"configMapRef": "ocm"}})
    renamed = [cluster_secret("new", server_of("pre"), "pre"), fleet()[1]]
    assert dropped({"pre": "pre", "Pro_1": "pro"}, spec, clusters=renamed) == ["pre"]
    assert dropped({"pre": "pre"}, spec, clusters=fleet(env="x")) == []


def test_handing_an_application_to_another_cluster_takes_two_writes():
    spec = spec_of("database", by_labels(env="pro"))
    swapped = [cluster_secret("pre", env="pro"), fleet(env="pre")[1]]
    assert dropped({"database": "pro"}, spec, clusters=swapped, at_once=False) == ["database"]


def test_without_the_clusters_only_their_selector_counts():
    def loses(selector):
        before, after = (spec_of("{{ .name }}", one) for one in (by_labels(env="pro"), selector))
        return Regeneration(expanded(before, None), expanded(after, None)).loses_any

    assert (loses(by_labels(env="pro")), loses(by_labels(evn="pro"))) == (False, True)


def test_a_set_that_is_too_large_is_at_risk_as_a_whole(monkeypatch):
    monkeypatch.setattr(generators, "MAX_APPLICATIONS", 3)
    before, after = (spec_of("{{ .app }}{{ .name }}", matrix(listed(*apps), ALL)) for apps in ("ab", "abc"))
    assert (dropped({"apre": "pre"}, before), dropped({"apre": "pre"}, before, after)) == ([], ["apre"])
