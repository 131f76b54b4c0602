"""Repositories, clusters, projects, Applications and sets, as the items of their variables."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping
from dataclasses import dataclass

from ..._base.errors import Failure, InvalidInput, listing
from ..._base.fields import Object, dig, maps_at, same
from ..._instance.version import check_sync_options_apply
from ..._kube.goals import Goal, Resource, differs
from ..._kube.kinds import SECRET
from ..._kube.merge import without_nulls
from ..._kube.objects import LAST_APPLIED, PREFIX, Kind, Ref, annotations_of, labels_of
from ..._kube.session import Session
from ..._model.application import DELETION_APPROVED, TRACKING_ID, cascades
from ..._model.application_spec import (
    ApplicationFields,
    check_revisions,
    check_sync_options,
    desired_application,
    in_short_form,
)
from ..._model.applicationset import applicationset_problems
from ..._model.cluster import cluster_item, cluster_of
from ..._model.freezes import without_freezes
from ..._model.kinds import APPLICATION, APPLICATION_SET, MANAGED_BY, PROJECT, REQUESTS, SECRET_TYPE
from ..._model.normalisation import DATA_KEYS
from ..._model.project import (
    DEFAULT_PROJECT,
    PROJECT_RULES,
    keep_role_tokens,
    normal_project_spec,
    project_options,
    project_problems,
)
from ..._model.repository import REPOSITORY, TEMPLATE, identity_of
from ..._model.repository_secret import RepositoryOptions, RepositorySecret, check_repository, repository_item
from ..._task.options import build
from .fleet_file import FleetVariable
from .survey import HOLDS_SECRET, REWRITTEN, Survey, is_refusal

# What programs note on an object for themselves.
_MARKS = (
    *(LAST_APPLIED, TRACKING_ID, DELETION_APPROVED, SECRET_TYPE, *REQUESTS),
    "notified.notifications.argoproj.io",
)
_INCOMPLETE = f"its sources or generators {HOLDS_SECRET}"
_LOGINS_STAY = "Logins are not in this file, and a run keeps the stored ones."


@dataclass
class _Draft:
    ref: Ref
    stored: Object
    # Its labels, annotations and spec, without secrets.
    fields: Object
    # The fields that stay out, by the reason.
    omitted: dict[str, list[str]]

    def omit(self, reason: str, *path: str) -> None:
        parent = dig(self.fields, *path[:-1])
        del parent[path[-1]]
        self.omitted.setdefault(reason, []).append(".".join(path))

    @property
    def metadata(self) -> Object:
        return {key: value for key, value in self.fields.items() if key != "spec"}

    @property
    def spec(self) -> Object:
        return dict(self.fields.get("spec") or {})

    def check_unchanged_by(self, goal: Goal) -> None:
        if differs(self.stored, goal.wanted(self.stored), goal.rules):
            raise InvalidInput(REWRITTEN)


class Items:
    """Each item is tried against its object, so that a run with it writes nothing."""

    def __init__(self, session: Session, namespace: str, objects: Mapping[Ref, Object], survey: Survey) -> None:
        self._session, self._namespace, self._objects, self._survey = session, namespace, objects, survey

    def variables(self) -> Iterator[FleetVariable]:
        repositories, clusters = self._secrets(REPOSITORY, TEMPLATE), self._secrets("cluster")
        for name, refs, identities, item_of in (
            ("argocd_repositories", repositories, _repository_identities, self._repository),
            ("argocd_clusters", clusters, _cluster_identities, self._cluster),
        ):
            variable = self._variable(name, self._distinct(name, refs, identities), item_of)
            variable.comments += [_LOGINS_STAY] if variable.value else []
            yield variable
        yield self._variable("argocd_projects", self._of(PROJECT), self._project)
        yield self._variable("argocd_applications", self._of(APPLICATION), self._application)
        yield self._variable("argocd_applicationsets", self._of(APPLICATION_SET), self._applicationset)

    def _of(self, kind: Kind) -> list[Ref]:
        refs = (ref for ref in self._objects if ref.kind == kind)
        return sorted(refs, key=lambda ref: (ref.namespace != self._namespace, ref.namespace, ref.name))

    def _secrets(self, *types: str) -> list[Ref]:
        return [ref for ref in self._of(SECRET) if labels_of(self._objects[ref]).get(SECRET_TYPE) in types]

    def _distinct(self, name: str, refs: list[Ref], identities: Callable[[Object], list[Hashable]]) -> list[Ref]:
        """An item would stand for both of two Secrets. The rest is sorted, since their names are hashes."""
        known = {ref: identities(self._objects[ref]) for ref in refs}
        counts = Counter(identity for ref in refs for identity in known[ref])
        twins = {ref for ref in refs if any(counts[identity] > 1 for identity in known[ref])}
        for ref in sorted(twins, key=str):
            self._survey.leave_out(name, ref.name, "another Secret registers the same")
        return sorted(known.keys() - twins, key=lambda ref: known[ref])

    def _variable(self, name: str, refs: list[Ref], item_of: Callable[[_Draft], Object]) -> FleetVariable:
        survey, variable = self._survey, FleetVariable(name, [])
        for ref in refs:
            subject = ref.name_from(self._namespace)
            with survey.attempt(name, subject):
                survey.check_unowned(ref)
                draft = self._draft(ref)
                variable.value.append(item_of(draft))
                for reason, paths in draft.omitted.items():
                    comments = variable.item_comments.setdefault(len(variable.value) - 1, [])
                    comments.append(f"Without {listing(paths)}: {survey.brief(reason)}.")
                    survey.leave_out(name, f"{listing(paths, 3)} of {subject}", reason)
        return variable

    def _draft(self, ref: Ref) -> _Draft:
        # Freezes and holds belong to an incident, and a write keeps them by itself.
        obj = without_freezes(self._objects[ref]) if ref.kind == PROJECT else self._objects[ref]
        spec = obj.get("spec") or {}
        if ref.kind == PROJECT and (roles := maps_at(spec, "roles")):
            # A write keeps the issued tokens by itself, and must not bring back a revoked one.
            spec = {**spec, "roles": [{key: role[key] for key in role if key != "jwtTokens"} for role in roles]}
        fields = {"labels": _own(labels_of(obj)), "annotations": _own(annotations_of(obj)), "spec": spec}
        public, paths = self._survey.split_secrets({key: value for key, value in fields.items() if value})
        return _Draft(ref, obj, public, {HOLDS_SECRET: paths} if paths else {})

    def _public(self, draft: _Draft, item: Object, address: str) -> Object:
        public, paths = self._survey.split_secrets(item)
        if address in paths:
            raise InvalidInput(f"its address {HOLDS_SECRET}")
        if paths:
            draft.omitted.setdefault(HOLDS_SECRET, []).extend(paths)
        return {**public, **draft.metadata}

    def _repository(self, draft: _Draft) -> Object:
        item = self._public(draft, repository_item(draft.stored), "url")
        options = build(RepositoryOptions, item)
        check_repository(options)
        draft.check_unchanged_by(RepositorySecret(draft.ref, options))
        return item

    def _cluster(self, draft: _Draft) -> Object:
        return self._public(draft, cluster_item(draft.stored), "server")

    def _project(self, draft: _Draft) -> Object:
        name = draft.ref.name
        if name == "default" and not draft.metadata and normal_project_spec(draft.spec) == DEFAULT_PROJECT:
            raise InvalidInput("as Argo CD makes it")
        for key, value in draft.spec.items():
            for problem in project_problems(name, {key: value})[:1]:
                draft.omit(problem, "spec", key)
        draft.check_unchanged_by(
            Resource(draft.ref, {"spec": draft.spec}, rules=PROJECT_RULES, adjust=(keep_role_tokens,))
        )
        return _item(self._head(draft), project_options(draft.spec), draft.metadata)

    def _application(self, draft: _Draft) -> Object:
        self._omit_ignored_options(draft, "spec")
        cascade = {"cascade": True} if cascades(draft.stored) else {}
        item = _item(self._head(draft), in_short_form(draft.spec), {**cascade, **draft.metadata})
        goal = desired_application(build(ApplicationFields, {**item, "strategy": "merge"}), self._namespace)
        draft.check_unchanged_by(goal)
        try:
            goal.wanted(None)
        except InvalidInput:
            raise InvalidInput(_INCOMPLETE) from None
        return item

    def _applicationset(self, draft: _Draft) -> Object:
        self._omit_ignored_options(draft, "spec", "template", "spec")
        spec = draft.spec
        template = dig(spec, "template", "spec", default={})
        has_source = any(key in template for key in ("source", "sources", "sourceHydrator"))
        if draft.omitted and not ("generators" in spec and has_source):
            raise InvalidInput(_INCOMPLETE)
        check_revisions(template)
        for problem in applicationset_problems(spec):
            raise InvalidInput(problem)
        # Any difference would count as an edit, which may drop Applications.
        if "project" not in template or not same(spec, without_nulls(spec, DATA_KEYS)):
            raise InvalidInput(REWRITTEN)
        return _item(self._head(draft), {"spec": spec}, draft.metadata)

    def _head(self, draft: _Draft) -> Object:
        elsewhere = {} if draft.ref.namespace == self._namespace else {"app_namespace": draft.ref.namespace}
        return {"name": draft.ref.name, **elsewhere}

    def _omit_ignored_options(self, draft: _Draft, *path: str) -> None:
        """The modules refuse a sync option that Argo CD ignores, also one that is stored already."""
        stated = dig(draft.fields, *path, "syncPolicy", "syncOptions", default=[])
        spec = {"syncPolicy": {"syncOptions": [option for option in stated if "{{" not in option]}}
        try:
            check_sync_options(spec if draft.ref.kind == APPLICATION_SET else draft.spec)
            check_sync_options_apply(self._session, self._namespace, {"syncOptions": spec})
        except Failure as failure:
            if not is_refusal(failure):
                raise
            draft.omit(str(failure), *path, "syncPolicy", "syncOptions")


def _item(head: Object, options: Object, metadata: Object) -> Object:
    """The long part comes last."""
    short = {key: value for key, value in options.items() if key != "spec"}
    return {**head, **short, **metadata, **({"spec": options["spec"]} if options.get("spec") else {})}


def _own(entries: Mapping[str, str]) -> Object:
    marks = (
        key for key, value in entries.items() if key in _MARKS or key.startswith(PREFIX) or MANAGED_BY.get(key) == value
    )
    return {key: entries[key] for key in sorted(entries.keys() - set(marks))}


def _repository_identities(secret: Object) -> list[Hashable]:
    return [identity_of(secret)]


def _cluster_identities(secret: Object) -> list[Hashable]:
    cluster = cluster_of(secret)
    return [("name", cluster.title), ("server", cluster.server)]
