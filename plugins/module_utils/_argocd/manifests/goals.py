"""A manifest as the goal that stores what kubectl would."""

from __future__ import annotations

from functools import partial

from ..._kube.fields import merge, without_nulls
from ..._kube.goals import Adjust, Resource
from ..._kube.objects import LAST_APPLIED, Object, Ref, annotations_of, finalizers_of, labels_of
from ..._kube.ownership import OWNER
from ..applicationsets.spec import APPLICATION_SET_RULES
from ..bulk import OWNER_INSTANCE
from ..cascade import FINALIZER, cascades, set_cascade
from ..kinds import APPLICATION, APPLICATION_SET, PROJECT, REQUESTS
from ..normalisation import APPLICATION_RULES
from ..projects.spec import PROJECT_RULES, keep_role_tokens
from .reading import Manifest

_RULES = {PROJECT: PROJECT_RULES, APPLICATION: APPLICATION_RULES, APPLICATION_SET: APPLICATION_SET_RULES}
# A manifest copied from a cluster carries these. They describe the original.
_COPIED = (OWNER, OWNER_INSTANCE, LAST_APPLIED)


def goal_of(manifest: Manifest, ref: Ref, strategy: str, cascade: bool | None) -> Resource:
    body, rules = manifest.body, _RULES[manifest.kind]
    content = {"spec": body["spec"]}
    adjust: list[Adjust] = []
    if (present := without_nulls(content, rules.data_keys)) != content:
        adjust.append(partial(_keep_emptied_maps, present, rules.data_keys))
    if finalizers_of(body):
        adjust.append(partial(_add_finalizers, body, cascade if manifest.kind == APPLICATION else None))
    if manifest.kind == PROJECT:
        adjust.append(keep_role_tokens)
    return Resource(
        ref,
        content,
        labels={key: value for key, value in labels_of(body).items() if key not in _COPIED},
        annotations={key: value for key, value in annotations_of(body).items() if key not in (*_COPIED, *REQUESTS)},
        strategy=strategy,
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
