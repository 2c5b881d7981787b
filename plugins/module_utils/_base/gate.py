"""The clients write only while the gate is open, which the executor and the lock alone may bring about."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_check: ContextVar[Callable[[], None] | None] = ContextVar("check", default=None)


class UngatedWrite(Exception):
    """A bug: something tried to write that is no step."""


@contextmanager
def opened(check: Callable[[], None] | None) -> Iterator[None]:
    """`check` runs just before each write. None shuts the gate for the block."""
    token = _check.set(check)
    try:
        yield
    finally:
        _check.reset(token)


def before_write() -> None:
    if (check := _check.get()) is None:
        raise UngatedWrite
    check()
