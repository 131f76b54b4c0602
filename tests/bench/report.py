"""Results as Markdown, for the terminal and for docs/performance.md."""

import json
import os
import platform
import re
from importlib.metadata import version
from pathlib import Path

from lab.programs import ROOT

from .chart import chart
from .single import HEADLINE

PAGE = ROOT / "docs/performance.md"
_GENERATED = re.compile(r"(?<=<!-- figures -->\n).*(?=<!-- end of figures -->)", re.DOTALL)


def setting(hub):
    processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    peer = json.loads((ROOT / ".cache/peers/ansible_collections/kubernetes/core/MANIFEST.json").read_text())
    kubernetes = hub.api.request("GET", "/version")["gitVersion"]
    return (
        f"{os.cpu_count()} cores ({processor[1] if processor else platform.machine()}) and {memory:.0f} GiB, shared by "
        f"the contender and the control plane. Kubernetes and kubectl {kubernetes}, "
        f"CRDs: {hub.lab.parts['CRDs']}. Python {platform.python_version()}, ansible-core {version('ansible-core')}, "
        f"`kubernetes` {version('kubernetes')}, kubernetes.core {peer['collection_info']['version']}."
    )


def duration(seconds):
    if seconds < 1:
        return f"{seconds * 1000:.0f} ms"
    return f"{seconds:.1f} s" if seconds < 100 else f"{seconds:,.0f} s"


def markdown(works):
    return "\n".join(_section(work) for work in works if work["title"] != HEADLINE)


def _section(work):
    has_cpu = any("cpu" in row for row in work["contenders"].values())
    lines = [
        f"### {work['title']}",
        "",
        "| | Median | Range | Runs | Requests | Peak memory |" + " CPU time | Lines printed |" * has_cpu,
        "|---|--:|--:|--:|--:|--:|" + "--:|--:|" * has_cpu,
    ]
    for name, row in work["contenders"].items():
        spread = f"{duration(row['min'])} to {duration(row['max'])}" if row["runs"] > 1 else ""
        cells = [name, duration(row["median"]), spread, row["runs"], f"{row['requests']:,}", f"{row['peak_mb']} MB"]
        cells += [duration(row["cpu"]), row["lines"]] if has_cpu else []
        lines.append("| " + " | ".join(map(str, cells)) + " |")
    if work["targets"]:
        lines += ["", *(_verdict(target) for target in work["targets"])]
    if limit := work["most_mb"]:
        peak = max(row["peak_mb"] for row in work["contenders"].values())
        lines.append(f"- {peak} MB at most (target: under {limit}{'' if peak < limit else ', **missed**'}).")
    return "\n".join(lines) + "\n"


def _verdict(target):
    ratio, least, most = target["ratio"], target["at_least"], target["at_most"]
    has_cpu = "cpu_ratio" in target
    text = f"- {ratio:.{2 if has_cpu or ratio < 2 else 1}f} times {target['what']}"
    if has_cpu:
        text += f", and {target['cpu_ratio']:.2f} times by CPU time"
    if least is None and most is None:
        return f"{text}."
    met = ratio >= least if most is None else ratio <= most
    bound = f"at least {least:g}" if most is None else f"at most {most:g}"
    return f"{text} (target: {bound}{'' if met else ', **missed**'})."


def publish(works, setting):
    figures = f"\nMeasured on {setting}\n\n{markdown(works)}\n"
    PAGE.write_text(_GENERATED.sub(lambda match: figures, PAGE.read_text()))
    PAGE.with_suffix(".svg").write_text(chart(works, duration))
