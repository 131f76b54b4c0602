"""Writes every file that follows from a declaration elsewhere."""

from __future__ import annotations

from . import findings, interface, options, roles, schema

GENERATORS = (options, roles, findings, schema)

if __name__ == "__main__":
    for generator in GENERATORS:
        for path, text in generator.files().items():
            path.write_text(text)
    interface.record()
