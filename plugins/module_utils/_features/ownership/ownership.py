"""The module `ownership`: compares an owner's file with what that owner wrote earlier."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

from ..._base.errors import Failure, Forbidden, InvalidInput, listing
from ..._base.fields import Object, maps_at
from ..._instance.discovery import find_namespace, instance_namespace
from ..._instance.releases import release_named_by
from ..._instance.stored_keys import StoredKey
from ..._kube.kinds import CONFIG_MAP
from ..._kube.merge import read_record
from ..._kube.objects import Ref
from ..._kube.session import Session
from ..._task.options import Namespaced, option
from .amendments import pack
from .fleet import Fleet, OwnerOptions, installs_chart
from .grants import Grants
from .inventory import INVENTORY, Inventory, KeyClaim, checksum, claims_in, inventory_ref, write_claims
from .keys import Section, key_sections
from .objects import object_lists


@dataclass(frozen=True, kw_only=True, repr=False)
class OwnershipOptions(OwnerOptions, Namespaced):
    step: Literal["check", "claim", "settle"] = option(
        "Where the playbook is.",
        default="check",
        meanings={
            "check": "Before the first write. It changes nothing.",
            "claim": "Once the instance exists. It notes the keys that the run is about to write.",
            "settle": "At the end. It notes what was written, and forgets what was removed.",
        },
    )
    variables: Object | None = option("The playbook's variables, without C(argocd_), and each as a list of items.")


def compare_with_file(session: Session, options: OwnershipOptions) -> Object:
    if not options.owner or (options.step == "check" and not find_namespace(session, options.namespace)):
        return {"removed": [], "counted": [], "withdrawn": [], "amendments": pack({})}
    fleet = Fleet(session, instance_namespace(session, options), options, options.variables or {})
    _check_one_instance(fleet)
    lists = object_lists(fleet)
    for objects in lists if options.step != "settle" else ():
        objects.mark()
        if options.exclusive:
            objects.remove_unnamed()

    sections = [*key_sections(fleet, lists), Grants(fleet, "controller_rbac")]
    inventories = _inventories(fleet, sections)
    before = inventories.pop(inventory_ref(options.owner, fleet.namespace), {})
    after, is_open = dict(before), False
    for section in sections:
        claims = before.get(section.name, {})
        if not (claims or section.stated):
            continue
        review = _Review(fleet, section, claims, inventories)
        after[section.name] = review.settled() if options.step == "settle" else review.claimed(sections)
        # A key that the file itself removes is forgotten only at the end.
        is_open = is_open or any(name in claims for name, value in section.stated.items() if value is None)
        is_open = is_open or any(claim.is_pending for claim in after[section.name].values())
    counted = [title for title, counts in fleet.removed.items() if counts]
    if options.step != "check":
        # The playbook has counted before, unless --start-at-task skipped that.
        options.check_limit(counted if options.step == "claim" else ())
        write_claims(session, options.owner, fleet.namespace, before, after)
    return {
        # It makes the playbook settle.
        "changed": options.step == "claim" and (is_open or bool(fleet.removed)),
        "removed": list(fleet.removed),
        "counted": counted,
        "withdrawn": fleet.withdrawn if options.step == "check" else [],
        "amendments": pack(fleet.amendments),
    }


def _check_one_instance(fleet: Fleet) -> None:
    for variable, items in fleet.variables.items():
        if items != maps_at(fleet.variables, variable):
            raise InvalidInput(f"argocd_{variable} must be a list of maps.")
        if others := {item.get("namespace") for item in items} - {None, fleet.namespace}:
            raise Failure(
                f"argocd_{variable} has an item for the instance in '{others.pop()}', and with argocd_owner a file is "
                f"for one instance, here '{fleet.namespace}'. Give each instance a file with its argocd_namespace."
            )


def _inventories(fleet: Fleet, sections: list[Section]) -> dict[Ref, Inventory]:
    try:
        return {CONFIG_MAP.ref_of(obj): claims_in(obj) for obj in fleet.search(CONFIG_MAP, selector=INVENTORY)}
    except Forbidden:
        # A team may be allowed to write its Applications and nothing else.
        if any(section.stated for section in sections):
            raise
        return {}


class _Review:
    """One section's claims, beside the file and the cluster."""

    def __init__(
        self, fleet: Fleet, section: Section, claims: Mapping[str, KeyClaim], others: Mapping[Ref, Inventory]
    ) -> None:
        self._fleet, self._section, self._claims = fleet, section, claims
        self._stored = section.stored({*claims, *section.stated})
        self._named = {name: value for name, value in section.stated.items() if value is not None}
        self._unnamed = [name for name in claims if name not in section.stated and name in self._stored]
        self._shared = {
            name
            for ref, other in others.items()
            if section.spans_instances or ref.namespace == fleet.namespace
            for name in other.get(section.name, ())
        }

    def settled(self) -> dict[str, KeyClaim]:
        named = {name: KeyClaim(self._stated_sum(name), self._stored_sum(name)) for name in self._named}
        return self._debts() | named

    def claimed(self, siblings: Collection[Section]) -> dict[str, KeyClaim]:
        """Also tells the fleet what to remove."""
        written = self._debts()
        free = self._not_taken_over([name for name in self._unnamed if name not in self._shared])
        debts = {name: written[name] for name in free if name in written}
        if self._fleet.options.exclusive:
            empty = self._section.empty_part(siblings)
            if installs_chart(self._fleet.variables):
                self._withdraw_values([name for name in written if name not in debts], empty)
            self._warn_of_edited([name for name in free if name not in debts])
            self._remove(debts, empty)
        leaving = {name: claim for name, claim in self._claims.items() if name in self._section.stated}
        return debts | leaving | {name: self._before_write(name) for name in self._named}

    def _remove(self, names: Collection[str], empty: str | None) -> None:
        section = self._section
        if names and empty:
            self._fleet.warn_of_empty(empty, map(section.title, names), section.how_to_remove)
        elif names:
            section.remove({name: self._stored[name] for name in names})

    def _withdraw_values(self, names: Collection[str], empty: str | None) -> None:
        """The chart renders these, so no module may remove them from the cluster."""
        section = self._section
        values = {
            section.title(name): (key, parts)
            for name in names
            # A write that Helm's claim refused stays pending, and the user may then have set the value by hand.
            if not self._claims[name].is_pending and release_named_by((key := self._stored[name]).holder)
            if (parts := section.chart_parts(name, key)) is not None
        }
        if values and empty:
            raise Failure(
                f"argocd_{empty} is undefined or empty, so the Helm release would lose {listing(sorted(values))}. "
                "Nothing was changed. Check its name and its vars file. To remove the last one on purpose, keep it "
                f"{section.how_to_remove} for one run. To leave it to the release, run once with "
                "-e argocd_exclusive=false."
            )
        for title, (key, parts) in values.items():
            self._fleet.withdraw(title, key, parts)

    def _warn_of_edited(self, names: Collection[str]) -> None:
        if names:
            self._fleet.session.warn(
                "These have left the file but stay, because their value is not the one that site wrote: "
                f"{listing(map(self._section.title, names))}. To remove one, name it {self._section.how_to_remove} "
                "for one run."
            )

    def _before_write(self, name: str) -> KeyClaim:
        unchanged = KeyClaim(self._stated_sum(name), self._stored_sum(name))
        if self._claims.get(name) == unchanged:
            return unchanged
        nothing = checksum(None)
        return KeyClaim(nothing, nothing if self._is_ours(name) else unchanged.stored, is_pending=True)

    def _debts(self) -> dict[str, KeyClaim]:
        """What the owner wrote, the file no longer names, and no other owner's file names."""
        names = (name for name in self._unnamed if self._is_ours(name) and name not in self._shared)
        return {name: KeyClaim(self._claims[name].stated, self._stored_sum(name)) for name in names}

    def _not_taken_over(self, names: Collection[str]) -> list[str]:
        entries = {name: self._stored[name] for name in names}
        foreign = self._fleet.foreign_owners({entry.ref: entry.holder for entry in entries.values()})

        def is_taken(entry: StoredKey) -> bool:
            return (entry.ref in foreign and foreign[entry.ref].owns(*entry.path)) or _is_recorded(entry)

        return [name for name, entry in entries.items() if not is_taken(entry)]

    def _is_ours(self, name: str) -> bool:
        return name in self._claims and self._claims[name].covers(self._stored_sum(name))

    def _stated_sum(self, name: str) -> str:
        return checksum([self._section.salt, self._named[name]])

    def _stored_sum(self, name: str) -> str:
        return checksum([self._section.salt, self._stored[name].value] if name in self._stored else None)


def _is_recorded(entry: StoredKey) -> bool:
    """Whether a task that states the whole object names it, as `instance` does with spec.extraConfig."""
    record = read_record(entry.holder)
    for key in entry.path:
        if not isinstance(record, dict) or key not in record:
            return False
        record = record[key]
    return True
