"""Which fields a kind has, from the server's own OpenAPI schema."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .errors import suggestion
from .objects import Kind, Object, Ref, dig


def fields_at(kind: Kind, path: Sequence[str], openapi: Object) -> Object:
    """Empty where the schema does not tell."""
    schemas = dig(openapi, "components", "schemas", default={})
    schema = _schema_of(kind, schemas)
    for key in path:
        schema = _followed(dig(schema, "properties", key, default={}), schemas)
    return dict(schema.get("properties", {}))


def explain_unknown_fields(ref: Ref, paths: tuple[str, ...], openapi: Object) -> str:
    """With the nearest valid name for each."""
    sentences = []
    for path in paths[:5]:
        *parents, name = re.sub(r"\[[^\]]*\]", "", path).split(".")
        hint = suggestion(name, fields_at(ref.kind, parents, openapi)) or "Check its spelling and its place."
        sentences.append(f"{ref} has no field '{path}' on this cluster. {hint}")
    return " ".join(sentences)


def _schema_of(kind: Kind, schemas: Object) -> Object:
    wanted = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.name}
    matches = (schema for schema in schemas.values() if wanted in schema.get("x-kubernetes-group-version-kind", ()))
    return next(matches, {})


def _followed(schema: Object, schemas: Object) -> Object:
    """The schema behind references and lists."""
    if "allOf" in schema:
        return _followed(schema["allOf"][0], schemas)
    if "$ref" in schema:
        return _followed(schemas.get(schema["$ref"].rpartition("/")[2], {}), schemas)
    return _followed(schema["items"], schemas) if "items" in schema else schema
