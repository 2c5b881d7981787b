"""`mongodb_maintenance_window`."""

from __future__ import annotations

from datetime import UTC, datetime
from typing import Any
from zoneinfo import available_timezones

from ..._base import values
from ..._base.cron import UTC_ZONE, cron, next_firing
from ..._base.errors import InputError
from ..._model.windows import Window

_ANY_DAY = datetime(2000, 1, 1, tzinfo=UTC)


@values.accepts(like=values.text)
def _time_zone(value: Any, path: str) -> str:
    name = values.text(value, path).strip()
    if name in ("UTC", UTC_ZONE):
        return UTC_ZONE
    if not (known := available_timezones()):
        raise InputError(path, "this host knows no time zones. Install the package tzdata, or use UTC.")
    if name not in known:
        raise InputError(path, f"'{name}' is no time zone. Give one such as Europe/Berlin.")
    return name


_options = values.options(
    {"schedule": cron, "duration": values.duration, "time_zone": _time_zone}, required=("schedule", "duration")
)


@values.accepts(like=_options)
def _window(value: Any, path: str) -> Window:
    given = _options(value, path)
    if next_firing(given["schedule"], UTC_ZONE, _ANY_DAY) is None:
        raise InputError(f"{path}.schedule", "there is no such day, so the window would never open.")
    return Window(given["schedule"], given["duration"], given.get("time_zone", UTC_ZONE))


_windows = values.list_of(_window)


@values.accepts(either=(_window, _windows))
def window_options(value: Any, path: str) -> tuple[Window, ...]:
    return tuple(_windows(value, path)) if isinstance(value, list) else (_window(value, path),)
