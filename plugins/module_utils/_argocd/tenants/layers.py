"""A tenant's options of `application`: its own over the template, over the default source. Pure."""

from __future__ import annotations

from ..._kube.objects import Object, Params, dig, stated
from ..application_spec import in_long_form
from ..placeholders import fill, tenant_subject

_NOT_OVERRIDES = ("name", "enabled", "vars", "app_name", "credentials")
# Where a tenant states one key of a pair, the template's other key goes.
_ALTERNATIVES = (
    ((), ("source", "sources")),
    (("source",), ("path", "chart")),
    (("destination",), ("server", "name")),
)


def address_of(template: Params, tenant: Params) -> Object:
    """All that a disabled tenant needs, so that it may lack the other variables."""
    name = tenant["app_name"] or template.get("name") or "${tenant.name}"
    address = stated(name=name, app_namespace=tenant["app_namespace"] or template.get("app_namespace"))
    return dict(fill(address, tenant_subject(tenant["name"], tenant["vars"])))


def options_of(template: Params, tenant: Params, default_source: Params) -> Object:
    below = in_long_form(stated(**template))
    above = in_long_form(stated(**{key: value for key, value in tenant.items() if key not in _NOT_OVERRIDES}))
    _make_way(below, above)
    options = _merged(below, above)
    _add_default_source(options["spec"], default_source)
    options.pop("name", None)
    return {**fill(options, tenant_subject(tenant["name"], tenant["vars"])), **address_of(template, tenant)}


def _make_way(below: Object, above: Object) -> None:
    for path, pair in _ALTERNATIVES:
        for chosen, other in (pair, pair[::-1]):
            if dig(above["spec"], *path, chosen) and isinstance(parent := dig(below["spec"], *path), dict):
                parent.pop(other, None)
    if above.get("auto_sync") is False:
        below.pop("auto_prune", None)
        below.pop("self_heal", None)
        if isinstance(policy := below["spec"].get("syncPolicy"), dict):
            policy.pop("automated", None)


def _merged(below: Object, above: Object) -> Object:
    """Nulls stay, to mean what they mean in `application`."""
    merged = dict(below)
    for key, value in above.items():
        both_maps = isinstance(value, dict) and isinstance(below.get(key), dict)
        merged[key] = _merged(below[key], value) if both_maps else value
    return merged


def _add_default_source(spec: Object, default: Params) -> None:
    source = spec.get("source") or {}
    if spec.get("sources") or spec.get("sourceHydrator") or not isinstance(source, dict):
        return
    keys = {"repo": "repoURL"}
    if not source.get("chart"):
        keys.update(revision="targetRevision", path="path")
    for option, key in keys.items():
        if (value := (default.get(option) or "").strip()) and not source.get(key):
            source[key] = value
    if source:
        spec["source"] = source
