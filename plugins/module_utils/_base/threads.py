"""A small thread pool: enough to hide latency, too small to flood an API server."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from concurrent.futures.thread import ThreadPoolExecutor
from typing import TypeVar

from .errors import Failure, Unauthorized, Unreachable

T = TypeVar("T")
R = TypeVar("R")

WORKERS = 8


def attempt_all(work: Callable[[T], R], items: Sequence[T], workers: int = WORKERS) -> list[R | Failure]:
    """Each item's result or failure, in order. One failure does not stop the others."""

    def attempt(item: T) -> R | Failure:
        try:
            return work(item)
        except Failure as failure:
            return failure

    if len(items) < 2:
        return [attempt(item) for item in items]
    pool = ThreadPoolExecutor(workers)
    try:
        return list(pool.map(attempt, items))
    finally:
        pool.shutdown(cancel_futures=True)


def run_all(work: Callable[[T], R], items: Sequence[T], workers: int = WORKERS) -> list[R]:
    """As `attempt_all`, but raises the first failure once all have ended."""
    results = []
    for outcome in attempt_all(work, items, workers):
        if isinstance(outcome, Failure):
            raise outcome
        results.append(outcome)
    return results


def until_outage(work: Callable[[T], R], outages: list[Failure]) -> Callable[[T], R]:
    """Once the server is down or refuses the login, each further item would only wait for the same answer."""

    def guarded(item: T) -> R:
        if outages:
            raise outages[0]
        try:
            return work(item)
        except (Unreachable, Unauthorized) as failure:
            outages.append(failure)
            raise

    return guarded
