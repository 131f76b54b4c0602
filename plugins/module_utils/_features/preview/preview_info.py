"""The module `preview_info`: what a sync of each Application would change, also after tasks in check mode."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any, ClassVar

from ..._apps.applicationsets import generate_applications
from ..._apps.preview import Intent, Preview, Previewer, render_errors
from ..._apps.selection import SelectionOptions, check_selection
from ..._base.errors import Failure, Forbidden, InvalidInput, nearest, summary
from ..._base.fields import Object, dig, maps_at, repeated, same, text_at
from ..._base.pages import require_jinja, write_page
from ..._instance.api import Unavailable
from ..._instance.discovery import instance_namespace
from ..._instance.installation import find_installation
from ..._instance.source_namespaces import list_managed, served_patterns
from ..._instance.version import has_auto_sync_switch
from ..._kube.client import Trim
from ..._kube.names import parse_selector
from ..._kube.objects import Kind, Ref, labels_of, without_status
from ..._kube.session import Session
from ..._model.application import Commits, exact_digest, sources_of
from ..._model.application_spec import ApplicationFields, desired_application
from ..._model.kinds import APPLICATION, APPLICATION_SET, PREVIEW
from ..._model.patterns import normal_url
from ..._model.resource_changes import UNKNOWN, ResourceChange
from ..._task.masking import Masker
from ..._task.options import ApiUser, build, option
from .copies import Copies
from .report import FORMATS, PreviewReport

Applications = dict[Ref, Object]


@dataclass(frozen=True, kw_only=True, repr=False)
class PreviewInfoOptions(ApiUser, SelectionOptions):
    revision: str | None = option(
        "A branch, tag, commit or chart version to render in place of the spec's.",
        "Of several sources it replaces the revision of those in Git, which must then be in one repository.",
    )
    revisions: list[str] | None = option(
        "As O(revision), with one for each item of C(spec.sources). An empty string follows the spec."
    )
    repo: str | None = option("Only Applications with a source in this repository. O(revision) is for those sources.")
    applications: list[Annotated[Object, ApplicationFields]] | None = option(
        "Applications as they would be, as options of M(gitops.argocd.application). Only these are previewed.",
        "For one that is new, or that changes more than its revision, the task stores a paused copy while it renders. "
        "That deploys nothing and notifies nobody. Check mode makes no copy, and leaves such a one out.",
    )
    changed_only: bool = option(
        "Render only the Applications whose spec or revision would change. The others are counted as not rendered.",
        default=False,
    )
    report: str | None = option(
        "A file to write. One that ends in C(.md) gets Markdown for a pull request, and C(.html) one page.",
        "Writing it does not count as a change. Check mode does not write it.",
    )
    notes: list[str] | None = option("Lines for the top of the report.")

    constraints: ClassVar[Mapping[str, Any]] = {
        "mutually_exclusive": [("name", "selector", "applications"), ("revision", "revisions"), ("repo", "revisions")]
    }


def check_preview(options: PreviewInfoOptions) -> None:
    check_selection(options)
    # From an empty variable, these would preview something else without a word.
    for name in ("revision", "revisions", "repo", "applications"):
        if (value := getattr(options, name)) is not None and not any(value):
            raise InvalidInput(f"'{name}' is empty. Give it a value, or remove it.")
    if options.report is not None and not options.report.lower().endswith(tuple(FORMATS)):
        raise InvalidInput("'report' must name a file that ends in .md or .html.")
    refs = [desired_application(build(ApplicationFields, item), "").ref for item in options.applications or ()]
    if twice := repeated(refs):
        raise InvalidInput(f"'applications' names {twice[0].name} twice. Keep one of them.")


def preview_applications(session: Session, options: PreviewInfoOptions) -> Object:
    if options.report is not None:
        require_jinja()
    namespace = instance_namespace(session, options)
    homes = _homes(session, options, namespace)
    stored = {ref: obj for home in homes for ref, obj in _stored(session, APPLICATION, home, _trimmed).items()}
    if options.applications:
        wanted, leaving = _stated(session, options, namespace), []
    else:
        wanted = {ref: obj for home in homes for ref, obj in _chosen(session, options, home).items()}
        leaving = [ref for home in homes for ref in _leaving(session, options, home, stored)]
    if not (wanted or leaving) and (options.name or options.selector or options.repo):
        raise _nothing_found(options, homes[0], stored)

    intents = [Intent(ref, obj["spec"], _revisions(ref, obj["spec"], options)) for ref, obj in wanted.items()]
    resting = {one.ref for one in intents if options.changed_only and _is_resting(one, stored)}
    copies = Copies(session)
    if not session.check_mode:
        copies.remove_abandoned(stored.values())
    previewer = Previewer(session, namespace, None if session.check_mode else copies.render)
    previews = previewer.run([one for one in intents if one.ref not in resting])
    previews += [
        Preview(one, skipped="their spec stays, and 'changed_only' is set") for one in intents if one.ref in resting
    ]
    deleted = [_deleted(session, previewer, ref, namespace) for ref in leaving]

    notes = [*(options.notes or ()), *_out_of_sight(session, options, homes)]
    notes += [line for home in homes for line in _unexpanded_sets(session, namespace, home)]
    report = PreviewReport(namespace, previews, deleted, previewer.changes.shown(session.runtime.secrets), notes)
    result = report.result()
    if options.report is not None:
        result["report"] = path = session.runtime.path(options.report)
        if session.check_mode:
            session.warn(f"In check mode, {path} is not written.")
        else:
            write_page(path, report.rendered(path, Masker(session.runtime.secrets).text))
    for line in report.skipped if len(previews) > len(resting) or not resting else ():
        session.warn(line)
    if errors := render_errors(previews):
        raise Failure(summary(errors), **result, errors=errors)
    return result


def _homes(session: Session, options: PreviewInfoOptions, namespace: str) -> list[str]:
    """The namespaces of the Applications. The instance's own is first."""
    if options.app_namespace or options.name or options.applications:
        return [options.app_namespace or namespace]

    def place(application: Object) -> Object:
        return {"home": application["metadata"]["namespace"], "by": dig(application, "status", "controllerNamespace")}

    found = []
    with suppress(Forbidden):
        installation = find_installation(session, namespace)
        if served_patterns(session, APPLICATION, installation):
            found += list_managed(session, APPLICATION, installation, place)
            # Also where earlier tasks would delete the last one.
            found += [one for one in session.client.list_stored(APPLICATION, None, place) if one["by"] == namespace]
    return [namespace, *sorted({one["home"] for one in found} - {namespace})]


