"""The playbook site in silent check mode, so that an exclusive run meets each refusal before its first write."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

from ..module_utils._base.errors import Failure, listing
from ..module_utils._base.fields import Object, stated
from ..module_utils._features.ownership.amendments import amend
from ..module_utils._features.ownership.fleet import OwnerOptions, installs_chart, is_absent
from ..module_utils._model.kinds import APPLICATION, APPLICATION_SET, PROJECT
from ..module_utils._task.module import Result
from ._steps import SETTINGS
from ._variables import LISTS, MAPS, MAPS_OR_LISTS

_MODULES = {name.removeprefix("argocd_"): module for name, module in {**MAPS, **LISTS, **MAPS_OR_LISTS}.items()}
# As in the playbook: each variable, and whether its absent items have their turn.
_ORDER = (
    *((name, False) for name in ("instance", "subscription_env", *SETTINGS, "controller_rbac", "repositories")),
    *((name, False) for name in ("clusters", "projects", "applications", "applicationsets")),
    *(("applicationsets", True), ("applications", True), ("apply", False), ("tokens", False), ("tenants", False)),
    *((name, True) for name in ("clusters", "projects", "repositories", "controller_rbac")),
)
_REMOVED_LATER = {name for name, is_removal in _ORDER if is_removal}
_COUNTED = tuple(f"{kind.name} " for kind in (APPLICATION, APPLICATION_SET, PROJECT))


@dataclass(frozen=True)
class Rehearsal:
    # Runs a module in check mode with a diff, after what the earlier calls predicted.
    call: Callable[[str, Object], Result]
    options: OwnerOptions
    # Each as a list of items, without `argocd_`.
    variables: Mapping[str, list[Object]]
    # What the module `ownership` returned.
    plan: Result

    def run(self) -> None:
        deleted = set(self.plan["counted"])
        self.options.check_limit(deleted)
        for variable, items, is_counted in self._steps():
            result = self.call(_MODULES[variable], {"each": items})
            if result.get("failed"):
                raise Failure(self._refusal(variable, result["msg"]), **stated(would_delete=result.get("would_delete")))
            changes = [change for change in result.get("diff", ()) if change["before_header"].startswith(_COUNTED)]
            self._check_not_moved(variable, [change["before_header"] for change in changes if not change["before"]])
            deleted.update(change["before_header"] for change in changes if is_counted and not change["after"])
        self.options.check_limit(deleted)

    def _steps(self) -> Iterator[tuple[str, list[Object], bool]]:
        """What the file itself calls absent has its own consent, and is not counted."""
        is_helm = installs_chart(self.variables)
        for variable, is_removal in _ORDER:
            own = self.variables[variable]
            items = amend(own, variable, self.plan["amendments"])
            if not is_removal:
                now = [item for item in items if variable not in _REMOVED_LATER or not is_absent(item)]
                # A chart takes the settings as values, in a step that is not rehearsed.
                parts = [] if is_helm and variable in SETTINGS else [(now, True)]
            else:
                # The rollout is not rehearsed, and may move its Applications off these.
                is_unknown = self.variables["rollout"] and variable in ("projects", "repositories")
                named = [] if is_unknown else [item for item in own if is_absent(item)]
                parts = [(named, False), ([item for item in items[len(own) :] if is_absent(item)], True)]
            yield from ((variable, part, is_counted) for part, is_counted in parts if part)

    def _refusal(self, variable: str, message: str) -> str:
        advice = []
        if "cascade" in message:
            advice.append("For what has left the file, state 'cascade' as -e argocd_cascade=true or false.")
        if "max_deletions" in message:
            advice.append("For what has left the file, state 'max_deletions' as -e argocd_max_deletions=N.")
        if "allow_in_use" in message or "confirm_deletion" in message:
            advice.append("To give an option to what has left the file, put it back with 'state: absent'.")
        removed = listing(self.plan["removed"], 20)
        return " ".join(
            (f"Nothing was changed. This run would remove {removed}.\nargocd_{variable}: {message}", *advice)
        )

    def _check_not_moved(self, variable: str, created: list[str]) -> None:
        if moved := sorted(set(created) & set(self.plan["removed"])):
            raise Failure(
                f"{listing(moved)} has moved to argocd_{variable}, so this run would delete it and create it again. "
                "Nothing was changed. Give that part an 'owner' and 'adopt: true', and run once with "
                "-e argocd_exclusive=false."
            )
