from __future__ import annotations

from datetime import datetime

from .._data import Json


def page(statuses: list[Json], now: datetime) -> str:
    raise NotImplementedError