def _out_of_sight(session: Session, options: PreviewInfoOptions, homes: list[str]) -> Iterator[str]:
    view = session.client.predicted(APPLICATION)
    if view and not (options.app_namespace or options.name or options.applications):
        for home in sorted(map(str, view.namespaces - set(homes))):
            yield f"The changed Applications in {home} are missing here. Preview them with 'app_namespace'."


def _stored(session: Session, kind: Kind, home: str, trim: Trim) -> Applications:
    return _by_ref(kind, session.client.list_stored(kind, home, trim))


def _trimmed(application: Object) -> Object:
    metadata = application["metadata"]
    kept = {key: metadata[key] for key in ("name", "namespace", "labels", "creationTimestamp") if key in metadata}
    return {"metadata": kept, "spec": application.get("spec") or {}}


def _by_ref(kind: Kind, objects: list[Object]) -> Applications:
    return {kind.ref_of(obj): obj for obj in objects}


def _stated(session: Session, options: PreviewInfoOptions, namespace: str) -> Applications:
    has_switch = partial(has_auto_sync_switch, session, namespace)
    found = {}
    for item in options.applications or ():
        fields = build(ApplicationFields, {**item, "app_namespace": item.get("app_namespace") or options.app_namespace})
        goal = desired_application(fields, namespace, has_switch)
        found[goal.ref] = goal.wanted(session.client.get(goal.ref))
    return {ref: obj for ref, obj in found.items() if _is_chosen(obj, options)}


def _chosen(session: Session, options: PreviewInfoOptions, home: str) -> Applications:
    found = session.client.list(APPLICATION, home, name=options.name, selector=options.selector, trim=_trimmed)
    return _by_ref(APPLICATION, [obj for obj in found if _is_chosen(obj, options)])


