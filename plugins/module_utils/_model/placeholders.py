"""`${cluster.…}` and `${tenant.…}`, filled into the string values of a template."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from .._base.errors import InvalidInput, suggestion
from .._kube.names import as_text
from .cluster import FACTS, Cluster

_PLACEHOLDER = re.compile(r"\$\{((?:cluster|tenant)\.[^{}]{0,400})\}")
# Valid in a name, a label and a path, so that only the template's own faults show.
_SAMPLE = "x"


@dataclass(frozen=True)
class Subject:
    """The cluster or tenant that a template is filled for."""

    kind: str
    name: str
    # By whole key, such as "cluster.labels.env".
    known: Mapping[str, Any] = field(repr=False)


def cluster_subject(cluster: Cluster) -> Subject:
    # A cluster that is only planned has recorded no facts yet.
    facts = {fact: f"unknown-{fact.replace('_', '-')}" for fact in FACTS} if cluster.planned else {}
    known = {"name": cluster.name, "server": cluster.server, **facts, **cluster.facts}
    known.update({f"labels.{key}": value for key, value in cluster.labels.items()})
    known.update({f"annotations.{key}": value for key, value in cluster.annotations.items()})
    return Subject("cluster", cluster.title, {f"cluster.{key}": known[key] for key in known})


def any_cluster(template: Any) -> Subject:
    """A cluster that has every label, annotation and fact, to check a template before the real ones are known."""
    keys = [f"cluster.{key}" for key in ("name", "server", *FACTS, "labels.KEY", "annotations.KEY")]
    keys += [key for key in placeholders_in(template) if key.startswith(("cluster.labels.", "cluster.annotations."))]
    return Subject("cluster", "", dict.fromkeys(keys, _SAMPLE))


def tenant_subject(name: str, variables: Mapping[str, Any] | None) -> Subject:
    known = {f"tenant.vars.{key}": value for key, value in (variables or {}).items()}
    return Subject("tenant", name, {"tenant.name": name, **known})


def placeholders_in(template: Any) -> Iterator[str]:
    if isinstance(template, str):
        yield from _PLACEHOLDER.findall(template)
    elif isinstance(template, (dict, list)):
        for item in template.values() if isinstance(template, dict) else template:
            yield from placeholders_in(item)


def fill(template: Any, subject: Subject) -> Any:
    """A filled copy. Keys stay as they are, and what was filled in is not searched again."""
    if isinstance(template, dict):
        return {key: fill(item, subject) for key, item in template.items()}
    if isinstance(template, list):
        return [fill(item, subject) for item in template]
    if isinstance(template, str) and "${" in template:
        return _PLACEHOLDER.sub(lambda match: _value(match[1], subject), template)
    return template


def _value(key: str, subject: Subject) -> str:
    if key in subject.known:
        return as_text(subject.known[key], f"The value of ${{{key}}}")
    kind, rest = key.split(".", 1)
    if kind != subject.kind:
        raise InvalidInput(f"${{{key}}} has no value here, where only ${{{subject.kind}.…}} is filled in. Remove it.")
    if kind == "cluster" and rest in FACTS:
        raise InvalidInput(
            f"${{{key}}} has no value, because the cluster has not recorded this fact. "
            "Register it with 'target', which records those that it has, or use a label."
        )
    group, dot = rest.partition(".")[:2]
    if dot and group in (("labels", "annotations") if kind == "cluster" else ("vars",)):
        prefix = f"{kind}.{group}."
        own = [known.removeprefix(prefix) for known in subject.known if known.startswith(prefix)]
        missing = key.removeprefix(prefix)
        raise InvalidInput(
            f"${{{key}}} has no value, because the {kind}'s {group} lack '{missing}'. "
            f"{suggestion(missing, own) or 'Add it.'}"
        )
    choices = [known.removeprefix(f"{kind}.") for known in subject.known]
    raise InvalidInput(f"${{{key}}} is not a placeholder. {suggestion(rest, choices)}")
