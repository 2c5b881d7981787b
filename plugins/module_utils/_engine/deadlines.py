"""Every wait has a deadline, and says from time to time what it is waiting for."""

from __future__ import annotations

import time
from collections.abc import Callable

from .._base.errors import Failure, Transient

_NEWS_SECONDS = 15


class Deadline:
    def __init__(self, seconds: float, news_seconds: float = _NEWS_SECONDS) -> None:
        self.seconds, self._news_seconds = seconds, news_seconds
        self._started = self._progressed = self._spoke = time.monotonic()

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    @property
    def expired(self) -> bool:
        return time.monotonic() - self._progressed > self.seconds

    def extend(self) -> None:
        """Progress earns the whole time again."""
        self._progressed = time.monotonic()

    def news_is_due(self) -> bool:
        if due := time.monotonic() - self._spoke > self._news_seconds:
            self._spoke = time.monotonic()
        return due

    def pause(self) -> None:
        """Briefly at first, when news is likeliest."""
        time.sleep(min(0.25 + self.elapsed / 30, 5))

    def sit_out(self, error: Transient) -> None:
        if self.expired:
            raise Failure(f"Gave up after {self.seconds} s of trying. The last obstacle: {error}") from error
        time.sleep(0.25)


def wait_until_clear(
    say: Callable[[str], None], deadline: Deadline, obstacle: Callable[[], str], what: str, advice: Callable[[], str]
) -> None:
    """`obstacle` says what is still in the way, or nothing."""
    while True:
        try:
            found = obstacle()
        except Transient as error:
            found = str(error)
        if not found:
            return
        if deadline.expired:
            found = found.removesuffix(".")
            raise Failure(f"Gave up after {deadline.seconds} s of waiting for {what}: {found}.\n{advice()}".strip())
        if deadline.news_is_due():
            say(f"still waiting, after {deadline.elapsed:.0f} s: {found}")
        deadline.pause()