def _is_chosen(application: Object, options: PreviewInfoOptions) -> bool:
    is_there = not options.repo or any(_is_in(source, options.repo) for source in sources_of(application["spec"]))
    return is_there and PREVIEW not in labels_of(application)


def _is_in(source: Object, repo: str) -> bool:
    return normal_url(text_at(source, "repoURL"), any_protocol=True) == normal_url(repo, any_protocol=True)


def _leaving(session: Session, options: PreviewInfoOptions, home: str, stored: Applications) -> list[Ref]:
    """Those that earlier tasks in check mode would have deleted."""
    view = session.client.predicted(APPLICATION)
    selector = parse_selector(options.selector) if options.selector else None
    chosen = [
        ref
        for ref, obj in stored.items()
        if ref.namespace == home
        and options.name in (None, ref.name)
        and (not selector or selector.matches(labels_of(obj)))
        and _is_chosen(obj, options)
    ]
    if not (view and chosen):
        return []
    staying = _by_ref(APPLICATION, session.client.list(APPLICATION, home, trim=_trimmed))
    return [ref for ref in chosen if ref not in staying]


def _nothing_found(options: PreviewInfoOptions, home: str, stored: Applications) -> Failure:
    if options.name and APPLICATION.ref(options.name, home) not in stored:
        match = nearest(options.name, [ref.name for ref in stored])
        hint = f"Did you mean '{match}'?" if match else "To preview a new one, state it in 'applications'."
        return Failure(f"{APPLICATION.ref(options.name, home)} does not exist. {hint}")
    given = " and ".join(f"'{name}'" for name in ("name", "selector", "repo") if getattr(options, name))
    return Failure(f"No Application in the namespace '{home}' matches {given}. Check that and the namespace.")


def _revisions(ref: Ref, spec: Object, options: PreviewInfoOptions) -> Commits:
    sources = sources_of(spec)
    if options.revisions and len(options.revisions) != len(sources):
        raise Failure(
            f"{ref} has {len(sources)} source(s), and 'revisions' has {len(options.revisions)}. "
            'Give one for each source, and "" for a source that follows its spec.'
        )
    if not options.revision:
        return tuple(options.revisions or ())
    in_git = [text_at(source, "repoURL") for source in sources if len(sources) == 1 or not source.get("chart")]
    repo = options.repo or next(iter(in_git), "")
    if not options.repo and not (in_git and all(_is_in({"repoURL": url}, repo) for url in in_git)):
        raise Failure(f"{ref} has sources in several repositories. Say in 'repo' which one 'revision' is for.")
    return tuple(options.revision if _is_in(source, repo) else "" for source in sources)


def _is_resting(intent: Intent, stored: Applications) -> bool:
    is_same = intent.ref in stored and exact_digest(stored[intent.ref]["spec"]) == exact_digest(intent.spec)
    return is_same and intent.targets == Intent(intent.ref, intent.spec).targets


def _deleted(session: Session, previewer: Previewer, ref: Ref, namespace: str) -> Preview:
    stored = session.client.get_stored(ref) or {}
    intent = Intent(ref, stored.get("spec") or {})
    listed = []
    for item in maps_at(stored, "status", "resources"):
        kind = Kind(f"{text_at(item, 'group')}/{text_at(item, 'version')}".lstrip("/"), text_at(item, "kind"), "")
        resource = Ref(kind, text_at(item, "name"), item.get("namespace") or None)
        change = ResourceChange(UNKNOWN, resource, note="It goes with its Application if that deletion cascades")
        listed.append(previewer.changes.add(change, ref.name_from(namespace), intent.cluster))
    return Preview(intent, listed)


def _unexpanded_sets(session: Session, namespace: str, home: str) -> Iterator[str]:
    """An edited set's Applications are among the predictions only if the server has expanded it."""
    view = session.client.predicted(APPLICATION_SET)
    if not (view and home in view.namespaces):
        return
    stored = _stored(session, APPLICATION_SET, home, without_status)
    for ref, obj in _by_ref(APPLICATION_SET, session.client.list(APPLICATION_SET, home, trim=without_status)).items():
        if not same(obj["spec"], stored.get(ref, {}).get("spec")):
            try:
                generate_applications(session, namespace, ref, obj["spec"])
            except Unavailable as reason:
                yield f"What the edit of {ref} adds and changes is missing here, because {reason}."
