"""What is asked of one Application, and what became of it."""

from __future__ import annotations

from dataclasses import dataclass

from ..._kube.objects import Object, Ref, stated
from .state import Commits, State, exact_digest

ACTIONS = ("sync", "wait", "refresh", "rollback", "terminate")


@dataclass(frozen=True)
class Asked:
    """The spec that a task wrote, or found as it wanted it."""

    version: int
    digest: str

    @classmethod
    def of(cls, application: Object) -> Asked:
        """From the object as the API server returned it."""
        return cls(int(application["metadata"].get("resourceVersion") or 0), exact_digest(application["spec"]))


@dataclass(frozen=True)
class Plan:
    action: str = "sync"
    # One for each source. With none, or "" for a source, it is what the spec resolves to.
    revisions: Commits = ()
    prune: bool = False
    force: bool = False
    # Needs a Monitor with the same `selected`.
    resources: tuple[Object, ...] = ()
    skip_synced: bool = True
    # Synced is enough, even at a commit that was never synced and whose hooks never ran.
    trust_synced: bool = False
    # Earlier versions of the Application are not looked at, and another spec is a failure.
    asked: Asked | None = None
    # A wait may sync what auto-sync passes over: a spec that differs only in its hooks.
    completes_auto_sync: bool = False
    accept_suspended: bool = False
    # Confirms a prune that Prune=confirm holds.
    confirm_deletion: bool = False
    # False ends once the request is written.
    wait: bool = True
    hard_refresh: bool = False
    history_id: int | None = None


@dataclass(frozen=True)
class Outcome:
    ref: Ref
    # As last seen. None if it never was.
    state: State | None
    # What is live, one for each source. After a refresh, what the comparison resolved.
    commits: Commits = ()
    changed: bool = False
    # A whole message that names the Application. None is success.
    failure: str | None = None
    timed_out: bool = False
    # It is absent or being deleted. `failure` is set too, and the caller decides whether that counts.
    gone: bool = False
    superseded_by: str | None = None
    # The failure is a wait for a person, not a fault of the release: it is Suspended, or a prune needs confirming.
    held: bool = False

    @property
    def sync(self) -> str:
        return self.state.sync if self.state else "Unknown"

    @property
    def health(self) -> str:
        return self.state.health if self.state else "Unknown"

    def summary(self) -> Object:
        """For a module's result."""
        return {
            "name": self.ref.name,
            "namespace": self.ref.namespace,
            "changed": self.changed,
            "sync": self.sync,
            "health": self.health,
            "revision": self.commits[0] if self.commits else None,
            "revisions": list(self.commits),
            **stated(msg=self.failure, superseded_by=self.superseded_by),
        }
