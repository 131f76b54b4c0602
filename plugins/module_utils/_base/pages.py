"""Reports as one HTML file each. Such a page has no script, and its policy lets it load nothing."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from .errors import Failure, missing_library

try:
    import jinja2

    HAS_JINJA = True
except ImportError:
    HAS_JINJA = False

# A page goes on with its own styles.
HEAD = """\
<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{{ title }}</title><style>
:root { color-scheme: light dark; --ink: #1c2430; --dim: #586474; --paper: #f5f6f8; --card: #fff; --line: #d9dee5;
  --good: #a5dbb6; --error: #c62f2f; --warning: #f2b23c; --info: #2c6ecb; --unknown: #737d8c; --paused: #8257c9; }
@media (prefers-color-scheme: dark) {
  :root { --ink: #e4e8ee; --dim: #9ba7b6; --paper: #14181e; --card: #1d232b; --line: #343d49; --good: #2b6b44; }
}
* { box-sizing: border-box; }
body { margin: 0 auto; max-width: 80rem; padding: 1.5rem; background: var(--paper); color: var(--ink);
  font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere; }
h1 { margin: 0; font-size: 1.6rem; }
h2 { margin: 2rem 0 .6rem; font-size: 1.2rem; }
h3 { margin: 0 0 .2rem; font-size: 1.02rem; }
p { margin: .3rem 0; }
a { color: inherit; }
code, pre, blockquote { font: 13px/1.45 ui-monospace, monospace; }
pre, blockquote { margin: .4rem 0; padding: .5rem .7rem; background: var(--paper); border-radius: 4px;
  white-space: pre-wrap; }
summary { cursor: pointer; color: var(--dim); }
.dim, h3 code { color: var(--dim); font-weight: 400; }
.card { margin: .7rem 0; padding: .9rem 1.1rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; }
.totals { display: flex; flex-wrap: wrap; gap: 0 .7rem; margin-top: .4rem; }
.totals .card { flex: 1 1 8rem; margin-bottom: 0; }
.totals b { display: block; font-size: 1.7rem; line-height: 1.2; }
.scroll { margin: .6rem 0; overflow-x: auto; }
table { border-collapse: collapse; }
th { text-align: left; font-weight: 500; }
.list th, .list td { padding: .2rem 1.2rem .2rem 0; vertical-align: top; }
.list td:first-child { white-space: nowrap; }
"""


def require_jinja() -> None:
    if not HAS_JINJA:
        raise missing_library("Jinja2", "to write a report")


def write_page(path: str, page: str) -> None:
    try:
        Path(path).write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise Failure(f"Cannot write the report {path}: {error.strerror}. Check 'report'.") from None


def render(template: str, filters: Mapping[str, Callable[..., Any]], /, **values: Any) -> str:
    """Every value is escaped."""
    jinja = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    jinja.filters.update(filters)
    return jinja.from_string(template).render(values)
