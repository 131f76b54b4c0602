"""The nearest valid name for a misspelt field, from the server's own OpenAPI schema."""

from __future__ import annotations

import re

from .errors import suggestion
from .objects import Kind, Object, Ref, dig


def explain_unknown_fields(ref: Ref, paths: tuple[str, ...], openapi: Object) -> str:
    schemas = dig(openapi, "components", "schemas", default={})
    root = _schema_of(ref.kind, schemas)
    sentences = []
    for path in paths[:5]:
        *parents, name = re.sub(r"\[[^\]]*\]", "", path).split(".")
        hint = suggestion(name, _fields_at(root, parents, schemas)) or "Check its spelling and its place."
        sentences.append(f"{ref} has no field '{path}' on this cluster. {hint}")
    return " ".join(sentences)


def _schema_of(kind: Kind, schemas: Object) -> Object:
    wanted = {"group": kind.group, "version": kind.api_version.rpartition("/")[2], "kind": kind.name}
    matches = (schema for schema in schemas.values() if wanted in schema.get("x-kubernetes-group-version-kind", ()))
    return next(matches, {})


def _fields_at(schema: Object, path: list[str], schemas: Object) -> Object:
    for key in path:
        schema = _followed(dig(schema, "properties", key, default={}), schemas)
    return dict(schema.get("properties", {}))


def _followed(schema: Object, schemas: Object) -> Object:
    """The schema behind references and lists."""
    if "allOf" in schema:
        return _followed(schema["allOf"][0], schemas)
    if "$ref" in schema:
        return _followed(schemas.get(schema["$ref"].rpartition("/")[2], {}), schemas)
    return _followed(schema["items"], schemas) if "items" in schema else schema
