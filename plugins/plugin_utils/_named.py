"""What a fleet.yml names, for the role `status`. It renders names alone, so that it needs no vault."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain
from typing import Any

from ansible.errors import AnsibleError
from ansible.module_utils.parsing.convert_bool import boolean

from ..module_utils._base.errors import InvalidInput
from ..module_utils._base.fields import Object, stated
from ..module_utils._base.runtime import Runtime
from ..module_utils._features.applications.manifests import KINDS, find_files, from_files
from ..module_utils._model.kinds import PROJECT
from ..module_utils._model.placeholders import fill, placeholders_in, tenant_subject
from ._scope import Scope

# With the kinds that stay unknown if it cannot be read.
_VARIABLES = {
    "argocd_applications": "applications",
    "argocd_applicationsets": "applications",
    "argocd_apply": "applications",
    "argocd_tenants": "applications",
    "argocd_rollout": "applications",
    "argocd_projects": "projects",
    "argocd_clusters": "clusters",
}


def named_in(scope: Scope, runtime: Runtime, namespace: str | None) -> tuple[Object | None, list[str]]:
    """The option `named` of status_info, and a note on each variable that cannot be read."""
    given = [variable for variable in _VARIABLES if variable in scope.raw]
    reader, notes = _Reader(scope, runtime, namespace), []
    for variable in given:
        try:
            reader.read(variable)
        except (AnsibleError, InvalidInput) as error:
            reader.named["incomplete"].append(_VARIABLES[variable])
            # Ansible's own message may quote the value.
            cause = error if isinstance(error, InvalidInput) else "It needs a value that this run lacks, as of a vault."
            notes.append(f"What {variable} names is not known, so the list of what is unnamed is incomplete. {cause}")
    return dict(reader.named) if given else None, notes


class _Reader:
    def __init__(self, scope: Scope, runtime: Runtime, namespace: str | None) -> None:
        self.named: dict[str, list[Any]] = defaultdict(list, applications=[])
        self._scope, self._runtime, self._namespace = scope, runtime, namespace

    def read(self, variable: str) -> None:
        kind = variable.removeprefix("argocd_")
        add = {"apply": self._apply, "tenants": self._tenants, "rollout": self._rollout, "clusters": self._cluster}
        for item in self._items(self._scope.raw[variable]):
            home = self._text(item, "namespace")
            if home and self._namespace and home != self._namespace:
                continue
            if kind in add:
                add[kind](item)
            else:
                self.named[kind].append(self._address(item))

    def _cluster(self, item: Mapping[str, Any]) -> None:
        if not (name := self._text(item, "name") or self._text(item, "server")):
            raise InvalidInput("A cluster has neither 'name' nor 'server'.")
        self.named["clusters"].append(name)

    def _apply(self, item: Mapping[str, Any]) -> None:
        sources = self._scope.render(item.get("src")) or []
        files = find_files(self._runtime, list(map(str, sources if isinstance(sources, list) else [sources]))).files
        bodies = [manifest.body for manifest in chain(*from_files(files).values())]
        definitions = [
            one for listed in self._items(item.get("definitions")) for one in self._items(listed.get("items", listed))
        ]
        for body in (*bodies, *definitions):
            if kind := KINDS.get(self._text(body, "kind")):
                metadata = self._opened(body.get("metadata"))
                name, home = self._text(metadata, "name"), self._text(metadata, "namespace")
                self.named["projects" if kind == PROJECT else kind.plural].append(
                    f"{home}/{name}" if home and kind != PROJECT else name
                )

    def _tenants(self, item: Mapping[str, Any]) -> None:
        template = self._opened(item.get("application"))
        for tenant in self._items(item.get("tenants")):
            enabled = self._text(tenant, "enabled") or self._text(item, "enabled_by_default") or "true"
            if not boolean(enabled, strict=False):
                continue
            name = self._text(tenant, "app_name") or self._text(template, "name") or "${tenant.name}"
            home = self._text(tenant, "app_namespace") or self._text(template, "app_namespace")
            address = f"{home}/{name}" if home else name
            keys = [key.removeprefix("tenant.vars.") for key in placeholders_in(address) if ".vars." in key]
            values = self._opened(tenant.get("vars")) if keys else {}
            known = {key: self._scope.render(values[key]) for key in keys if key in values}
            self.named["applications"].append(fill(address, tenant_subject(self._text(tenant, "name"), known)))

    def _rollout(self, item: Mapping[str, Any]) -> None:
        waves = [
            stated(**{key: self._scope.render(wave.get(key)) for key in ("clusters", "selector", "percent")})
            for wave in self._items(item.get("waves"))
        ]
        applications = [self._address(template) for template in self._items(item.get("applications"))]
        taken = {key: self._text(item, key) or None for key in ("existing", "app_namespace")}
        rollout = stated(name=self._text(item, "name"), applications=applications, waves=waves, **taken)
        self.named["rollouts"].append(rollout)

    def _address(self, item: Mapping[str, Any]) -> str:
        name, home = self._text(item, "name"), self._text(item, "app_namespace")
        if not name:
            raise InvalidInput("An item has no 'name'.")
        return f"{home}/{name}" if home else name

    def _items(self, value: Any) -> Iterator[Mapping[str, Any]]:
        """Of a list, or of one map. Those that are to be absent name nothing."""
        value = value if isinstance(value, (Mapping, list)) else self._scope.render(value)
        for item in map(self._opened, value if isinstance(value, list) else [value]):
            if item and self._text(item, "state") != "absent":
                yield item

    def _opened(self, value: Any) -> Mapping[str, Any]:
        """A map whose values are not rendered yet, unless the map itself is an expression."""
        value = value if isinstance(value, Mapping) else self._scope.render(value) or {}
        if not isinstance(value, Mapping):
            raise InvalidInput("It holds text where a map of options belongs.")
        return value

    def _text(self, item: Mapping[str, Any], key: str) -> str:
        value = None if item.get(key) is None else self._scope.render(item[key])
        return "" if value is None else str(value)
