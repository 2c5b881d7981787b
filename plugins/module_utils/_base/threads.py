"""Work on many servers at once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from typing import TypeVar

_In = TypeVar("_In")
_Out = TypeVar("_Out")


def side_by_side(work: Callable[[_In], _Out], items: Iterable[_In]) -> list[_Out]:
    """Each thread finds the gate as the caller does."""
    context = copy_context()
    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))
