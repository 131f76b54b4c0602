"""The options that choose Applications."""

from __future__ import annotations

from dataclasses import dataclass

from .._kube.names import check_name, check_namespace, parse_selector
from .._task.options import Namespaced, option


@dataclass(frozen=True, kw_only=True, repr=False)
class SelectionOptions(Namespaced):
    name: str | None = option("Only the Application of this name.")
    selector: str | None = option(
        "Only Applications that match this label selector, such as C(env=pro,tier in (web,api))."
    )
    app_namespace: str | None = option(
        "The namespace of the Applications themselves, where that is not the instance's."
    )


def check_selection(options: SelectionOptions) -> None:
    if options.name is not None:
        check_name(options.name)
    if options.selector is not None:
        parse_selector(options.selector)
    if options.app_namespace is not None:
        check_namespace(options.app_namespace, "app_namespace")
