"""Options with one value replaced."""

import copy

WRONG = [None, True, -1, 1.5, "", "text", [], ["text"], [None], [["text"]], [{"a": 1}], {}, {"a": 1}, {"a": None}]
# Changing these would send a request or a file somewhere else.
ADDRESSES = {"target", "server", "base_url", "chart", "dest"}


def places(value, path=()):
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        if path or key not in ADDRESSES:
            yield (*path, key), child
            yield from places(child, (*path, key))


def replaced(options, path, value):
    parent = changed = copy.deepcopy(options)
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    return changed
