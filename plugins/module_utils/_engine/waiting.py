"""A wait for one condition."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._base.errors import Failure, Transient
from .run import Run

_NEWS_SECONDS = 15


def wait_until_clear(
    run: Run, obstacle: Callable[[], str], what: str, advice: Callable[[], str] = str, seconds: float = 0
) -> None:
    """`obstacle` says what is still in the way, or nothing."""
    started = spoke = time.monotonic()
    while True:
        try:
            found = obstacle()
        except Transient as error:
            found = str(error)
        now = time.monotonic()
        if not found:
            return
        if now - started > (seconds or run.timeout):
            raise Failure(
                f"Gave up after {seconds or run.timeout} s of waiting for {what}: {found}.\n{advice()}".strip()
            )
        if now - spoke > _NEWS_SECONDS:
            spoke = now
            run.say(f"still waiting, after {now - started:.0f} s: {found}")
        time.sleep(min(0.3 + (now - started) / 30, 5))
