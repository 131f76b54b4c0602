"""Which projects a project inherits from, by `globalProjects` in argocd-cm. Pure."""

from __future__ import annotations

from contextlib import suppress

from .._kube.documents import load_one
from .._kube.errors import InvalidInput
from .._kube.objects import Object, dig, labels_of
from .._kube.selectors import label_selector
from .shapes import maps_at, text_at


def global_entries(settings: Object) -> list[Object]:
    """Argo CD takes a setting that it cannot read for none."""
    with suppress(InvalidInput):
        return maps_at({"entries": load_one(settings.get("globalProjects", ""), "globalProjects")}, "entries")
    return []


def inherited_from(entries: list[Object], project: Object) -> list[str]:
    names = []
    for entry in entries:
        with suppress(AttributeError, TypeError):
            if label_selector(entry.get("labelSelector")).matches(labels_of(project)):
                names.append(text_at(entry, "projectName"))
    return [name for name in dict.fromkeys(names) if name not in ("", dig(project, "metadata", "name"))]
