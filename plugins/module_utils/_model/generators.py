"""What an ApplicationSet generates, worked out without Argo CD: exactly for lists and clusters, else with marks."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from .._base.fields import Object, dig, maps_at, text_at, texts_at
from .._kube.names import Requirement, label_selector
from .._kube.objects import annotations_of, decoded, labels_of
from .kinds import LOCAL_NAME, LOCAL_SERVER, SECRET_TYPE
from .templates import Known, Overrides, Parameters, Remote, is_known, may_equal, normalised, printed, render, unknown

# Beyond this, all of a set's names count as unknown.
MAX_APPLICATIONS = 200_000
# These do not decide which results a generator has.
_NOT_QUERY = ("template", "values", "requeueAfterSeconds")
_KEYS = {
    "pullRequest": "number title branch branch_slug target_branch target_branch_slug head_sha head_short_sha "
    "head_short_sha_7 author labels",
    "scmProvider": "organization repository repository_id url branch branchNormalized sha short_sha short_sha_7 labels",
}
_BESIDE_NAME = ("labels:", "annotations:", "finalizers:", "- ")
# Where releases of Argo CD differ, each way is a condition.
_READS_MAPS = unknown("a selector reads the labels and values of Go templates")
_READS_NO_MAPS = unknown("a selector reads no labels or values of Go templates")
_SKIPS_NESTED = unknown("a selector on the third level is ignored")


@dataclass(frozen=True)
class Generated:
    """One Application, or with marks in it, any number of them."""

    name: str
    # Its cluster's address or name.
    destination: str
    conditions: frozenset[str] = frozenset()
    clusters: frozenset[str] = frozenset()


class _TooMany(Exception):
    pass


class Clusters:
    """Cluster Secrets as the generators read them."""

    def __init__(self, secrets: Sequence[Object]) -> None:
        self.labelled = [(labels_of(secret), _cluster(secret)) for secret in secrets]
        self.has_local = any(cluster.get("server") == LOCAL_SERVER for labels, cluster in self.labelled)


def as_cluster(secret: Object | None) -> Object | None:
    """What generators read of a Secret. None unless it registers a cluster."""
    if labels_of(secret).get(SECRET_TYPE) != "cluster":
        return None
    data = {key: dig(secret, "data", key) for key in ("name", "server", "project")}
    return {"labels": labels_of(secret), "annotations": annotations_of(secret), **data}


def _cluster(secret: Object) -> Parameters:
    data = decoded(secret)
    metadata = {"labels": labels_of(secret), "annotations": annotations_of(secret)}
    values = {**_named(data.get("name", ""), data.get("server", ""), data.get("project", "")), "metadata": metadata}
    return Parameters((Known(values),), clusters=frozenset([secret["metadata"]["name"]]))


def _named(name: str, server: str, project: str = "") -> Object:
    return {"name": name, "nameNormalized": normalised(name), "server": server, "project": project}


_LOCAL = Parameters((Known(_named(LOCAL_NAME, LOCAL_SERVER)),))


def reads_clusters(spec: Object) -> bool:
    return any(
        kind in ("clusters", "clusterDecisionResource") or reads_clusters(body)
        for generator in maps_at(spec, "generators")
        for kind, body in generator.items()
    )


def expand(spec: Object, clusters: Clusters | None) -> list[Generated]:
    """`clusters` is None where they cannot be read."""
    try:
        return list(_Expansion(spec, clusters).applications())
    except _TooMany:
        everything = unknown(spec, [cluster.get(()) for labels, cluster in clusters.labelled] if clusters else None)
        return [Generated(everything, everything)]


class _Expansion:
    def __init__(self, spec: Object, clusters: Clusters | None) -> None:
        self._spec = spec
        self._clusters = clusters
        self._go = spec.get("goTemplate") is True
        self._selected: dict[str, list[Parameters]] = {}

    def applications(self) -> Iterator[Generated]:
        for generator in maps_at(self._spec, "generators"):
            for kind, body in _kinds(generator):
                for parameters in self._generate(kind, body, generator.get("selector"), Parameters(), 0):
                    yield self._application(body, parameters)

    def _application(self, body: Object, parameters: Parameters) -> Generated:
        def field(*path: str) -> str:
            text = text_at(body, "template", *path) or text_at(self._spec, "template", *path)
            return render(text, parameters, go=self._go)

        name = field("metadata", "name")
        if _may_rename(patch := text_at(self._spec, "templatePatch")):
            name = unknown(name, render(patch, parameters, go=self._go))
        destination = field("spec", "destination", "server") or field("spec", "destination", "name")
        if "destination" in patch:
            destination = unknown(destination)
        return Generated(name, destination, parameters.conditions, parameters.clusters)

    def _child(self, generator: Object, outer: Parameters, depth: int) -> list[Parameters]:
        selector = generator.get("selector")
        return [one for kind, body in _kinds(generator) for one in self._generate(kind, body, selector, outer, depth)]

    def _generate(self, kind: str, body: Object, selector: Any, outer: Parameters, depth: int) -> list[Parameters]:
        """`outer` is what the first child of a matrix gives the second."""
        if kind == "matrix":
            found = self._matrix(maps_at(body, "generators"), outer, depth + 1)
        elif kind == "merge":
            found = self._merge(maps_at(body, "generators"), texts_at(body, "mergeKeys"), outer, depth + 1)
        else:
            query = {key: self._filled(value, outer) for key, value in body.items() if key not in _NOT_QUERY}
            found = [self._with_values(one, body.get("values"), outer) for one in self._results(kind, query)]
            if kind == "clusters" and query.get("flatList"):
                whole = unknown([(one.get(()), sorted(one.conditions)) for one in found])
                found = [Parameters((Remote(whole, frozenset({"clusters"})),))]
        if not isinstance(selector, dict):
            return found
        requirements = label_selector(selector).requirements
        may_skip = depth > 1 and not self._spec.get("applyNestedSelectors")
        kept = ((one, self._post_selected(one, requirements)) for one in found)
        return [selected or one.given(_SKIPS_NESTED) for one, selected in kept if selected or may_skip]

    def _filled(self, value: Any, outer: Parameters) -> Any:
        if not outer.sources:
            return value
        if isinstance(value, dict):
            return {self._filled(key, outer): self._filled(item, outer) for key, item in value.items()}
        if isinstance(value, list):
            return [self._filled(item, outer) for item in value]
        return render(value, outer, go=self._go) if isinstance(value, str) else value

    def _with_values(self, parameters: Parameters, values: Any, outer: Parameters) -> Parameters:
        if not isinstance(values, dict) or not values:
            return parameters
        return Parameters((Known({"values": self._filled(values, outer.over(parameters))}),)).over(parameters)

    def _results(self, kind: str, query: Object) -> list[Parameters]:
        if kind == "list":
            listed = [Parameters((Known(element),)) for element in maps_at(query, "elements")]
            return [*listed, _remote(query["elementsYaml"])] if query.get("elementsYaml") else listed
        if kind == "git":
            return list(_git(query))
        if kind == "clusters" and self._clusters:
            return self._select(self._clusters, query.get("selector"))
        if kind == "clusterDecisionResource" and self._clusters:
            return [_decided(query, cluster) for cluster in self._select(self._clusters, None)]
        keys = "name nameNormalized server project metadata" if kind == "clusters" else _KEYS.get(kind)
        return [_remote([kind, query], keys.split() if keys else None)]

    def _select(self, clusters: Clusters, selector: Any) -> list[Parameters]:
        if (key := unknown(selector)) not in self._selected:
            requirements = label_selector(selector if isinstance(selector, dict) else None).requirements
            chosen = [one for labels, cluster in clusters.labelled if (one := _if_all(requirements, labels, cluster))]
            # Of two Secrets with one name, Argo CD takes either.
            counts = Counter(one.get("name") for one in chosen)
            chosen = [one.given(unknown(*one.clusters)) if counts[one.get("name")] > 1 else one for one in chosen]
            self._selected[key] = chosen if requirements or clusters.has_local else [*chosen, _LOCAL]
        return self._selected[key]

    def _post_selected(self, parameters: Parameters, requirements: Sequence[Requirement]) -> Parameters | None:
        conditions = []
        for requirement in requirements:
            value = parameters.get(requirement.key)
            labels = {} if value is None else {requirement.key: printed(value)}
            holds = requirement.holds(labels)
            is_map = self._go and parameters.clusters and requirement.key.startswith(("metadata.", "values."))
            if not is_known(labels):
                conditions.append(_undecided(requirement, labels))
            elif is_map and holds != requirement.holds({}):
                conditions.append(_READS_MAPS if holds else _READS_NO_MAPS)
            elif not holds:
                return None
        return parameters.given(*conditions)

    def _matrix(self, children: list[Object], outer: Parameters, depth: int) -> list[Parameters]:
        found: list[Parameters] = []
        for first in self._child(children[0], outer, depth) if len(children) == 2 else ():
            found += [first.over(second) for second in self._child(children[1], outer.over(first), depth)]
            if len(found) > MAX_APPLICATIONS:
                raise _TooMany
        return found

    def _merge(self, children: list[Object], keys: list[str], outer: Parameters, depth: int) -> list[Parameters]:
        def key_of(parameters: Parameters) -> list[Any]:
            return [parameters.get((key,) if self._go else key) for key in keys]

        merged = self._child(children[0], outer, depth) if children else []
        base_keys = [key_of(one) for one in merged]
        for child in children[1:]:
            later = [(key_of(one), one) for one in self._child(child, outer, depth)]
            open_keyed = [entry for entry in later if not is_known(entry[0])]
            by_key = defaultdict(list)
            for entry in later:
                by_key[unknown(entry[0])].append(entry)
            merged = [
                _overridden(one, key, [*by_key[unknown(key)], *open_keyed] if is_known(key) else later, keys)
                for one, key in zip(merged, base_keys, strict=True)
            ]
        return merged


def _kinds(generator: Object) -> list[tuple[str, Object]]:
    return [(kind, body) for kind, body in generator.items() if kind != "selector" and isinstance(body, dict)]


def _remote(query: Any, keys: Sequence[str] | None = None) -> Parameters:
    origin = unknown(query)
    return Parameters((Remote(origin, None if keys is None else frozenset(keys)),), frozenset([origin]))


def _git(query: Object) -> Iterator[Parameters]:
    """Each path apart, so that adding one or dropping an exclusion is seen to be harmless."""
    kind = "directories" if query.get("directories") else "files"
    repository = [text_at(query, key) for key in ("repoURL", "revision", "pathParamPrefix")]
    keys = [repository[2] or "path"] if kind == "directories" else None
    paths = maps_at(query, kind)
    exclusions = [unknown("not in", entry.get("path")) for entry in paths if entry.get("exclude")]
    for entry in paths:
        if not entry.get("exclude"):
            yield _remote([kind, repository, entry.get("path")], keys).given(*exclusions)


def _decided(query: Object, cluster: Parameters) -> Parameters:
    known = Known({key: cluster.get(key) for key in ("name", "server")})
    return Parameters((known,), cluster.conditions, cluster.clusters).over(_remote([query, cluster.get("name")]))


def _if_all(requirements: Sequence[Requirement], labels: Object, cluster: Parameters) -> Parameters | None:
    conditions = []
    for requirement in requirements:
        is_open = requirement.key in labels and not all(map(is_known, requirement.values or ()))
        if is_open or not is_known(requirement.key):
            conditions.append(
                _undecided(requirement, {requirement.key: labels[requirement.key]} if is_open else labels)
            )
        elif not requirement.holds(labels):
            return None
    return cluster.given(*conditions)


def _undecided(requirement: Requirement, labels: Object) -> str:
    return unknown(requirement.key, requirement.values, requirement.negated, labels)


def _overridden(
    base: Parameters, key: list[Any], candidates: list[tuple[list[Any], Parameters]], names: list[str]
) -> Parameters:
    if not candidates:
        return base
    later_key, later = candidates[0]
    if len(candidates) == 1 and is_known([key, later_key]) and not later.conditions:
        return later.over(base)
    # Whichever applies, it agrees on the merge key.
    shared = Known({name: value for name, value in zip(names, key, strict=True) if value is not None})
    return Parameters((shared, Overrides(key, candidates))).over(base)


def _may_rename(patch: str) -> bool:
    """A patch is YAML only once it is rendered, so this goes by its lines."""
    if not patch.strip():
        return False
    lines = [line for line in patch.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    keys = [(len(line) - len(line.lstrip()), line.strip()) for line in lines if not _is_control(line.strip())]
    top = min((indent for indent, text in keys), default=0)
    inner: int | None = None
    in_metadata = False
    for indent, text in keys:
        if indent == top:
            in_metadata, inner = text == "metadata:", None
            if not in_metadata and not text.startswith("spec:"):
                return True
        elif in_metadata and indent <= (inner := inner or indent) and not text.startswith(_BESIDE_NAME):
            return True
    return False


def _is_control(line: str) -> bool:
    """It prints nothing."""
    words = line.strip("{}- \t").split()
    is_silent = words[:1] and (words[0] in ("if", "else", "end", "range", "with", "/*") or words[1:2] == [":="])
    return bool(is_silent) and line.startswith("{{") and line.endswith("}}") and line.count("{{") == 1


class _NameIndex:
    def __init__(self, generated: Sequence[Generated]) -> None:
        self._by_name: dict[str, list[Generated]] = defaultdict(list)
        self._by_destination: dict[str | None, list[Generated]] = defaultdict(list)
        for one in generated:
            if is_known(one.name):
                self._by_name[one.name].append(one)
            else:
                self._by_destination[one.destination if is_known(one.destination) else None].append(one)

    def candidates(self, name: str, destination: str) -> list[Generated]:
        patterns = [*self._by_destination.get(destination, ()), *self._by_destination.get(None, ())]
        return [*self._by_name.get(name, ()), *(one for one in patterns if may_equal(one.name, name))]


class Regeneration:
    """`at_once` is false where several clusters change, since the controller may act between any two writes."""

    def __init__(self, before: Sequence[Generated], after: Sequence[Generated], *, at_once: bool = True) -> None:
        self._before = _NameIndex(before)
        self._after: dict[str, list[Generated]] = defaultdict(list)
        for one in after:
            self._after[one.name].append(one)
        self._open = {one for one in after if not is_known(one.name)}
        self._at_once = at_once
        self._lost = {one for one in before if not self._is_kept(one)}

    @property
    def loses_any(self) -> bool:
        return bool(self._lost)

    def _is_kept(self, old: Generated) -> bool:
        return any(
            new.conditions <= old.conditions and (self._at_once or new.clusters <= old.clusters)
            for new in self._after.get(old.name, ())
        )

    def may_drop(self, name: str, destination: str) -> bool:
        if self._at_once and any(not one.conditions for one in self._after.get(name, ())):
            return False
        candidates = self._before.candidates(name, destination)
        return not candidates or not self._lost.isdisjoint(candidates)

    def clusters_behind(self, name: str, destination: str) -> frozenset[str]:
        """The names of the cluster Secrets to which the Application owes its existence."""
        return frozenset().union(*(one.clusters for one in self._before.candidates(name, destination)))

    def surely_drops(self, name: str) -> bool:
        return name not in self._after and not any(may_equal(one.name, name) for one in self._open)
