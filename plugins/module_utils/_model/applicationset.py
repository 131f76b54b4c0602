"""How an ApplicationSet merges, and what Argo CD cannot use in it."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

from .._base.errors import InvalidInput, suggestion
from .._base.fields import Object, dig, maps_at, text_at, texts_at
from .._kube.goals import Rules
from .application_spec import check_sync_options
from .normalisation import DATA_KEYS, without_zero_values

_TEMPLATE = ("spec", "template", "spec")
APPLICATION_SET_RULES = Rules(
    data_keys=DATA_KEYS,
    switches=frozenset({"automated"}),
    alternatives=((_TEMPLATE, ("source", "sources")), ((*_TEMPLATE, "destination"), ("server", "name"))),
    normal_spec=without_zero_values,
)

_SIMPLE = ("list", "clusters", "git", "scmProvider", "clusterDecisionResource", "pullRequest", "plugin")
_COMBINING = ("matrix", "merge")
_GO_TEMPLATE = re.compile(r"\{\{-?\s*\.")


def applicationset_problems(spec: Object) -> list[str]:
    """Each is a sentence or two that starts with the field."""
    return [*_generators(maps_at(spec, "generators"), "generators", 0), *_template(spec)]


def _generators(generators: list[Object], field: str, depth: int) -> Iterator[str]:
    for index, generator in enumerate(generators):
        place = f"{field}[{index}]"
        kinds = [key for key in generator if key != "selector"]
        if not kinds:
            yield f"{place} names no generator. Add one, such as 'list' or 'clusters'."
        for kind in kinds:
            yield from _generator(kind, generator[kind], f"{place}.{kind}", depth)


def _generator(kind: str, body: Any, field: str, depth: int) -> Iterator[str]:
    if kind not in (*_SIMPLE, *_COMBINING):
        yield f"{field} is no generator. {suggestion(kind, (*_SIMPLE, *_COMBINING))}"
    elif body is None:
        yield f"{field} is null, which means no generator. Write '{kind}: {{}}', or indent its fields."
    elif kind in _COMBINING:
        children = maps_at(body, "generators")
        if depth == 2:
            yield f"{field} is nested too deep. Argo CD takes matrix and merge on two levels only."
        if kind == "matrix" and len(children) != 2:
            yield f"{field} needs exactly two generators. To combine more, nest another matrix."
        if kind == "merge" and (len(children) < 2 or not dig(body, "mergeKeys")):
            yield f"{field} needs 'mergeKeys' and at least two generators."
        yield from _generators(children, f"{field}.generators", depth + 1)


def _template(spec: Object) -> Iterator[str]:
    if spec.get("goTemplate") is False and _GO_TEMPLATE.search(text_at(spec, "template", "metadata", "name")):
        yield "template.metadata.name is a Go template, which would stay unexpanded. Add 'goTemplate: true'."
    template = dig(spec, "template", "spec")
    if dig(template, "source") and dig(template, "sources"):
        yield "template.spec has 'sources' beside 'source', which Argo CD would ignore. Keep one."
    # A template may render one of the two as empty.
    destination = [text_at(template, "destination", key) for key in ("server", "name")]
    if all(destination) and "{{" not in "".join(destination):
        yield "template.spec.destination has a server and a name. Argo CD takes only one."
    options = [option for option in texts_at(template, "syncPolicy", "syncOptions") if "{{" not in option]
    try:
        check_sync_options({"syncPolicy": {"syncOptions": options}})
    except InvalidInput as error:
        yield f"template.spec.syncPolicy: {error}"
