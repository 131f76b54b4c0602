"""Everything that users may rely on, as one line for each fact. `make generate` adds new lines to the record.

It never removes a line: tests/unit/test_interface.py fails while a recorded one is no longer true.
"""

from __future__ import annotations

import json
from collections.abc import Iterator

import yaml
from ansible_collections.gitops.argocd.plugins.plugin_utils._variables import PUBLISHED, VARIABLES

from .documentation import PLUGIN_FOLDERS, ROOT, Json, documentation, load, plugin_names, role_options

RECORD = ROOT / "tests" / "data" / "interface.txt"
# Only the collection's own roles and playbooks call these.
PRIVATE = ("rollout_step", "rollout_gate", "hosts", "in_state", "ownership", "amended", "chosen_rollouts")


def recorded() -> set[str]:
    return set(RECORD.read_text().splitlines())


def current() -> set[str]:
    lines = {f"playbook {path.stem}" for path in ROOT.glob("playbooks/*.yml")}
    lines |= {f"variable {name}" for name in VARIABLES}
    lines |= {f"artifact {name}" for name in PUBLISHED}
    for kind in PLUGIN_FOLDERS:
        for name in plugin_names(kind):
            lines.update(() if name in PRIVATE else _plugin(kind, name))
    for role, options in role_options().items():
        lines.update([f"role {role}", *option_lines(f"role {role} variable ", options)])
    for group, members in yaml.safe_load((ROOT / "meta" / "runtime.yml").read_text())["action_groups"].items():
        lines |= {f"action group {group} has {member}" for member in members if member not in PRIVATE}
    return lines


def option_lines(prefix: str, options: Json, also_required: tuple[str, ...] = ()) -> Iterator[str]:
    """A choice or an alias has a line of its own, since one more breaks nobody."""
    for name, option in options.items():
        traits = [_type(option)]
        if option.get("default") is not None:
            traits.append(f"default {json.dumps(option['default'])}")
        if option.get("required") or name in also_required:
            traits.append("required")
        if "choices" in option:
            traits.append("limited to its choices")
        yield f"{prefix}{name}: {', '.join(traits)}"
        yield from (f"{prefix}{name}: choice {choice}" for choice in option.get("choices", ()))
        yield from (f"{prefix}{name}: alias {alias}" for alias in option.get("aliases", ()))
        yield from option_lines(f"{prefix}{name}.", option.get("options") or option.get("suboptions") or {})


def _plugin(kind: str, name: str) -> Iterator[str]:
    docs = documentation(kind, name)
    module = getattr(load(PLUGIN_FOLDERS[kind], name), "MODULE", None)
    options, required = (module.argument_spec, module.required) if module else (docs["options"], ())
    yield f"{kind} {name}"
    yield from option_lines(f"{kind} {name} option ", options, required)
    yield from _return_lines(f"{kind} {name} returns ", docs["return"])


def _return_lines(prefix: str, values: Json) -> Iterator[str]:
    for name, value in values.items():
        yield f"{prefix}{name}: {_type(value)}"
        yield from _return_lines(f"{prefix}{name}.", value.get("contains", {}))


def _type(entry: Json) -> str:
    kind: str = entry.get("type", "str")
    return f"{kind} of {entry['elements']}" if "elements" in entry else kind


def record() -> None:
    RECORD.write_text("".join(f"{line}\n" for line in sorted(recorded() | current())))
