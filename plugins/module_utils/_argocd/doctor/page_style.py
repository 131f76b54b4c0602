"""The style sheet of the HTML page."""

from __future__ import annotations

STYLE = """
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
pre { user-select: all; }
summary { cursor: pointer; color: var(--dim); }
.dim, h3 code { color: var(--dim); font-weight: 400; }
.card { margin: .7rem 0; padding: .9rem 1.1rem; background: var(--card); border: 1px solid var(--line);
  border-radius: 8px; }
.totals { display: flex; flex-wrap: wrap; gap: 0 .7rem; margin-top: .4rem; }
.totals .card { flex: 1 1 8rem; margin-bottom: 0; }
.totals b { display: block; font-size: 1.7rem; line-height: 1.2; }
.card.error { border-left: 5px solid var(--error); }
.card.warning { border-left: 5px solid var(--warning); }
.card.info { border-left: 5px solid var(--info); }
.badge { display: inline-block; min-width: 4.6rem; margin-right: .4rem; border-radius: 4px; text-align: center;
  font-size: .75rem; font-weight: 600; line-height: 1.4rem; text-transform: uppercase; color: #fff; }
.badge.error { background: var(--error); }
.badge.warning { background: var(--warning); color: #1c2430; }
.badge.info { background: var(--info); }
.finding { margin-top: .6rem; padding-top: .5rem; border-top: 1px solid var(--line); }
.finding:target { outline: 2px solid var(--info); outline-offset: 4px; }
.scroll { margin: .6rem 0; overflow-x: auto; }
table { border-collapse: collapse; }
th { text-align: left; font-weight: 500; }
.list th, .list td { padding: .2rem 1.2rem .2rem 0; vertical-align: top; }
.list td:first-child { white-space: nowrap; }
.matrix tbody th { min-width: 7rem; max-width: 18rem; padding-right: .9rem; font-size: .88rem; }
.matrix td { padding: 3px; }
.matrix tbody tr:hover { background: var(--paper); }
.matrix thead th { padding: 0 3px 4px; font-size: .85rem; vertical-align: bottom; }
.matrix.level td, .matrix.level thead th { padding-right: 1.6rem; }
.matrix.upright thead span { writing-mode: vertical-rl; rotate: 180deg; max-height: 11rem; overflow: hidden;
  white-space: nowrap; text-overflow: ellipsis; margin-left: 7px; }
.matrix.rows tr + tr { border-top: 1px solid var(--line); }
.matrix.rows td { display: flex; flex-wrap: wrap; gap: 4px; padding: 5px 0; }
.named { margin-right: .9rem; font-size: .9rem; }
.tile { display: inline-flex; gap: 1px; border-radius: 4px; overflow: hidden; vertical-align: middle;
  text-decoration: none; }
a.tile { outline: 2px solid var(--ink); outline-offset: -1px; }
.tile i { width: 17px; height: 20px; font: 700 12px/20px system-ui, sans-serif; text-align: center; color: #fff;
  background: var(--unknown); }
.tile .Synced, .tile .Healthy { background: var(--good); }
.tile .OutOfSync, .tile .Missing { background: var(--warning); color: #1c2430; }
.tile .Degraded { background: var(--error); }
.tile .Progressing { background: var(--info); }
.tile .Suspended { background: var(--paused); }
.legend { margin-bottom: .7rem; font-size: .85rem; color: var(--dim); }
.legend > span { margin-right: .8rem; white-space: nowrap; }
.legend b { display: inline-block; min-width: 8.5rem; font-weight: 500; }
#calm:checked ~ * tr.calm { display: none; }
@media print { * { print-color-adjust: exact; } }
"""
