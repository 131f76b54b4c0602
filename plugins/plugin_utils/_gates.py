"""A gate's task files, read before the rollout starts.

Ansible ends a run at once, past `rescue` and `always`, on a file that it cannot parse and on an unreachable host. So
the role has it parse every file beforehand, and runs a copy in which an unreachable host is a failed task.
"""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from ..module_utils._base.errors import InvalidInput

_SECTIONS = ("block", "rescue", "always")
_ENDS = ("end_play", "end_host", "end_batch", "end_role")
_ROUTES = ("delegate_to", "connection", "ansible_connection", "ansible_host")
_HERE = ("localhost", "local", "127.0.0.1")
_RESULT = "__rollout_gate_task"

Fields = dict[str, Node]


@dataclass
class Gate:
    # Gives the text of a file, which may be encrypted.
    read: Callable[[Path], str]
    # Gives the value of a template, or None if that is not known yet.
    evaluate: Callable[[str], str | None]  # pylint: disable=unsupported-binary-operation
    # Where a relative include is looked for last, and where copies go.
    base: Path
    scratch: Path
    # What Ansible would parse only when the gate runs.
    files: list[str] = field(default_factory=list)
    roles: list[dict[str, str]] = field(default_factory=list)

    def prepare(self, path: Path) -> Path:
        """The file to run."""
        self.files.append(str(path))
        if not self._load(path):
            raise InvalidInput(f"The gate {path} has no tasks, so it would pass any release. Add some, or drop 'gate'.")
        return self._file([path], is_remote=False)

    def _load(self, path: Path) -> list[Node]:
        try:
            root = yaml.compose(self.read(path), yaml.SafeLoader)
        except yaml.YAMLError as error:
            mark = getattr(error, "problem_mark", None)
            where = f"{path}, line {mark.line + 1}," if mark else path
            raise InvalidInput(f"The gate's file {where} is not YAML: {getattr(error, 'problem', '')}.") from None
        if root is None or root.tag.endswith(":null"):
            return []
        if not isinstance(root, SequenceNode):
            raise InvalidInput(f"The gate's file {path} is not a list of tasks. Start each task with '- '.")
        return list(root.value)

    def _file(self, chain: list[Path], is_remote: bool) -> Path:
        """`chain` has the file, and then those that include it."""
        tasks = self._load(chain[0])
        guarded = self._tasks(tasks, chain, is_remote)
        if guarded == tasks:
            return chain[0]
        copy = _mirror(chain[0], Path(tempfile.mkdtemp(dir=self.scratch)))
        copy.write_text(yaml.serialize(_sequence(guarded), allow_unicode=True), encoding="utf-8")
        return copy

    def _tasks(self, tasks: list[Node], chain: list[Path], is_remote: bool) -> list[Node]:
        return [one for task in tasks for one in self._task(task, chain, is_remote)]

    def _task(self, task: Node, chain: list[Path], is_remote: bool) -> list[Node]:
        fields = _fields(task)
        actions = {key.removeprefix("ansible.builtin.").removeprefix("ansible.legacy."): key for key in fields}
        is_remote = is_remote or _goes_elsewhere(fields)
        if "ignore_unreachable" in fields and "block" not in fields:
            # The gate decides for itself.
            is_remote = False
        changes: Fields = {}
        if "block" in fields:
            for key in _SECTIONS:
                if isinstance(section := fields.get(key), SequenceNode):
                    guarded = self._tasks(section.value, chain, is_remote and "ignore_unreachable" not in fields)
                    changes.update({key: _sequence(guarded)} if guarded != section.value else {})
        elif name := actions.get("include_tasks") or actions.get("import_tasks"):
            changes = self._include(name, fields[name], chain, is_remote)
        elif name := actions.get("include_role") or actions.get("import_role"):
            self._note_role(_fields(fields[name]))
        elif name := actions.get("meta"):
            if _text(fields[name]) in _ENDS:
                raise InvalidInput(
                    f"The gate's file {chain[0]} has 'meta: {_text(fields[name])}', which would end the rollout with "
                    "no verdict. Use 'fail' to refuse the wave, and 'when' to skip tasks."
                )
        elif is_remote and fields:
            return _failing_if_unreachable(fields)
        return [_mapping({**fields, **changes}) if changes else task]

    def _include(self, action: str, value: Node, chain: list[Path], is_remote: bool) -> Fields:
        options = _fields(value) or {"file": value}
        name = self.evaluate(_text(options.get("file")))
        places = [folder / name for folder in (*(one.parent for one in chain), self.base)] if name else []
        path = next((place for place in places if place.is_file()), None)
        if path is None or any(path.samefile(one) for one in chain):
            return {}
        if action.endswith("include_tasks"):
            self.files.append(str(path))
        prepared = self._file([path, *chain], is_remote or _goes_elsewhere(_fields(options.get("apply"))))
        return {} if prepared == path else {action: _mapping({**options, "file": _node(str(prepared))})}

    def _note_role(self, options: Fields) -> None:
        name, entry = (self.evaluate(text) for text in (_text(options.get("name")), _text(options.get("tasks_from"))))
        if name and entry is not None:
            self.roles.append({"name": name, "tasks_from": entry or "main"})


def _goes_elsewhere(fields: Fields) -> bool:
    stated = {**_fields(fields.get("vars")), **fields}
    return any(key in stated and _text(stated[key]) not in _HERE for key in _ROUTES)


def _failing_if_unreachable(fields: Fields) -> list[Node]:
    result = _text(fields.get("register")) or _RESULT
    is_loop = any(key == "loop" or key.startswith("with_") for key in fields)
    # In ansible-core 2.16, only a loop's items say that they were unreachable.
    results = f"[{result}] + {result}.results | default([])" if is_loop else f"[{result}]"
    check = {
        "name": _node("Fail the gate if that host was unreachable"),
        "ansible.builtin.fail": _node({"msg": "The gate cannot reach the host of the task above."}),
        "when": _node(f"({results}) | map(attribute='unreachable', default=false) | select | list | length > 0"),
        "ignore_errors": _node(False),
        **{key: fields[key] for key in ("tags",) if key in fields},
    }
    return [_mapping({**fields, "register": _node(result), "ignore_unreachable": _node(True)}), _mapping(check)]


def _mirror(path: Path, root: Path) -> Path:
    """The place of the copy, among links to the original's neighbours, so that its relative paths still work."""
    path = path.parent.resolve() / path.name
    place = root
    for step in (*reversed(path.parents[:-1]), path):
        place.mkdir(exist_ok=True)
        with suppress(PermissionError):
            for entry in step.parent.iterdir():
                if entry != step:
                    (place / entry.name).symlink_to(entry)
        place /= step.name
    return place


def _fields(node: Node | None) -> Fields:
    """Nodes, not values, keep tags such as !unsafe and !vault."""
    if not isinstance(node, MappingNode):
        return {}
    with suppress(yaml.YAMLError):
        yaml.SafeLoader("").flatten_mapping(node)
    return {_text(key): value for key, value in node.value}


def _text(node: Node | None) -> str:
    return str(node.value) if isinstance(node, ScalarNode) else ""


def _node(value: object) -> Node:
    return yaml.representer.SafeRepresenter().represent_data(value)


def _mapping(fields: Fields) -> Node:
    return MappingNode("tag:yaml.org,2002:map", [(_node(key), value) for key, value in fields.items()])


def _sequence(items: Sequence[Node]) -> Node:
    return SequenceNode("tag:yaml.org,2002:seq", list(items))
