"""The ConfigMaps and Secrets that hold settings. The manifests give only their defaults."""

from __future__ import annotations

import json

from ..._kube.kinds import CONFIG_MAP, SECRET
from ..._kube.objects import PREFIX, Object, Ref, annotations_of, clone, dig, labels_of
from ..._kube.secrets import encoded
from ..._kube.text import short_digest
from ..kinds import SETTINGS_MAPS, SETTINGS_SECRETS

# A JSON map from each key that the manifests brought to a digest of its value.
RECORD = f"{PREFIX}defaults"


def holds_settings(ref: Ref) -> bool:
    return (ref.kind == CONFIG_MAP and ref.name in SETTINGS_MAPS) or (
        ref.kind == SECRET and ref.name in SETTINGS_SECRETS
    )


def with_defaults(manifest: Object, current: Object | None) -> Object:
    """A key follows the manifests until someone changes or removes it. A Secret only gains the keys that it lacks."""
    shipped = {**(manifest.get("data") or {}), **encoded(manifest.get("stringData") or {})}
    obj: Object = current or {key: clone(value) for key, value in manifest.items() if key != "stringData"}
    data = dig(current, "data", default={})
    annotations = {**annotations_of(obj), **annotations_of(manifest)}
    if manifest["kind"] == "Secret":
        data = {**shipped, **data}
    else:
        _follow(data, _recorded(current), shipped)
        annotations.pop(RECORD, None)
        if shipped:
            annotations[RECORD] = json.dumps({key: _digest(value) for key, value in shipped.items()}, sort_keys=True)
    obj["metadata"].update(labels={**labels_of(obj), **labels_of(manifest)}, annotations=annotations)
    return {**obj, "data": data}


def _follow(data: Object, earlier: Object, shipped: Object) -> None:
    for key in {*earlier, *shipped}:
        untouched = earlier.get(key) == (_digest(data[key]) if key in data else None)
        if untouched and key in shipped:
            data[key] = shipped[key]
        elif untouched:
            data.pop(key, None)


def _recorded(obj: Object | None) -> Object:
    try:
        return dict(json.loads(annotations_of(obj).get(RECORD, "{}")))
    except (TypeError, ValueError):
        return {}


def _digest(value: object) -> str:
    return short_digest(str(value))
