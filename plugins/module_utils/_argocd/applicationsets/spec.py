"""How an ApplicationSet merges and compares, and the options of `applicationset` turned into one."""

from __future__ import annotations

from functools import partial

from ..._kube.batch import summary
from ..._kube.errors import InvalidInput
from ..._kube.goals import Resource, Rules
from ..._kube.names import check_name, check_namespace, clean_annotations, clean_labels
from ..._kube.objects import Object, Params, Ref, clone, dig
from ..application_checks import check_revisions
from ..kinds import APPLICATION_SET
from ..normalisation import DATA_KEYS, without_zero_values
from .validation import applicationset_problems

_TEMPLATE = ("spec", "template", "spec")
APPLICATION_SET_RULES = Rules(
    data_keys=DATA_KEYS,
    switches=frozenset({"automated"}),
    alternatives=((_TEMPLATE, ("source", "sources")), ((*_TEMPLATE, "destination"), ("server", "name"))),
    normal_spec=without_zero_values,
)


def applicationset_ref(params: Params, namespace: str) -> Ref:
    if params["app_namespace"] is not None:
        namespace = check_namespace(params["app_namespace"], "app_namespace")
    return APPLICATION_SET.ref(check_name(params["name"]), namespace)


def desired_applicationset(params: Params, namespace: str) -> Resource:
    ref = applicationset_ref(params, namespace)
    spec: Object = clone(params["spec"] or {})
    check_revisions(dig(spec, "template", "spec", default={}))
    # Under `merge`, only the stored object can say whether Go templates are on.
    _refuse_problems(ref, spec if params["strategy"] == "merge" else {"goTemplate": False, **spec})
    return Resource(
        ref,
        content={"spec": spec},
        labels=clean_labels(params["labels"]),
        annotations=clean_annotations(params["annotations"]),
        strategy=params["strategy"],
        rules=APPLICATION_SET_RULES,
        adjust=(partial(_finish, ref),),
    )


def check_applicationset(params: Params) -> None:
    if params["state"] == "absent":
        applicationset_ref(params, "")
    else:
        desired_applicationset(params, "")


def _refuse_problems(ref: Ref, spec: Object) -> None:
    if problems := applicationset_problems(spec):
        raise InvalidInput(f"Argo CD could not use the ApplicationSet {ref.name}: {summary(problems)}")


def _finish(ref: Ref, current: Object | None, wanted: Object) -> None:
    for key in ("generators", "template"):
        if dig(wanted, "spec", key) is None:
            raise InvalidInput(
                f"{ref} has no 'spec.{key}'. Add it. To change only some fields of an existing ApplicationSet, "
                "set 'strategy: merge'."
            )
    if isinstance(template := dig(wanted, *_TEMPLATE), dict):
        template.setdefault("project", "default")
