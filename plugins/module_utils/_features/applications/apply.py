"""The module `apply`: many manifests in one task."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain
from typing import Any, ClassVar

from ..._apps.applicationsets import wait_generated
from ..._apps.deletion import Consent
from ..._apps.owned_set import (
    OwnedSetOptions,
    apply_owned_set,
    check_owned_set,
    report,
    wait_applications,
)
from ..._apps.project_users import shut_out
from ..._base.errors import Failure, InvalidInput, listing, summary
from ..._base.fields import Object, dig
from ..._base.problems import Problems
from ..._instance.discovery import expect_instance, instance_namespace
from ..._kube.batch import ChangeSet
from ..._kube.goals import OWNER, OWNER_INSTANCE, Adjust, Resource
from ..._kube.manifests import Manifest
from ..._kube.merge import merge, without_nulls
from ..._kube.objects import LAST_APPLIED, Ref, annotations_of, finalizers_of, labels_of
from ..._kube.session import Session
from ..._kube.waiting import Deadline, wait_gone
from ..._model.application import FINALIZER, cascades, set_cascade, sources_of
from ..._model.application_spec import check_sync_options
from ..._model.applicationset import APPLICATION_SET_RULES, applicationset_problems
from ..._model.kinds import APPLICATION, APPLICATION_SET, PROJECT, REQUESTS
from ..._model.normalisation import APPLICATION_RULES
from ..._model.project import PROJECT_RULES, keep_role_tokens, project_problems
from ..._task.options import Guarded, Merged, Namespaced, Stateful, Waiting, option
from .manifests import KINDS, check_strays, find_files, from_definitions, from_files, ref_of

_MAX_WARNINGS = 20

_RULES = {PROJECT: PROJECT_RULES, APPLICATION: APPLICATION_RULES, APPLICATION_SET: APPLICATION_SET_RULES}
# A manifest copied from a cluster carries these. They describe the original.
_COPIED = (OWNER, OWNER_INSTANCE, LAST_APPLIED)


@dataclass(frozen=True, kw_only=True, repr=False)
class ApplyOptions(Guarded, OwnedSetOptions, Waiting, Merged, Stateful, Namespaced):
    src: list[str] | None = option(
        "Files, folders and globs, relative to the playbook. One that finds nothing is an error.",
        "A folder stands for its C(.yaml), C(.yml) and C(.json) files. C(apps/**/*.yaml) includes subfolders. Endings "
        "may be in any case. Hidden files are skipped, and C(apps/*) skips files with other endings.",
        "With O(exclusive), the task fails if it would delete an object while a file or folder is empty, or while a "
        "file that is not read, such as one in a subfolder, still holds that object.",
    )
    definitions: list[Object] | None = option("Manifests as maps, instead of O(src).")
    allow_in_use: bool = option("Delete a project even if Applications that stay use it.", default=False)

    constraints: ClassVar[Mapping[str, Any]] = {"mutually_exclusive": [("src", "definitions")]}

    @property
    def consent(self) -> Consent:
        return replace(super().consent, allow_in_use=self.allow_in_use)


def check_apply(options: ApplyOptions) -> None:
    with Problems() as problems:
        if options.src is None and options.definitions is None:
            problems.add("There is nothing to apply. Set 'src' or 'definitions'.")
        if "" in (options.src or ()):
            problems.add("'src' holds an empty path. For the playbook's own folder, write '.'.")
        problems.check(check_owned_set, options)
        if options.exclusive and options.state == "absent":
            problems.add("'state: absent' removes what the manifests name, so 'exclusive' has no meaning. Drop it.")
        list(from_definitions(options.definitions or ()))


def apply_manifests(session: Session, options: ApplyOptions) -> Object:
    sources = find_files(session.runtime, options.src or ())
    by_file = from_files(sources.files)
    manifests = [*chain(*by_file.values()), *from_definitions(options.definitions or ())]
    are_addressed = all(dig(manifest.body, "metadata", "namespace") for manifest in manifests)
    needs_instance = manifests and (options.namespace or options.owner or not are_addressed)
    namespace = instance_namespace(session, options) if needs_instance else ""
    by_ref = _addressed(manifests, namespace)
    deadline = Deadline(options.wait_timeout)
    if options.state == "absent":
        change_set = apply_owned_set(session, namespace, [], options, remove=list(by_ref), deadline=deadline)
    else:
        # Unlike an Application, a project counts only in the instance's own namespace.
        for home in {ref.namespace or "" for ref in by_ref if ref.kind == PROJECT}:
            expect_instance(session, home)
        _warn_of_problems(session, by_ref, options.strategy)
        goals = [_goal(manifest, ref, options) for ref, manifest in by_ref.items()]
        kinds, check_stale = list(KINDS.values()), partial(check_strays, sources, by_file, namespace)
        stages = [[goal for goal in goals if goal.ref.kind == kind] for kind in kinds]
        change_set = apply_owned_set(
            session, namespace, stages, options, kinds=kinds, deadline=deadline, check_stale=check_stale
        )
    for ref in change_set.errors.keys() & by_ref.keys():
        # An error about the connection or a missing CRD is the same for all, and stays one message.
        if ref.name in str(error := change_set.errors[ref]):
            change_set.errors[ref] = Failure(f"{by_ref[ref].place}: {error}")
    result = report(change_set)
    _warn_of_narrowed_projects(session, change_set)
    if options.wait:
        sets = [change for ref, change in change_set.changes.items() if ref.kind == APPLICATION_SET and change.after]
        try:
            wait_generated(session, deadline, sets)
            wait_applications(session, namespace, change_set, options, deadline)
            wait_gone(session, deadline, [ref for ref, change in change_set.changes.items() if not change.after])
        except Failure as failure:
            failure.result = {**result, "errors": [str(failure)], **failure.result}
            raise
    return result


def _addressed(manifests: list[Manifest], namespace: str) -> dict[Ref, Manifest]:
    by_ref: dict[Ref, Manifest] = {}
    problems = []
    for manifest in manifests:
        ref = ref_of(manifest, namespace)
        if (first := by_ref.setdefault(ref, manifest)) is not manifest:
            problems.append(f"{manifest.place}: {ref} is also in {first.place}. Keep one of them.")
    if problems:
        raise InvalidInput(summary(problems), errors=problems)
    return by_ref


def _warn_of_problems(session: Session, by_ref: Mapping[Ref, Manifest], strategy: str) -> None:
    warnings = [
        f"{manifest.place}: {ref}: {problem}"
        for ref, manifest in by_ref.items()
        for problem in _problems(manifest, ref, is_whole=strategy != "merge")
    ]
    for warning in warnings[:_MAX_WARNINGS]:
        session.warn(warning)
    if len(warnings) > _MAX_WARNINGS:
        session.warn(f"The manifests draw {len(warnings) - _MAX_WARNINGS} more warnings.")


def _warn_of_narrowed_projects(session: Session, change_set: ChangeSet) -> None:
    for ref, change in change_set.changes.items():
        if ref.kind != PROJECT or not (change.changed and change.before and change.after):
            continue
        if lost := shut_out(session, change.before, change.after):
            session.warn(f"{ref} no longer permits these Applications, so they stop syncing: {listing(lost)}.")


def _goal(manifest: Manifest, ref: Ref, options: ApplyOptions) -> Resource:
    body, rules = manifest.body, _RULES[ref.kind]
    content = {"spec": body["spec"]}
    adjust: list[Adjust] = []
    if (present := without_nulls(content, rules.data_keys)) != content:
        adjust.append(partial(_keep_emptied_maps, present, rules.data_keys))
    if finalizers_of(body):
        adjust.append(partial(_add_finalizers, body, options.cascade if ref.kind == APPLICATION else None))
    if ref.kind == PROJECT:
        adjust.append(keep_role_tokens)
    return Resource(
        ref,
        content,
        labels={key: value for key, value in labels_of(body).items() if key not in _COPIED},
        annotations={key: value for key, value in annotations_of(body).items() if key not in (*_COPIED, *REQUESTS)},
        strategy=options.strategy,
        rules=rules,
        adjust=tuple(adjust),
    )


def _keep_emptied_maps(present: Object, data_keys: frozenset[str], current: Object | None, wanted: Object) -> None:
    """To kubectl, `automated: {prune: null}` is `automated: {}`, which switches auto-sync on."""
    merge(wanted, present, data_keys)


def _add_finalizers(body: Object, cascade: bool | None, current: Object | None, wanted: Object) -> None:
    stated = finalizers_of(body)
    # The resources finalizer has three forms, and the stated one replaces the others.
    kept = [
        name for name in finalizers_of(wanted) if name in stated or not (name.startswith(FINALIZER) and cascades(body))
    ]
    wanted["metadata"]["finalizers"] = list(dict.fromkeys([*kept, *stated]))
    set_cascade(wanted, cascade)


def _problems(manifest: Manifest, ref: Ref, *, is_whole: bool) -> Iterator[str]:
    """`is_whole` is false where the manifest may state only some fields of an object that exists."""
    body, spec = manifest.body, manifest.body["spec"]
    for repeat in manifest.repeats:
        yield f"'{repeat.key}' is repeated in {repeat.place}, and only its last value counts. Keep one."
    if body.get("operation"):
        yield "'operation' is left out, or each run would sync again. Use gitops.argocd.application_sync."
    if dig(body, "metadata", "ownerReferences"):
        yield "'metadata.ownerReferences' is left out: an owner that is not in this cluster gets the object deleted."
    if ref.kind == PROJECT:
        yield from project_problems(ref.name, spec)
    elif ref.kind == APPLICATION:
        yield from _contradictions(spec)
        yield from _gaps(spec) if is_whole else ()
    else:
        yield from applicationset_problems({"goTemplate": False, **spec} if is_whole else spec)


def _contradictions(spec: Object) -> Iterator[str]:
    if spec.get("source") and spec.get("sources"):
        yield "Argo CD ignores 'source' beside 'sources'. Keep one."
    if dig(spec, "destination", "server") and dig(spec, "destination", "name"):
        yield "destination has a server and a name. Argo CD takes only one."
    try:
        check_sync_options(spec)
    except InvalidInput as error:
        yield str(error)


def _gaps(spec: Object) -> Iterator[str]:
    if not dig(spec, "destination", "server") and not dig(spec, "destination", "name"):
        yield "destination names no cluster. Add 'server' or 'name'."
    sources = sources_of(spec)
    if not sources and not spec.get("sourceHydrator"):
        yield "there is no source. Add 'source' or 'sources'."
    for source in sources:
        if not (source.get("path") or source.get("chart") or (spec.get("sources") and source.get("ref"))):
            yield "a source has no 'path' or 'chart'. For a repository's root, set 'path: .'."
        if source.get("chart") and not source.get("targetRevision"):
            yield "a chart has no version. Add 'targetRevision'."
